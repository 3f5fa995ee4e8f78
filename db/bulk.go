package db

import (
	"database/sql"
	"math/bits"
	"slices"
	"strings"
)

// Statements cost far more than rows, in SQLite's driver and above all across a network. So a transaction keeps its
// writes pending and sends them many rows at a time, and reads many keys at a time. Row counts are powers of two, to keep
// the number of prepared statements small.
const (
	rowsAtOnce = 32
	keysAtOnce = 256
)

// A table is a target of bulk inserts.
type table struct {
	name    string
	columns []string
	// onConflict, if set, ends the statement.
	onConflict string
}

// upserting returns the table as one whose rows replace those with the same id, in the given columns.
func (tb *table) upserting(columns ...string) *table {
	for i, column := range columns {
		columns[i] = column + " = excluded." + column
	}
	return &table{tb.name, tb.columns, " ON CONFLICT (id) DO UPDATE SET " + strings.Join(columns, ", ")}
}

// pending holds the writes that have not been sent yet.
type pending struct {
	inserts []pendingRows
	updates map[pendingUpdate][]any
}

type pendingRows struct {
	table  *table
	values []any
}

type pendingUpdate struct {
	query string
	arg   any
}

// insert adds a row at the next flush.
func (t *tx) insert(tb *table, values ...any) {
	t.changes++
	at := slices.IndexFunc(t.inserts, func(rows pendingRows) bool { return rows.table == tb })
	if at < 0 {
		at, t.inserts = len(t.inserts), append(t.inserts, pendingRows{tb, t.session.rowBuffers[tb]})
	}
	t.inserts[at].values = append(t.inserts[at].values, values...)
}

// later runs a statement for a key at the next flush, after the inserts. Its list of keys is written "IN (...)", and
// before that it may have one "?" for arg. Such statements run in no set order among themselves.
func (t *tx) later(query string, arg, key any) {
	t.changes++
	if t.updates == nil {
		t.updates = map[pendingUpdate][]any{}
	}
	update := pendingUpdate{query, arg}
	t.updates[update] = append(t.updates[update], key)
}

// flush sends the pending writes.
func (t *tx) flush() {
	changes := t.changes
	t.saveWorkingSet()
	t.sendInserts()
	for update, keys := range t.updates {
		t.forKeys(update.query, update.arg, keys, func(query string, args []any) { t.send(query, args...) })
	}
	clear(t.updates)
	t.changes = changes // they were counted when they were made
}

func (t *tx) sendInserts() {
	for i, rows := range t.inserts {
		width := len(rows.table.columns)
		for values := rows.values; len(values) > 0; {
			if t.dialect.arrays {
				values = t.sendColumns(rows.table, values)
				continue
			}
			count := min(1<<(bits.Len(uint(len(values)/width))-1), rowsAtOnce)
			t.send(t.insertText(rows.table, count), values[:count*width]...)
			values = values[count*width:]
		}
		clear(rows.values)
		t.inserts[i].values, t.session.rowBuffers[rows.table] = rows.values[:0], rows.values[:0]
	}
}

// loadKeys reads the rows for many keys. The query is written as for later.
func (t *tx) loadKeys(query string, arg any, keys []any, each func(*sql.Rows) error) {
	t.forKeys(query, arg, keys, func(query string, args []any) { t.load(query, args, each) })
}

func (t *tx) forKeys(query string, arg any, keys []any, do func(query string, args []any)) {
	for chunk := range slices.Chunk(keys, keysAtOnce) {
		count := 1 << bits.Len(uint(len(chunk)-1))
		args := make([]any, 0, 1+count)
		if arg != nil {
			args = append(args, arg)
		}
		if t.dialect.arrays {
			array := func() string { return strings.Replace(query, "IN (...)", "= ANY (?)", 1) }
			do(t.generate(shape{query, 0}, array), append(args, chunk))
			continue
		}
		args = append(args, chunk...)
		args = append(args, make([]any, count-len(chunk))...) // NULL matches nothing
		do(t.generate(shape{query, count}, func() string { return strings.Replace(query, "(...)", tuple(count), 1) }), args)
	}
}

// insertText is SQLite's statement for so many rows. The transaction is rolled back on any error, and saying so spares
// SQLite a journal for each statement.
func (t *tx) insertText(tb *table, count int) string {
	return t.generate(shape{tb.name + tb.onConflict, count}, func() string {
		rows := slices.Repeat([]string{tuple(len(tb.columns))}, count)
		return "INSERT OR FAIL INTO " + tb.name + " (" + strings.Join(tb.columns, ", ") + ") VALUES " +
			strings.Join(rows, ", ") + tb.onConflict
	})
}

func tuple(count int) string { return "(?" + strings.Repeat(", ?", count-1) + ")" }

// generate builds a statement once, and writes each "?" in it as the dialect does.
func (t *tx) generate(key shape, build func() string) string {
	text, built := t.session.shapes[key]
	if !built {
		var out strings.Builder
		for n, piece := range strings.Split(build(), "?") {
			if n > 0 {
				out.WriteString(t.dialect.placeholder(n))
			}
			out.WriteString(piece)
		}
		text = out.String()
		t.session.shapes[key] = text
	}
	return text
}

// A name is a text within a scope, such as a reference within a merchant.
type name struct {
	scope, text string
}

// An index remembers, for one transaction, what names stand for. The zero V means that a name stands for nothing.
// The first name that is needed is read together with all those that are wanted.
type index[V any] struct {
	known  map[name]V
	wanted map[string][]any
}

func (x *index[V]) want(scope, text string) {
	if _, known := x.known[name{scope, text}]; known {
		return
	}
	if x.wanted == nil {
		x.wanted = map[string][]any{}
	}
	x.put(scope, text, *new(V))
	x.wanted[scope] = append(x.wanted[scope], text)
}

func (x *index[V]) put(scope, text string, value V) {
	if x.known == nil {
		x.known = make(map[name]V, rowsAtOnce)
	}
	x.known[name{scope, text}] = value
}

// fetch reads the wanted names. Read calls put for those it finds.
func (x *index[V]) fetch(read func(scope string, texts []any)) {
	for scope, texts := range x.wanted {
		read(scope, texts)
	}
	clear(x.wanted)
}

func (x *index[V]) get(scope, text string, read func(scope string, texts []any)) V {
	x.want(scope, text)
	x.fetch(read)
	return x.known[name{scope, text}]
}
