package simulation

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/money"
)

// checkLedger holds each order, its payments and its open exceptions against the model.
func (w *world) checkLedger(orders []*order) {
	for _, o := range orders {
		w.checkOutcomes(o)
		want := o.model()
		stored, err := w.beside.store.Order(w.t.Context(), o.merchant, o.ref)
		if errors.Is(err, db.ErrNotFound) {
			if want.status != "" {
				w.broke(durable, o, "the order is not stored")
			}
			continue
		}
		w.must(err)
		got := map[string]string{"": fmt.Sprintf("%s %s-%s", stored.Status, stored.AmountPaid, stored.AmountRefunded)}
		for _, p := range stored.Payments {
			got[p.Source] += fmt.Sprintf("%s %s-%s", p.Status, p.Amount, p.AmountRefunded)
		}
		balances := map[string]string{"": want.label(money.IDR)}
		for _, p := range o.payments {
			if end := p.model(); end.status != "" {
				balances[p.source()] = end.label(p.currency)
			}
		}
		if !maps.Equal(got, balances) {
			w.broke(anyOrder, o, "the ledger has\n  %q, want\n  %q", got, balances)
		} else if open := w.openExceptions(o); !slices.Equal(open, want.exceptions) {
			w.broke(moneyIsKept, o, "the open exceptions are %v, want %v", open, want.exceptions)
		}
	}
}

// checkOutcomes sees that no fact was taken for new more than once.
func (w *world) checkOutcomes(o *order) {
	for _, p := range o.payments {
		for _, f := range p.facts {
			news := slices.DeleteFunc(slices.Clone(f.outcomes), func(outcome string) bool {
				return outcome == "duplicate" || outcome == "held"
			})
			if len(news) > 1 || len(news) == 1 && news[0] != "applied" && news[0] != "stale" {
				w.broke(idempotent, o, "%s of %s was answered %v", f.status, p.id, f.outcomes)
			}
		}
	}
}

// openExceptions leaves out the two kinds that rightly depend on what came first.
func (w *world) openExceptions(o *order) (kinds []string) {
	filter := db.ExceptionFilter{Merchants: []string{o.merchant}, OrderRef: o.ref}
	all, err := w.beside.store.Exceptions(w.t.Context(), filter, db.Page{})
	w.must(err)
	for _, x := range all.Items {
		if x.Status == db.ExceptionOpen && x.Kind != "reversal" && x.Kind != "late_payment" {
			kinds = append(kinds, string(x.Kind))
		}
	}
	slices.Sort(kinds)
	// Each payment that is contradicted, or in another currency, is a cause of its own.
	return slices.CompactFunc(kinds, func(a, b string) bool { return a == b && (a == "conflict" || a == "currency_mismatch") })
}

// newEvents reads the feeds on from where they were left, by order.
func (w *world) newEvents() map[string][]event {
	events := map[string][]event{}
	for _, merchant := range merchants {
		for more := true; more; {
			page, err := w.beside.store.Events(w.t.Context(), merchant, db.Page{After: w.cursors[merchant], Limit: db.MaxLimit})
			w.must(err)
			for _, body := range page.Items {
				var e event
				w.must(json.Unmarshal(body, &e))
				events[e.Data.Order.Ref] = append(events[e.Data.Order.Ref], e)
			}
			w.cursors[merchant], more = page.Next, page.More
		}
	}
	return events
}

// checkEvents holds what the shop took against the feed, and both against the model.
func (w *world) checkEvents(orders []*order) {
	feed, shop := w.newEvents(), w.fakes.Load().shop
	tally := shop.Tally()
	w.repeats.Add(int64(tally.Repeats))
	for _, o := range orders {
		want, events := o.model(), feed[o.ref]
		delete(feed, o.ref)
		if taken := shop.eventsOf(o.ref); !slices.Equal(taken, events) {
			w.broke(shopIsTold, o, "the shop took\n  %v, and the feed has\n  %v", taken, events)
		}
		if times := tally.Fulfilments[o.ref]; times > 1 || times == 0 && want.mustFulfil || times == 1 && !want.mayFulfil {
			w.broke(shopIsTold, o, "it was fulfilled %d times: %v", times, events)
		}
		w.checkHistory(o, want, events)
	}
	if len(feed) > 0 || tally.Refused > 0 || tally.OutOfOrder > 0 {
		w.t.Errorf("%q is broken: %d bad signatures, %d events out of order, and events of other rounds' orders: %v",
			shopIsTold, tally.Refused, tally.OutOfOrder, feed)
	}
}

// checkHistory sees that an order's events count up from 1, add up to its net, and end where the order does.
func (w *world) checkHistory(o *order, want verdict, events []event) {
	var net money.Amount
	for i, e := range events {
		size, fall := strings.CutPrefix(e.Data.Change, "-")
		change, err := money.Parse(size, money.IDR)
		w.must(err)
		if fall {
			change = -change
		}
		net += change
		if e.Data.Sequence != i+1 {
			w.broke(shopIsTold, o, "event %d has the sequence number %d: %v", i+1, e.Data.Sequence, events)
		}
	}
	if net != want.amount-want.refunded {
		w.broke(moneyIsKept, o, "its changes add up to %d, want %s: %v", net, want.label(money.IDR), events)
	}
	if len(events) == 0 {
		if !slices.Contains([]string{"", pending, "open"}, want.status) {
			w.broke(shopIsTold, o, "it is %s with no event", want.status)
		}
		return
	}
	told := events[len(events)-1].Data.Order
	if got := fmt.Sprintf("%s %s-%s", told.Status, told.Paid, told.Refunded); got != want.label(money.IDR) {
		w.broke(shopIsTold, o, "its last event says %s, want %s: %v", got, want.label(money.IDR), events)
	}
}

func (w *world) checkSilence() {
	if events := w.newEvents(); len(events) > 0 {
		w.t.Errorf("%q is broken: settled orders have new events: %v", idempotent, events)
	}
}
