package reconcile

import (
	"fmt"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/table"
	"github.com/sekali/sekali/money"
)

// A Fact is one line of a summary.
type Fact struct {
	Name string
	// Value is a text, or an int.
	Value any
}

// Facts lists what a summary says, apart from its totals and notes.
func (s *Summary) Facts() []Fact {
	facts := []Fact{{"Source", s.Source}, {"Report", strings.Join(s.Files, ", ")}, {"Layout", s.Layout}}
	if s.OrdersFile != "" {
		facts = append(facts, Fact{"Order list", s.OrdersFile})
	}
	for _, p := range s.Periods {
		facts = append(facts, Fact{"Period", p.From.Format(time.DateTime) + " to " + p.Until.Add(-time.Second).Format(time.DateTime+" -07:00")})
	}
	facts = append(facts, Fact{"Rows", s.Rows}, Fact{"Matched", s.Matched})
	some := func(name string, count int) {
		if count > 0 {
			facts = append(facts, Fact{name, count})
		}
	}
	some("Fees, payouts and the like", s.Other)
	some("Repeats, counted once", s.Repeated)
	facts = append(facts, Fact{"Findings", s.Found()})
	for _, kind := range FindingKinds {
		some("  "+string(kind), s.Counts[kind])
	}
	some("Booked from the report", s.Actions[Booked])
	some("Booked after a look-up", s.Actions[Confirmed])
	some("Left as exceptions", s.Actions[Raised])
	return facts
}

// TotalNames are the headings of Totals.Figures.
var TotalNames = []string{"Gross", "Refunds", "Chargebacks", "Fees", "Tax", "Net", "Payouts"}

// Figures lists the totals in the order of TotalNames.
func (t Totals) Figures() []Decimal {
	return []Decimal{t.Gross, t.Refunds, t.Chargebacks, t.Fees, t.Tax, t.Net, t.Payouts}
}

func (d Decimal) cell(currency money.Currency) table.Cell {
	digits, negative := strings.CutPrefix(string(d), "-")
	amount, err := money.Parse(digits, currency)
	if err != nil { // it is empty, or has more digits than a spreadsheet's number
		return table.Text(string(d))
	}
	if negative {
		amount = -amount
	}
	return table.Money(amount, currency)
}

// sheetRows is how many findings fit under the headings of one sheet.
const sheetRows = 1_000_000

// Write writes the run and commits the file: to a workbook a summary sheet and the findings, to CSV the findings alone.
// The writer keeps its first error, so only the last is checked.
func (r *Run) Write(w *table.Writer) error {
	if w.IsWorkbook() {
		r.writeSummary(w)
	}
	begin := func(name string) {
		_ = w.Sheet(name, "Kind", "Order", "Payment ID", "Currency", "Amount", "File", "Line", "Action", "Detail")
	}
	begin("Findings")
	written := 0
	for f, err := range r.Findings() {
		if err != nil {
			return err
		}
		if written > 0 && written%sheetRows == 0 && w.IsWorkbook() {
			begin(fmt.Sprint("Findings ", 1+written/sheetRows))
		}
		written++
		var line table.Cell
		if f.Line > 0 {
			line = table.Count(f.Line)
		}
		_ = w.Row(table.Text(string(f.Kind)), table.Text(f.OrderRef), table.Text(f.PaymentID), table.Text(string(f.Currency)),
			f.Amount.cell(f.Currency), table.Text(f.File), line, table.Text(string(f.Action)), table.Text(f.Detail))
	}
	return w.Commit()
}

func (r *Run) writeSummary(w *table.Writer) {
	_ = w.Sheet("Summary", "Reconciliation", fmt.Sprint("Run ", r.ID))
	_ = w.Row(table.Text("Run at"), table.Time(r.StartedAt))
	for _, fact := range r.Facts() {
		value := table.Text(fmt.Sprint(fact.Value))
		if count, is := fact.Value.(int); is {
			value = table.Count(count)
		}
		_ = w.Row(table.Text(fact.Name), value)
	}
	for _, totals := range r.Totals {
		_ = w.Row()
		_ = w.Row(table.Text("Currency"), table.Text(string(totals.Currency)))
		for i, figure := range totals.Figures() {
			_ = w.Row(table.Text(TotalNames[i]), figure.cell(totals.Currency))
		}
	}
	_ = w.Row()
	for _, note := range r.Notes {
		_ = w.Row(table.Text("Note"), table.Text(note))
	}
	if r.all == nil && len(r.Kept) < r.Found() {
		_ = w.Row(table.Text("Note"), table.Text(fmt.Sprintf("Only %d findings were recorded. Use reconcile --out for all.", len(r.Kept))))
	}
}
