package db

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// A session is the writer's connection, with its statements prepared once. Nothing it does can be cancelled, since a
// cancelled write may or may not have happened.
type session struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	// shapes remembers the text of generated statements.
	shapes map[shape]string
}

// A shape is a generated statement for so many rows or values.
type shape struct {
	text  string
	count int
}

func newSession(pool *sql.DB) (*session, error) {
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	return &session{conn: conn, statements: map[string]*sql.Stmt{}, shapes: map[shape]string{}}, nil
}

func (s *session) prepare(query string) (*sql.Stmt, error) {
	if statement, ok := s.statements[query]; ok {
		return statement, nil
	}
	statement, err := s.conn.PrepareContext(context.Background(), query)
	if err == nil {
		s.statements[query] = statement
	}
	return statement, err
}

func (s *session) exec(query string, args ...any) (sql.Result, error) {
	statement, err := s.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.Exec(args...)
}

func (s *session) query(query string, args []any, each func(*sql.Rows) error) error {
	statement, err := s.prepare(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return err
	}
	return drain(rows, each)
}

// close throws the connection away, with any transaction on it.
func (s *session) close() {
	for _, statement := range s.statements {
		_ = statement.Close()
	}
	_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
	_ = s.conn.Close()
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
