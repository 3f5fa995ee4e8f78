package db

import (
	"context"
	"database/sql"
	"slices"

	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// FromReport is the origin of what a provider's report file proves.
const FromReport Origin = "report"

// A Remedy is what a payment must come to show for the ledger to agree with a report. The zero Remedy is never met.
type Remedy struct {
	Paid bool `json:"paid,omitempty"`
	// Gross, if set, is all that the buyer paid.
	Gross    money.Amount `json:"gross,omitempty"`
	Refunded money.Amount `json:"refunded,omitempty"`
	// Part is a capture, refund or dispute in some state. An empty id or state stands for any.
	Part     statemachine.Part `json:"part,omitzero"`
	Reversed bool              `json:"reversed,omitempty"`
}

// MetBy reports whether the payment shows all that is asked.
func (r Remedy) MetBy(p *statemachine.Payment) bool {
	return r != Remedy{} && p.WasPaid &&
		(r.Gross == 0 || r.Gross == p.Amount()+p.Fee) &&
		p.Refunded()-p.RefundedOutside >= min(r.Refunded, p.Amount()) &&
		(!r.Reversed || p.Status() == statemachine.Reversed) &&
		(r.Part.Kind == "" || r.Part == statemachine.Part{Kind: statemachine.Dispute} && p.ChargebackTotal > 0 ||
			slices.ContainsFunc(p.Parts, func(part statemachine.Part) bool {
				return part.Kind == r.Part.Kind && (r.Part.ID == "" || part.ID == r.Part.ID) &&
					(r.Part.State == "" || part.State == r.Part.State)
			}))
}

// A Mismatch is a difference between a report and the ledger that is left to a person.
type Mismatch struct {
	// Cause is the same whichever file shows the difference, and on whichever line.
	Cause            string
	OrderRef, Detail string
	// The exception closes when the payment with one of the IDs meets the Remedy or, with AnyID, one on the order comes to.
	Remedy Remedy
	IDs    []string
	AnyID  bool
	// Unlisted is the number of a payment that the report lacks. CloseListed closes such an exception.
	Unlisted int64
}

// The names in report_waits that are no payment's id begin with a control character, which no id holds.
const (
	waitOnOrder   = "\x01order "
	waitOnListing = "\x01listing"
)

var reportWaitRows = &table{name: "report_waits", columns: []string{"source", "name", "cause", "remedy", "payment_id"}}

type reportWait struct {
	cause  string
	remedy Remedy
}

// OpenMismatch opens a report_mismatch, unless its cause has had one or has gone since it was found.
func (s *Store) OpenMismatch(source *Source, m Mismatch) error {
	x := exception{
		merchant: source.Merchant, kind: statemachine.ReportMismatch, orderRef: prose(m.OrderRef), detail: m.Detail,
		cause: string(statemachine.ReportMismatch) + " " + digest(source.Name, m.Cause),
	}
	ids := storable(m.IDs)
	names := slices.Clone(ids)
	switch {
	case m.Unlisted != 0:
		names = []string{waitOnListing}
	case m.Remedy == Remedy{}:
		names = nil
	case m.AnyID && x.orderRef != "":
		names = append(names, waitOnOrder+x.orderRef)
	}
	return s.write(func(t *tx) error {
		gone := slices.ContainsFunc(ids, func(id string) bool {
			p := t.paymentByName(source.Name, id)
			return p != nil && m.Remedy.MetBy(&p.Payment)
		})
		if gone || t.timesRaised(x) > 0 {
			return nil
		}
		t.open(x, 0)
		for _, name := range names {
			t.anyReportWaits = true
			t.reportWaits.put(source.Name, name, append(t.waitsUnder(source.Name, name), reportWait{x.cause, m.Remedy}))
			t.insert(reportWaitRows, source.Name, name, x.cause, t.encode(m.Remedy), orNull(m.Unlisted))
		}
		return nil
	})
}

func (t *tx) waitsUnder(source, under string) []reportWait {
	if under == waitOnListing { // no payment is looked for under it, and it may hold very many
		return nil
	}
	return t.reportWaits.get(source, under, func(source string, names []any) {
		t.loadKeys(`SELECT name, cause, remedy FROM report_waits WHERE source = ? AND name IN (...)`, source, names,
			func(rows *sql.Rows) error {
				var under string
				var wait reportWait
				err := rows.Scan(&under, &wait.cause, jsonColumn(&wait.remedy))
				t.reportWaits.put(source, under, append(t.reportWaits.known[name{source, under}], wait))
				return err
			})
	})
}

// wantWaits names the rows that closeMismatches will most likely read.
func (t *tx) wantWaits(source *Source, o *statemachine.Observation) {
	if !t.anyReportWaits {
		return
	}
	t.reportWaits.want(source.Name, waitOnOrder+source.OrderRef(o.Ref))
	for _, id := range o.IDs {
		t.reportWaits.want(source.Name, id)
	}
}

// closeMismatches closes the report_mismatch exceptions that waited for what the step's payment now shows.
func (s *step) closeMismatches() {
	p := &s.payment.Payment
	if !s.anyReportWaits || !p.WasPaid {
		return
	}
	closed := false
	for _, id := range p.IDs() {
		for _, wait := range s.waitsUnder(p.Source, id) {
			if wait.remedy.MetBy(p) {
				closed = s.endWait(s.order.Merchant, wait.cause) || closed
			}
		}
	}
	// Where rows named only the order, one payment accounts for one of them.
	for _, wait := range s.waitsUnder(p.Source, waitOnOrder+s.order.Ref) {
		if !closed && wait.remedy.MetBy(p) && !wait.remedy.MetBy(s.change.PaymentBefore) {
			closed = s.endWait(s.order.Merchant, wait.cause)
		}
	}
}

// endWait closes a mismatch, and reports whether it was still waiting.
func (t *tx) endWait(merchant, cause string) bool {
	t.settle(merchant, cause)
	return t.exec(`DELETE FROM report_waits WHERE cause = $1`, cause) > 0
}

// CloseListed closes the mismatches about payments that an earlier report lacked, and that are now listed.
func (s *Store) CloseListed(ctx context.Context, source *Source, listed func(number int64) bool) error {
	var causes []string
	err := read(ctx, s.reads, `SELECT cause, payment_id FROM report_waits WHERE source = $1 AND name = $2`,
		[]any{source.Name, waitOnListing}, func(rows *sql.Rows) error {
			var cause string
			var number int64
			err := rows.Scan(&cause, &number)
			if listed(number) {
				causes = append(causes, cause)
			}
			return err
		})
	for chunk := range slices.Chunk(causes, rowsAtOnce) {
		if err != nil {
			break
		}
		err = s.write(func(t *tx) error {
			for _, cause := range chunk {
				t.endWait(source.Merchant, cause)
			}
			return nil
		})
	}
	return err
}
