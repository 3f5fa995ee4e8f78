package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/sekali/sekali/internal/table"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/orderref"
	"github.com/sekali/sekali/statemachine"
)

// A taking is a row that shows money received for an order, and not wholly paid back.
type taking struct {
	OrderRef, File string
	Line           int
	Gross          money.Amount
	Currency       money.Currency
}

func (m *matcher) noteTaking(row *fileRow, orderRef string) {
	if m.Orders != "" && orderRef != "" && !row.Restated {
		m.takings.add(taking{orderRef, row.File, row.Line, row.Gross.Amount, row.Currency})
	}
}

// A threeWay holds the shop's list against the report and the ledger.
type threeWay struct {
	*matcher
	// reported sums the report's takings by order, and inShop holds the orders of the list.
	reported map[uint64]money.Amount
	inShop   map[uint64]struct{}
}

func (m *matcher) compareShop(ctx context.Context) error {
	if m.Orders == "" {
		return nil
	}
	m.run.OrdersFile = filepath.Base(m.Orders)
	w := &threeWay{m, map[uint64]money.Amount{}, map[uint64]struct{}{}}
	for t, err := range m.takings.items() {
		if err != nil {
			return err
		}
		key := m.hash(t.OrderRef)
		w.reported[key] = min(w.reported[key]+t.Gross, money.Max)
	}
	if err := w.readList(ctx); err != nil {
		return err
	}
	for t, err := range m.takings.items() {
		if err != nil {
			return err
		}
		if w.first(t.OrderRef) {
			m.found(difference{Finding: Finding{
				Kind: UnpaidInShop, OrderRef: t.OrderRef, File: t.File, Line: t.Line, Amount: decimal(t.Gross, t.Currency),
				Currency: t.Currency, Detail: fmt.Sprintf("The report has %s for this order, and the shop's list lacks it.", t.Gross.Label(t.Currency)),
			}})
		}
	}
	return nil
}

// first reports whether an order has not come before.
func (w *threeWay) first(ref string) bool {
	before := len(w.inShop)
	w.inShop[w.hash(ref)] = struct{}{}
	return len(w.inShop) > before
}

func (w *threeWay) readList(ctx context.Context) error {
	list, err := orderref.OpenList(w.Orders, orderref.ListOptions{
		Columns: w.OrderColumns, Zone: w.Zone, Currency: w.options.Currency, TermsOnly: true,
		Options: table.Options{
			NumberFormat: w.Format.NumberFormat, DateFormat: w.Format.DateFormat,
			Progress: func(done, total int64) { w.progress("Reading orders", int(done), int(total)) },
		},
	})
	if err != nil {
		return fmt.Errorf("--orders (whose headings are named with --orders-columns): %w", err)
	}
	defer list.Close()
	if !list.HasStatus() {
		w.note("The shop's list has no status column, so every order in it is taken as paid.")
	}
	var chunk []orderref.ListedOrder
	for o, err := range list.Orders() {
		if err != nil {
			return err
		}
		if !list.HasStatus() {
			o.Status = statemachine.Paid
		}
		if w.first(o.Ref) || o.Problem != "" {
			chunk = append(chunk, o)
		}
		if len(chunk) == chunkSize {
			if err := w.judgeListed(ctx, chunk); err != nil {
				return err
			}
			chunk = chunk[:0]
		}
	}
	return w.judgeListed(ctx, chunk)
}

func (w *threeWay) judgeListed(ctx context.Context, chunk []orderref.ListedOrder) error {
	var refs []string
	for i := range chunk {
		if o := &chunk[i]; !w.agrees(o) {
			refs = append(refs, o.Ref)
		}
	}
	orders, err := w.store.OrdersNamed(ctx, w.Source.Merchant, refs)
	for i := range chunk {
		o := &chunk[i]
		if w.agrees(o) {
			continue
		}
		if kind, detail := w.compareListed(o, cmp.Or(orders[o.Ref], &statemachine.Order{})); kind != "" {
			f := Finding{Kind: kind, OrderRef: o.Ref, File: w.run.OrdersFile, Line: o.Line, Detail: detail}
			if o.Problem == "" {
				f.Amount, f.Currency = decimal(o.Amount, o.Currency), o.Currency
			}
			w.found(difference{Finding: f})
		}
	}
	return err
}

// agrees reports whether the report shows just what the shop does, so that the ledger need not be read.
func (w *threeWay) agrees(o *orderref.ListedOrder) bool {
	return o.Problem == "" && o.Status == statemachine.Paid && o.Amount > 0 && w.reported[w.hash(o.Ref)] == o.Amount
}

// compareListed says how the shop's row differs, if it does. The order may have been paid at any source, in any period.
func (w *threeWay) compareListed(o *orderref.ListedOrder, order *statemachine.Order) (FindingKind, string) {
	reported, standing := w.reported[w.hash(o.Ref)], order.Totals.Standing
	keeps := o.Status == statemachine.Paid || o.Status == statemachine.PartiallyRefunded
	switch {
	case o.Problem != "":
		return UnreadableRow, o.Problem
	case o.Status == "":
		return UnreadableRow, fmt.Sprintf("line %d: %.40q is not a known status of an order", o.Line, o.StatusText)
	case o.Status == statemachine.Open, o.Status == statemachine.PartiallyPaid && !order.Covered():
	case keeps && reported == 0 && standing == 0:
		return PaidInShopOnly, fmt.Sprintf("The shop has this order of %s as paid, and neither the report nor the ledger holds "+
			"money for it.", o.Amount.Label(o.Currency))
	case keeps && o.Amount > 0 && standing > 0 && (order.Currency != o.Currency || standing != o.Amount && standing+order.Forgiven != o.Amount):
		return AmountMismatch, fmt.Sprintf("The shop has %s for this order, and the ledger %s.",
			o.Amount.Label(o.Currency), standing.Label(order.Currency))
	case keeps && o.Amount > 0 && standing == 0 && reported != o.Amount:
		return AmountMismatch, fmt.Sprintf("The shop has %s for this order, and the report another amount.", o.Amount.Label(o.Currency))
	case !o.WasPaid() && (reported > 0 || order.Covered()):
		return UnpaidInShop, fmt.Sprintf("The order is paid, and the shop has it as %.40q.", o.StatusText)
	}
	return "", ""
}
