package table

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/sekali/sekali/money"
)

// sheetDigits is how many digits of a number a spreadsheet keeps.
const sheetDigits = 15

var (
	scientific = regexp.MustCompile(`^\d([.,]\d+[eE]\+?|[eE]\+)\d\d+$`)
	totalLabel = regexp.MustCompile(`(?i)^(grand ?|sub[ -]?)?(totals?|jumlah|sum)( [\pL ()]*)?:?( ?\(?\d+ \pL+\)?)?$`)
)

// A Row is one data row. Its methods take a column's key, and read a column that the file lacks as empty.
// Their errors name the line, the column and the value. Ask IsTotal and Check before reading cells.
type Row struct {
	// Line is where the row begins, as an editor or a spreadsheet counts.
	Line int

	file   *File
	record *record
}

// A Doubt is a row's error that puts the whole file in question: it is cut off, or its numbers may be misread.
type Doubt struct{ error }

// IsTotal reports whether the row's first filled cell is a label such as "Total". Such rows are the caller's to skip.
func (r Row) IsTotal() bool { return IsTotalLabel(firstFilled(r.record.cells)) }

// IsTotalLabel reports whether the text is such as "Total", "Jumlah:" or "Grand total (25 orders)".
func IsTotalLabel(label string) bool {
	return label != "" && strings.IndexByte("gstjGSTJ", label[0]) >= 0 && totalLabel.MatchString(label)
}

// Check reports a CSV row whose cells may not stand under their headings, or that was cut off.
func (r Row) Check() error {
	f, cells, width := r.file, r.record.cells, len(r.file.header.cells)
	switch {
	case f.book != nil:
	// Some programs end every row with a separator, so empty surplus cells count only where other rows have none.
	case len(cells) > width && (f.fullRows > 0 || firstFilled(cells[width:]) != ""):
		return fmt.Errorf("line %d has %d cells and the header %d: a value that holds the separator needs quotes",
			r.Line, len(cells), width)
	case len(cells) < width && r.record.unended && f.fullRows > 0 && f.fullRows == f.Count-1:
		return Doubt{fmt.Errorf("line %d has %d cells and the header %d: the file seems cut off", r.Line, len(cells), width)}
	}
	return nil
}

func (r Row) cell(key string) (text string, numeric bool) {
	at, found := r.file.header.index[key]
	if !found || at >= len(r.record.cells) {
		return "", false
	}
	text = trim(r.record.cells[at])
	if r.file.book == nil {
		return unescape(text), false
	}
	return text, at < len(r.record.numeric) && r.record.numeric[at]
}

// Text returns the cell without the space around it. The string shares memory with its whole line: clone those that
// are kept by the million.
func (r Row) Text(key string) string {
	text, _ := r.cell(key)
	return text
}

// ID returns a reference or id as it stands, and whether a spreadsheet has rounded it, as to 1.23E+17.
func (r Row) ID(key string) (text string, damaged bool) {
	text, numeric := r.cell(key)
	if numeric {
		return text, strings.ContainsAny(text, "eE") || len(text)-strings.Count(text, ".") > sheetDigits
	}
	// An escaped cell was kept as text, whatever it looks like.
	return text, strings.ContainsAny(text, "+.,") && scientific.MatchString(text) && trim(r.record.cells[r.file.header.index[key]]) == text
}

// Amount reads a number of major units, which may be negative. An empty cell is not present, and no error.
func (r Row) Amount(key string, currency money.Currency) (amount money.Amount, present bool, err error) {
	text, numeric := r.cell(key)
	switch {
	case StandsForEmpty(text):
		return 0, false, nil
	case numeric:
		amount, err = numericAmount(text, currency)
	default:
		amount, err = r.file.numbers.parse(text, currency)
	}
	if err != nil {
		return 0, false, r.Errorf(key, "%w", err)
	}
	return amount, true, nil
}

// Time reads a date, at midnight if it has no time of day, and returns it in UTC. The zone is for values that name
// none. An empty cell gives the zero time.
func (r Row) Time(key string, zone *time.Location) (time.Time, error) {
	text, numeric := r.cell(key)
	if StandsForEmpty(text) {
		return time.Time{}, nil
	}
	moment, err := r.file.dates.parse(text, zone, numeric && r.file.book.date1904)
	if err != nil {
		return time.Time{}, r.Errorf(key, "%w", err)
	}
	return moment.UTC(), nil
}

// Errorf makes an error about a cell, which begins with its line and heading.
func (r Row) Errorf(key, format string, args ...any) error {
	heading := key
	if at, found := r.file.header.index[key]; found {
		heading = trim(r.file.header.cells[at])
	}
	return fmt.Errorf("line %d, column %.60q: %w", r.Line, heading, fmt.Errorf(format, args...))
}

// StandsForEmpty knows what exports put where there is no value.
func StandsForEmpty(text string) bool {
	return text == "" || text == "-" || text == `\N` || strings.EqualFold(text, "null") || strings.EqualFold(text, "n/a") ||
		strings.HasPrefix(text, "0000-00-00")
}
