package db

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/sekali/sekali/statemachine"
)

// expiryColumn is when the sweeper is to look at the order: never, or 0 while it waits for a look-up.
func (o *orderRow) expiryColumn() any {
	switch {
	case !o.Expiring():
		return nil
	case o.Overdue:
		return 0
	}
	return max(o.ExpiresAt.UnixMilli(), 1)
}

// ExpireOrders records the expiry of pending orders whose time is over, and reports whether there may be more.
// An order for which waits, if given, returns true stays pending: it is listed by OverdueOrders until Expire is called.
func (s *Store) ExpireOrders(now time.Time, waits func(*statemachine.Order) bool) (more bool, err error) {
	const most = 200
	// Most passes find nothing, and need not take the ledger's lock to learn that.
	due := selecting(`SELECT `+orderColumns+` FROM orders o`).where("expires_at > 0 AND expires_at <= ?", millis(now))
	if _, err := readOne(context.Background(), s.reads, due, scanOrder); err != nil {
		return false, unlessNotFound(err)
	}
	err = s.write(func(t *tx) error {
		var ids []int64
		t.query(due.text()+` ORDER BY expires_at LIMIT $2`, []any{millis(now), most}, func(rows *sql.Rows) error {
			order, err := scanOrder(rows)
			if ids = append(ids, order.id); err == nil && t.orders[order.id] == nil {
				t.addOrder(order)
			}
			return err
		})
		for _, id := range ids {
			if order := t.orders[id]; waits != nil && waits(&order.Order) {
				order.Overdue = true
				t.saveOrder(order)
			} else {
				t.expire(order)
			}
		}
		more = len(ids) == most
		return nil
	})
	return more, err
}

func unlessNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// OverdueOrders lists the orders whose expiry waits for a look-up.
func (s *Store) OverdueOrders(ctx context.Context, page Page) (List[statemachine.Order], error) {
	q := selecting(`SELECT ` + orderColumns + ` FROM orders o`).where("expires_at = 0")
	return readPage(ctx, s.reads, q, "id", page, func(rows *sql.Rows) (statemachine.Order, int64, error) {
		order, err := scanOrder(rows)
		return order.Order, order.id, err
	})
}

// Expire ends an order's wait for a look-up. It does nothing to one that has been paid or given more time since.
func (s *Store) Expire(merchant, ref string) error {
	return s.changeOrder(merchant, ref, func(t *tx, order *orderRow) error {
		if order.Overdue || !order.ExpiresAt.After(t.now) {
			t.expire(order)
		}
		return nil
	})
}

// expire records that an order's time is over, if it is still pending.
func (t *tx) expire(order *orderRow) {
	if !order.Expiring() {
		return
	}
	before, said, at := order.Order, revised("expired", order), order.ExpiresAt.UTC().Format(time.RFC3339)
	order.Expired, order.Overdue = true, false
	t.note(order, said, Actor{Origin: FromClock}, "its time ran out at "+at)
	t.announce(order, statemachine.Change{Before: &before, Cause: said + " " + at}, 0)
}
