// Package db is the ledger: its schema, its queries and its one writer. All SQL lives here.
//
// Every change is a job for the writer, which runs all the jobs that are waiting in one transaction, under one lock on
// the whole ledger, and answers them when that transaction is synced. Other processes take the same lock, so nothing is
// remembered from one transaction to the next.
package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// ErrNotFound means that what was asked for is not in the ledger.
var ErrNotFound = errors.New("not found")

// A Store is an open ledger. It is safe for concurrent use.
type Store struct {
	reads  *sql.DB
	writer *writer
}

// A dialect holds what differs between databases. Every other statement is written once, with $1 placeholders.
type dialect struct {
	// placeholder writes the nth parameter of a generated statement.
	placeholder func(n int) string
	// arrays says that a list of keys, or a column of new rows, is bound as one array.
	arrays bool
	// shared says that several servers may run on the ledger at once.
	shared bool
	// link readies a connection for the writer.
	link func(*sql.Conn) link
}

// Open opens the ledger, making it if need be, and brings its schema up to date. The location is the path of a SQLite
// file, or a PostgreSQL connection string.
func Open(ctx context.Context, location string) (*Store, error) {
	if IsPostgres(location) {
		return openPostgres(ctx, location)
	}
	store, err := openSQLite(ctx, location)
	if err != nil {
		return nil, fmt.Errorf("open the database %s: %w", location, err)
	}
	return store, nil
}

// OpenExisting is Open, but refuses a SQLite file that is not there: an empty ledger would answer wrongly.
func OpenExisting(ctx context.Context, location string) (*Store, error) {
	if _, err := os.Stat(location); !IsPostgres(location) && errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no database at %s: correct `database`, or start one with `sekali check` or `sekali serve`", location)
	}
	return Open(ctx, location)
}

// Close commits the writes that were accepted, and closes the database.
func (s *Store) Close() error {
	return errors.Join(s.reads.Close(), s.writer.close())
}

// Resume readies the ledger for a server that is starting. Its commit also syncs whatever a killed process wrote last,
// which would otherwise be acknowledged as a duplicate without being on disk. It ends that process's leases, unless
// the ledger is shared: there they may be a live node's, and are left to run out.
func (s *Store) Resume() error {
	return s.write(func(t *tx) error {
		t.nextID()
		if t.dialect.shared {
			return nil
		}
		t.exec(`UPDATE destinations SET lease_until = NULL`)
		t.exec(`UPDATE confirmations SET ask_at = $1 WHERE ask_at > $1`, millis(t.now))
		return nil
	})
}

// millis is a time as the database holds it. The zero time is NULL.
func millis(moment time.Time) any {
	if moment.IsZero() {
		return nil
	}
	return moment.UnixMilli()
}

// orNull stores a zero value as NULL.
func orNull[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}
