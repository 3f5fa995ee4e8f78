package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sekali/sekali/money"
)

// A Cell is one value to write. The zero Cell is empty.
type Cell struct {
	text     string
	numeric  bool
	decimals int
}

// Text is a cell that no spreadsheet runs as a formula, and that a workbook keeps as text even if it is all digits.
func Text(text string) Cell { return Cell{text: text} }

// Money is an exact number of major units.
func Money(amount money.Amount, currency money.Currency) Cell {
	// A sum past money.Max has more digits than a spreadsheet's number holds.
	return Cell{text: amount.Format(currency), numeric: max(amount, -amount) <= money.Max, decimals: currency.Exponent()}
}

// Count is a whole number.
func Count(n int) Cell { return Cell{text: strconv.Itoa(n), numeric: true} }

// Time is RFC 3339 text in the moment's own zone, which a date cell could not hold. The zero time is empty.
func Time(moment time.Time) Cell {
	if moment.IsZero() {
		return Cell{}
	}
	return Text(moment.Format(time.RFC3339))
}

// An encoder is one of the two file formats.
type encoder interface {
	sheet(name string, headings []Cell) error
	row(cells []Cell) error
	finish() error
	release()
}

// A Writer streams rows to CSV or XLSX: call Sheet, then Row for each row, then Commit. Always defer Close.
// The first error is kept and returned by every later call, so checking Commit alone is enough.
type Writer struct {
	encoder encoder
	draft   *os.File // nil for NewCSV
	path    string
	err     error
}

// Create starts a .csv or .xlsx file, which only its owner may read. Nothing changes at the path before Commit.
func Create(path string) (*Writer, error) {
	extension := strings.ToLower(filepath.Ext(path))
	if extension != ".csv" && extension != ".xlsx" {
		return nil, fmt.Errorf("%s: the name must end in .csv or .xlsx", path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	w := NewCSV(draft)
	if extension == ".xlsx" {
		w.encoder = newXLSXEncoder(draft)
	}
	w.draft, w.path = draft, path
	return w, nil
}

// NewCSV writes CSV to a stream, such as standard output.
func NewCSV(out io.Writer) *Writer {
	return &Writer{encoder: &csvEncoder{out: csv.NewWriter(out)}, path: "CSV"}
}

// IsWorkbook reports whether the file can hold more than one sheet.
func (w *Writer) IsWorkbook() bool {
	_, is := w.encoder.(*xlsxEncoder)
	return is
}

// Sheet begins a table under its headings. A CSV file holds one, and drops the name.
func (w *Writer) Sheet(name string, headings ...string) error {
	cells := make([]Cell, len(headings))
	for i, heading := range headings {
		cells[i] = Text(heading)
	}
	return w.try(func() error { return w.encoder.sheet(name, cells) })
}

// Row adds a row to the current sheet. It fails once a workbook's sheet is full.
func (w *Writer) Row(cells ...Cell) error {
	return w.try(func() error { return w.encoder.row(cells) })
}

// Commit completes the file and puts it in its place.
func (w *Writer) Commit() error {
	return w.try(func() error {
		if err := w.encoder.finish(); err != nil || w.draft == nil {
			return err
		}
		if err := errors.Join(w.draft.Sync(), w.draft.Close()); err != nil {
			return err
		}
		return os.Rename(w.draft.Name(), w.path)
	})
}

// Close removes temporary files, and with them whatever was not committed.
func (w *Writer) Close() {
	w.encoder.release()
	if w.draft != nil {
		w.draft.Close()
		os.Remove(w.draft.Name())
	}
}

func (w *Writer) try(step func() error) error {
	if w.err == nil {
		if err := step(); err != nil {
			w.err = fmt.Errorf("cannot write %s: %w", w.path, err)
		}
	}
	return w.err
}

type csvEncoder struct {
	out    *csv.Writer
	fields []string
	begun  bool
}

func (e *csvEncoder) sheet(_ string, headings []Cell) error {
	if e.begun {
		return errors.New("a CSV file holds one table: write .xlsx instead")
	}
	e.begun = true
	return e.row(headings)
}

func (e *csvEncoder) row(cells []Cell) error {
	e.fields = e.fields[:0]
	for _, cell := range cells {
		if !cell.numeric && (needsEscape(cell.text) || mangled(cell.text)) {
			cell.text = "'" + cell.text
		}
		e.fields = append(e.fields, cell.text)
	}
	return e.out.Write(e.fields)
}

func (e *csvEncoder) finish() error {
	e.out.Flush()
	return e.out.Error()
}

func (e *csvEncoder) release() {}
