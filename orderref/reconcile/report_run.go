package reconcile

import (
	"context"
	"iter"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/money"
)

// FindingKind says how a report and the ledger differ.
type FindingKind string

// The kinds of finding. The last two need the shop's order list.
const (
	MissedPayment   FindingKind = "missed_payment"
	MissedRefund    FindingKind = "missed_refund"
	AmountMismatch  FindingKind = "amount_mismatch"
	StatusMismatch  FindingKind = "status_mismatch"
	MissingInReport FindingKind = "missing_in_report"
	UnreadableRow   FindingKind = "unreadable_row"
	PaidInShopOnly  FindingKind = "paid_in_shop_only"
	UnpaidInShop    FindingKind = "unpaid_in_shop"
)

// FindingKinds lists them all.
var FindingKinds = []FindingKind{
	MissedPayment, MissedRefund, AmountMismatch, StatusMismatch, MissingInReport, UnreadableRow, PaidInShopOnly, UnpaidInShop,
}

// Action is what applying a report did about a finding.
type Action string

// The actions.
const (
	Booked    Action = "booked"
	Confirmed Action = "confirmed" // booked from the provider's answer to a look-up
	Raised    Action = "exception"
)

// A Finding is one difference.
type Finding struct {
	Kind     FindingKind `json:"kind"`
	OrderRef string      `json:"order_ref"`
	// Line is 0 and File empty where no row shows the difference.
	Line      int    `json:"line"`
	Detail    string `json:"detail"`
	File      string `json:"file,omitempty"`
	PaymentID string `json:"payment_id,omitempty"`
	// Amount is the row's or, with no row, the payment's.
	Amount   Decimal        `json:"amount,omitempty"`
	Currency money.Currency `json:"currency,omitempty"`
	Action   Action         `json:"action,omitempty"`
}

// A Decimal is an amount in major units, such as "-150000.00".
type Decimal string

// Totals add up a report's rows in one currency. Gross, Refunds and Chargebacks are in the buyer's currency, and the rest
// in that of the balance.
type Totals struct {
	Currency money.Currency `json:"currency"`
	Gross    Decimal        `json:"gross"`
	Refunds  Decimal        `json:"refunds"`
	// Chargebacks include payments that were reversed.
	Chargebacks Decimal `json:"chargebacks"`
	Fees        Decimal `json:"fees"`
	Tax         Decimal `json:"tax"`
	// Net leaves out payouts, top-ups and transfers.
	Net     Decimal `json:"net"`
	Payouts Decimal `json:"payouts"`
}

// A Period runs from From to just before Until.
type Period struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// A Summary is a run without its findings.
type Summary struct {
	ID int64 `json:"id,omitempty"`
	// Rows counts data rows less Repeated ones. Other counts those that concern no one payment, such as fees and payouts.
	Rows     int `json:"rows"`
	Matched  int `json:"matched"`
	Other    int `json:"other_rows"`
	Repeated int `json:"repeated_rows"`

	Merchant   string    `json:"merchant"`
	Source     string    `json:"source"`
	Files      []string  `json:"files"`
	OrdersFile string    `json:"orders_file,omitempty"`
	Layout     string    `json:"layout"`
	StartedAt  time.Time `json:"started_at"`
	By         string    `json:"by,omitempty"`
	Applied    bool      `json:"applied"`
	// Periods are those in which the ledger's payments were looked for in the report.
	Periods []Period `json:"periods"`

	Totals  []Totals            `json:"totals"`
	Counts  map[FindingKind]int `json:"counts"`
	Actions map[Action]int      `json:"actions,omitempty"`
	// Notes say what a reader must know to trust the figures.
	Notes []string `json:"notes,omitempty"`
}

// Found is the number of findings.
func (s *Summary) Found() (count int) {
	for _, n := range s.Counts {
		count += n
	}
	return count
}

// MaxKept is how many of a run's findings are held in memory, and recorded.
const MaxKept = 10_000

// A Run is one reconciliation. Close it.
type Run struct {
	Summary
	// Kept holds up to MaxKept findings, by file and line.
	Kept []Finding
	all  *spool[difference]
}

// Findings yields them all, or of a recorded run those that were kept.
func (r *Run) Findings() iter.Seq2[Finding, error] {
	return func(yield func(Finding, error) bool) {
		if r.all == nil || r.Found() == len(r.Kept) {
			for _, finding := range r.Kept {
				if !yield(finding, nil) {
					return
				}
			}
			return
		}
		for d, err := range r.all.items() {
			if !yield(d.Finding, err) {
				return
			}
		}
	}
}

// Close removes the temporary file that holds the findings.
func (r *Run) Close() {
	if r.all != nil {
		r.all.close()
	}
}

// Runs lists the merchants' recorded runs.
func Runs(ctx context.Context, store *db.Store, merchants []string, page db.Page) (db.List[Summary], error) {
	recorded, err := db.Runs[Summary](ctx, store, merchants, page)
	list := db.List[Summary]{Items: make([]Summary, len(recorded.Items)), Next: recorded.Next, More: recorded.More}
	for i, run := range recorded.Items {
		list.Items[i] = run.Summary
		list.Items[i].ID = run.ID
	}
	return list, err
}

// RecordedRun returns one of the merchants' runs, or db.ErrNotFound.
func RecordedRun(ctx context.Context, store *db.Store, merchants []string, id int64) (*Run, error) {
	summary, findings, err := db.Run[Summary, Finding](ctx, store, merchants, id)
	summary.ID = id
	return &Run{Summary: summary, Kept: findings}, err
}
