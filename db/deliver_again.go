package db

import (
	"context"
	"database/sql"
	"time"
)

// A queueable is an event as the queue knows it.
type queueable struct {
	id, lane int64
}

// Redone is what a retry or a replay did for one destination.
type Redone struct {
	Destination string `json:"destination"`
	Events      int64  `json:"events"`
	// Resumed is set if the destination had been paused, or taken to be down.
	Resumed bool `json:"resumed"`
}

// Retry gives the failed deliveries that the filter picks a fresh schedule, starting now, and resumes their destinations.
func (s *Store) Retry(ctx context.Context, filter DeliveryFilter) ([]Redone, error) {
	const failed = `EXISTS (SELECT 1 FROM deliveries q WHERE q.destination = d.name AND q.event_id = e.id
		AND q.status || '' IN ('retrying', 'undelivered'))`
	done, err := s.redo(ctx, filter, failed, (*tx).retry)
	if err != nil {
		return done, err
	}
	return done, s.write(func(t *tx) error {
		for i := range done {
			done[i].Resumed = t.resumeDestination(done[i].Destination)
		}
		return nil
	})
}

// Replay queues the events that the filter picks again, under their own ids, including those from before the destination
// was added. One that is still queued is not queued twice.
func (s *Store) Replay(ctx context.Context, filter DeliveryFilter) ([]Redone, error) {
	return s.redo(ctx, filter, "e.id <= d.read_to AND "+wanted, (*tx).replay)
}

// redo finds events outside the writer, and hands them to it a chunk at a time, oldest first.
func (s *Store) redo(
	ctx context.Context, filter DeliveryFilter, condition string, change func(*tx, *destinationRow, []queueable) int64,
) (all []Redone, err error) {
	for _, to := range filter.Destinations {
		done := Redone{Destination: to.Name}
		q := filter.events(selecting(`SELECT e.id, COALESCE(e.order_id, e.id) FROM destinations d CROSS JOIN events e`), to).where(condition)
		for list := (List[queueable]{More: true}); list.More; {
			list, err = readPage(ctx, s.reads, q, "e.id", Page{After: list.Next, Limit: deliveryChunk},
				func(rows *sql.Rows) (e queueable, id int64, err error) {
					err = rows.Scan(&e.id, &e.lane)
					return e, e.id, err
				})
			var changed int64
			if err == nil {
				err = s.write(func(t *tx) error {
					if d := t.destination(to.Name); d != nil && d.merchant == to.Merchant {
						changed = change(t, d, list.Items)
						t.topics |= NewEvents
					}
					return nil
				})
			}
			if err != nil {
				return all, err
			}
			done.Events += changed
		}
		all = append(all, done)
	}
	return all, nil
}

func (t *tx) retry(d *destinationRow, events []queueable) (changed int64) {
	for _, e := range events {
		changed += t.exec(`UPDATE deliveries SET status = 'retrying', due_at = $3, strikes = 0
			WHERE destination = $1 AND event_id = $2 AND status || '' IN ('retrying', 'undelivered')`, d.name, e.id, millis(t.now))
	}
	return changed
}

func (t *tx) resumeDestination(name string) (resumed bool) {
	d := t.destination(name)
	if d == nil || d.pausedAt.IsZero() && d.downAt.IsZero() {
		return false
	}
	d.pausedAt, d.downAt, d.backAt, d.problem = time.Time{}, time.Time{}, t.now, ""
	t.saveDestination(d)
	t.settle(d.merchant, d.pauseCause())
	return true
}

func (t *tx) replay(d *destinationRow, events []queueable) int64 {
	queued, firstInLane := t.queuedOf(d, events)
	var waiting []queueable
	for _, e := range events {
		if queued[e.id] {
			waiting = append(waiting, e)
			continue
		}
		status := Blocked
		// An order's older event goes before those that wait, unless one of them is being sent.
		if first := firstInLane[e.lane]; first == 0 || e.id < first && t.blockLane(d, e.lane) {
			status, firstInLane[e.lane] = Pending, e.id
		}
		t.insert(deliveryRows, d.name, e.id, e.lane, string(status), millis(t.now))
		d.queued++
	}
	t.retry(d, waiting)
	t.saveDestination(d)
	return int64(len(events))
}

// queuedOf tells which of the events are in the queue, and the first that is in each of their lanes.
func (t *tx) queuedOf(d *destinationRow, events []queueable) (queued map[int64]bool, firstInLane map[int64]int64) {
	ids := make([]any, len(events))
	for i, e := range events {
		ids[i] = e.id
	}
	queued, firstInLane = map[int64]bool{}, map[int64]int64{}
	t.flush()
	t.loadKeys(`SELECT e.id, COALESCE(e.order_id, e.id),
			EXISTS (SELECT 1 FROM deliveries WHERE destination = d.name AND event_id = e.id),
			(SELECT MIN(event_id) FROM deliveries WHERE destination = d.name AND lane = COALESCE(e.order_id, e.id))
		FROM destinations d CROSS JOIN events e WHERE d.name = ? AND e.id IN (...)`, d.name, ids, func(rows *sql.Rows) error {
		var e queueable
		var isQueued bool
		var first int64
		err := rows.Scan(&e.id, &e.lane, &isQueued, nullable(&first))
		queued[e.id], firstInLane[e.lane] = isQueued, first
		return err
	})
	return queued, firstInLane
}

func (t *tx) blockLane(d *destinationRow, lane int64) bool {
	return t.exec(`UPDATE deliveries SET status = 'blocked', due_at = $3, strikes = 0
		WHERE destination = $1 AND lane = $2 AND status || '' IN ('pending', 'retrying', 'undelivered')`, d.name, lane, millis(t.now)) > 0
}
