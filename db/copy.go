package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A CopiedTable is one table of a ledger that was moved to PostgreSQL.
type CopiedTable struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
}

// A sourceTable is a table as the SQLite file describes it.
type sourceTable struct {
	name    string
	columns []string
	// measures are the expressions whose results must be the same in the copy. The first counts the rows.
	measures []string
	want     []int64
}

// CopyToPostgres copies a SQLite ledger, whole or not at all, into a PostgreSQL database that holds none. It refuses while
// a server runs on the file, whose later callbacks would be left behind. Progress is called as rows are sent.
func CopyToPostgres(ctx context.Context, path, target string, progress func(sent, total int64)) ([]CopiedTable, error) {
	switch _, err := os.Stat(path); {
	case IsPostgres(path):
		return nil, errors.New("the configured database is PostgreSQL already: copy reads SQLite, and pg_dump moves the rest")
	case !IsPostgres(target):
		return nil, errors.New("the target must be a URL that starts with postgres://")
	case err != nil:
		return nil, fmt.Errorf("there is no ledger to copy: %w", err)
	}
	release, err := Reserve(ctx, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = release() }()
	current, err := Open(ctx, path) // so that both schemas are this version's
	if err != nil {
		return nil, err
	}
	if err := current.Close(); err != nil {
		return nil, err
	}
	// Holding the write lock keeps other commands from changing what is being copied.
	pool := sqlitePool(path, 1, url.Values{"_txlock": {"immediate"}})
	defer pool.Close()
	source, err := pool.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Rollback() }()
	return copyLedger(ctx, source, target, progress)
}

func copyLedger(ctx context.Context, source reader, target string, progress func(sent, total int64)) (copied []CopiedTable, err error) {
	config, err := preparePostgres(ctx, target)
	if err != nil {
		return nil, err
	}
	tables, err := survey(ctx, source)
	if err != nil {
		return nil, err
	}
	var sent, total int64
	for _, table := range tables {
		copied, total = append(copied, CopiedTable{table.name, table.want[0]}), total+table.want[0]
	}
	conn, err := pgx.ConnectConfig(ctx, planningEachTime(config))
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(to pgx.Tx) error {
		if err := claimEmpty(ctx, to, tables); err != nil {
			return err
		}
		for _, table := range tables {
			if err := table.copy(ctx, source, to, func() { sent++; progress(sent, total) }); err != nil {
				return fmt.Errorf("table %s: %w", table.name, err)
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("copy to %s: %w", describePostgres(config), err)
	}
	return copied, nil
}

// survey finds the file's tables, and measures them: the rows, the values that are not null, the sum of each number and
// the length of all else.
func survey(ctx context.Context, source reader) (tables []*sourceTable, err error) {
	err = read(ctx, source, `SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name <> $1 AND t.name NOT LIKE 'sqlite%'
		ORDER BY t.name, c.cid`, []any{versionTable}, func(rows *sql.Rows) error {
		var name, column, kind string
		if err := rows.Scan(&name, &column, &kind); err != nil {
			return err
		}
		if len(tables) == 0 || tables[len(tables)-1].name != name {
			tables = append(tables, &sourceTable{name: name, measures: []string{"COUNT(*)"}})
		}
		measures := "COUNT(?), SUM(octet_length(?))"
		if kind == "INTEGER" {
			measures = "COUNT(?), SUM(? / 4294967296), SUM(? % 4294967296)" // in halves, or a sum of times would overflow
		}
		table := tables[len(tables)-1]
		table.columns = append(table.columns, column)
		for measure := range strings.SplitSeq(measures, ", ") {
			table.measures = append(table.measures, strings.Replace(measure, "?", quoted(column), 1))
		}
		return nil
	})
	for _, table := range tables {
		if err == nil {
			err = read(ctx, source, table.measuring(), nil, func(rows *sql.Rows) (err error) {
				table.want, err = table.scanMeasures(rows.Scan)
				return err
			})
		}
	}
	return tables, err
}

func quoted(name string) string { return pgx.Identifier{name}.Sanitize() }

func (t *sourceTable) measuring() string {
	return "SELECT CAST(COALESCE(" + strings.Join(t.measures, ", 0) AS BIGINT), CAST(COALESCE(") + ", 0) AS BIGINT) FROM " + quoted(t.name)
}

func (t *sourceTable) scanMeasures(scan func(...any) error) ([]int64, error) {
	values := make([]int64, len(t.measures))
	return values, scan(pointersTo(values)...)
}

func pointersTo[T any](values []T) []any {
	pointers := make([]any, len(values))
	for i := range values {
		pointers[i] = &values[i]
	}
	return pointers
}

// claimEmpty keeps writers from the target, and checks that it holds nothing that has an id. Its other tables hold only
// counters, which a `check` or an idle server may have moved, and which the copy replaces.
func claimEmpty(ctx context.Context, to pgx.Tx, tables []*sourceTable) error {
	_, err := to.Exec(ctx, `SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '10s'; `+syncCommit+`;
		LOCK TABLE ledger IN EXCLUSIVE MODE`)
	for _, table := range tables {
		if err == nil && slices.Contains(table.columns, "id") {
			var used bool
			if err = to.QueryRow(ctx, `SELECT EXISTS (SELECT FROM `+quoted(table.name)+`)`).Scan(&used); used {
				return fmt.Errorf("it already holds data, in table %s, and was left as it is: name an empty database", table.name)
			}
		}
	}
	return err
}

// copy sends the table's rows, and checks what arrived.
func (t *sourceTable) copy(ctx context.Context, source reader, to pgx.Tx, sending func()) error {
	if _, err := to.Exec(ctx, `DELETE FROM `+quoted(t.name)); err != nil {
		return err
	}
	rows, err := source.QueryContext(ctx, `SELECT * FROM `+quoted(t.name))
	if err != nil {
		return err
	}
	defer rows.Close()
	values := make([]any, len(t.columns))
	pointers := pointersTo(values)
	_, err = to.CopyFrom(ctx, pgx.Identifier{t.name}, t.columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		sending()
		err := rows.Scan(pointers...)
		for i, value := range values {
			if blob, ok := value.([]byte); ok && blob == nil {
				values[i] = []byte{} // SQLite's driver reads an empty blob as nil, which would be sent as NULL
			}
		}
		return values, err
	}))
	if err != nil {
		return err
	}
	return t.check(ctx, to)
}

func (t *sourceTable) check(ctx context.Context, to pgx.Tx) error {
	got, err := t.scanMeasures(to.QueryRow(ctx, t.measuring()).Scan)
	if err != nil {
		return err
	}
	for i, measure := range t.measures {
		if got[i] != t.want[i] {
			return fmt.Errorf("%s is %d in the file and %d in the copy, so nothing was kept", measure, t.want[i], got[i])
		}
	}
	if t.want[0] > 0 { // statistics that call a table empty would mislead the planner
		_, err = to.Exec(ctx, `ANALYZE `+quoted(t.name))
	}
	return err
}
