package db

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

// A Destination is a receiver of one merchant's events.
type Destination struct {
	Name, Merchant string
	// Types lists the events that it wants.
	Types []string
}

// wanted is the condition that destination d wants event e. Its types are stored with a space on both sides of each.
const wanted = `d.types LIKE '% ' || e.type || ' %'`

type destinationRow struct {
	name, merchant, types string
	readTo, queued        int64
	holder                string
	leaseUntil            time.Time
	pausedAt, downAt      time.Time
	// backAt is when an outage ended, for as long as what failed during it is still being made due.
	backAt  time.Time
	problem string
}

const destinationColumns = `name, merchant, types, read_to, queued, holder, lease_until, paused_at, down_at, back_at, problem`

func scanDestination(rows *sql.Rows) (*destinationRow, error) {
	d := &destinationRow{}
	return d, rows.Scan(&d.name, &d.merchant, &d.types, &d.readTo, &d.queued, nullable(&d.holder), timeColumn(&d.leaseUntil),
		timeColumn(&d.pausedAt), timeColumn(&d.downAt), timeColumn(&d.backAt), nullable(&d.problem))
}

func (d *destinationRow) wants(kind string) bool { return strings.Contains(d.types, " "+kind+" ") }

// destination returns the named destination, or nil.
func (t *tx) destination(name string) (d *destinationRow) {
	t.load(`SELECT `+destinationColumns+` FROM destinations WHERE name = $1`, []any{name}, func(rows *sql.Rows) (err error) {
		d, err = scanDestination(rows)
		return err
	})
	return d
}

func (t *tx) saveDestination(d *destinationRow) {
	t.run(`UPDATE destinations SET read_to = $2, queued = $3, holder = $4, lease_until = $5, paused_at = $6, down_at = $7,
		back_at = $8, problem = $9 WHERE name = $1`, d.name, d.readTo, d.queued, orNull(d.holder), millis(d.leaseUntil),
		millis(d.pausedAt), millis(d.downAt), millis(d.backAt), orNull(prose(d.problem)))
}

// Enrol puts destinations on record. A new one is owed the events from now on; a known one keeps its progress.
func (s *Store) Enrol(destinations ...*Destination) error {
	return s.write(func(t *tx) error {
		for _, d := range destinations {
			t.enrol(d)
		}
		return nil
	})
}

func (t *tx) enrol(d *Destination) {
	// A name that has passed to another merchant must not be sent the first one's events.
	if t.exec(`DELETE FROM destinations WHERE name = $1 AND merchant <> $2`, d.Name, d.Merchant) > 0 {
		t.run(`DELETE FROM deliveries WHERE destination = $1`, d.Name)
	}
	t.run(`INSERT INTO destinations (name, merchant, types, read_to, queued) VALUES ($1, $2, $3, $4, 0)
		ON CONFLICT (name) DO UPDATE SET types = excluded.types`, d.Name, d.Merchant, " "+strings.Join(d.Types, " ")+" ", t.lastID)
}

// The states of a destination.
const (
	DestinationUp     = "up"
	DestinationDown   = "down"
	DestinationPaused = "paused"
)

// A DestinationState says how a destination is doing.
type DestinationState struct {
	Name     string `json:"name"`
	Merchant string `json:"merchant"`
	State    string `json:"state"`
	// Since and Problem are empty while it is up.
	Since   time.Time `json:"since,omitzero"`
	Problem string    `json:"problem,omitempty"`
	// Backlog counts the events that it is owed, and Oldest is when the first of them was written.
	Backlog int64     `json:"backlog"`
	Oldest  time.Time `json:"oldest,omitzero"`
}

// DestinationStates reports on those of the named destinations that are on record. Its cost does not grow with the queue.
func (s *Store) DestinationStates(ctx context.Context, names []string) ([]DestinationState, error) {
	const unread = ` FROM events e WHERE e.merchant = d.merchant AND e.id > d.read_to AND ` + wanted
	q := oneOf(selecting(`SELECT name, merchant, paused_at, down_at, problem, queued + (SELECT COUNT(*)`+unread+`), COALESCE(
			(SELECT created_at FROM events WHERE id = (SELECT MIN(event_id) FROM deliveries WHERE destination = d.name AND event_id > 0)),
			(SELECT e.created_at`+unread+` ORDER BY e.id LIMIT 1)
		) FROM destinations d`), "name", names)
	states := []DestinationState{}
	err := read(ctx, s.reads, q.text()+" ORDER BY name", q.args, func(rows *sql.Rows) error {
		d := DestinationState{State: DestinationUp}
		var pausedAt, downAt time.Time
		err := rows.Scan(&d.Name, &d.Merchant, timeColumn(&pausedAt), timeColumn(&downAt), nullable(&d.Problem), &d.Backlog,
			timeColumn(&d.Oldest))
		if !pausedAt.IsZero() {
			d.State, d.Since = DestinationPaused, view.Time(pausedAt)
		} else if !downAt.IsZero() {
			d.State, d.Since = DestinationDown, view.Time(downAt)
		}
		d.Oldest = view.Time(d.Oldest)
		states = append(states, d)
		return err
	})
	return states, err
}

func (d *destinationRow) pauseCause() string { return "paused " + d.name }

// pause stops a destination that has answered 410, and tells a person unless it was an alert that met with it.
func (t *tx) pause(d *destinationRow, by *Parcel) {
	d.pausedAt, d.problem = t.now, "it answered HTTP 410"
	if by.Type != statemachine.ExceptionOpened {
		t.raise(exception{
			merchant: d.merchant, kind: statemachine.Undelivered, cause: d.pauseCause(),
			detail: "Destination " + d.name + " answered that it is gone (HTTP 410), so nothing more is sent to it. Its events are " +
				"kept. Once it is back, ask your engineer to run: sekali deliveries retry --destination " + d.name,
		})
	}
}
