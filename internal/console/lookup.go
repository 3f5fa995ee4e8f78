package console

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/orderref/reconcile"
	"github.com/sekali/sekali/statemachine"
)

func (v *visit) lookUp() error {
	return v.actOnOrder("Ask the provider", func(order view.Order, action *db.Action) (string, error) {
		lookups, err := reconcile.LookUpOrder(v.ctx, v.store, v.cfg, order.Merchant, order.Ref)
		if errors.Is(err, reconcile.ErrNoSource) {
			lookups, err = v.askEverySource(order.Ref)
		}
		return describeLookups(action, lookups, err)
	})
}

// lookUpUnknown asks about a reference that the ledger has never heard of: its only callback may have been lost.
func (v *visit) lookUpUnknown() error {
	ref := v.http.Query("q")
	if err := statemachine.CheckText(ref); err != nil || ref == "" {
		return refuse(http.StatusUnprocessableEntity, "That cannot be an order's reference.")
	}
	action := &db.Action{What: "Ask the providers about " + ref}
	return v.act(action, link("/search", "q", ref, "merchant", v.merchant), func() (string, error) {
		lookups, err := v.askEverySource(ref)
		return describeLookups(action, lookups, err)
	})
}

func (v *visit) askEverySource(ref string) (lookups []reconcile.Lookup, err error) {
	for _, name := range v.sourceNames() {
		if asker, unable := reconcile.NewAsker(v.store, v.cfg.Sources[name], v.log); unable == nil {
			lookup, err := asker.Order(v.ctx, ref)
			if err != nil {
				return lookups, err
			}
			lookups = append(lookups, lookup)
		}
	}
	if len(lookups) == 0 {
		return nil, errors.New("no source has a status API set up")
	}
	return lookups, nil
}

// describeLookups tells what was said. A provider that gave no answer marks the action as failed, and is no error.
func describeLookups(action *db.Action, lookups []reconcile.Lookup, err error) (string, error) {
	var sentences []string
	for _, lookup := range lookups {
		sentences = append(sentences, "Asked "+lookup.Source+": "+prose(strings.TrimSuffix(lookup.Detail, "."))+".")
		if lookup.Changed {
			sentences = append(sentences, "The order has been brought up to date.")
		} else if lookup.Result.Answered() {
			sentences = append(sentences, "Nothing has changed.")
		}
		action.Failed = action.Failed || !lookup.Result.Answered()
	}
	switch {
	case errors.Is(err, db.ErrUnavailable):
		return "", err
	case errors.Is(err, context.DeadlineExceeded):
		sentences = append(sentences, "A provider did not answer in time. Try again shortly.")
	case err != nil:
		sentences = append(sentences, "The provider could not be asked: "+err.Error()+".")
	}
	action.Failed = action.Failed || err != nil
	return strings.Join(sentences, " "), nil
}
