package statemachine

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/sekali/sekali/money"
)

// EventType names an event. Besides the constants there is "order.<status>" for each status an order moves to.
type EventType string

// The event types that do not simply name the new status, and the signal to fulfil.
const (
	OrderPaid       EventType = "order.paid"
	OrderRestored   EventType = "order.restored"
	OrderReversed   EventType = "order.reversed"
	OrderUpdated    EventType = "order.updated"
	OrderCredited   EventType = "order.credited"
	OrderDebited    EventType = "order.debited"
	ExceptionOpened EventType = "exception.opened"
)

// An Event is one change to an order, as told to the shop.
type Event struct {
	ID       string
	Type     EventType
	Sequence int
	// Previous is empty for the event that a new order starts with.
	Previous Status
	// Change is the change in net, in Currency.
	Change   money.Amount
	Currency money.Currency
	Late     bool
}

// A Change is one step in an order's life.
type Change struct {
	// Before is the order before the step, or nil if the step made it.
	Before *Order
	// PaymentBefore and Payment are nil where no payment changed.
	PaymentBefore, Payment *Payment
	// Cause tells this step from every other on the order, and is the same whenever the same fact is learnt.
	Cause string
	// Quiet drops an order.updated that carries no change in net.
	Quiet bool
}

// Announce returns the events that a change gives, and notes on the order that they were written.
func (o *Order) Announce(change Change) []Event {
	before, previous := change.Before, Status("")
	if before == nil {
		before = &Order{Currency: o.Currency}
	} else {
		previous = before.Status()
	}
	late := change.Payment != nil && change.Payment.Late()
	moved := o.Net() - before.Net()

	var events []Event
	add := func(kind EventType, cause string, amount money.Amount, currency money.Currency) {
		o.Sequence++
		events = append(events, Event{
			ID: EventID(o.Merchant, o.Ref, cause), Type: kind, Sequence: o.Sequence,
			Previous: previous, Change: amount, Currency: currency, Late: late,
		})
	}
	if before.Currency != o.Currency && before.Net() != 0 {
		// Two currencies cannot share one change, so the old one is taken out first.
		add(OrderUpdated, change.Cause+" "+string(before.Currency), -before.Net(), before.Currency)
		moved = o.Net()
	}
	reversal := o.Fulfilled && !o.Open && !o.Covered() && change.reverses(o.Currency)
	o.Uncovered = !o.Covered() && (o.Uncovered || reversal)

	if o.Covered() && !o.Fulfilled && !o.Awaited {
		o.Fulfilled = true
		late = late || change.Payment == nil && o.Totals.Late > 0
		// The id ignores which payment covered the order, so no restore can tell the shop to fulfil under a second one.
		add(OrderPaid, string(OrderPaid), moved, o.Currency)
		if o.Status() == Paid {
			return events
		}
		previous, moved = Paid, 0
	}
	if kind := o.eventType(before, previous, reversal); kind != OrderUpdated || moved != 0 || !change.Quiet {
		add(kind, change.Cause, moved, o.Currency)
	}
	return events
}

func (c Change) reverses(currency money.Currency) bool {
	return c.Payment != nil && c.Payment.Currency == currency && c.Payment.Status() == Reversed && c.PaymentBefore.Stands()
}

func (o *Order) eventType(before *Order, previous Status, reversal bool) EventType {
	status := o.Status()
	switch {
	case o.Open && o.Net() > before.Net():
		return OrderCredited
	case o.Open && o.Net() < before.Net():
		return OrderDebited
	case o.Open && (previous == Open || previous == ""), o.Awaited && !o.Fulfilled && o.Totals.Paid+before.Totals.Paid > 0:
		return OrderUpdated
	case reversal:
		return OrderReversed
	case status == Paid && previous != Paid:
		return OrderRestored
	case status != previous,
		status == PartiallyPaid && o.Totals.Paid > before.Totals.Paid,
		status == PartiallyRefunded && o.Totals.Refunded > before.Totals.Refunded:
		return EventType("order." + status)
	}
	return OrderUpdated
}

// EventID derives an event's id from its cause.
func EventID(cause ...string) string {
	digest := sha256.Sum256([]byte(strings.Join(cause, "\x00")))
	return "evt_" + hex.EncodeToString(digest[:16])
}

// Cause names the fact that o is about a payment, for Change.Cause.
func (o *Observation) Cause(p *Payment) string {
	cause := append(o.Keys(), p.Source, p.ID, o.Amount.Label(o.Currency))
	if o.Captured {
		cause = append(cause, "captured")
	}
	if o.Released > 0 {
		cause = append(cause, "released", o.Released.Format(o.Currency))
	}
	for _, part := range o.Parts {
		cause = append(cause, part.Amount.Format(o.Currency))
	}
	return strings.Join(cause, "\x00")
}
