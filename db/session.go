package db

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
)

// A link is the writer's connection, as one kind of database needs it driven. No caller can cancel what it does, since a
// cancelled write may or may not have happened.
type link interface {
	// begin starts a transaction that holds the ledger's lock, and sees all that was committed before it got it.
	begin() error
	exec(query string, args []any) (changed int64, err error)
	// send may hold a statement back until the next call, which then reports its failure.
	send(query string, args []any) error
	query(query string, args []any, each func(*sql.Rows) error) error
	// commit returns when the transaction is synced. The topics are those that it leaves work for.
	commit(Topic) error
	rollback() error
	// close throws the connection away, with any transaction on it.
	close()
}

// An outage is a failure that no one job caused, so that running the batch in halves would not help. A commit whose
// outcome is unknown is one too: its jobs are never run again, and their callers are told to try again.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

// errCutOff marks an outage in which nothing was committed, and which a new connection may get past.
var errCutOff = errors.New("the connection was lost")

// A session is a link, with the text of the statements that were generated for it.
type session struct {
	link
	shapes map[shape]string
	// rowBuffers are empty, and spare each transaction from growing its own.
	rowBuffers map[*table][]any
}

// A shape is a generated statement for so many rows or values.
type shape struct {
	text  string
	count int
}

func newSession(pool *sql.DB, dialect *dialect) (*session, error) {
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	return &session{dialect.link(conn), map[shape]string{}, map[*table][]any{}}, nil
}

// discard closes a connection, where Close alone would return it to its pool.
func discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	_ = conn.Close()
}

func drain(rows *sql.Rows, each func(*sql.Rows) error) error {
	defer rows.Close()
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
