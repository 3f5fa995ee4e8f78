package report

import (
	"time"

	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// Kind says what a row records.
type Kind string

// The kinds of row. Those down to Release concern one payment.
const (
	Payment        Kind = "payment"
	Refund         Kind = "refund"
	RefundUndone   Kind = "refund_undone" // a refund failed and its money came back
	Dispute        Kind = "dispute"       // money taken for a dispute or chargeback
	DisputeUndone  Kind = "dispute_undone"
	Reversal       Kind = "reversal" // a completed payment was taken back
	ReversalUndone Kind = "reversal_undone"
	Release        Kind = "release" // the part of a Payment row's gross that was never captured

	Fee    Kind = "fee"
	Tax    Kind = "tax"
	Payout Kind = "payout"
	Other  Kind = "other"
)

// OfPayment reports whether rows of the kind are matched with the ledger. The rest may repeat a payment's reference,
// and count only in totals.
func (k Kind) OfPayment() bool { return k != Fee && k != Tax && k != Payout && k != Other && k != "" }

// A Figure is an amount that a report may leave empty, as Xendit does with a fee until the payment settles.
type Figure struct {
	Amount money.Amount
	Known  bool
}

// A Row is one line of a report. Its strings share memory with the whole line: clone those kept by the million.
type Row struct {
	Line int
	// Problem says why the row cannot be read, and names its line. Then only Ref and IDs may be of use.
	Problem string
	// Doubt says that the Problem puts the whole file in question.
	Doubt bool

	Kind Kind
	// Type is the file's own word for the kind, by which rows of kind Other can be counted and shown.
	Type string
	// Status is Paid where the row took effect, whatever its kind, and otherwise Pending, Authorized, Failed, Expired,
	// Cancelled or Reversed. A Payment may also be Refunded, PartiallyRefunded or ChargedBack: it was paid, Gross is
	// still the payment's, and the report does not say how much of a part went back.
	Status statemachine.Status

	// Ref is the order reference as the provider has it, before any ref_pattern. On a Xendit refund it may be the
	// refund's own.
	Ref string
	// IDs are names of the payment as callbacks spell them, the likeliest first. A damaged one is left out.
	IDs []string
	// PartID is the id of the refund or dispute itself. On a Payment it is the capture's: one payment may have several.
	PartID string
	// RefDamaged says that a spreadsheet rounded Ref, which is kept for showing and must not be matched.
	RefDamaged bool
	// DamagedID is a payment's or part's id that a spreadsheet rounded, for showing.
	DamagedID string
	// Certain says that IDs[0], and PartID on a refund or dispute, are what a callback would call them, so that the row
	// and a later callback are one fact. No other row may be booked without a look-up.
	Certain bool

	// Currency is that of Gross: the buyer's, where the report has it.
	Currency money.Currency
	// Gross is known and not negative on every row that is OfPayment. Fee and Tax rows have none, and on the rest
	// money out is negative.
	Gross Figure
	// NetCurrency is that of Fee, Tax and Net: the balance's.
	NetCurrency money.Currency
	// Fee and Tax are positive when charged. Rows of kind Fee and Tax have their amount here, so totals are plain sums.
	Fee, Tax Figure
	// Net is the row's effect on the balance: money out is negative.
	Net Figure

	// Time is in UTC, or zero if the report has none.
	Time time.Time
}
