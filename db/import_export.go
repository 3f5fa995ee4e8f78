package db

import (
	"context"
	"database/sql"
	"time"

	"github.com/sekali/sekali/statemachine"
)

// An OrderFilter picks a merchant's orders. What is empty picks all.
type OrderFilter struct {
	Merchant string
	Status   statemachine.Status
	// From and Until bound when the order was created. Until itself is left out.
	From, Until time.Time
}

// An ExportRow is an order and what one row can say of its money.
type ExportRow struct {
	statemachine.Order
	CreatedAt time.Time
	// PaidAt is that of its first payment. PaidThrough and PaymentID are set where it has only one, and they are known.
	PaidAt                 time.Time
	PaidThrough, PaymentID string
}

// ExportOrders lists the orders that a filter picks.
func (s *Store) ExportOrders(ctx context.Context, filter OrderFilter, page Page) (List[ExportRow], error) {
	// Joining the merchant to nothing keeps the planner to the order of ids, so that no page is sorted.
	q := selecting(`SELECT o.id, o.ref, o.state, o.created_at,
		(SELECT p.state FROM payments p WHERE p.order_id = o.id ORDER BY p.paid_at IS NULL, p.id LIMIT 1) FROM orders o`).
		where("merchant || '' = ?", filter.Merchant).equal("status", string(filter.Status))
	if !filter.From.IsZero() {
		q.where("created_at >= ?", millis(filter.From))
	}
	if !filter.Until.IsZero() {
		q.where("created_at < ?", millis(filter.Until))
	}
	return readPage(ctx, s.reads, q, "o.id", page, func(rows *sql.Rows) (row ExportRow, id int64, err error) {
		var p statemachine.Payment
		err = rows.Scan(&id, &row.Ref, jsonColumn(&row.Order), timeColumn(&row.CreatedAt), jsonColumn(&p))
		row.PaidAt = p.PaidAt
		made := p.WasPaid || p.Status() == statemachine.Reversed
		if made && row.Totals.Largest.Members == 1 && row.Totals.Foreign == 0 && p.Source != unknownSource {
			if row.PaidThrough = p.Source; !isStandIn(&p) {
				row.PaymentID = p.ID
			}
		}
		return row, id, err
	})
}
