package db

import (
	"cmp"
	"slices"

	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

var (
	nameRows        = &table{name: "payment_names", columns: []string{"source", "name", "payment_id"}}
	parentRows      = &table{name: "payment_parents", columns: []string{"source", "name", "payment_id"}}
	partRows        = &table{name: "payment_parts", columns: parentRows.columns, onConflict: " ON CONFLICT DO NOTHING"}
	observationRows = &table{name: "observations", columns: []string{
		"subject_id", "said", "id", "origin", "outcome", "observed_at", "callback_id", "detail",
	}}
	eventRows = &table{name: "events", columns: []string{
		"id", "merchant", "order_id", "type", "callback_id", "created_at", "body",
	}}
)

// A step is one change to one payment, and through it to its order.
type step struct {
	*tx
	entry   *entry
	order   *orderRow
	payment *paymentRow
	change  statemachine.Change
	// applied is set once an observation has changed the payment.
	applied bool
	// parentsStored counts the payment's parents that are in payment_parents.
	parentsStored int
}

// beginStep starts a step on a payment or, where p is nil, on a new one. It returns nil if the order is full.
func (t *tx) beginStep(e *entry, p *paymentRow, o *statemachine.Observation) *step {
	s := &step{tx: t, entry: e, payment: p}
	var ref string
	if p != nil {
		s.order = t.orderByID(p.orderID)
	} else {
		ref, s.order = t.orderFor(e.Source, o)
	}
	switch {
	case s.order == nil:
		s.order = t.makeOrder(e.Source.Merchant, ref)
	case s.order.Full() && o.Pays():
		return nil
	default:
		s.change.Before = new(s.order.Order)
	}
	if p == nil {
		s.payment = &paymentRow{Payment: statemachine.Payment{Source: e.Source.Name}, id: t.nextID(), orderID: s.order.id}
		t.addPayment(s.payment)
	}
	s.change.PaymentBefore, s.change.Payment = new(s.payment.Payment), &s.payment.Payment
	if s.payment.WasPaid {
		s.parentsStored = len(s.payment.Parents)
	}
	if s.order.StandIn != "" {
		s.absorbStandIn(o)
	}
	return s
}

// fold adds one observation to the payment, binds its ids and takes its keys.
func (s *step) fold(e *entry, o *statemachine.Observation) Outcome {
	p, outcome := s.payment, Stale
	if p.Fold(o) {
		outcome = Applied
		s.keep(e)
	}
	if s.change.Cause == "" || outcome == Applied && !s.applied {
		s.change.Cause, s.entry = o.Cause(&p.Payment), e
	}
	s.applied = s.applied || outcome == Applied
	s.savePayment(p)
	s.findAttempt(s.order.Merchant, o.Ref, p)

	for _, id := range o.IDs {
		// An id that stood for a try that was never paid passes to the payment that was.
		switch named := s.paymentByName(p.Source, id); {
		case named == nil:
			s.insert(nameRows, p.Source, id, p.id)
		case named != p && p.WasPaid:
			s.exec(`UPDATE payment_names SET payment_id = $3 WHERE source = $1 AND name = $2`, p.Source, id, p.id)
		default:
			continue
		}
		s.paymentsByName.put(p.Source, id, p)
	}
	for ; p.WasPaid && s.parentsStored < len(p.Parents); s.parentsStored++ {
		s.insert(parentRows, p.Source, p.Parents[s.parentsStored], p.id)
	}
	for _, part := range o.Parts {
		if part.ID != p.ID {
			s.insert(partRows, p.Source, part.ID, p.id)
		}
	}
	if !s.takeKeys(e, p, o, outcome) && outcome == Stale {
		return Duplicate
	}
	return outcome
}

// takeKeys puts what an observation says on record, and reports whether any of it was new.
func (t *tx) takeKeys(e *entry, p *paymentRow, o *statemachine.Observation, outcome Outcome) (fresh bool) {
	for _, said := range o.Keys() {
		if key, taken := p.key(said); taken {
			e.repeats = cmp.Or(e.repeats, key.callbackID)
			continue
		}
		fresh = true
		p.keys = append(p.keys, takenKey{said, t.keep(e)})
		t.insert(observationRows, p.id, said, t.nextID(), string(e.Origin), string(outcome), millis(e.ReceivedAt),
			orNull(e.callbackID), orNull(prose(e.Note)))
	}
	return fresh
}

// finish carries the payment's change over to its order.
func (s *step) finish() {
	order, p, source := s.order, s.payment, s.entry.Source
	if p.WasPaid && !s.change.PaymentBefore.WasPaid {
		if p.PaidAt.IsZero() {
			p.PaidAt = s.entry.ReceivedAt.UTC()
		}
		p.Lapsed = p.Lapsed || order.OverAt(p.PaidAt) || slices.ContainsFunc(p.Parents, s.lapsed)
		s.savePayment(p)
	}
	if s.applied && !order.Registered {
		order.Open = order.Open || source.OpenOrders || order.Ref == source.OpenOrder
		order.Awaited = source.RequireOrders && !order.Open
	}
	order.Replace(s.change.PaymentBefore, &p.Payment, s.paymentsOf(order))
	if s.applied || order.Status() != s.change.Before.Status() {
		s.announce(order, s.change, s.entry.callbackID)
	} else if order.Order != *s.change.Before {
		s.saveOrder(order)
	}
	s.watchPayment()
	s.closeMismatches()
}

// lapsed reports whether the session or request of that id ended unpaid.
func (s *step) lapsed(parent string) bool {
	named := s.paymentByName(s.payment.Source, parent)
	return named != nil && named.Lapsed && !named.WasPaid
}

// announce saves a changed order, and writes the events and exceptions that the change gives.
// Every change to an order that the shop should hear of ends here.
func (t *tx) announce(order *orderRow, change statemachine.Change, callbackID int64) {
	events := order.Announce(change)
	t.saveOrder(order)
	data := view.OrderChange{Order: order.view()}
	if change.Payment != nil {
		data.Payment = new(view.NewPayment(change.Payment))
	}
	for _, event := range events {
		data.Sequence, data.PreviousStatus = event.Sequence, view.OrNull(event.Previous)
		data.Change, data.Late = event.Change.Format(event.Currency), event.Late
		body := &view.Event[view.OrderChange]{ID: event.ID, Type: event.Type, Timestamp: view.Time(t.now), Data: data}
		t.writeEvent(order.Merchant, order.id, event.Type, callbackID, body)
	}
	t.review(order, change, callbackID)
}

// review opens and closes the exceptions that follow from an order's state.
func (t *tx) review(order *orderRow, change statemachine.Change, callbackID int64) {
	t.settleIgnored(order, change.Before)
	raised, ended := order.Review(change)
	for _, concern := range ended {
		t.settle(order.Merchant, concernCause(order, concern))
	}
	for _, concern := range raised {
		t.raise(exception{
			merchant: order.Merchant, kind: concern.Kind, cause: concernCause(order, concern), orderRef: order.Ref,
			callbackID: callbackID, detail: concern.Detail,
		})
	}
}

func concernCause(order *orderRow, concern statemachine.Concern) string {
	return string(concern.Kind) + " " + digest(order.Ref, concern.About)
}

func (t *tx) writeEvent(merchant string, orderID int64, kind statemachine.EventType, callbackID int64, body any) {
	t.insert(eventRows, t.nextID(), merchant, orNull(orderID), string(kind), orNull(callbackID), millis(t.now), t.encode(body))
	t.topics |= NewEvents
}
