package statemachine

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/sekali/sekali/money"
)

// A Payment is the fold of the observations about one provider transaction. The fold only ever adds to what is known,
// so the order of the observations does not matter.
type Payment struct {
	Source string `json:"source"`
	ID     string `json:"id"`
	// Aliases are its other ids, and Parents those of what it was made under.
	Aliases []string `json:"aliases,omitempty"`
	Parents []string `json:"parents,omitempty"`
	// Transfer tells it from later payments that the provider reports under its id.
	Transfer Transfer `json:"transfer,omitzero"`
	// GatewayRef and BaseRef are the references under which the provider first named it.
	GatewayRef string `json:"gateway_ref,omitempty"`
	BaseRef    string `json:"base_ref,omitempty"`
	// FirstOrder is set once a person has moved it. The provider goes on naming that order.
	FirstOrder string `json:"first_order,omitempty"`

	// Highest is the highest-ranked status observed. Status has the last word.
	Highest Status `json:"highest,omitempty"`
	WasPaid bool   `json:"was_paid,omitempty"`
	Voided  bool   `json:"voided,omitempty"`
	Ended   bool   `json:"ended,omitempty"`  // by a final failure
	Lapsed  bool   `json:"lapsed,omitempty"` // it expired or was cancelled, or its order had when it was made

	Currency money.Currency `json:"currency,omitempty"`
	// Stated is the payment's own total, from the weightiest observation that gave one. Amount has the last word.
	Stated       money.Amount `json:"stated,omitempty"`
	StatedWeight int          `json:"stated_weight,omitempty"`
	Fee          money.Amount `json:"fee,omitempty"`

	Parts           []Part       `json:"parts,omitempty"`
	RefundTotal     money.Amount `json:"refund_total,omitempty"`
	ChargebackTotal money.Amount `json:"chargeback_total,omitempty"`
	Released        money.Amount `json:"released,omitempty"`
	// RefundedOutside sums the refunds among Parts that the provider does not know of, and so leaves out of its totals.
	RefundedOutside money.Amount `json:"refunded_outside,omitempty"`

	Details
}

// The weight of an amount asked for by an unpaid payment is 1 plus the rank of its status, below both of these.
const (
	weightAskedAndPaid = 10
	weightCaptured     = 11
)

// Status is the payment's status, or empty before its first observation.
func (p *Payment) Status() Status {
	captured, captureFailed := p.sum(Capture, PartSucceeded), p.has(Capture, PartFailed)
	switch {
	case p.Highest == Reversed, p.WasPaid && p.Voided, captureFailed && captured == 0:
		return Reversed
	case p.WasPaid:
		return Paid
	case p.Highest == Authorized && p.Ended:
		return Failed
	}
	return p.Highest
}

// Amount is what the payment counts for, once paid.
func (p *Payment) Amount() money.Amount {
	return cmp.Or(p.sum(Capture, PartSucceeded), p.Stated, p.sum(Capture, PartFailed))
}

// Refunded is the amount refunded, at most Amount.
func (p *Payment) Refunded() money.Amount {
	amount := p.Amount()
	byTotal := max(min(p.RefundTotal, amount)-p.sum(Refund, PartFailed), 0) + p.RefundedOutside
	return min(max(p.sum(Refund, PartSucceeded), byTotal), amount)
}

// ChargedBack is the amount lost in disputes, at most what refunds have left.
func (p *Payment) ChargedBack() money.Amount {
	refunded := p.Refunded()
	lost := max(p.sum(Dispute, DisputeLost)+p.sum(Dispute, DisputeFinallyLost), p.ChargebackTotal-max(refunded-p.RefundedOutside, 0))
	return min(lost, p.Amount()-refunded)
}

// Stands reports whether the payment is paid and not wholly refunded or charged back.
func (p *Payment) Stands() bool {
	return p.Status() == Paid && p.Refunded()+p.ChargedBack() < p.Amount()
}

// Late reports whether money came for a payment or an order that was over.
func (p *Payment) Late() bool { return p.WasPaid && p.Lapsed }

// sum adds up the parts in one state. MaxParts keeps it from overflowing.
func (p *Payment) sum(kind PartKind, state PartState) (total money.Amount) {
	for _, part := range p.Counted() {
		if part.Kind == kind && part.State == state {
			total += part.Amount
		}
	}
	return min(total, money.Max)
}

func (p *Payment) has(kind PartKind, state PartState) bool {
	return slices.ContainsFunc(p.Counted(), func(part Part) bool { return part.Kind == kind && part.State == state })
}

func (p *Payment) findPart(like Part) (at int, found bool) {
	return slices.BinarySearchFunc(p.Parts, like, func(a, b Part) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID))
	})
}

// Awaits reports whether o must wait: it returns money, and nothing says yet that the money was paid.
func (p *Payment) Awaits(o *Observation) bool {
	return o.Returns() && !o.Pays() && !p.WasPaid
}

// Conflict says how o contradicts the money on record, or is empty.
func (p *Payment) Conflict(o *Observation) string {
	bothMoved := p.WasPaid && (o.Pays() || o.Returns())
	if bothMoved && o.Currency != "" && p.Currency != "" && o.Currency != p.Currency {
		return fmt.Sprintf("it is on record in %s, and now reported in %s", p.Currency, o.Currency)
	}
	// One of two reports may leave the buyer's fee in the amount, or leave it out altogether.
	if weigh(o) == weightCaptured && p.StatedWeight == weightCaptured && o.Amount != p.Stated && o.Gross() != p.Stated+p.Fee {
		return fmt.Sprintf("it is on record as %s, and now reported as %s", p.Stated.Label(p.Currency), o.Amount.Label(o.Currency))
	}
	count := len(p.Parts)
	for _, part := range o.Parts {
		at, found := p.findPart(part)
		if !found {
			count++
			continue
		}
		known := p.Parts[at]
		if known.State == PartSucceeded && part.State == PartSucceeded && known.Amount != part.Amount &&
			known.Amount != Whole && part.Amount != Whole {
			return fmt.Sprintf("its %s %s is on record as %s, and now reported as %s",
				part.Kind, part.ID, known.Amount.Label(p.Currency), part.Amount.Label(p.Currency))
		}
	}
	if count > MaxParts {
		return fmt.Sprintf("it has more than %d captures, refunds and disputes", MaxParts)
	}
	return ""
}

// Fold adds an observation that has no Conflict and does not wait. It reports whether anything that the shop is told of
// changed: the status, an amount of money moved, or a capture, refund or dispute.
func (p *Payment) Fold(o *Observation) (changed bool) {
	before := *p
	p.foldNames(o)
	p.foldAmount(o)
	p.foldDetails(o)
	if status := cmp.Or(o.Status, Pending); status.rank() > p.Highest.rank() {
		p.Highest = status
	}
	p.WasPaid = p.WasPaid || o.Pays()
	p.Voided = p.Voided || o.Voids
	p.Ended = p.Ended || o.Final
	p.Lapsed = p.Lapsed || !o.Voids && (o.Status == Expired || o.Status == Cancelled)
	p.RefundTotal = max(p.RefundTotal, o.RefundTotal)
	p.ChargebackTotal = max(p.ChargebackTotal, o.ChargebackTotal)
	p.Released = max(p.Released, o.Released)
	p.foldParts(o.Parts)
	return !p.sameMoney(&before) || !slices.Equal(p.Parts, before.Parts)
}

// Bears reports whether the payment as it stands already accounts for all that o says about money.
func (p *Payment) Bears(o *Observation) bool {
	if p.Awaits(o) || p.Conflict(o) != "" {
		return false
	}
	with := *p
	with.Fold(o)
	return with.sameMoney(p) && with.Voided == p.Voided
}

// LearnsFrom reports whether folding o would add anything at all to what is known.
func (p *Payment) LearnsFrom(o *Observation) bool {
	with := *p
	with.Fold(o)
	return !reflect.DeepEqual(p, &with)
}

func (p *Payment) sameMoney(q *Payment) bool {
	return p.Status() == q.Status() && (!p.WasPaid && !q.WasPaid ||
		p.Amount() == q.Amount() && p.Currency == q.Currency && p.Refunded() == q.Refunded() && p.ChargedBack() == q.ChargedBack())
}

// IDs lists every id of the payment, its own first.
func (p *Payment) IDs() []string { return append([]string{p.ID}, p.Aliases...) }

func (p *Payment) foldNames(o *Observation) {
	ids := o.IDs
	// A provider may name an unpaid payment by a stand-in, such as its session.
	if len(ids) > 0 && ids[0] != p.ID && (p.ID == "" || o.Pays() && !p.WasPaid) {
		p.ID, p.Aliases, ids = ids[0], nil, slices.Concat(ids, p.IDs())
	}
	for _, id := range ids {
		if id != p.ID && id != "" && !slices.Contains(p.Aliases, id) {
			p.Aliases = append(slices.Clip(p.Aliases), id)
		}
	}
	for _, id := range o.Parents {
		if !slices.Contains(p.Parents, id) {
			p.Parents = append(slices.Clip(p.Parents), id)
		}
	}
	if o.Status == Paid {
		p.Transfer = p.Transfer.with(o.Transfer)
	}
	if p.GatewayRef == "" {
		p.GatewayRef, p.BaseRef = o.Ref, o.BaseRef
	}
}

func weigh(o *Observation) int {
	switch {
	case o.Amount == 0:
		return 0
	case !o.Pays():
		return 1 + max(o.Status.rank(), 0)
	case o.Captured:
		return weightCaptured
	}
	return weightAskedAndPaid
}

func (p *Payment) foldAmount(o *Observation) {
	weight := weigh(o)
	switch {
	case p.WasPaid && o.Currency != p.Currency && p.Currency != "":
		// Money has moved in the currency on record, so an amount asked for in another says nothing.
	case weight > p.StatedWeight,
		// Of two figures for money received, the smaller invents none.
		weight == p.StatedWeight && weight >= weightAskedAndPaid && cmp.Or(cmp.Compare(o.Amount, p.Stated), cmp.Compare(p.Fee, o.Fee)) < 0:
		p.Stated, p.Fee, p.Currency, p.StatedWeight = o.Amount, o.Fee, o.Currency, weight
	case o.Currency != "" && (p.Currency == "" || o.Pays() && !p.WasPaid):
		p.Currency = o.Currency
	}
}

func (p *Payment) foldDetails(o *Observation) {
	// One id can cover a failed try and a successful one on another channel: the successful one describes the payment.
	first, second := p.Details, o.Details
	if o.Pays() && !p.WasPaid {
		first, second = second, first
	}
	p.Channel = cmp.Or(first.Channel, second.Channel)
	p.Bank = cmp.Or(first.Bank, second.Bank)
	p.VANumber = cmp.Or(first.VANumber, second.VANumber)
	p.RRN = cmp.Or(first.RRN, second.RRN)
	if o.Pays() && !o.PaidAt.IsZero() && (p.PaidAt.IsZero() || o.PaidAt.Before(p.PaidAt)) {
		p.PaidAt = o.PaidAt.UTC()
	}
}

func (p *Payment) foldParts(parts []Part) {
	if len(parts) == 0 {
		return
	}
	p.Parts = slices.Clone(p.Parts) // copies of the payment from before the fold keep their own
	for _, part := range parts {
		at, found := p.findPart(part)
		if !found {
			p.Parts = slices.Insert(p.Parts, at, part)
			continue
		}
		if known := &p.Parts[at]; cmp.Or(cmp.Compare(part.rank(), known.rank()), cmp.Compare(part.precision(), known.precision())) > 0 {
			*known = part
		}
	}
}

// precision decides between two reports of a part in one state: a figure beats Whole, which beats nothing.
func (p Part) precision() money.Amount {
	switch p.Amount {
	case 0:
		return -1
	case Whole:
		return 0
	}
	return p.Amount
}
