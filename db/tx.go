package db

import (
	"database/sql"
	"fmt"
	"time"
)

// A tx is one transaction of the writer. The first failure of the database sticks: later statements do nothing and
// find nothing, and the transaction is rolled back, so the code of a job need not check each one.
type tx struct {
	session *session
	dialect *dialect
	now     time.Time
	err     error

	firstID, lastID int64
	// changes counts writes, made or pending, so that a job refused before its first needs no rollback.
	changes int
	topics  Topic
	tally   tally
	takings map[takingsKey]takingsSum

	pending
	workingSet
}

func newTx(session *session, dialect *dialect) *tx {
	t := &tx{session: session, dialect: dialect, now: time.Now().UTC().Truncate(time.Millisecond)}
	t.load(`SELECT last_id, EXISTS (SELECT 1 FROM held), EXISTS (SELECT 1 FROM report_waits) FROM ledger`, nil, func(rows *sql.Rows) error {
		return rows.Scan(&t.firstID, &t.anyHeld, &t.anyReportWaits)
	})
	t.lastID = t.firstID
	return t
}

// runAll runs the jobs, and stops at one that is refused after it has made changes. It returns that one's place, or -1.
func (t *tx) runAll(batch []*job) (spoiler int) {
	defer func() {
		if cause := recover(); cause != nil {
			t.fail(fmt.Errorf("internal error: %v", cause))
			spoiler = -1
		}
	}()
	for _, j := range batch {
		if j.want != nil {
			j.want(t)
		}
	}
	for i, j := range batch {
		before := t.changes
		if j.err = j.run(t); j.err != nil && t.changes != before {
			return i
		}
	}
	return -1
}

func (t *tx) commit() {
	t.flush()
	t.saveTakings()
	if t.lastID != t.firstID {
		t.send(`UPDATE ledger SET last_id = $1`, t.lastID)
	}
	if t.err == nil {
		t.err = t.session.commit(t.topics)
	}
}

func (t *tx) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

func (t *tx) nextID() int64 {
	t.lastID++
	return t.lastID
}

// exec runs a statement, after the pending writes, and returns the number of rows it changed.
func (t *tx) exec(query string, args ...any) int64 {
	t.flush()
	return t.run(query, args...)
}

// query reads rows, after the pending writes. No statement may be run from each.
func (t *tx) query(query string, args []any, each func(*sql.Rows) error) {
	t.flush()
	t.load(query, args, each)
}

// run is exec for a table that has no pending writes.
func (t *tx) run(query string, args ...any) (changed int64) {
	if t.err != nil {
		return 0
	}
	t.changes++
	changed, t.err = t.session.exec(query, args)
	return changed
}

// send is run where the number of rows is not needed, which spares a round trip. The args must not change afterwards.
func (t *tx) send(query string, args ...any) {
	if t.err == nil {
		t.changes++
		t.err = t.session.send(query, args)
	}
}

// load is query for rows that no pending write can touch.
func (t *tx) load(query string, args []any, each func(*sql.Rows) error) {
	if t.err == nil {
		t.fail(t.session.query(query, args, each))
	}
}
