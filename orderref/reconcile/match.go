package reconcile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sekali/sekali/callbacks/providers/xendit"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/orderref/reconcile/report"
	"github.com/sekali/sekali/statemachine"
)

// grossOf is all that the buyer paid, which is what a report shows.
func grossOf(p *db.PaymentOnRecord) money.Amount { return p.Amount() + p.Fee }

func (m *matcher) isXendit() bool { return m.Source.ProviderName == "xendit" }

// soleName reports whether the row's payment can be on record under no other id than the row's.
func (m *matcher) soleName(row *fileRow) bool { return row.Certain && !m.isXendit() }

func (m *matcher) baseRef(ref string) string {
	if m.isXendit() {
		return xendit.BaseRef(ref)
	}
	return ""
}

// named reads the payments that the rows' ids name.
func (m *matcher) named(ctx context.Context, rows []fileRow) (map[string]*db.PaymentOnRecord, error) {
	ids := make([]string, 0, len(rows))
	for i := range rows {
		ids = append(ids, rows[i].IDs...)
	}
	return m.store.PaymentsNamed(ctx, m.Source.Name, ids)
}

// pick returns the payment that the ids name, a paid one before any other, or nil.
func pick(named map[string]*db.PaymentOnRecord, ids []string) (found *db.PaymentOnRecord) {
	for _, id := range ids {
		if p := named[id]; p != nil && (found == nil || p.WasPaid && !found.WasPaid) {
			found = p
		}
	}
	return found
}

func (m *matcher) matchByID(chunk *namedChunk) {
	for i := range chunk.rows {
		row := &chunk.rows[i]
		p := pick(chunk.named, row.IDs)
		if p != nil && (row.Kind == report.Payment || row.Problem != "") {
			m.listed.add(p.Number)
		}
		switch {
		case !row.pays():
			m.others.add(*row)
		case p == nil || !p.WasPaid:
			m.unnamed.add(*row)
		default:
			m.pair(row, p)
		}
	}
}

// pair takes a paid row to be about a paid payment.
func (m *matcher) pair(row *fileRow, p *db.PaymentOnRecord) {
	m.listed.add(p.Number)
	m.listedPaid.add(p.Number)
	m.channels[p.Channel] = m.channels[p.Channel].stretched(p.PaidAt)
	if p.Stands() {
		m.noteTaking(row, p.OrderRef)
	}
	if row.Status == statemachine.Paid && p.Status() == statemachine.Paid && row.DamagedID == "" && row.Currency == p.Currency &&
		row.Gross.Amount == grossOf(p) && !m.lacksCapture(row, p) {
		m.run.Matched++
		return
	}
	row.Number = p.Number
	m.payments.add(*row)
}

// matchByRef pairs the rows that no id has settled with payments that no row has taken, by reference and amount.
func (m *matcher) matchByRef(ctx context.Context) error {
	return m.eachCase(ctx, &m.unnamed, "Matching", func(c *rowCase) {
		switch p := c.shelf.nearest(c.fileRow); {
		case p == nil, c.Restated:
			m.payments.add(*c.fileRow)
		case m.soleName(c.fileRow) && !c.Time.IsZero() && c.Time.Sub(p.PaidAt).Abs() > day: // the order was paid again
			m.payments.add(*c.fileRow)
		default:
			c.shelf.take(p)
			m.guessed.add(p.Number)
			m.pair(c.fileRow, p)
		}
	})
}

// A rowCase is a row with what the ledger holds about it.
type rowCase struct {
	*fileRow
	// payment is the one that its ids name or that it was paired with, or nil.
	payment *db.PaymentOnRecord
	// orderRef is the order that its reference names, and shelf holds that order's payments.
	orderRef string
	shelf    *shelf
}

// eachCase reads the ledger for a chunk of rows at a time, and judges each.
func (m *matcher) eachCase(ctx context.Context, rows *spool[fileRow], stage string, judge func(*rowCase)) error {
	done := 0
	return rows.each(ctx, func(chunk []fileRow) error {
		cases, err := m.casesOf(ctx, chunk)
		for i := 0; err == nil && i < len(cases); i++ {
			judge(&cases[i])
		}
		done += len(chunk)
		m.progress(stage, done, rows.len())
		return err
	})
}

func (m *matcher) casesOf(ctx context.Context, rows []fileRow) ([]rowCase, error) {
	named, err := m.named(ctx, rows)
	if err != nil {
		return nil, err
	}
	cases := make([]rowCase, len(rows))
	refs := make([]string, 2*len(rows)) // each row's reference, and then its base
	for i := range rows {
		cases[i] = rowCase{fileRow: &rows[i], payment: pick(named, rows[i].IDs)}
		refs[2*i], refs[2*i+1] = rows[i].usableRef(), m.baseRef(rows[i].usableRef())
	}
	if err := m.addNumbered(ctx, cases); err != nil {
		return nil, err
	}
	if refs, err = m.store.OrderRefs(ctx, m.Source.Ledger, refs); err != nil {
		return nil, err
	}
	shelves, err := m.shelves(ctx, refs)
	for i := range cases {
		c := &cases[i]
		if c.orderRef = refs[2*i]; shelves[c.orderRef] == nil && shelves[refs[2*i+1]] != nil {
			c.orderRef = refs[2*i+1]
		}
		if c.shelf = shelves[c.orderRef]; c.shelf == nil {
			c.shelf = &shelf{}
		}
	}
	return cases, err
}

// addNumbered finds the payments of rows that were paired, and of refunds that are known only by their own ids.
func (m *matcher) addNumbered(ctx context.Context, cases []rowCase) (err error) {
	var numbers []int64
	wanting := map[int64][]*rowCase{}
	for i := range cases {
		c := &cases[i]
		var wanted []int64
		switch {
		case c.Number != 0 && (c.payment == nil || c.payment.Number != c.Number):
			wanted = []int64{c.Number}
		case c.payment == nil && c.PartID != "" && (c.Kind == report.Refund || c.Kind == report.RefundUndone):
			if m.byRefund == nil {
				if m.byRefund, err = m.store.RefundedPayments(ctx); err != nil {
					return err
				}
			}
			wanted = m.byRefund[c.PartID]
		}
		for _, number := range wanted {
			numbers, wanting[number] = append(numbers, number), append(wanting[number], c)
		}
	}
	found, err := m.store.PaymentsNumbered(ctx, m.Source.Name, numbers)
	for _, p := range found {
		for _, c := range wanting[p.Number] {
			c.payment = p
		}
	}
	return err
}

// A shelf holds an order's paid payments at the source.
type shelf struct {
	paid []*db.PaymentOnRecord
	// free holds those that no row has taken, by amount and then time.
	free []*db.PaymentOnRecord
	// guessed says that a row took one of them with no id to go by, so that it may have been the wrong row.
	guessed bool
}

// shelves returns the shelves of those orders that have a payment. That of a large order, such as a reusable virtual
// account, is read only once.
func (m *matcher) shelves(ctx context.Context, refs []string) (map[string]*shelf, error) {
	const large = 100
	shelves := make(map[string]*shelf, len(refs))
	unread := slices.DeleteFunc(slices.Clone(refs), func(ref string) bool {
		if kept := m.largeOrders[ref]; kept != nil {
			shelves[ref] = kept
		}
		return shelves[ref] != nil
	})
	orders, err := m.store.PaymentsOfOrders(ctx, m.Source.Ledger, unread)
	for ref, payments := range orders {
		s := &shelf{paid: slices.DeleteFunc(payments, func(p *db.PaymentOnRecord) bool { return !p.WasPaid })}
		s.free = slices.DeleteFunc(slices.Clone(s.paid), func(p *db.PaymentOnRecord) bool { return m.listed.has(p.Number) })
		s.guessed = slices.ContainsFunc(s.paid, func(p *db.PaymentOnRecord) bool { return m.guessed.has(p.Number) })
		slices.SortFunc(s.free, func(a, b *db.PaymentOnRecord) int { return compareWith(a, b.Currency, grossOf(b), b.PaidAt) })
		if shelves[ref] = s; len(payments) > large {
			m.largeOrders[ref] = s
		}
	}
	return shelves, err
}

func compareWith(p *db.PaymentOnRecord, currency money.Currency, gross money.Amount, at time.Time) int {
	return cmp.Or(cmp.Compare(p.Currency, currency), cmp.Compare(grossOf(p), gross), p.PaidAt.Compare(at))
}

func (s *shelf) search(currency money.Currency, gross money.Amount, at time.Time) int {
	place, _ := slices.BinarySearchFunc(s.free, at, func(p *db.PaymentOnRecord, at time.Time) int {
		return compareWith(p, currency, gross, at)
	})
	return place
}

// nearest returns the free payment of the row's amount that is nearest to it in time, or nil.
func (s *shelf) nearest(row *fileRow) (best *db.PaymentOnRecord) {
	place := s.search(row.Currency, row.Gross.Amount, row.Time)
	for _, p := range s.free[max(place-1, 0):min(place+1, len(s.free))] {
		if p.Currency == row.Currency && grossOf(p) == row.Gross.Amount &&
			(best == nil || row.Time.Sub(p.PaidAt).Abs() < row.Time.Sub(best.PaidAt).Abs()) {
			best = p
		}
	}
	return best
}

func (s *shelf) take(p *db.PaymentOnRecord) {
	s.guessed = true
	place := s.search(p.Currency, grossOf(p), p.PaidAt)
	place += slices.Index(s.free[place:], p)
	if place < len(s.free)/2 { // moving the shorter side keeps a file in order of time linear
		copy(s.free[1:], s.free[:place])
		s.free = s.free[1:]
	} else {
		s.free = slices.Delete(s.free, place, place+1)
	}
}
