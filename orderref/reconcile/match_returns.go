package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/orderref/reconcile/report"
	"github.com/sekali/sekali/statemachine"
)

// disputed is met by a payment with any dispute or chargeback.
var disputed = db.Remedy{Part: statemachine.Part{Kind: statemachine.Dispute}}

// returns is what all the rows say of money going back on one payment.
type returns struct {
	refunded, undone, released money.Amount
	// named sums the refund rows that the ledger has under their own ids. Of the others, explained sums those that its
	// refunds account for, and missed the rest.
	named, explained, missed money.Amount
	// proven lists the refunds that can be booked, and whose ids the ledger lacks.
	proven    []statemachine.Part
	reversals int32
	disputed  bool
	// doubtful says that some of it cannot be booked.
	doubtful bool
}

const orderMark = "\x00"

// returnNames lists the names under which a row's returns may be kept, the one to keep them under first.
func (c *rowCase) returnNames() (names []string) {
	if c.payment != nil && c.payment.WasPaid {
		return []string{c.payment.ID}
	}
	return append(slices.Clone(c.IDs), orderMark+c.orderRef)
}

func (m *matcher) returnsUnder(name string) *returns {
	key := m.hash(name)
	if m.returns[key] == nil {
		m.returns[key] = &returns{}
	}
	return m.returns[key]
}

// returnsFor returns the returns to which a row adds.
func (m *matcher) returnsFor(c *rowCase) *returns { return m.returnsUnder(c.returnNames()[0]) }

func (m *matcher) allReturnsOf(c *rowCase) (all []*returns) {
	for _, name := range c.returnNames() {
		if r := m.returns[m.hash(name)]; r != nil {
			all = append(all, r)
		}
	}
	return all
}

// returnsOf is returnsFor for reading, which keeps nothing for a payment that has none.
func (m *matcher) returnsOf(c *rowCase) *returns {
	return append(m.allReturnsOf(c), &returns{})[0]
}

// forReturn returns the payment of an order that a refund or dispute most likely belongs to, or nil.
func (s *shelf) forReturn(row *fileRow) *db.PaymentOnRecord {
	for _, fits := range []func(*db.PaymentOnRecord) bool{
		func(p *db.PaymentOnRecord) bool { return p.Refunded()+p.ChargedBack() == row.Gross.Amount },
		func(p *db.PaymentOnRecord) bool { return p.Refunded() > 0 || disputed.MetBy(&p.Payment) },
		func(p *db.PaymentOnRecord) bool { return grossOf(p) >= row.Gross.Amount || len(s.paid) == 1 },
	} {
		if at := slices.IndexFunc(s.paid, fits); at >= 0 {
			return s.paid[at]
		}
	}
	return nil
}

// eachOther goes over the rows that are not paid payments. A return that names no payment by id is given one of its order's.
func (m *matcher) eachOther(ctx context.Context, stage string, judge func(c *rowCase, byID bool)) error {
	return m.eachCase(ctx, &m.others, stage, func(c *rowCase) {
		byID := c.payment != nil
		if !byID && c.Kind != report.Payment && c.Problem == "" && !m.soleName(c.fileRow) {
			c.payment = c.shelf.forReturn(c.fileRow)
		}
		judge(c, byID)
	})
}

func refundIn(row *fileRow, state statemachine.PartState) statemachine.Part {
	return statemachine.Part{Kind: statemachine.Refund, ID: row.PartID, State: state, Amount: row.Gross.Amount}
}

// gatherReturns sums up each payment's refunds, disputes and reversals, which no row can be judged without.
func (m *matcher) gatherReturns(ctx context.Context) error {
	return m.eachOther(ctx, "Adding up refunds", func(c *rowCase, byID bool) {
		takenBack := c.Kind == report.Payment && (c.Status == statemachine.Reversed || c.Status == statemachine.Cancelled)
		if c.Problem == "" && !takenBack && c.Status != statemachine.Paid {
			return
		}
		r, paid := m.returnsFor(c), c.payment != nil && c.payment.WasPaid
		if !paid && (c.Kind != report.Refund || !c.Certain) {
			r.doubtful = true
			if !c.Certain && c.orderRef != "" {
				m.returnsUnder(orderMark + c.orderRef).doubtful = true
			}
		}
		if c.Problem != "" {
			return
		}
		add := func(sum *money.Amount) { *sum = min(*sum+c.Gross.Amount, money.Max) }
		switch c.Kind {
		case report.Refund:
			add(&r.refunded)
			if paid && partOf(c.payment, statemachine.Refund, c.PartID) != nil {
				add(&r.named)
			} else if (!paid || byID) && c.Certain && m.Apply {
				c.PartID = strings.Clone(c.PartID)
				r.proven = append(r.proven, refundIn(c.fileRow, statemachine.PartSucceeded))
			}
		case report.RefundUndone:
			add(&r.undone)
		case report.Release:
			add(&r.released)
		case report.Dispute:
			r.disputed = true
		case report.Reversal, report.Payment:
			r.reversals++
		case report.ReversalUndone:
			r.reversals--
		}
	})
}

// judgeOthers looks at the rows that are not paid payments.
func (m *matcher) judgeOthers(ctx context.Context) error {
	return m.eachOther(ctx, "Comparing refunds", func(c *rowCase, byID bool) {
		switch {
		case c.Problem != "":
			m.unreadable(c)
		case c.Kind == report.Payment:
			m.settle(c, m.compareUnpaid(c))
		case c.Kind == report.Refund && c.Status == statemachine.Paid:
			m.settle(c, m.compareRefund(c, byID))
		default:
			m.settle(c, m.compareReturn(c, byID))
		}
	})
}

func (m *matcher) unreadable(c *rowCase) {
	if c.payment == nil && len(c.shelf.free) == 1 { // or it would be called missing as well
		m.listed.add(c.shelf.free[0].Number)
	}
	d := m.differ(c, UnreadableRow, "%s", c.Problem)
	d.Cause += strings.TrimPrefix(c.Problem, fmt.Sprint("line ", c.Line))
	m.found(d)
}

// compareUnpaid objects to a row that shows a payment unpaid where the ledger has it paid, and no other row does.
func (m *matcher) compareUnpaid(c *rowCase) *difference {
	if c.payment == nil && !m.soleName(c.fileRow) {
		if c.payment = c.shelf.nearest(c.fileRow); c.payment != nil {
			c.shelf.take(c.payment)
			m.listed.add(c.payment.Number)
		}
	}
	p := c.payment
	if p == nil || p.Status() != statemachine.Paid {
		return nil
	}
	ended := c.Status == statemachine.Reversed || c.Status == statemachine.Cancelled && len(c.IDs) > 0 && !m.listedPaid.has(p.Number)
	paidSince := (c.Status == statemachine.Pending || c.Status == statemachine.Authorized) &&
		!m.stated.Until.IsZero() && !p.PaidAt.Before(m.stated.Until)
	if !ended && (paidSince || m.listedPaid.has(p.Number)) {
		return nil
	}
	d := m.differ(c, StatusMismatch, "The report shows payment %s %s, and the ledger has it paid.", p.ID, c.Status)
	d.Remedy.Reversed = true
	return &d
}

// compareRefund finds a refund in the ledger by its id, or else within what the ledger has refunded and no row has named.
func (m *matcher) compareRefund(c *rowCase, byID bool) *difference {
	p, r, gross := c.payment, m.returnsFor(c), c.Gross.Amount
	if p == nil || !p.WasPaid {
		d := m.differ(c, MissedRefund, "The report has a refund of %s, and the ledger has neither it nor its payment.", c.label())
		r.missed += gross
		d.Remedy.Refunded, d.Obstacle = max(r.missed-r.undone, 1), "the ledger lacks its payment"
		return &d
	}
	part := partOf(p, statemachine.Refund, c.PartID)
	var d difference
	switch {
	case c.Currency != p.Currency:
		d = m.differ(c, AmountMismatch, "The report has a refund of %s on payment %s, which is in %s.", c.label(), p.ID, p.Currency)
		return &d
	case part == nil:
		if r.explained+gross <= unnamedRefunds(p, r, c.Certain) {
			r.explained += gross
			return nil
		}
	case part.State == statemachine.PartPending:
	case part.State == statemachine.PartFailed && r.undone < gross:
		d = m.differ(c, StatusMismatch, "The report shows refund %s made, and the ledger has it failed.", part.ID)
		return &d
	case part.State == statemachine.PartSucceeded && part.Amount != gross && part.Amount != statemachine.Whole:
		d = m.differ(c, AmountMismatch, "The report has %s for refund %s, and the ledger %s.", c.label(), part.ID, part.Amount.Label(p.Currency))
		return &d
	default:
		return nil
	}
	d = m.differ(c, MissedRefund, "The report has a refund of %s on payment %s that the ledger lacks: it has %s refunded in all.",
		c.label(), p.ID, p.Refunded().Label(p.Currency))
	r.missed += gross
	if c.PartID == "" { // two equal refunds are two causes
		d.Cause += fmt.Sprint("\n", r.explained+r.missed)
	}
	d.Remedy.Refunded = max(r.named+r.explained+r.missed-r.undone, p.Refunded()-p.RefundedOutside+1)
	switch {
	case !c.Certain || !byID:
		d.Obstacle = "the row has no ids that are sure to be those in the provider's callback"
	case r.undone > 0 || p.RefundedOutside > 0:
		d.Obstacle = "it may have failed, or have been entered by hand"
	default:
		// Those that a running total stood for go with it, or that total would go on to hide this one.
		if d.Proof = refundProof(c, statemachine.PartSucceeded); part == nil {
			d.Proof.Parts = r.proven
		}
	}
	return &d
}

func refundProof(c *rowCase, state statemachine.PartState) *statemachine.Observation {
	return &statemachine.Observation{IDs: []string{c.payment.ID}, Currency: c.Currency, Parts: []statemachine.Part{refundIn(c.fileRow, state)}}
}

// unnamedRefunds is how much of a payment's refunds may stand for rows whose own ids the ledger lacks. If those ids are
// certain, that is only what the ledger knows as a running total.
func unnamedRefunds(p *db.PaymentOnRecord, r *returns, certain bool) money.Amount {
	total := p.Refunded()
	if total == p.Amount() { // the buyer's fee may go back with the rest
		total += p.Fee
	}
	total += r.undone + p.Released
	if !certain {
		return total - p.RefundedOutside - r.named
	}
	for _, part := range p.Parts {
		if part.Kind == statemachine.Refund && part.State == statemachine.PartSucceeded {
			total -= part.Amount
		}
	}
	return total
}

// compareReturn judges a dispute, a reversal, a refund that did not happen, and what undoes any of them.
func (m *matcher) compareReturn(c *rowCase, byID bool) *difference {
	p, r, took := cmp.Or(c.payment, &db.PaymentOnRecord{}), m.returnsOf(c), c.Status == statemachine.Paid
	has := func(kind statemachine.PartKind, state statemachine.PartState) bool {
		return db.Remedy{Part: statemachine.Part{Kind: kind, State: state}}.MetBy(&p.Payment)
	}
	refund := partOf(p, statemachine.Refund, c.PartID)
	failed := c.Kind == report.RefundUndone && took || c.Kind == report.Refund && c.Status == statemachine.Failed
	var d difference
	switch {
	case failed && refund != nil && refund.State == statemachine.PartSucceeded:
		d = m.differ(c, StatusMismatch, "The report shows refund %s failed, and the ledger has it made.", refund.ID)
		d.Remedy.Part = statemachine.Part{Kind: statemachine.Refund, ID: refund.ID, State: statemachine.PartFailed}
		if c.Certain && byID {
			d.Proof = refundProof(c, statemachine.PartFailed)
		}
	case !took:
		return nil
	case failed && refund == nil && p.Refunded() > max(r.refunded-r.undone, 0) && !has(statemachine.Refund, statemachine.PartFailed):
		d = m.differ(c, StatusMismatch, "The report shows that a refund of %s failed, and the ledger has none that did.", c.label())
		d.Remedy.Part = statemachine.Part{Kind: statemachine.Refund, State: statemachine.PartFailed}
	case c.Kind == report.Dispute && !disputed.MetBy(&p.Payment):
		d = m.differ(c, StatusMismatch, "The report has a chargeback of %s, and the ledger has no dispute.", c.label())
		d.Remedy = disputed
	case c.Kind == report.DisputeUndone && !has(statemachine.Dispute, statemachine.DisputeWon) &&
		!has(statemachine.Dispute, statemachine.DisputeFinallyLost):
		d = m.differ(c, StatusMismatch, "The report gives back a chargeback of %s, and the ledger has no dispute that was won.", c.label())
		d.Remedy.Part = statemachine.Part{Kind: statemachine.Dispute, State: statemachine.DisputeWon}
	case c.Kind == report.Reversal && r.reversals > 0 && p.Status() == statemachine.Paid && !has(statemachine.Capture, statemachine.PartFailed):
		d = m.differ(c, StatusMismatch, "The report takes back payment %s, and the ledger has it paid.", p.ID)
		d.Remedy.Reversed = true
	default:
		return nil
	}
	return &d
}
