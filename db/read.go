package db

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Limits on the length of a page.
const (
	DefaultLimit = 100
	MaxLimit     = 1000
)

// A Page is a stretch of a list.
type Page struct {
	// After is the Next of the page before, or 0.
	After int64
	// Limit is DefaultLimit where it is 0.
	Limit int
	// Newest lists the newest first.
	Newest bool
}

func (p Page) limit() int {
	if p.Limit <= 0 {
		return DefaultLimit
	}
	return min(p.Limit, MaxLimit)
}

// A List is one page of items.
type List[T any] struct {
	Items []T
	// Next is the place of the last item or, on an empty page, the place that was asked for.
	Next int64
	// More reports whether there were items beyond this page.
	More bool
}

// Named returns the page as users see it: its items under a name, and next, which is null on the last page.
func (l List[T]) Named(name string) map[string]any {
	page := map[string]any{name: l.Items, "next": nil}
	if l.More {
		page["next"] = strconv.FormatInt(l.Next, 10)
	}
	return page
}

// A reader is the read pool, or one snapshot from it.
type reader interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func read(ctx context.Context, from reader, query string, args []any, each func(*sql.Rows) error) error {
	rows, err := from.QueryContext(ctx, query, searchable(args)...)
	if err != nil {
		return err
	}
	return drain(rows, each)
}

// searchable replaces text that no column can hold, and that PostgreSQL would refuse, with NULL, which matches nothing.
func searchable(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case []any:
			args[i] = searchable(arg)
		case string:
			if !utf8.ValidString(arg) || strings.Contains(arg, "\x00") {
				args[i] = nil
			}
		}
	}
	return args
}

// snapshot runs several reads against one state of the ledger.
func (s *Store) snapshot(ctx context.Context, do func(reader) error) error {
	snapshot, err := s.reads.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return err
	}
	defer func() { _ = snapshot.Rollback() }()
	return do(snapshot)
}

// A selection is a query whose conditions depend on a filter.
type selection struct {
	head       string
	conditions []string
	args       []any
}

func selecting(head string) *selection { return &selection{head: head} }

// where adds a condition, with a "?" for each argument.
func (q *selection) where(condition string, args ...any) *selection {
	for _, arg := range args {
		q.args = append(q.args, arg)
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(q.args)), 1)
	}
	q.conditions = append(q.conditions, condition)
	return q
}

// equal adds a condition on a column, unless the value is empty.
func (q *selection) equal(column, value string) *selection {
	if value == "" {
		return q
	}
	return q.where(column+" = ?", value)
}

// oneOf adds a condition that a column holds one of the values.
func oneOf[T ~string](q *selection, column string, values []T) *selection {
	args := make([]any, max(len(values), 1)) // an empty list is NULL, which matches nothing
	for i, value := range values {
		args[i] = string(value)
	}
	return q.where(column+" IN "+tuple(len(args)), args...)
}

func (q *selection) text() string {
	if len(q.conditions) == 0 {
		return q.head
	}
	return q.head + " WHERE " + strings.Join(q.conditions, " AND ")
}

// readPage reads one page in the order of an id column. Scan returns each item with its id.
func readPage[T any](
	ctx context.Context, from reader, q *selection, id string, page Page, scan func(*sql.Rows) (T, int64, error),
) (List[T], error) {
	q = &selection{q.head, slices.Clip(q.conditions), slices.Clip(q.args)}
	beyond, direction := " > ?", ""
	if page.Newest {
		beyond, direction = " < ?", " DESC"
	}
	if page.After > 0 {
		q.where(id+beyond, page.After)
	}
	list := List[T]{Items: []T{}, Next: page.After}
	err := read(ctx, from, q.text()+" ORDER BY "+id+direction+" LIMIT "+strconv.Itoa(page.limit()+1), q.args, func(rows *sql.Rows) error {
		if list.More = len(list.Items) == page.limit(); list.More {
			return nil
		}
		item, place, err := scan(rows)
		list.Items, list.Next = append(list.Items, item), place
		return err
	})
	return list, err
}

// readOne reads the first row of a selection, or returns ErrNotFound.
func readOne[T any](ctx context.Context, from reader, q *selection, scan func(*sql.Rows) (T, error)) (item T, err error) {
	found := false
	err = read(ctx, from, q.text()+" LIMIT 1", q.args, func(rows *sql.Rows) (err error) {
		found = true
		item, err = scan(rows)
		return err
	})
	if err == nil && !found {
		err = ErrNotFound
	}
	return item, err
}
