// Package statemachine turns observations into payments, payments into orders, and changes into events.
// It is pure: it has no clock, no database and no knowledge of any provider.
//
// The JSON form of Observation, Payment and Order is how the ledger stores them, so their tags must stay stable.
package statemachine

import "slices"

// Status is the state of a payment or an order.
type Status string

// A payment has one of the first seven statuses. An order may have any but Failed.
const (
	Pending    Status = "pending"
	Failed     Status = "failed"
	Authorized Status = "authorized"
	Expired    Status = "expired"
	Cancelled  Status = "cancelled"
	Paid       Status = "paid"
	Reversed   Status = "reversed"

	Open              Status = "open"
	Disputed          Status = "disputed"
	ChargedBack       Status = "charged_back"
	PartiallyRefunded Status = "partially_refunded"
	PartiallyPaid     Status = "partially_paid"
	Refunded          Status = "refunded"
)

// OrderStatuses lists every status an order can have.
var OrderStatuses = []Status{
	Pending, Authorized, PartiallyPaid, Paid, PartiallyRefunded, Refunded,
	Disputed, ChargedBack, Reversed, Cancelled, Expired, Open,
}

var paymentRanks = []Status{Pending, Failed, Authorized, Expired, Cancelled, Paid, Reversed}

// rank orders payment statuses from 0; any other is -1.
func (s Status) rank() int { return slices.Index(paymentRanks, s) }

// PartKind says what a Part is.
type PartKind string

// The things that happen to a payment under ids of their own.
const (
	Capture PartKind = "capture"
	Refund  PartKind = "refund"
	Dispute PartKind = "dispute"
)

// PartState is how far a capture, refund or dispute has come.
type PartState string

// Captures and refunds take the first three states, disputes the other four.
const (
	PartPending   PartState = "pending"
	PartSucceeded PartState = "succeeded"
	PartFailed    PartState = "failed"

	DisputeOpen        PartState = "open"
	DisputeLost        PartState = "lost"
	DisputeWon         PartState = "won"
	DisputeFinallyLost PartState = "finally_lost"
)

var partRanks = map[PartKind][]PartState{
	Capture: {PartPending, PartSucceeded, PartFailed},
	Refund:  {PartPending, PartSucceeded, PartFailed},
	Dispute: {DisputeOpen, DisputeLost, DisputeWon, DisputeFinallyLost},
}
