package db

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

// paymentsShown is how many of its latest payments an order comes with.
const paymentsShown = 100

func readOrder(ctx context.Context, from reader, merchant, ref string) (*orderRow, error) {
	if statemachine.CheckText(ref) != nil {
		return nil, ErrNotFound
	}
	return readOne(ctx, from, selecting(`SELECT `+orderColumns+` FROM orders o`).where("merchant = ? AND ref = ?", merchant, ref), scanOrder)
}

// Order returns an order with its latest payments, oldest first.
func (s *Store) Order(ctx context.Context, merchant, ref string) (order view.Order, err error) {
	err = s.snapshot(ctx, func(from reader) error {
		row, err := readOrder(ctx, from, merchant, ref)
		if err != nil {
			return err
		}
		latest, err := readPayments(ctx, from, row, Page{Limit: paymentsShown, Newest: true})
		slices.Reverse(latest.Items)
		order = row.view()
		order.Payments = latest.Items
		return err
	})
	return order, err
}

// Payments lists an order's payments.
func (s *Store) Payments(ctx context.Context, merchant, ref string, page Page) (List[view.Payment], error) {
	order, err := readOrder(ctx, s.reads, merchant, ref)
	if err != nil {
		return List[view.Payment]{}, err
	}
	return readPayments(ctx, s.reads, order, page)
}

func readPayments(ctx context.Context, from reader, order *orderRow, page Page) (List[view.Payment], error) {
	q := selecting(`SELECT id, state FROM payments`).where("order_id = ?", order.id)
	return readPage(ctx, from, q, "id", page, func(rows *sql.Rows) (_ view.Payment, id int64, err error) {
		var payment statemachine.Payment
		err = rows.Scan(&id, jsonColumn(&payment))
		return view.NewPayment(&payment), id, err
	})
}

// Orders lists the merchants' orders, without their payments. An empty status lists all.
func (s *Store) Orders(ctx context.Context, merchants []string, status statemachine.Status, page Page) (List[view.Order], error) {
	// Naming every status lets one index serve both kinds of list.
	statuses := statemachine.OrderStatuses
	if status != "" {
		statuses = []statemachine.Status{status}
	}
	q := oneOf(oneOf(selecting(`SELECT `+orderColumns+` FROM orders o`), "merchant", merchants), "status", statuses)
	return readPage(ctx, s.reads, q, "id", page, func(rows *sql.Rows) (view.Order, int64, error) {
		order, err := scanOrder(rows)
		return order.view(), order.id, err
	})
}

// Events is a merchant's feed. Writers take turns, so ids commit in order and no page can skip an event.
func (s *Store) Events(ctx context.Context, merchant string, page Page) (List[json.RawMessage], error) {
	if err := s.checkCursor(ctx, page.After); err != nil {
		return List[json.RawMessage]{}, err
	}
	// Adding 0 keeps the planner from the index on order_id.
	q := selecting(`SELECT id, body FROM events`).where("merchant = ? AND order_id + 0 IS NOT NULL", merchant)
	return readPage(ctx, s.reads, q, "id", page, func(rows *sql.Rows) (_ json.RawMessage, id int64, err error) {
		var body []byte
		err = rows.Scan(&id, &body)
		return body, id, err
	})
}
