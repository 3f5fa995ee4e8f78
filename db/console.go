package db

import (
	"context"
	"database/sql"
	"time"
)

// An Action is something that an operator did in the console.
type Action struct {
	ID             int64
	At             time.Time
	Operator, What string
	// Merchant and OrderRef name the order that it was about, if any.
	Merchant, OrderRef string
	// Result says how it ended. It is empty while it runs, and for ever if the process died meanwhile.
	Result string
	Failed bool
}

// SaveAction records an action and gives it its id and time or, where it has an id, brings its record up to date.
func (s *Store) SaveAction(a *Action) error {
	var saved Action
	err := s.write(func(t *tx) error {
		if saved = *a; saved.ID == 0 {
			saved.ID, saved.At = t.nextID(), t.now
		}
		var failed int64
		if a.Failed {
			failed = 1
		}
		t.insert(actionRows, saved.ID, millis(saved.At), a.Operator, prose(a.What), prose(a.Merchant), prose(a.OrderRef), prose(a.Result), failed)
		return nil
	})
	if err == nil {
		*a = saved
	}
	return err
}

var actionRows = (&table{name: "actions",
	columns: []string{"id", "acted_at", "operator", "what", "merchant", "order_ref", "result", "failed"},
}).upserting("merchant", "order_ref", "result", "failed")

const actionsQuery = `SELECT id, acted_at, operator, what, merchant, order_ref, result, failed FROM actions`

func scanAction(rows *sql.Rows) (a Action, err error) {
	err = rows.Scan(&a.ID, timeColumn(&a.At), &a.Operator, &a.What, &a.Merchant, &a.OrderRef, &a.Result, &a.Failed)
	return a, err
}

// Action returns one action.
func (s *Store) Action(ctx context.Context, id int64) (Action, error) {
	return readOne(ctx, s.reads, selecting(actionsQuery).where("id = ?", id), scanAction)
}

// Actions lists what operators did.
func (s *Store) Actions(ctx context.Context, page Page) (List[Action], error) {
	return readPage(ctx, s.reads, selecting(actionsQuery), "id", page, func(rows *sql.Rows) (Action, int64, error) {
		a, err := scanAction(rows)
		return a, a.ID, err
	})
}

// SessionSalt returns a random value that every node of this ledger shares.
func (s *Store) SessionSalt(ctx context.Context) (string, error) {
	return readOne(ctx, s.reads, selecting(`SELECT salt FROM session_salt`), func(rows *sql.Rows) (salt string, err error) {
		err = rows.Scan(&salt)
		return salt, err
	})
}

// EndSession remembers that a session was signed out of, until it would have expired. Its name is no secret.
func (s *Store) EndSession(name string, expires time.Time) error {
	return s.write(func(t *tx) error {
		t.run(`DELETE FROM ended_sessions WHERE expires_at < $1`, millis(t.now))
		t.run(`INSERT INTO ended_sessions (name, expires_at) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING`, name, millis(expires))
		return nil
	})
}

// SessionEnded reports whether a session was signed out of.
func (s *Store) SessionEnded(ctx context.Context, name string) (ended bool, err error) {
	err = read(ctx, s.reads, `SELECT EXISTS (SELECT 1 FROM ended_sessions WHERE name = $1)`, []any{name},
		func(rows *sql.Rows) error { return rows.Scan(&ended) })
	return ended, err
}

// CountOpenExceptions counts the merchants' open exceptions, from the index alone.
func (s *Store) CountOpenExceptions(ctx context.Context, merchants []string) (int, error) {
	q := oneOf(selecting(`SELECT COUNT(*) FROM exceptions`), "merchant", merchants).equal("status", ExceptionOpen)
	return readOne(ctx, s.reads, q, func(rows *sql.Rows) (count int, err error) {
		err = rows.Scan(&count)
		return count, err
	})
}
