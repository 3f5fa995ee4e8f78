package db

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// Pruning goes through old callbacks once, in the order of their ids, and remembers how far it has come. Those whose
// bodies are still needed are listed in spared, and are looked at again on every pass.

const prunedAtOnce = 256

// An oldCallback is one whose body may be due.
type oldCallback struct {
	id         int64
	outcome    Outcome
	receivedAt time.Time
}

// A pruning is one pass.
type pruning struct {
	*Store
	before time.Time
	// needed holds the callbacks that something waits on. It knows nothing of ids past lastID.
	needed map[int64]bool
	lastID int64
}

// PruneBodies removes the body and headers of callbacks and look-ups received before a time, unless they are still
// needed, such as by one of the named destinations that relay them. Their rows stay, as do keys, orders and events.
func (s *Store) PruneBodies(ctx context.Context, before time.Time, relays ...string) error {
	p := &pruning{Store: s, before: before, needed: map[int64]bool{}}
	var through int64
	err := s.snapshot(ctx, func(from reader) error {
		err := read(ctx, from, `SELECT through_id, last_id FROM pruned, ledger`, nil,
			func(rows *sql.Rows) error { return rows.Scan(&through, &p.lastID) })
		err = errors.Join(err, read(ctx, from, awaitedBodies, nil, p.need))
		for _, destination := range relays {
			err = errors.Join(err, read(ctx, from, unrelayedBodies, []any{destination}, p.need))
		}
		return err
	})
	if err == nil {
		err = p.walk(ctx, `spared m JOIN callbacks c ON c.id = m.id`, "m.id", 0)
	}
	if err == nil {
		err = p.walk(ctx, `callbacks c`, "c.id", through)
	}
	return err
}

const awaitedBodies = `SELECT callback_id FROM held
	UNION ALL SELECT callback_id FROM confirmations
	UNION ALL SELECT callback_id FROM exceptions WHERE resolved_at IS NULL`

const unrelayedBodies = `SELECT (SELECT callback_id FROM events WHERE id = q.event_id) FROM deliveries q WHERE q.destination = $1
	UNION ALL SELECT e.callback_id FROM destinations d CROSS JOIN events e WHERE d.name = $1 AND e.merchant = d.merchant AND e.id > d.read_to`

func (p *pruning) need(rows *sql.Rows) error {
	var id int64
	err := rows.Scan(nullable(&id))
	p.needed[id] = true
	return err
}

// walk prunes the callbacks of a table past an id, up to the first that is too young.
func (p *pruning) walk(ctx context.Context, table, id string, after int64) (err error) {
	q := selecting(`SELECT c.id, c.outcome, c.received_at FROM `+table).where(id+" <= ?", p.lastID)
	// One dated by a clock that was far ahead must not hold up all those after it.
	misdated := time.Now().Add(24 * time.Hour)
	for list := (List[oldCallback]{Next: after, More: true}); list.More; {
		list, err = readPage(ctx, p.reads, q, id, Page{After: list.Next, Limit: prunedAtOnce}, func(rows *sql.Rows) (c oldCallback, _ int64, err error) {
			err = rows.Scan(&c.id, &c.outcome, timeColumn(&c.receivedAt))
			return c, c.id, err
		})
		if err != nil {
			return err
		}
		for i, c := range list.Items {
			if !c.receivedAt.Before(p.before) && c.receivedAt.Before(misdated) {
				list.Items, list.More = list.Items[:i], false
				break
			}
		}
		if len(list.Items) > 0 {
			if err := p.write(func(t *tx) error { p.prune(t, list.Items); return nil }); err != nil {
				return err
			}
		}
	}
	return nil
}

var sparedRows = &table{name: "spared", columns: []string{"id"}, onConflict: " ON CONFLICT (id) DO NOTHING"}

func (p *pruning) prune(t *tx, callbacks []oldCallback) {
	for _, c := range callbacks {
		if p.needed[c.id] || c.outcome == Unreadable || c.outcome == Held || !c.receivedAt.Before(p.before) {
			t.insert(sparedRows, c.id)
			continue
		}
		t.later(`UPDATE callbacks SET body = NULL, header = NULL WHERE outcome = ? AND id IN (...)`, string(c.outcome), c.id)
		t.later(`DELETE FROM spared WHERE id IN (...)`, nil, c.id)
	}
	t.exec(`UPDATE pruned SET through_id = $1 WHERE through_id < $1`, callbacks[len(callbacks)-1].id)
}

// PruneQuarantine drops some of the rejected requests received before a time, and reports whether there may be more.
func (s *Store) PruneQuarantine(before time.Time) (more bool, err error) {
	err = s.write(func(t *tx) error {
		more = t.exec(`DELETE FROM quarantine WHERE id IN (
			SELECT id FROM (SELECT id, received_at FROM quarantine ORDER BY id LIMIT $2) oldest WHERE received_at < $1)`,
			millis(before), prunedAtOnce) > 0
		return nil
	})
	return more, err
}
