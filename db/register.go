package db

import (
	"database/sql"
	"slices"
	"strconv"

	"github.com/sekali/sekali/statemachine"
)

// The origins of what no provider said.
const (
	FromShop     Origin = "shop"
	FromOperator Origin = "operator"
	FromClock    Origin = "clock"
)

// An Actor is whoever asks for a change, and why. Name and Reason may be empty.
type Actor struct {
	Origin       Origin
	Name, Reason string
}

// signed adds who and why to the account of a change.
func (a Actor) signed(detail string) string {
	if a.Name != "" {
		detail += ", by " + a.Name
	}
	if a.Reason != "" {
		detail += ": " + a.Reason
	}
	return detail
}

// note puts a fact about the order itself in its timeline. Said must be new on the order.
func (t *tx) note(order *orderRow, said string, by Actor, detail string) {
	t.insert(observationRows, order.id, said, t.nextID(), string(by.Origin), string(Applied), millis(t.now), nil,
		orNull(prose(by.signed(detail))))
}

// revised numbers a fact that can recur once the order's terms have changed.
func revised(said string, order *orderRow) string {
	if order.Revision == 0 {
		return said
	}
	return said + ":" + strconv.Itoa(order.Revision)
}

// Register registers an order, before or after its callbacks. First is false where it was registered already.
// The reference and the terms have been checked; terms that contradict the first are a *statemachine.Refusal.
func (s *Store) Register(merchant, ref string, terms statemachine.Terms, by Actor) (first bool, err error) {
	err = s.writer.submit(&job{
		want: func(t *tx) {
			t.ordersByRef.want(merchant, ref)
			t.ignoredRefs.want(merchant, ref)
		},
		run: func(t *tx) (err error) {
			first, err = t.register(merchant, ref, terms, by)
			return err
		},
	})
	return first, err
}

// register is Register within a transaction. It refuses before it changes anything.
func (t *tx) register(merchant, ref string, terms statemachine.Terms, by Actor) (first bool, err error) {
	order := t.orderByRef(merchant, ref)
	if order == nil {
		order = t.makeOrder(merchant, ref)
		order.SetTerms(terms, t.now, nil)
		t.note(order, "registered", by, terms.String())
		t.watch(order, order.Source, terms.LookupAfter)
		t.raiseEarlierIgnored(order)
		return true, nil
	}
	if terms, err = order.Registering(terms); err != nil {
		return false, err
	}
	if first = !order.Registered; first || !terms.Equal(order.Terms()) {
		t.setTerms(order, terms, by)
	}
	if first {
		t.raiseEarlierIgnored(order)
	}
	return first, nil
}

// setTerms gives a known order its first terms, or new ones.
func (t *tx) setTerms(order *orderRow, terms statemachine.Terms, by Actor) {
	before := order.Order
	said, repriced := "registered", before.Registered && (terms.Amount != before.Amount || terms.Currency != before.Currency)
	if repriced {
		said = "repriced"
	} else if before.Registered {
		said = "amended"
	}
	order.SetTerms(terms, t.now, t.paymentsOf(order))
	said = revised(said, order)
	t.note(order, said, by, terms.String())
	t.watch(order, order.Source, terms.LookupAfter)

	late := t.markLate(order)
	t.announce(order, statemachine.Change{Before: &before, Cause: said + " " + terms.String(), Quiet: !repriced}, 0)
	for _, p := range late {
		t.review(order, statemachine.Change{Before: &order.Order, PaymentBefore: &statemachine.Payment{}, Payment: &p.Payment}, 0)
	}
}

// markLate marks the payments that were made after an expiry that the order has only now been given.
func (t *tx) markLate(order *orderRow) (late []*paymentRow) {
	if order.ExpiresAt.IsZero() || order.Totals.Largest.Members+order.Totals.Foreign == 0 {
		return nil
	}
	late = t.paymentsWhere(`order_id = $1 AND paid_at > $2`, order.id, millis(order.ExpiresAt))
	late = slices.DeleteFunc(late, func(p *paymentRow) bool { return p.Late() })
	for _, p := range late {
		before := p.Payment
		p.Lapsed = true
		t.savePayment(p)
		order.Replace(&before, &p.Payment, t.paymentsOf(order))
	}
	return late
}

// paymentsWhere brings the payments that meet a condition into the working set.
func (t *tx) paymentsWhere(condition string, args ...any) (found []*paymentRow) {
	var names []name
	t.query(`SELECT state FROM payments WHERE `+condition+` ORDER BY id`, args, func(rows *sql.Rows) error {
		var p statemachine.Payment
		err := rows.Scan(jsonColumn(&p))
		names = append(names, name{p.Source, p.ID})
		t.paymentsByName.want(p.Source, p.ID)
		return err
	})
	for _, n := range names {
		if p := t.paymentByName(n.scope, n.text); p != nil {
			found = append(found, p)
		}
	}
	return found
}

// changeOrder runs a change on a known order.
func (s *Store) changeOrder(merchant, ref string, change func(*tx, *orderRow) error) error {
	if statemachine.CheckText(ref) != nil {
		return ErrNotFound
	}
	return s.writer.submit(&job{
		want: func(t *tx) { t.ordersByRef.want(merchant, ref) },
		run: func(t *tx) error {
			order := t.orderByRef(merchant, ref)
			if order == nil {
				return ErrNotFound
			}
			return change(t, order)
		},
	})
}

// Amend changes the terms of a registered order that holds no money. Amend is given the terms on record.
func (s *Store) Amend(merchant, ref string, amend func(statemachine.Terms) (statemachine.Terms, error), by Actor) error {
	return s.changeOrder(merchant, ref, func(t *tx, order *orderRow) error {
		if !order.Registered {
			return order.Amendable()
		}
		terms, err := amend(order.Terms())
		if err != nil || terms.Equal(order.Terms()) {
			return err
		}
		if err := order.Amendable(); err != nil {
			return err
		}
		t.setTerms(order, terms, by)
		return nil
	})
}

// Cancel cancels an order that holds no money. Cancelling it again changes nothing.
func (s *Store) Cancel(merchant, ref string, by Actor) error {
	return s.changeOrder(merchant, ref, func(t *tx, order *orderRow) error {
		if !order.CancelledAt.IsZero() && !order.HoldsMoney() {
			return nil
		}
		before := order.Order
		if err := order.Cancel(t.now); err != nil {
			return err
		}
		t.note(order, "cancelled", by, "cancelled")
		t.announce(order, statemachine.Change{Before: &before, Cause: "cancelled", Quiet: true}, 0)
		return nil
	})
}
