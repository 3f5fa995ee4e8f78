package db

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

const (
	postgresReaders = 8
	// readWait bounds one query outside the writer.
	readWait = 30 * time.Second
	// migrationLock is the key of an advisory lock: "sekali" in ASCII.
	migrationLock = 0x73656b616c69
)

func openPostgres(ctx context.Context, location string) (*Store, error) {
	config, err := preparePostgres(ctx, location)
	if err != nil {
		return nil, err
	}
	node := rand.Text()
	writer := startWriter(postgresPool(config, 1), &dialect{
		placeholder: func(n int) string { return "$" + strconv.Itoa(n) },
		arrays:      true,
		shared:      true,
		link:        func(conn *sql.Conn) link { return &postgresLink{conn: conn, node: node} },
	}, nil)
	reading := planningEachTime(config)
	reading.Tracer = queryLimit{}
	writer.neighbours = &postgresListener{config: reading, node: node}
	return &Store{reads: postgresPool(reading, postgresReaders), writer: writer}, nil
}

// preparePostgres checks that a database can hold the ledger, brings its schema up to date, and returns how to connect.
func preparePostgres(ctx context.Context, location string) (*pgx.ConnConfig, error) {
	config, err := parsePostgres(location)
	if err != nil {
		return nil, err
	}
	pool := postgresPool(planningEachTime(config), 2)
	defer pool.Close()
	if err := suitPooler(ctx, pool, config); err != nil {
		// The driver gives each address that it tried a line of its own.
		return nil, fmt.Errorf("cannot connect to %s: %s", describePostgres(config), strings.ReplaceAll(err.Error(), "\n\t", "\n  "))
	}
	if err := migratePostgres(ctx, pool); err != nil {
		return nil, fmt.Errorf("open %s: %w", describePostgres(config), err)
	}
	return config, nil
}

// suitPooler turns off named statements if there is a pooler, whose next server connection may not have them.
func suitPooler(ctx context.Context, pool *sql.DB, config *pgx.ConnConfig) error {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return withPgx(conn, func(conn *pgx.Conn) error {
		pooled, err := behindPooler(ctx, conn)
		if pooled {
			*config = *planningEachTime(config)
		}
		return err
	})
}

// behindPooler knows a pooler by the process id that it greets with, which it has to make up.
func behindPooler(ctx context.Context, conn *pgx.Conn) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, replyWait)
	defer cancel()
	var backend uint32
	err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`).Scan(&backend)
	return backend != conn.PgConn().PID(), err
}

// migratePostgres migrates while other nodes wait. The lock belongs to a transaction, so it works behind a pooler.
func migratePostgres(ctx context.Context, pool *sql.DB) error {
	turn, err := pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = turn.Rollback() }()
	var encoding string
	if err := turn.QueryRowContext(ctx, `SHOW server_encoding`).Scan(&encoding); err != nil {
		return err
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" { // the second stores any bytes
		return fmt.Errorf("its encoding is %s, which cannot hold every reference: create it with ENCODING 'UTF8'", encoding)
	}
	_, err = turn.ExecContext(ctx, `SET LOCAL idle_in_transaction_session_timeout = '5min'; SET LOCAL lock_timeout = '5min';
		SET LOCAL statement_timeout = 0; SELECT pg_advisory_xact_lock(`+strconv.FormatInt(migrationLock, 10)+`)`)
	if err == nil {
		err = migrate(ctx, pool, goose.DialectPostgres, "postgres")
	}
	if hasCode(err, codeDuplicateTable) {
		return errors.New("it holds another program's tables under names that sekali needs: give sekali a database of its own")
	}
	return err
}

// Warning names a setting of the server that may undo an acknowledged commit and that no client can override, or is empty.
// It is no error, because some hosts turn fsync off and make commits durable by other means.
func (s *Store) Warning(ctx context.Context) string {
	var fsync string
	if !s.writer.dialect.shared || s.reads.QueryRowContext(ctx, `SHOW fsync`).Scan(&fsync) != nil || fsync == "on" {
		return ""
	}
	return "PostgreSQL runs with fsync = off, so a power cut can lose acknowledged callbacks"
}

// planningEachTime returns settings under which no plan is kept, so that each is made for the tables as they now are.
func planningEachTime(config *pgx.ConnConfig) *pgx.ConnConfig {
	config = config.Copy()
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	config.DescriptionCacheCapacity = cmp.Or(config.DescriptionCacheCapacity, 512)
	return config
}

func postgresPool(config *pgx.ConnConfig, size int) *sql.DB {
	// A connection that died while idle is found out here, in bounded time, and the pool takes another.
	pool := stdlib.OpenDB(*config, stdlib.OptionShouldPing(func(ctx context.Context, idle stdlib.ShouldPingParams) bool {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		return idle.Conn.Ping(ctx) != nil
	}))
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return pool
}

// queryLimit is a tracer that gives each query a deadline, since a server that is cut off never answers.
type queryLimit struct{}

func (queryLimit) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	ctx, cancel := context.WithTimeout(ctx, readWait)
	return context.WithValue(ctx, queryLimit{}, cancel)
}

func (queryLimit) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryEndData) {
	ctx.Value(queryLimit{}).(context.CancelFunc)()
}
