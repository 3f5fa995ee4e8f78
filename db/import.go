package db

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/sekali/sekali/statemachine"
)

// FromImport is the origin of what a shop's file said.
const FromImport Origin = "import"

// An ImportRow is one order from a shop's file. Its texts and amounts have been checked.
type ImportRow struct {
	Line int
	Ref  string
	// Terms are neither open nor for an amount where the order is to stay unregistered.
	Terms statemachine.Terms

	// The rest is only for history.
	CreatedAt time.Time
	Fulfilled bool
	// Ended is Cancelled or Expired for an order that ended unpaid.
	Ended statemachine.Status
	// Payment, if set, is the order's money. With no IDs it is booked as a stand-in. Source may then be empty.
	Payment *statemachine.Observation
	Source  string
}

func (r *ImportRow) registers() bool { return r.Terms.Open || r.Terms.Amount > 0 }

// An Import says how rows are loaded.
type Import struct {
	Merchant string
	Sources  map[string]*Source
	By       Actor
	// History loads the rows as they stand, and tells the shop nothing.
	History bool
	// DryRun only finds what each row would do.
	DryRun bool
}

// An Imported is what became of a row. With nothing set, the ledger had it all already.
type Imported struct {
	Created, Updated bool
	// Refusal says how the row contradicts the ledger.
	Refusal error
}

// Import loads rows in one transaction, which holds up every other write, so they should be about a thousand at most.
// No two may name the same order or payment.
func (s *Store) Import(how Import, rows []ImportRow) ([]Imported, error) {
	results := make([]Imported, len(rows))
	return results, s.writer.submit(&job{
		want: func(t *tx) {
			for i := range rows {
				t.ordersByRef.want(how.Merchant, rows[i].Ref)
				if !how.History && !how.DryRun {
					t.ignoredRefs.want(how.Merchant, rows[i].Ref)
				}
				if source, id := how.paymentName(&rows[i]); id != "" {
					t.paymentsByName.want(source, id)
					if t.anyHeld {
						t.heldByName.want(source, id)
					}
				}
			}
		},
		run: func(t *tx) error {
			for i := range rows {
				results[i] = t.importRow(&how, &rows[i])
			}
			return nil
		},
	})
}

// paymentName returns what a row's payment is bound under, if it has one.
func (how *Import) paymentName(row *ImportRow) (source, id string) {
	switch {
	case row.Payment == nil:
		return "", ""
	case len(row.Payment.IDs) > 0:
		return row.Source, row.Payment.IDs[0]
	}
	return cmp.Or(row.Source, unknownSource), standInID(how.Merchant, row.Ref)
}

func (t *tx) importRow(how *Import, row *ImportRow) Imported {
	order := t.orderByRef(how.Merchant, row.Ref)
	pays, err := t.importPays(how, row, order)
	result := Imported{Created: order == nil}
	terms := row.Terms
	if order != nil && err == nil {
		if row.registers() {
			terms, err = order.Registering(terms)
			result.Updated = !order.Registered || !terms.Equal(order.Terms())
		}
		result.Updated = result.Updated || pays || row.Fulfilled && !order.Fulfilled || row.ends(order)
	}
	switch {
	case err != nil:
		return Imported{Refusal: err}
	case how.DryRun, result == Imported{}:
	case how.History:
		t.loadHistory(how, row, terms, pays)
	default:
		_, result.Refusal = t.register(how.Merchant, row.Ref, terms, how.By)
	}
	return result
}

func (r *ImportRow) ends(order *orderRow) bool {
	return r.Ended != "" && order.Status() == statemachine.Pending
}

// importPays reports whether a row's payment adds to what the ledger knows, or how it contradicts that.
func (t *tx) importPays(how *Import, row *ImportRow, order *orderRow) (bool, error) {
	o := row.Payment
	if o == nil {
		return false, nil
	}
	source, id := how.paymentName(row)
	p := t.paymentByName(source, id)
	switch {
	case p != nil && (order == nil || p.orderID != order.id):
		if owner := t.orderByID(p.orderID); owner != nil && owner.Merchant == how.Merchant {
			return false, fmt.Errorf("payment %s belongs to order %s", id, owner.Ref)
		}
		return false, fmt.Errorf("payment %s belongs to another order", id)
	case order == nil, order.Totals.Largest.Members+order.Totals.Foreign == 0:
		return true, nil
	}
	// The ledger has the order's money already, and a file is no reason to count more.
	if has := cmp.Or(order.Totals.Paid, order.Totals.Largest.Amount); order.Currency != o.Currency ||
		has != o.Amount && (!order.Fulfilled || !order.Registered) {
		return false, fmt.Errorf("the ledger has %s paid on it, and the file %s", has.Label(order.Currency), o.Amount.Label(o.Currency))
	}
	switch {
	case p != nil && (p.WasPaid || p.Status() == statemachine.Reversed):
		// Once a provider has spoken of the payment, its word stands.
		return p.GatewayRef == "" && (o.RefundTotal > p.Refunded() || o.ChargebackTotal-o.RefundTotal > p.ChargedBack()), nil
	case len(o.IDs) == 0:
		return false, nil
	case t.standInFor(order, source, o) != nil:
		return true, nil
	}
	return false, errors.New("the ledger has it paid by another payment than " + id)
}

// loadHistory brings an order to where the file has it, with no event, look-up or new exception.
func (t *tx) loadHistory(how *Import, row *ImportRow, terms statemachine.Terms, pays bool) {
	order := t.orderByRef(how.Merchant, row.Ref)
	if order == nil {
		order = t.makeOrder(how.Merchant, row.Ref)
		order.createdAt = cmp.Or(row.CreatedAt, t.now)
	}
	order.Fulfilled = order.Fulfilled || row.Fulfilled
	before := order.Order
	switch {
	case !row.registers(), order.Registered && terms.Equal(order.Terms()):
	case order.HoldsMoney() && !order.Fulfilled:
		// The shop has not seen this money, and may be waiting to be told.
		t.setTerms(order, terms, how.By)
	default:
		order.SetTerms(terms, t.now, t.paymentsOf(order))
		t.note(order, revised("registered", order), how.By, terms.String())
	}
	var p *paymentRow
	if pays {
		p = t.loadPayment(how, row, order)
	}
	if row.ends(order) {
		order.Expired, order.Overdue = row.Ended == statemachine.Expired, false
		if !order.Expired {
			order.CancelledAt = t.now
		}
	}
	t.saveOrder(order)
	if order.stored {
		before.Fulfilled = false
		_, ended := order.Review(statemachine.Change{Before: &before})
		for _, concern := range ended {
			t.settle(order.Merchant, concernCause(order, concern))
		}
	}
	// A refund that was waiting for this payment is news, and is told.
	if p != nil && how.Sources[p.Source] != nil && len(t.heldUnder(p.Source, p.ID)) > 0 {
		s := t.beginStep(&entry{Message: &Message{Source: how.Sources[p.Source], Origin: FromImport, ReceivedAt: t.now}}, p, &statemachine.Observation{})
		s.release()
		s.finish()
	}
}

func (t *tx) loadPayment(how *Import, row *ImportRow, order *orderRow) *paymentRow {
	source, id := how.paymentName(row)
	o := *row.Payment
	o.IDs = []string{id}
	p := t.paymentByName(source, id)
	if p == nil {
		p = &paymentRow{Payment: statemachine.Payment{Source: source}, id: t.nextID(), orderID: order.id}
		t.addPayment(p)
	}
	e := &entry{Message: &Message{Source: &Source{Name: source, Merchant: how.Merchant}, Origin: FromImport, ReceivedAt: t.now}}
	s := t.beginStep(e, p, &o)
	s.fold(e, &o)
	order.Replace(s.change.PaymentBefore, &p.Payment, t.paymentsOf(order))
	if len(row.Payment.IDs) == 0 {
		order.StandIn = source
	}
	return p
}
