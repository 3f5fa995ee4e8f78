package db

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// ManualSource is the source of a payment that was made outside any provider.
const ManualSource = "manual"

// AdjustmentType says what an adjustment does.
type AdjustmentType string

// The types of adjustment.
const (
	AddPayment      AdjustmentType = "payment"
	AddRefund       AdjustmentType = "refund"
	MovePayment     AdjustmentType = "move"
	AcceptShortfall AdjustmentType = "accept_shortfall"
)

// An Adjustment is a person's correction to an order. Its texts have been checked.
type Adjustment struct {
	Merchant, Ref, Key string
	Type               AdjustmentType
	By                 Actor

	// Amount and Currency are those of a payment or a refund.
	Amount   money.Amount
	Currency money.Currency
	// Details describe a payment.
	Details statemachine.Details
	// PaymentID names the payment to refund or move, unless only one stands. It came from one of Sources.
	PaymentID string
	Sources   []string
	// To is the order that a payment moves to.
	To string
}

// ID names the adjustment, and the payment or refund that it makes. It is the same after a restore.
func (a *Adjustment) ID() string {
	return "adj_" + strings.TrimPrefix(statemachine.EventID(a.Merchant, a.Key), "evt_")[:24]
}

func (a *Adjustment) requestKey() requestKey {
	return requestKey{a.Merchant, a.Key, digest(string(a.Type), a.Ref, a.By.Name, a.By.Reason, a.Amount.Label(a.Currency),
		a.Details.Channel, a.Details.RRN, fmt.Sprint(millis(a.Details.PaidAt)), a.PaymentID, a.To)}
}

// Adjust applies an adjustment once. Replayed is true where its key shows that it was applied before.
func (s *Store) Adjust(a *Adjustment) (replayed bool, err error) {
	key := a.requestKey()
	err = s.write(func(t *tx) error {
		id, err := t.recall(key)
		if replayed = id != 0; replayed || err != nil {
			return err
		}
		order := t.orderByRef(a.Merchant, a.Ref)
		if order == nil {
			return ErrNotFound
		}
		apply := map[AdjustmentType]func(*orderRow, *Adjustment) error{
			AddPayment: t.payOutside, AddRefund: t.refundOutside, MovePayment: t.move, AcceptShortfall: t.acceptShortfall,
		}[a.Type]
		if err := apply(order, a); err != nil {
			return err
		}
		t.remember(key, order.id)
		return nil
	})
	return replayed, err
}

func (t *tx) noteAdjustment(order *orderRow, a *Adjustment, format string, args ...any) {
	t.note(order, string(a.Type)+":"+a.ID(), a.By, fmt.Sprintf(format, args...))
}

// entryFor returns an adjustment as a message from a source, whose rules leave the order open or awaited as it is.
func (t *tx) entryFor(order *orderRow, a *Adjustment, source string) *entry {
	return &entry{Message: &Message{
		Source: &Source{Name: source, Merchant: order.Merchant, RequireOrders: order.Awaited}, Origin: a.By.Origin, ReceivedAt: t.now,
	}}
}

// takes says why an order cannot take one more payment in a currency, if it cannot.
func (o *orderRow) takes(field string, currency money.Currency) error {
	if o.Currency != "" && currency != "" && o.Currency != currency {
		return statemachine.Contradict(field, "Order %s is in %s, so a payment in %s would count for nothing.", o.Ref, o.Currency, currency)
	}
	if o.Full() {
		return statemachine.Block("full", "Order %s holds more money than can be added up.", o.Ref)
	}
	return nil
}

func (t *tx) payOutside(order *orderRow, a *Adjustment) error {
	if err := order.takes("currency", a.Currency); err != nil {
		return err
	}
	t.noteAdjustment(order, a, "%s paid outside the provider", a.Amount.Label(a.Currency))
	p := &paymentRow{Payment: statemachine.Payment{Source: ManualSource}, id: t.nextID(), orderID: order.id}
	t.addPayment(p)
	o := &statemachine.Observation{
		IDs: []string{a.ID()}, Status: statemachine.Paid, Amount: a.Amount, Currency: a.Currency, Captured: true, Details: a.Details,
	}
	t.enterTrusted(t.entryFor(order, a, ManualSource), p, nil, o)
	return nil
}

func (t *tx) refundOutside(order *orderRow, a *Adjustment) error {
	p, err := t.paymentMeant(order, a)
	if err != nil {
		return err
	}
	o := &statemachine.Observation{Currency: a.Currency, Parts: []statemachine.Part{
		{Kind: statemachine.Refund, ID: a.ID(), State: statemachine.PartSucceeded, Amount: a.Amount},
	}}
	switch left := p.Amount() - p.Refunded() - p.ChargedBack(); {
	case !p.Stands():
		return statemachine.Block("nothing_to_refund", "Payment %s holds no money to refund.", p.ID)
	case a.Currency != p.Currency:
		return statemachine.Contradict("currency", "Payment %s is in %s.", p.ID, p.Currency)
	case a.Amount > left:
		return statemachine.Contradict("amount", "Payment %s has only %s left to refund.", p.ID, left.Label(p.Currency))
	case p.Conflict(o) != "":
		return statemachine.Block("full", "Payment %s cannot take another refund: %s.", p.ID, p.Conflict(o))
	}
	t.noteAdjustment(order, a, "%s of payment %s refunded outside the provider", a.Amount.Label(a.Currency), p.ID)
	s := t.beginStep(t.entryFor(order, a, p.Source), p, o)
	s.fold(s.entry, o)
	p.RefundedOutside += a.Amount
	s.applied = true // a running total may have hidden the refund from the fold
	s.finish()
	return nil
}

// paymentMeant returns the order's payment that an adjustment names or, where it names none, the only one that stands.
func (t *tx) paymentMeant(order *orderRow, a *Adjustment) (*paymentRow, error) {
	var found []*paymentRow
	switch {
	case a.PaymentID != "":
		for _, source := range a.Sources {
			if p := t.paymentByName(source, a.PaymentID); p != nil && p.orderID == order.id && !slices.Contains(found, p) {
				found = append(found, p)
			}
		}
	case order.Totals.Smallest.Members+order.Totals.Foreign == 1:
		found = slices.DeleteFunc(t.paymentsWhere(`order_id = $1`, order.id), func(p *paymentRow) bool { return !p.Stands() })
	default:
		return nil, statemachine.BadField("payment_id", "is required, unless exactly one of the order's payments holds money.")
	}
	if len(found) == 0 {
		return nil, statemachine.Contradict("payment_id", "The order has no payment %s.", a.PaymentID)
	}
	if len(found) > 1 {
		return nil, statemachine.BadField("source", "is required, since two sources have a payment %s on the order.", a.PaymentID)
	}
	return found[0], nil
}

func (t *tx) move(from *orderRow, a *Adjustment) error {
	p, err := t.paymentMeant(from, a)
	if err != nil {
		return err
	}
	to := t.orderByRef(a.Merchant, a.To)
	if to == nil {
		return statemachine.Contradict("to", "There is no order %s. Register it first.", a.To)
	}
	if err := to.takes("to", p.Currency); err != nil {
		return err
	}
	was, none, cause := p.Payment, &statemachine.Payment{}, "move "+a.ID()
	p.orderID, p.FirstOrder = to.id, cmp.Or(p.FirstOrder, from.Ref)
	p.Lapsed = p.lapsedItself() || p.WasPaid && to.OverAt(p.PaidAt)
	t.savePayment(p)

	before := from.Order
	t.noteAdjustment(from, a, "payment %s moved to order %s", p.ID, to.Ref)
	from.Replace(&was, none, t.paymentsOf(from))
	t.announce(from, statemachine.Change{Before: &before, PaymentBefore: &was, Payment: &was, Cause: cause}, 0)
	t.review(from, statemachine.Change{Before: &from.Order, PaymentBefore: &was}, 0) // what was wrong with the payment leaves with it

	before = to.Order
	t.noteAdjustment(to, a, "payment %s moved here from order %s", p.ID, from.Ref)
	to.Replace(none, &p.Payment, t.paymentsOf(to))
	t.announce(to, statemachine.Change{Before: &before, PaymentBefore: none, Payment: &p.Payment, Cause: cause}, 0)
	return nil
}

// lapsedItself reports whether the provider said that the payment expired or was cancelled, whatever its order did.
func (p *paymentRow) lapsedItself() bool {
	return slices.ContainsFunc(p.keys, func(key takenKey) bool {
		status := statemachine.Status(strings.TrimSuffix(key.said, ":final"))
		return status == statemachine.Expired || status == statemachine.Cancelled
	})
}

func (t *tx) acceptShortfall(order *orderRow, a *Adjustment) error {
	before := order.Order
	shortfall, err := order.Forgive()
	if err != nil {
		return err
	}
	t.noteAdjustment(order, a, "a shortfall of %s accepted", shortfall.Label(order.Currency))
	t.announce(order, statemachine.Change{Before: &before, Cause: "shortfall " + a.ID()}, 0)
	return nil
}
