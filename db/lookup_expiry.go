package db

import (
	"context"
	"database/sql"
	"time"
)

// The bounds on how long a provider may fail before an expiry goes ahead without its answer. Between them it is the
// source's LookupAfter.
const (
	leastPatience = 15 * time.Second
	mostPatience  = 15 * time.Minute
)

// LookupLease keeps an order from other workers, so that only a dead process's look-ups are taken over.
const LookupLease = 25 * time.Second

// Asked holds by name the sources that this process looks orders up at.
type Asked map[string]*Source

// awaitsLookup reports whether an order whose time is over is still to be asked about, and sees to it that it will be.
func (t *tx) awaitsLookup(order *orderRow, asked Asked) (waits bool) {
	if len(asked) == 0 {
		return false
	}
	watches := map[string]*watchRow{}
	if order.watched {
		t.flush()
	}
	t.load(`SELECT `+watchColumns+`, l.source FROM lookups l WHERE order_id = $1`, []any{order.id}, func(rows *sql.Rows) error {
		var source string
		w := &watchRow{}
		err := rows.Scan(append(w.targets(), &source)...)
		watches[source] = w
		return err
	})
	if watches[order.Source] == nil {
		watches[order.Source] = &watchRow{} // it was registered before its source could be asked
	}
	for name, w := range watches {
		source := asked[name]
		if source == nil || source.Merchant != order.Merchant || !w.answeredAt.Before(order.ExpiresAt) {
			continue
		}
		// A wait that ends within a lease may be a question in flight, and one that follows a failure is its back-off.
		if w.dueAt.IsZero() || w.dueAt.After(t.now.Add(LookupLease)) && w.failingSince.Before(order.ExpiresAt) {
			t.watch(order, name, source.LookupAfter)
		}
		waits = waits || !t.patienceEnded(source, w, order.ExpiresAt)
	}
	return waits
}

// patienceEnded reports whether questions about the order, or all questions to its source, have failed for too long since
// its expiry. Time counts only up to the last failure, so neither downtime nor a queue uses it up.
func (t *tx) patienceEnded(source *Source, w *watchRow, expiry time.Time) bool {
	tooLong := func(first, last time.Time) bool {
		return !first.IsZero() && last.Sub(latest(first, expiry)) >= min(max(source.LookupAfter, leastPatience), mostPatience)
	}
	standing := t.standing(source.Name)
	if !standing.KeyRefusedAt.IsZero() && standing.Resting(t.now) {
		standing.troubledAt = t.now
	}
	return tooLong(w.failingSince, w.askedAt) || tooLong(standing.troubledSince, standing.troubledAt)
}

// ExpireOverdue records the expiry of the orders that no longer wait for a look-up, although none has ended: their
// provider stays down, or their source can no longer be asked.
func (s *Store) ExpireOverdue(ctx context.Context, asked Asked) error {
	overdue := selecting(`SELECT ` + orderColumns + ` FROM orders o`).where("expires_at = 0")
	for page := (List[*orderRow]{More: true}); page.More; {
		var err error
		page, err = readPage(ctx, s.reads, overdue, "id", Page{After: page.Next}, scanListedOrder)
		if err != nil || len(page.Items) == 0 {
			return err
		}
		err = s.write(func(t *tx) error {
			for _, listed := range page.Items {
				t.ordersByRef.want(listed.Merchant, listed.Ref)
			}
			for _, listed := range page.Items {
				if order := t.orderByRef(listed.Merchant, listed.Ref); order != nil && order.Overdue && !t.awaitsLookup(order, asked) {
					t.expire(order)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
