package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// replyWait is how long the writer waits for any one reply. The server's own limits, in takeTurn, come first.
	replyWait = 4500 * time.Millisecond
	// planLife is how long plans are kept. One made for an empty table may read all of it, however it has grown since.
	planLife = time.Second
)

// takeTurn starts a batch. Every setting lasts for the transaction alone, so it holds behind a pooler and against any
// default of the server.
//
//   - Under READ COMMITTED each later statement sees all that was committed before the lock was granted.
//   - A node that stalls with the lock is cut off before those that wait for it give up.
//   - Plans are kept while tables grow, so the planner is left only the kind that SQLite makes: nested loops over
//     indexes. It prices what is switched off so high that it would compile any query that needs it, hence jit.
const takeTurn = `BEGIN ISOLATION LEVEL READ COMMITTED;
	SET LOCAL application_name = 'sekali writer';
	SET LOCAL idle_in_transaction_session_timeout = 2500; SET LOCAL lock_timeout = 3500; SET LOCAL statement_timeout = 4000;
	SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL jit = off; SET LOCAL enable_seqscan = off;
	SET LOCAL enable_bitmapscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;
	SET LOCAL enable_material = off;
	` + syncCommit + `;
	SELECT FROM ledger FOR UPDATE`

// syncCommit has the transaction synced before it is reported committed, and keeps the one setting that promises more.
const syncCommit = `SELECT set_config('synchronous_commit', 'on', true)
	WHERE current_setting('synchronous_commit') <> 'remote_apply'`

// evictStalled cuts off a node that holds the lock and fell silent in the middle of a message, where none of the
// server's time-outs runs.
const evictStalled = `SELECT pg_terminate_backend(a.pid) FROM pg_stat_activity a JOIN ledger l ON a.backend_xid = l.xmax
	WHERE a.datname = current_database() AND a.application_name = 'sekali writer'
	AND a.wait_event_type = 'Client' AND a.state_change < clock_timestamp() - interval '2.5 seconds'`

// The error codes that are told apart.
const (
	codeDeadlock       = "40P01"
	codeDuplicateTable = "42P07"
	codeLockTimeout    = "55P03"
	codeCancelled      = "57014"
)

func hasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// A postgresLink holds writes back and sends them together, most often with the commit, in one round trip.
type postgresLink struct {
	conn *sql.Conn
	// node tells this process's notifications from others'.
	node      string
	unsent    pgx.Batch
	plannedAt time.Time
}

func (l *postgresLink) begin() error {
	script := takeTurn
	if time.Since(l.plannedAt) > planLife {
		script, l.plannedAt = script+"; DISCARD PLANS", time.Now()
	}
	_, err := l.exec(script, nil)
	if hasCode(err, codeLockTimeout, codeCancelled) {
		if l.rollback() == nil {
			_, _ = l.exec(evictStalled, nil) // the next batch finds out whether it helped
		}
		return fmt.Errorf("another connection holds the ledger's lock: %w", err)
	}
	return err
}

func (l *postgresLink) send(query string, args []any) error {
	l.unsent.Queue(query, slices.Clone(args)...)
	return nil
}

func (l *postgresLink) exec(query string, args []any) (changed int64, err error) {
	err = l.roundTrip(func(ctx context.Context, conn *pgx.Conn) error {
		if err := l.flush(ctx, conn); err != nil {
			return err
		}
		tag, err := conn.Exec(ctx, query, args...)
		changed = tag.RowsAffected()
		return err
	})
	return changed, l.judge(err)
}

func (l *postgresLink) query(query string, args []any, each func(*sql.Rows) error) error {
	if l.unsent.Len() > 0 {
		if err := l.roundTrip(l.flush); err != nil {
			return l.judge(err)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), replyWait)
	defer cancel()
	return l.judge(read(ctx, l.conn, query, args, each))
}

func (l *postgresLink) commit(topics Topic) error {
	if topics != 0 {
		l.unsent.Queue(`SELECT pg_notify($1, $2)`, workChannel, workNotice(l.node, topics))
	}
	l.unsent.Queue("COMMIT")
	err := l.roundTrip(l.flush)
	if err != nil && l.lost() {
		return outage{fmt.Errorf("the commit was not answered, and may or may not have happened: %w", err)}
	}
	return l.judge(err)
}

func (l *postgresLink) rollback() error {
	l.unsent = pgx.Batch{}
	_, err := l.exec("ROLLBACK", nil)
	return err
}

func (l *postgresLink) close() { discard(l.conn) }

func (l *postgresLink) flush(ctx context.Context, conn *pgx.Conn) error {
	batch := l.unsent
	if batch.Len() == 0 {
		return nil
	}
	l.unsent = pgx.Batch{}
	return conn.SendBatch(ctx, &batch).Close()
}

func (l *postgresLink) roundTrip(do func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), replyWait)
	defer cancel()
	return withPgx(l.conn, func(conn *pgx.Conn) error { return do(ctx, conn) })
}

func withPgx(conn *sql.Conn, do func(*pgx.Conn) error) error {
	return conn.Raw(func(raw any) error { return do(raw.(*stdlib.Conn).Conn()) })
}

// lost reports whether the connection is gone. The driver closes it on any failure but a refusal by a live server.
func (l *postgresLink) lost() bool {
	open := false
	_ = withPgx(l.conn, func(conn *pgx.Conn) error {
		open = !conn.IsClosed()
		return nil
	})
	return !open
}

// judge marks the failures that are no job's fault. After a time-out there is no time left to try again.
func (l *postgresLink) judge(err error) error {
	switch {
	case err == nil:
		return nil
	case pgconn.Timeout(err), errors.Is(err, context.DeadlineExceeded), hasCode(err, codeLockTimeout, codeCancelled, codeDeadlock):
		return outage{err}
	case l.lost():
		return outage{fmt.Errorf("%w: %w", errCutOff, err)}
	}
	return err
}
