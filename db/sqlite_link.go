package db

import (
	"context"
	"database/sql"
	"time"
)

// A sqliteLink prepares each statement once, which the driver does not do by itself.
type sqliteLink struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func newSQLiteLink(conn *sql.Conn) link { return &sqliteLink{conn, map[string]*sql.Stmt{}} }

func (l *sqliteLink) begin() error {
	// SQLite's own wait sleeps longer and longer, and so rarely finds the gap between a busy process's commits.
	for deadline := time.Now().Add(lockWait); ; {
		err := l.send("BEGIN IMMEDIATE", nil)
		if !isBusy(err) || time.Now().After(deadline) {
			return err
		}
	}
}

func (l *sqliteLink) prepare(query string) (*sql.Stmt, error) {
	if statement, ok := l.statements[query]; ok {
		return statement, nil
	}
	statement, err := l.conn.PrepareContext(context.Background(), query)
	if err == nil {
		l.statements[query] = statement
	}
	return statement, err
}

func (l *sqliteLink) exec(query string, args []any) (int64, error) {
	statement, err := l.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (l *sqliteLink) send(query string, args []any) error {
	_, err := l.exec(query, args)
	return err
}

func (l *sqliteLink) query(query string, args []any, each func(*sql.Rows) error) error {
	statement, err := l.prepare(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return err
	}
	return drain(rows, each)
}

func (l *sqliteLink) commit(Topic) error { return l.send("COMMIT", nil) }

func (l *sqliteLink) rollback() error { return l.send("ROLLBACK", nil) }

func (l *sqliteLink) close() {
	for _, statement := range l.statements {
		_ = statement.Close()
	}
	discard(l.conn)
}
