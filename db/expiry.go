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
// An order that one of the asked sources has not been asked about since then stays pending, and is marked overdue.
func (s *Store) ExpireOrders(now time.Time, asked Asked) (more bool, err error) {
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
			if order := t.orders[id]; t.awaitsLookup(order, asked) {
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
