package orderref

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

// An Adjustment is a person's correction to an order, as it was typed.
type Adjustment struct {
	// Key makes a repeat of the request harmless.
	Key  string
	Type db.AdjustmentType
	// Currency is the order's where it is empty.
	Amount, Currency     string
	Channel, RRN, PaidAt string
	PaymentID, Source    string
	To                   string
}

// fieldsOf lists the fields that each type of adjustment takes.
var fieldsOf = map[db.AdjustmentType][]string{
	db.AddPayment:      {"amount", "currency", "channel", "rrn", "paid_at"},
	db.AddRefund:       {"amount", "currency", "payment_id", "source"},
	db.MovePayment:     {"to", "payment_id", "source"},
	db.AcceptShortfall: {},
}

func (a Adjustment) check(ref string) error {
	taken, known := fieldsOf[a.Type]
	if !known {
		return statemachine.BadField("type", "must be payment, refund, move or accept_shortfall.")
	}
	given := map[string]string{
		"amount": a.Amount, "currency": a.Currency, "channel": a.Channel, "rrn": a.RRN, "paid_at": a.PaidAt,
		"payment_id": a.PaymentID, "source": a.Source, "to": a.To,
	}
	for _, field := range slices.Sorted(maps.Keys(given)) {
		if given[field] != "" && !slices.Contains(taken, field) {
			return statemachine.BadField(field, "does not apply to an adjustment of type %s.", a.Type)
		}
		if err := optional(field, given[field]); err != nil {
			return err
		}
	}
	if a.Type != db.MovePayment {
		return nil
	}
	if a.To == ref {
		return statemachine.BadField("to", "must be another order.")
	}
	return required("to", a.To)
}

// Adjust applies an adjustment once, in the name of an actor who gives a reason. Replayed is true for a repeat.
func (d Desk) Adjust(ctx context.Context, ref string, a Adjustment, by db.Actor) (id string, replayed bool, err error) {
	key, err := parseKey(a.Key)
	if err := cmp.Or(err, required("ref", ref), a.check(ref), required("by", by.Name), sentence("reason", by.Reason)); err != nil {
		return "", false, err
	}
	exact := &db.Adjustment{
		Merchant: d.Merchant, Ref: ref, Key: key, Type: a.Type, By: by, PaymentID: a.PaymentID, Sources: []string{a.Source}, To: a.To,
		Details: statemachine.Details{Channel: a.Channel, RRN: a.RRN},
	}
	if a.Source == "" {
		exact.Sources = append(d.sourceNames(), db.ManualSource)
	}
	if exact.Details.PaidAt, err = parseTime("paid_at", a.PaidAt); err != nil {
		return "", false, err
	}
	if exact.Details.PaidAt.After(time.Now().Add(time.Hour)) {
		return "", false, statemachine.BadField("paid_at", "lies in the future.")
	}
	if a.Type == db.AddPayment || a.Type == db.AddRefund {
		if err := d.readMoney(ctx, a, exact); err != nil {
			return "", false, err
		}
	}
	replayed, err = d.Store.Adjust(exact)
	return exact.ID(), replayed, err
}

func (d Desk) readMoney(ctx context.Context, a Adjustment, exact *db.Adjustment) (err error) {
	if a.Currency == "" {
		order, err := d.Store.Order(ctx, d.Merchant, exact.Ref)
		if err != nil {
			return err
		}
		if order.Currency != nil {
			a.Currency = string(*order.Currency)
		}
	}
	if exact.Currency, err = parseCurrency(a.Currency); err == nil {
		exact.Amount, err = parseAmount(a.Amount, exact.Currency)
	}
	return err
}

// Resolve closes an exception of one of the merchants. The actor's reason is its note.
func Resolve(store *db.Store, merchants []string, id int64, by db.Actor) (view.Exception, error) {
	if err := cmp.Or(sentence("note", by.Reason), optional("by", by.Name)); err != nil {
		return view.Exception{}, err
	}
	return store.Resolve(merchants, id, by)
}

// maxSentence is the most bytes in a reason or a note, which are then kept whole.
const maxSentence = 1000

// sentence checks a person's account of why.
func sentence(field, text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return statemachine.BadField(field, "is required: say why, for whoever reads this later.")
	case len(text) > maxSentence:
		return statemachine.BadField(field, "must be at most %d bytes long.", maxSentence)
	}
	return nil
}
