package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/statemachine"
)

// A difference is a finding with what applying the report needs to know.
type difference struct {
	Finding
	// Cause names it in any file. With none, it opens no exception.
	Cause string
	// Proof, if set, is what the row proves: the same fact as a callback would bring. Otherwise Obstacle may say why not.
	Proof    *statemachine.Observation
	Obstacle string
	// Query asks the provider about it, and Remedy is what would settle it.
	Query  providers.Query
	Remedy db.Remedy
	// AnyID says that the payment may come under another id than those in Query.
	AnyID bool
	// OnRecord says that the ledger has the payment, paid or not, and so knows its order.
	OnRecord bool
	Unlisted int64
}

func (m *matcher) found(d difference) {
	m.run.Counts[d.Kind]++
	m.run.all.add(d)
}

// differ starts a finding about a row.
func (m *matcher) differ(c *rowCase, kind FindingKind, format string, args ...any) difference {
	d := difference{
		Finding: Finding{Kind: kind, OrderRef: cmp.Or(c.orderRef, c.Ref), File: c.File, Line: c.Line, Detail: fmt.Sprintf(format, args...)},
		Query:   providers.Query{Ref: c.usableRef(), Currency: c.Currency, IDs: c.IDs},
		AnyID:   !m.soleName(c.fileRow),
	}
	if c.Problem == "" {
		d.Amount, d.Currency = decimal(c.Gross.Amount, c.Currency), c.Currency
	}
	if p := c.payment; p != nil {
		d.OrderRef, d.AnyID, d.OnRecord = p.OrderRef, d.AnyID && !p.WasPaid, true
		d.Query.Ref, d.Query.Parents, d.Query.Details = p.GatewayRef, p.Parents, p.Details
		if p.WasPaid {
			d.Query.IDs = p.IDs()
		}
	}
	// Rows with no id are told apart by their time.
	subject := fmt.Sprint(c.Ref, " ", c.Time.Unix()/60)
	if len(d.Query.IDs) > 0 {
		d.PaymentID, subject = d.Query.IDs[0], d.Query.IDs[0]
	}
	d.Cause = strings.Join([]string{string(kind), string(c.Kind), subject, c.PartID, string(d.Amount)}, "\n")
	return d
}

func (c *rowCase) label() string { return c.Gross.Amount.Label(c.Currency) }

// flagDamage reports an id that a spreadsheet has rounded, and whether there is one.
func (m *matcher) flagDamage(c *rowCase) bool {
	text := c.DamagedID
	if text == "" && c.RefDamaged && c.payment == nil {
		text = c.Ref
	}
	if text == "" {
		return false
	}
	d := m.differ(c, UnreadableRow, "A spreadsheet has rounded an id or a reference to %s. Use the file as it was downloaded.", text)
	d.Cause = ""
	m.found(d)
	return true
}

// settle reports the difference, or with none counts the row as matched.
func (m *matcher) settle(c *rowCase, d *difference) {
	switch damaged := !c.Restated && m.flagDamage(c); {
	case d != nil:
		m.found(*d)
	case !damaged && !c.Restated:
		m.run.Matched++
	}
}

// judgePayments looks at the paid rows that do not plainly agree with a payment.
func (m *matcher) judgePayments(ctx context.Context) error {
	return m.eachCase(ctx, &m.payments, "Comparing", func(c *rowCase) {
		if c.Number == 0 {
			m.pairLoosely(c)
		}
		r := m.returnsOf(c)
		if c.Number == 0 && c.Status != statemachine.Refunded && r.refunded < c.Gross.Amount {
			m.noteTaking(c.fileRow, c.orderRef)
		}
		if c.returned() && r.refunded == 0 && !r.disputed {
			m.countReturned(c.fileRow)
		}
		switch {
		case c.payment != nil && c.payment.WasPaid:
			m.settle(c, m.comparePaid(c, r))
		case c.Restated:
			m.returnsFor(c).doubtful = true
		case c.RefDamaged && len(c.IDs) == 0: // nothing is left to tell which payment it is
			m.flagDamage(c)
		default:
			m.settle(c, m.missedPayment(c))
		}
	})
}

// pairLoosely gives a row the one payment of its order that is left over, whatever its amount.
func (m *matcher) pairLoosely(c *rowCase) {
	switch {
	case m.soleName(c.fileRow):
	case c.Restated:
		c.payment = cmp.Or(c.shelf.forReturn(c.fileRow), c.payment)
	case len(c.shelf.free) == 1 && (len(c.shelf.paid) == 1 || c.Time.Sub(c.shelf.free[0].PaidAt).Abs() < day):
		c.payment = c.shelf.free[0]
		c.shelf.take(c.payment)
		m.listed.add(c.payment.Number)
		m.listedPaid.add(c.payment.Number)
	}
}

// capture returns the row as a capture, where the provider's callbacks report it as one.
func (m *matcher) capture(row *fileRow) (statemachine.Part, bool) {
	part := statemachine.Part{Kind: statemachine.Capture, ID: row.PartID, State: statemachine.PartSucceeded, Amount: row.Gross.Amount}
	return part, m.Source.Capture == "manual"
}

func (m *matcher) lacksCapture(row *fileRow, p *db.PaymentOnRecord) bool {
	part, is := m.capture(row)
	return is && row.Certain && part.ID != "" && partOf(p, part.Kind, part.ID) == nil
}

func partOf(p *db.PaymentOnRecord, kind statemachine.PartKind, id string) *statemachine.Part {
	if at := slices.IndexFunc(p.Parts, func(part statemachine.Part) bool { return part.Kind == kind && part.ID == id }); at >= 0 {
		return &p.Parts[at]
	}
	return nil
}

// comparePaid returns how a paid row differs from the paid payment that it is about, or nil.
func (m *matcher) comparePaid(c *rowCase, r *returns) *difference {
	p := c.payment
	oneCapture := slices.ContainsFunc(p.Parts, func(part statemachine.Part) bool {
		return part.Kind == statemachine.Capture && part.Amount == c.Gross.Amount && (c.PartID == "" || c.PartID == part.ID)
	})
	sameAmount := c.Currency == p.Currency && (oneCapture || c.Gross.Amount == grossOf(p) ||
		c.Gross.Amount-cmp.Or(r.released, p.Released) == grossOf(p))
	var d difference
	switch {
	case m.lacksCapture(c.fileRow, p):
		return m.missedPayment(c)
	case !sameAmount && !c.Restated:
		d = m.differ(c, AmountMismatch, "The report has %s for payment %s, and the ledger %s.", c.label(), p.ID, grossOf(p).Label(p.Currency))
		if c.Currency == p.Currency {
			d.Remedy.Gross = c.Gross.Amount
		}
	case p.Status() == statemachine.Reversed && r.reversals <= 0 && c.Status == statemachine.Paid:
		d = m.differ(c, StatusMismatch, "The report shows payment %s paid, and the ledger has it reversed.", p.ID)
	case c.Status == statemachine.ChargedBack && !r.disputed && !disputed.MetBy(&p.Payment):
		d = m.differ(c, StatusMismatch, "The report shows payment %s charged back, and the ledger has no dispute.", p.ID)
		d.Remedy = disputed
	case r.refunded > 0: // the refunds' own rows are judged
		return nil
	case c.Status == statemachine.Refunded && p.Stands():
		d = m.differ(c, MissedRefund, "The report shows payment %s refunded, and the ledger has %s refunded of %s.",
			p.ID, p.Refunded().Label(p.Currency), p.Amount().Label(p.Currency))
		d.Remedy.Refunded, d.Obstacle = p.Amount(), "the row does not name the refund"
	case c.Status == statemachine.PartiallyRefunded && p.Refunded() == 0:
		d = m.differ(c, MissedRefund, "The report shows payment %s partly refunded, and the ledger has no refund.", p.ID)
		d.Remedy.Refunded, d.Obstacle = 1, "the row does not say how much went back"
	default:
		return nil
	}
	return &d
}

func (m *matcher) missedPayment(c *rowCase) *difference {
	d := m.differ(c, MissedPayment, "The report has a payment of %s that the ledger lacks.", c.label())
	d.Remedy.Paid = true
	if p := c.payment; p != nil && !p.WasPaid {
		d.Detail = fmt.Sprintf("The report has a payment of %s that the ledger has as %s.", c.label(), p.Status())
	}
	if d.AnyID {
		d.Remedy.Gross = c.Gross.Amount
	}
	proof := &statemachine.Observation{
		Ref: d.Query.Ref, BaseRef: m.baseRef(d.Query.Ref), IDs: c.IDs, Currency: c.Currency,
		Status: statemachine.Paid, Amount: c.Gross.Amount, Captured: true, Details: statemachine.Details{PaidAt: c.Time},
	}
	part, asCapture := m.capture(c.fileRow)
	if asCapture {
		proof.Status, proof.Amount, proof.Captured, proof.Parts = "", 0, false, []statemachine.Part{part}
		d.Remedy.Part = statemachine.Part{Kind: part.Kind, ID: part.ID}
	}
	// A payment is booked together with its refunds, so that the shop is not told to fulfil what was paid back.
	unsure := c.returned()
	for _, r := range m.allReturnsOf(c) {
		proof.Parts, unsure = append(proof.Parts, r.proven...), unsure || r.doubtful
	}
	switch {
	case !c.Certain || asCapture && part.ID == "":
		d.Obstacle = "the row has no id that is sure to be the one in the provider's callback"
	case proof.Ref == "":
		d.Obstacle = "the row names no order"
	case !asCapture && (c.shelf.guessed || c.shelf.nearest(c.fileRow) != nil || m.isXendit() && len(c.shelf.free) > 0):
		d.Obstacle = "it may be another name for a payment that the order already has"
	case unsure:
		d.Obstacle = "the report also shows money going back, which cannot be booked with it"
	default:
		d.Proof = proof
	}
	return &d
}
