// Package table reads and writes CSV and XLSX files as people really save them.
//
// To read, describe the columns in a [Layout], [Open] the file and range over [File.Rows]. To write, see [Create].
package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Options hold what a user may state about a file. The zero value reads it by its own evidence.
type Options struct {
	// NumberFormat is the value of --number-format: "point" (1,500.00) or "comma" (1.500,00).
	NumberFormat string
	// DateFormat is the value of --date-format: "dmy", "mdy" or "ymd".
	DateFormat string
	// Sheet is the value of --sheet, which is needed only where several sheets of a workbook fit.
	Sheet string
	// Progress, if set, is told now and then how far Open and the first reading of the rows have come, together.
	// Its unit is arbitrary, total never changes, and its last call has done equal to total.
	Progress func(done, total int64)
}

const (
	progressEvery = 2048 // rows
	progressPass  = 500  // units in one pass over the file
)

// A File is an open table. It is not safe for concurrent use.
type File struct {
	// Layout is the index of the layout that fitted, among those given to Open.
	Layout int
	// Count is the number of rows that Rows yields.
	Count int

	name     string
	handle   *os.File
	book     *workbook // nil for CSV
	header   header
	numbers  numberFormat
	dates    dateFormat
	progress func(done, total int64)
	fullRows int // that are exactly as wide as the header
}

// A record is one line of a CSV file or one row of a sheet. Its slices are reused for the next.
type record struct {
	line    int
	cells   []string
	numeric []bool  // which cells of a workbook hold a number and not text
	unended bool    // the file stops in this line
	done    float64 // share of the file read so far
}

// A source yields a table's records from the top, each time it is ranged over.
type source iter.Seq2[*record, error]

// Open finds the header of the first layout that fits, then reads the file through once to learn how it writes numbers
// and dates. It refuses a file with no rows, and one whose dates could be read in two ways. Errors name the file.
func Open(path string, options Options, layouts ...Layout) (*File, error) {
	f := &File{name: filepath.Base(path), progress: options.Progress}
	if err := cmp.Or(f.numbers.state(options.NumberFormat), f.dates.state(options.DateFormat)); err != nil {
		return nil, err
	}
	// Opening a named pipe would wait for its writer.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is a folder or a pipe: give a saved CSV or XLSX file", path)
	}
	var err error
	if f.handle, err = os.Open(path); err != nil {
		return nil, err
	}
	if err := f.prepare(options.Sheet, layouts); err != nil {
		f.Close()
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return f, nil
}

// foreign lists the first bytes of files that are mistaken for tables.
var foreign = []struct{ magic, refusal string }{
	{"7z\xbc\xaf\x27\x1c", "it is a 7z archive: " + unpackAdvice},
	{"\x1f\x8b", "it is a gzip archive: " + unpackAdvice},
	{"Rar!\x1a", "it is a RAR archive: " + unpackAdvice},
	{"PK\x05\x06", "it is an empty zip archive"},
	{"\xd0\xcf\x11\xe0", "it is an old .xls workbook, or has a password: save it as .xlsx with no password, or as CSV"},
	{"%PDF-", "it is a PDF document: export CSV or XLSX instead"},
}

const unpackAdvice = "unpack it and give the CSV or XLSX file inside"

func (f *File) prepare(sheet string, layouts []Layout) error {
	info, err := f.handle.Stat()
	if err != nil {
		return err
	}
	start := make([]byte, 8)
	if _, err := f.handle.ReadAt(start, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for _, kind := range foreign {
		if bytes.HasPrefix(start, []byte(kind.magic)) {
			return errors.New(kind.refusal)
		}
	}
	if bytes.HasPrefix(start, []byte("PK\x03\x04")) {
		if f.book, err = openWorkbook(f.handle, info.Size()); err != nil {
			return err
		}
		f.header, err = f.book.findHeader(sheet, layouts)
	} else {
		f.header, err = findCSVHeader(f.handle, info.Size(), layouts)
	}
	if err != nil {
		return err
	}
	f.Layout = f.header.layout
	return f.survey(layouts[f.Layout])
}

// survey counts the rows and gathers the evidence that amounts and dates give of their format.
func (f *File) survey(layout Layout) error {
	typed := slices.DeleteFunc(slices.Clone(layout.Columns), func(c Column) bool {
		return c.Type == TextColumn || !f.Has(c.Key)
	})
	for rec, err := range f.records(0) {
		if err != nil {
			return err
		}
		f.Count++
		if len(rec.cells) == len(f.header.cells) {
			f.fullRows++
		}
		row := Row{Line: rec.line, file: f, record: rec}
		for _, column := range typed {
			switch text, numeric := row.cell(column.Key); {
			case text == "" || numeric:
			case column.Type == AmountColumn:
				f.numbers.observe(text)
			case f.dates.observe(text) && f.dates.doubt == nil:
				f.dates.doubt = row.Errorf(column.Key, "%w", ambiguousDate(text))
			}
		}
	}
	if f.Count == 0 {
		return fmt.Errorf("it has no data rows below the header on line %d", f.header.line)
	}
	return f.dates.settle()
}

// records yields what lies below the header, less blank rows and repeats of the header.
func (f *File) records(pass int64) source {
	return func(yield func(*record, error) bool) {
		for rec, err := range f.header.source {
			if err != nil {
				yield(nil, err)
				return
			}
			if f.progress != nil && rec.line%progressEvery == 0 {
				f.progress(pass*progressPass+int64(rec.done*progressPass), 2*progressPass)
			}
			if rec.line > f.header.line && firstFilled(rec.cells) != "" && !f.header.repeatedBy(rec.cells) &&
				!yield(rec, nil) {
				return
			}
		}
	}
}

// Rows yields the data rows from the top, as often as it is called. A row is valid only until the next, though the
// strings it returns may be kept. An error ends the rows: the file itself could not be read.
func (f *File) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for rec, err := range f.records(1) {
			if err != nil {
				yield(Row{}, fmt.Errorf("%s: %w", f.name, err))
				return
			}
			if !yield(Row{Line: rec.line, file: f, record: rec}, nil) {
				return
			}
		}
		if f.progress != nil {
			f.progress(2*progressPass, 2*progressPass)
			f.progress = nil
		}
	}
}

// Has reports whether the file has the column.
func (f *File) Has(key string) bool {
	_, found := f.header.index[key]
	return found
}

// Close releases the file, and a workbook's temporary files.
func (f *File) Close() error {
	if f.book != nil {
		return errors.Join(f.book.close(), f.handle.Close())
	}
	return f.handle.Close()
}

func firstFilled(cells []string) string {
	for _, cell := range cells {
		if text := trim(cell); text != "" {
			return text
		}
	}
	return ""
}

// trim also drops the invisible marks that come with pasted text and joined files.
func trim(text string) string {
	text = strings.TrimSpace(text)
	if text == "" || text[0] < 0x80 && text[len(text)-1] < 0x80 {
		return text
	}
	return strings.TrimSpace(strings.Trim(text, "\ufeff\u200b\u200e\u200f"))
}
