package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/sekali/sekali/db"
)

// printable escapes what a terminal would act on, or would show as something else.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// cell writes a value for a table, with a dash for nothing.
func cell(value any) string {
	text := ""
	switch value := value.(type) {
	case *string:
		if value != nil {
			text = *value
		}
	case *time.Time:
		if value != nil {
			return cell(*value)
		}
	case time.Time:
		if !value.IsZero() {
			text = value.UTC().Format(time.RFC3339)
		}
	default:
		text = fmt.Sprint(value)
	}
	if text == "" {
		return "-"
	}
	return printable(text)
}

// A table lines its rows up in columns.
type table struct {
	*tabwriter.Writer
}

func newTable(out io.Writer, header ...any) table {
	t := table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	if len(header) > 0 {
		t.row(header...)
	}
	return t
}

func (t table) row(values ...any) {
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = cell(value)
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// say prints a sentence, or with --json a value in its place.
func (a *app) say(value any, format string, args ...any) error {
	if a.json {
		return a.printJSON(value)
	}
	_, err := fmt.Fprintf(a.stdout, format+"\n", args...)
	return err
}

// A listing prints a list of one kind of thing, as the API's JSON or as a table.
type listing[T any] struct {
	name   string
	header []any
	row    func(T) []any
}

// print prints the items that read gives for the window, a page at a time, so that a long list takes little memory.
func (l listing[T]) print(a *app, w window, read func(db.Page) (db.List[T], error)) error {
	printed := 0
	list := db.List[T]{Next: w.after, More: true}
	for list.More && (w.limit <= 0 || printed < w.limit) {
		page := db.Page{After: list.Next, Limit: db.MaxLimit, Newest: true}
		if w.limit > 0 {
			page.Limit = w.limit - printed
		}
		var err error
		if list, err = read(page); err != nil {
			return err
		}
		if err := l.printPage(a, list.Items, printed == 0); err != nil {
			return err
		}
		printed += len(list.Items)
	}
	switch {
	case a.json:
		next, err := json.Marshal(list.Named("")["next"])
		fmt.Fprintf(a.stdout, "\n], \"next\": %s}\n", next)
		return err
	case printed == 0:
		fmt.Fprintf(a.stdout, "No %s.\n", l.name)
	case list.More:
		fmt.Fprintf(a.stderr, "There are more: go on with --after %d, or print all with --limit 0.\n", list.Next)
	}
	return nil
}

func (l listing[T]) printPage(a *app, items []T, first bool) error {
	if !a.json {
		return l.printTable(a.stdout, items, first)
	}
	separator := ","
	if first {
		separator = ""
		fmt.Fprintf(a.stdout, "{%q: [", l.name)
	}
	var text []byte
	for _, item := range items {
		line, err := json.Marshal(item)
		if err != nil {
			return err
		}
		text, separator = fmt.Appendf(text, "%s\n  %s", separator, line), ","
	}
	_, err := a.stdout.Write(text)
	return err
}

func (l listing[T]) printTable(out io.Writer, items []T, withHeader bool) error {
	buffered := bufio.NewWriter(out)
	t := newTable(buffered)
	if withHeader && len(items) > 0 {
		t.row(l.header...)
	}
	for _, item := range items {
		t.row(l.row(item)...)
	}
	return errors.Join(t.Flush(), buffered.Flush())
}

// printAll prints a list that is at hand whole.
func (l listing[T]) printAll(a *app, items []T) error {
	return l.print(a, window{}, func(db.Page) (db.List[T], error) { return db.List[T]{Items: items}, nil })
}
