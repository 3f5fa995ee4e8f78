package db

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"
)

// A tally holds counts that are only shown to people, and so need not be synced before a reply.
type tally struct {
	// repeats counts how often each stored callback came again.
	repeats map[int64]int
	hours   map[hourKey]hourCount
}

var repeatRows = &table{"repeats", []string{"callback_id", "times"},
	" ON CONFLICT (callback_id) DO UPDATE SET times = repeats.times + excluded.times"}

// repeatsOf is the SQL for how often the callback with an id came again.
func repeatsOf(id string) string {
	return "COALESCE((SELECT times FROM repeats WHERE repeats.callback_id = " + id + "), 0)"
}

type hourKey struct {
	hour    int64
	source  string
	outcome Outcome
}

type hourCount struct {
	count  int
	lastAt int64
}

func (c *tally) empty() bool { return len(c.repeats) == 0 && len(c.hours) == 0 }

// count adds callbacks to their hour.
func (c *tally) count(source string, outcome Outcome, at time.Time, times int) {
	c.merge(hourKey{at.Truncate(time.Hour).UnixMilli(), source, outcome}, hourCount{times, at.UnixMilli()})
}

func (c *tally) merge(key hourKey, more hourCount) {
	if c.hours == nil {
		c.hours = map[hourKey]hourCount{}
	}
	before := c.hours[key]
	c.hours[key] = hourCount{before.count + more.count, max(before.lastAt, more.lastAt)}
}

func (c *tally) repeat(callbackID int64, times int) {
	if callbackID == 0 {
		return
	}
	if c.repeats == nil {
		c.repeats = map[int64]int{}
	}
	c.repeats[callbackID] += times
}

func (c *tally) add(more tally) {
	for id, times := range more.repeats {
		c.repeat(id, times)
	}
	for key, count := range more.hours {
		c.merge(key, count)
	}
}

func (c *tally) write(t *tx) error {
	for _, id := range slices.Sorted(maps.Keys(c.repeats)) {
		t.insert(repeatRows, id, int64(c.repeats[id]))
	}
	for key, counted := range c.hours {
		t.run(`INSERT INTO callback_counts (hour, source, outcome, callbacks) VALUES ($1, $2, $3, $4)
			ON CONFLICT (hour, source, outcome) DO UPDATE SET callbacks = callback_counts.callbacks + excluded.callbacks`,
			key.hour, key.source, string(key.outcome), counted.count)
		if key.outcome != Rejected {
			t.run(`INSERT INTO source_activity (source, callback_at) VALUES ($1, $2) ON CONFLICT (source)
				DO UPDATE SET callback_at = excluded.callback_at WHERE COALESCE(source_activity.callback_at, 0) < excluded.callback_at`,
				key.source, counted.lastAt)
		}
	}
	return nil
}

// A CallbackCount is how many of a source's callbacks were answered with one outcome in one hour.
type CallbackCount struct {
	Hour    time.Time
	Source  string
	Outcome Outcome
	Count   int
}

// CallbackCounts lists the counts from the hour that holds since, oldest first. Those of a crash's last moment are lost.
func (s *Store) CallbackCounts(ctx context.Context, since time.Time) (counts []CallbackCount, err error) {
	err = read(ctx, s.reads, `SELECT hour, source, outcome, callbacks FROM callback_counts WHERE hour >= $1 ORDER BY hour, source, outcome`,
		[]any{since.Truncate(time.Hour).UnixMilli()}, func(rows *sql.Rows) error {
			var c CallbackCount
			err := rows.Scan(timeColumn(&c.Hour), &c.Source, &c.Outcome, &c.Count)
			counts = append(counts, c)
			return err
		})
	return counts, err
}

// An Activity is the latest news of a source. A zero time means never.
type Activity struct {
	// LastCallback is when an authentic callback last came, duplicates included.
	LastCallback  time.Time
	LastRejection Rejection
}

// A Rejection says when and why a request was refused.
type Rejection struct {
	At time.Time
	// Cause is a short name, such as wrong_key, and Detail a sentence that may quote the sender.
	Cause, Detail string
}

// SourceActivity returns the activity of every source that has had any, by name.
func (s *Store) SourceActivity(ctx context.Context) (map[string]Activity, error) {
	sources := map[string]Activity{}
	err := read(ctx, s.reads, `SELECT source, callback_at, rejected_at, cause, detail FROM source_activity`, nil, func(rows *sql.Rows) error {
		var name string
		var a Activity
		last := &a.LastRejection
		err := rows.Scan(&name, timeColumn(&a.LastCallback), timeColumn(&last.At), nullable(&last.Cause), nullable(&last.Detail))
		sources[name] = a
		return err
	})
	return sources, err
}
