package statemachine

import (
	"iter"
	"math"
	"time"

	"github.com/sekali/sekali/money"
)

// An Order is what the shop registered, if anything, and the sum of the payments made under its reference.
type Order struct {
	Merchant string         `json:"-"`
	Ref      string         `json:"-"`
	Currency money.Currency `json:"currency,omitempty"`

	Registered bool         `json:"registered,omitempty"`
	Amount     money.Amount `json:"amount,omitempty"`
	// Forgiven is a shortfall that the shop accepted.
	Forgiven money.Amount `json:"forgiven,omitempty"`
	// Open marks a reusable virtual account or static QRIS, on which nothing is due.
	Open bool `json:"open,omitempty"`
	// Source is where the shop expects the payment.
	Source    string    `json:"source,omitempty"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Revision counts the changes to its terms since it was registered.
	Revision int `json:"revision,omitempty"`
	// Overdue records that ExpiresAt has passed, and that the order waits for a look-up before it expires.
	Overdue bool `json:"overdue,omitempty"`
	// Expired records that ExpiresAt was seen to pass.
	Expired     bool      `json:"expired,omitempty"`
	CancelledAt time.Time `json:"cancelled_at,omitzero"`
	// Awaited is true while the merchant requires a registration that has not come.
	Awaited bool `json:"awaited,omitempty"`

	Totals Totals `json:"totals,omitzero"`

	// Fulfilled records that order.paid was written, or that the shop fulfilled the order before sekali knew it.
	Fulfilled bool `json:"fulfilled,omitempty"`
	// StandIn is the source of its imported payment, for as long as no provider has shown which payment that is.
	StandIn string `json:"stand_in,omitempty"`
	// Uncovered records that a reversal took the cover from a fulfilled order.
	Uncovered bool `json:"uncovered,omitempty"`
	// PassedOver records that money was reported for the order and not booked.
	PassedOver bool `json:"passed_over,omitempty"`
	// Sequence is that of the last event.
	Sequence int `json:"sequence,omitempty"`
}

// Net is what was paid, less refunds and lost disputes.
func (o *Order) Net() money.Amount { return o.Totals.Paid - o.Totals.Refunded - o.Totals.ChargedBack }

// Due is what the order asks for: the registered amount, or else its largest payment.
func (o *Order) Due() money.Amount {
	switch {
	case o.Open:
		return 0
	case o.Registered:
		return o.Amount - o.Forgiven
	}
	return o.Totals.Largest.Amount
}

// Covered reports whether the standing payments reach what is due. An open order is never covered.
func (o *Order) Covered() bool {
	return !o.Open && o.Totals.Standing > 0 && o.Totals.Standing >= o.Due()
}

// Full reports whether one more payment could overflow the order's sums.
func (o *Order) Full() bool { return o.Totals.Paid > math.MaxInt64-2*money.Max }

// Status derives the order's status. The first case that fits decides.
func (o *Order) Status() Status {
	t := &o.Totals
	switch {
	case o.Open:
		return Open
	case t.OpenDisputes > 0:
		return Disputed
	case o.Covered() && o.Net() >= o.Due():
		return Paid
	case t.LostDisputes > 0:
		return ChargedBack
	case o.Covered():
		return PartiallyRefunded
	case t.Standing > 0:
		return PartiallyPaid
	case t.Paid > 0:
		return Refunded
	case t.Authorized > 0:
		return Authorized
	case t.Reversed > 0:
		return Reversed
	case !o.CancelledAt.IsZero():
		return Cancelled
	case o.Expired:
		return Expired
	case !o.ExpiresAt.IsZero(), t.Pending > 0, t.Expired+t.Cancelled == 0:
		return Pending
	case t.Cancelled > 0:
		return Cancelled
	}
	return Expired
}

// OverAt reports whether the order had been cancelled, or had run out of time, by the given moment.
func (o *Order) OverAt(moment time.Time) bool {
	// Providers' times are cut to the second, so a payment in the second of the cancellation may have followed it.
	return !o.CancelledAt.IsZero() && !moment.Before(o.CancelledAt.Truncate(time.Second)) ||
		!o.ExpiresAt.IsZero() && moment.After(o.ExpiresAt)
}

// Replace brings the totals up to date after one payment changed. A payment that joins or leaves the order is the zero
// Payment on the other side. All yields the order's payments as they are now, and is seldom needed.
func (o *Order) Replace(before, after *Payment, all iter.Seq[*Payment]) {
	// An order that was never registered takes the currency of its first money, and until then of its first payment.
	holdsMoney := o.Totals.Largest.Members > 0
	if !o.Registered && after.Currency != "" && after.Currency != o.Currency && (o.Currency == "" || after.WasPaid && !holdsMoney) {
		hadCurrency := o.Currency != ""
		o.Currency = after.Currency
		if hadCurrency {
			o.Recount(all)
			return
		}
	}
	// Adding first keeps an unchanged extreme from ever running out of ties.
	o.Totals.count(after, o.Currency, 1)
	o.Totals.count(before, o.Currency, -1)
	if !o.Open && (o.Totals.Largest.lost() || o.Totals.Smallest.lost()) {
		o.Recount(all)
	}
}

// Recount derives the totals afresh. It is needed after the order's currency changes, or it stops being open.
func (o *Order) Recount(all iter.Seq[*Payment]) {
	var totals Totals // reading the payments may store the order, which must not be caught half counted
	for payment := range all {
		totals.count(payment, o.Currency, 1)
	}
	o.Totals = totals
}
