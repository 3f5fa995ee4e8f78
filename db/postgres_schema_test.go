package db

import (
	"database/sql"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sekali/sekali/internal/testenv"
)

func textsOf(t *testing.T, store *Store, query string) (texts []string) {
	t.Helper()
	err := read(t.Context(), store.reads, query, nil, func(rows *sql.Rows) error {
		texts = append(texts, "")
		return rows.Scan(&texts[len(texts)-1])
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}

func TestBothSchemasHaveTheSameColumnsAndUniqueKeys(t *testing.T) {
	t.Parallel()
	postgres := textsOf(t, openStoreAt(t, testenv.PostgresDatabase(t)), `
		SELECT concat(table_name, '.', column_name, ' ', data_type, ' ' || collation_name,
			CASE is_nullable WHEN 'NO' THEN ' not null' END, ' default ' || replace(column_default, '::text', ''))
		FROM information_schema.columns WHERE table_schema = current_schema() AND table_name <> 'schema_versions'
		UNION ALL
		SELECT concat(t.relname, ' unique ', string_agg(a.attname, ' ' ORDER BY a.attname))
		FROM pg_index i JOIN pg_class t ON t.oid = i.indrelid JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = ANY (i.indkey)
		WHERE i.indisunique AND t.relnamespace = current_schema()::regnamespace AND t.relname <> 'schema_versions'
		GROUP BY t.relname, i.indexrelid`)
	sqlite := textsOf(t, openStoreAt(t, filepath.Join(t.TempDir(), "sekali.db")), `
		WITH t AS (SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('schema_versions', 'sqlite_sequence'))
		SELECT concat(t.name, '.', c.name, CASE c.type WHEN 'INTEGER' THEN ' bigint' WHEN 'TEXT' THEN ' text C' ELSE ' bytea' END,
			CASE WHEN c."notnull" OR c.pk THEN ' not null' END, ' default ' || c.dflt_value)
		FROM t, pragma_table_info(t.name) c
		UNION ALL
		SELECT concat(t.name, ' unique ', string_agg(c.name, ' ' ORDER BY c.name))
		FROM t, pragma_table_info(t.name) c WHERE c.pk GROUP BY t.name
		UNION ALL
		SELECT concat(t.name, ' unique ', string_agg(c.name, ' ' ORDER BY c.name))
		FROM t, pragma_index_list(t.name) i, pragma_index_info(i.name) c WHERE i."unique" AND i.origin <> 'pk' GROUP BY t.name, i.name`)

	if !slices.Contains(sqlite, "orders unique merchant ref") {
		t.Fatalf("the schema was not read: %q", sqlite)
	}
	for _, line := range slices.Concat(sqlite, postgres) {
		if inSQLite, inPostgres := slices.Contains(sqlite, line), slices.Contains(postgres, line); inSQLite != inPostgres {
			t.Errorf("%s: in SQLite %t, in PostgreSQL %t", line, inSQLite, inPostgres)
		}
	}
}
