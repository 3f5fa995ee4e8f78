package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"path/filepath"
	"slices"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/orderref/reconcile/report"
	"github.com/sekali/sekali/statemachine"
)

// A fileRow is a row with its file, and what earlier passes learned of it.
type fileRow struct {
	report.Row
	File string
	// Restated marks a payment that an earlier row showed paid, and that this one shows refunded or charged back.
	Restated bool
	// Number is the payment that it was matched with by reference.
	Number int64
}

// pays reports whether the row shows that a payment was made, whatever became of it.
func (r *fileRow) pays() bool {
	return r.Kind == report.Payment && r.Problem == "" && (r.Status == statemachine.Paid || r.returned())
}

func (r *fileRow) returned() bool {
	return r.Status == statemachine.Refunded || r.Status == statemachine.PartiallyRefunded || r.Status == statemachine.ChargedBack
}

// usableRef is the row's reference, unless a spreadsheet damaged it.
func (r *fileRow) usableRef() string {
	if r.RefDamaged {
		return ""
	}
	return r.Ref
}

// A namedChunk is some rows, on their way to and from a read of the payments that their ids name.
type namedChunk struct {
	rows  []fileRow
	named map[string]*db.PaymentOnRecord
	done  chan error
}

// readFiles reads every row once. It settles those that name a paid payment and agree with it, which is nearly all.
func (m *matcher) readFiles(ctx context.Context) error {
	for i, path := range m.Files {
		if err := m.readFile(ctx, path, i); err != nil {
			return err
		}
	}
	m.seen = nil
	return nil
}

func (m *matcher) readFile(ctx context.Context, path string, place int) error {
	name, options := filepath.Base(path), m.options
	options.Progress = func(done, total int64) { m.progress("Reading", place*int(total)+int(done), len(m.Files)*int(total)) }
	file, err := report.Open(path, options)
	if err != nil {
		return err
	}
	defer file.Close()
	if m.run.Layout = cmp.Or(m.run.Layout, file.Layout); m.run.Layout != file.Layout {
		return fmt.Errorf("%s is %s, but %s is %s: together they would count fees twice, so reconcile each by itself",
			name, file.Layout, m.run.Files[0], m.run.Layout)
	}
	if slices.Contains(m.run.Files, name) {
		name = fmt.Sprintf("%s (%d)", name, place+1)
	}
	m.run.Files = append(m.run.Files, name)
	covered := coverage{lag: file.Lag, byCreation: file.ByCreation}

	// The ledger is read for the last chunks while the file is read for the next.
	const readAhead = 2
	var waiting []*namedChunk
	var rows []fileRow
	advance := func(ahead int) error {
		chunk := &namedChunk{rows: rows, done: make(chan error, 1)}
		go func() {
			var err error
			chunk.named, err = m.named(ctx, chunk.rows)
			chunk.done <- err
		}()
		for waiting, rows = append(waiting, chunk), make([]fileRow, 0, chunkSize); len(waiting) > ahead; waiting = waiting[1:] {
			if err := cmp.Or(<-waiting[0].done, ctx.Err()); err != nil {
				return err
			}
			m.matchByID(waiting[0])
		}
		return nil
	}
	for read, err := range file.Rows() {
		if err != nil {
			return err
		}
		row := fileRow{Row: read, File: name}
		if row.pays() { // other rows may come long after the last payment that a file lists
			covered.Period = covered.stretched(row.Time)
		}
		if m.admit(&row, place) {
			rows = append(rows, row)
		}
		if len(rows) == chunkSize {
			if err := advance(readAhead); err != nil {
				return err
			}
		}
	}
	m.covered = append(m.covered, covered)
	return advance(0)
}

// admit counts a row, and reports whether it is to be held against the ledger.
func (m *matcher) admit(row *fileRow, place int) bool {
	if row.Problem != "" {
		if m.run.Rows++; row.Doubt && m.doubt == nil {
			m.doubt = fmt.Errorf("%s: %s", row.File, row.Problem)
		}
		return true
	}
	if m.repeats(row, place) {
		m.run.Repeated++
		return row.Restated
	}
	m.run.Rows++
	m.count(row)
	if !row.Kind.OfPayment() {
		m.run.Other++
	}
	return row.Kind.OfPayment()
}

// A sighting says how often a row has come: in the file that is being read, and at most in any one before it.
type sighting struct {
	inFile, before   uint32
	place            uint16
	costed, returned bool
}

// A fingerprint is what makes two rows the same row.
type fingerprint struct {
	kind                report.Kind
	status              statemachine.Status
	id, part, ref, word string
	currency            money.Currency
	gross, net          money.Amount
	minute              int64
}

// repeats reports whether the row has been counted. One with an id of its own counts once. Others that look alike, such
// as two equal refunds, count as often as they come in one file.
func (m *matcher) repeats(row *fileRow, place int) bool {
	key := fingerprint{kind: row.Kind, status: row.Status, part: row.PartID, currency: row.Currency, gross: row.Gross.Amount}
	if len(row.IDs) > 0 {
		key.id = row.IDs[0]
	}
	if row.pays() {
		key.status = statemachine.Paid
	}
	unique := row.Kind == report.Payment && key.id != "" || row.Kind == report.Refund && key.part != ""
	if !unique {
		key.ref, key.word, key.minute = row.Ref, row.Type, row.Time.Unix()/60 // a spreadsheet drops the seconds
	}
	if !row.Kind.OfPayment() {
		key.net = row.Net.Amount + row.Fee.Amount<<1 + row.Tax.Amount<<2
	}
	hash := maphash.Comparable(m.seed, key)
	s := m.seen[hash]
	if s.place != uint16(place) {
		s.place, s.before, s.inFile = uint16(place), max(s.before, s.inFile), 0
	}
	s.inFile++
	repeated := s.inFile <= s.before || unique && s.inFile > 1
	costed := row.Fee.Known || row.Net.Known
	if repeated && costed && !s.costed { // the earlier file was made before the payment had settled
		m.countCosts(row)
	}
	row.Restated = repeated && row.returned() && !s.returned
	s.costed, s.returned = s.costed || costed, s.returned || row.returned()
	m.seen[hash] = s
	return repeated
}
