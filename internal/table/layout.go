package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// maxTitleRows is how many filled rows are searched for the header.
const maxTitleRows = 100

// ColumnType says which columns are evidence of the file's number and date formats.
type ColumnType int

// The types of column.
const (
	TextColumn ColumnType = iota
	AmountColumn
	TimeColumn
)

// A Column is something to find in a header.
type Column struct {
	// Key is what the program and --columns call it.
	Key string
	// Names are its possible headings, the best first. Letter case, spacing and punctuation do not count.
	Names    []string
	Type     ColumnType
	Required bool
}

// A Layout fits a header that has all its required columns, in any order and among any others.
type Layout struct {
	// Name is for messages, such as "orders".
	Name    string
	Columns []Column
}

// With returns the layout under the headings a user gave with --columns, such as "ref=Order ID,amount=Total".
// Those columns become required. An empty spec changes nothing, and "key=" leaves an optional column unread.
func (l Layout) With(spec string) (Layout, error) {
	if strings.TrimSpace(spec) == "" {
		return l, nil
	}
	l.Columns = slices.Clone(l.Columns)
	var last *Column
	for piece := range strings.SplitSeq(spec, ",") {
		key, name, isPair := strings.Cut(piece, "=")
		if !isPair && last != nil {
			last.Names[0] += "," + piece // a heading may hold a comma
			continue
		}
		at := slices.IndexFunc(l.Columns, func(c Column) bool { return Fold(c.Key) == Fold(key) })
		if at < 0 || !isPair {
			keys := make([]string, len(l.Columns))
			for i, column := range l.Columns {
				keys[i] = column.Key
			}
			return l, fmt.Errorf("--columns: %.60q is not KEY=HEADING with one of the keys %s", piece, strings.Join(keys, ", "))
		}
		last = &l.Columns[at]
		last.Names, last.Required = []string{trim(name)}, last.Required || trim(name) != ""
	}
	return l, nil
}

// Fold reduces a heading or a status word to its letters and digits in lower case, for comparing.
func Fold(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// A header is a row held against a layout.
type header struct {
	source  source
	line    int
	cells   []string
	folded  []string
	layout  int
	index   map[string]int // by the column's key
	missing []Column
}

func (h *header) fits() bool { return h.index != nil && len(h.missing) == 0 }

// nearer reports whether h is a likelier header than other, neither of which fits.
func (h *header) nearer(other *header) bool {
	if len(h.index) != len(other.index) {
		return len(h.index) > len(other.index)
	}
	return len(h.cells) > len(other.cells)
}

func (h *header) match(layout Layout) {
	h.index, h.missing = map[string]int{}, nil
	for _, column := range layout.Columns {
		at := -1
		for _, name := range column.Names {
			if folded := Fold(name); at < 0 && folded != "" {
				at = slices.Index(h.folded, folded)
			}
		}
		if at >= 0 {
			h.index[column.Key] = at
		} else if column.Required {
			h.missing = append(h.missing, column)
		}
	}
}

// searchHeader returns the first row that fits a layout, or else the one that came nearest.
func searchHeader(rows source, layouts []Layout) (nearest header, err error) {
	searched := 0
	for rec, err := range rows {
		if err != nil {
			return nearest, err
		}
		if firstFilled(rec.cells) == "" {
			continue
		}
		h := header{source: rows, line: rec.line, cells: slices.Clone(rec.cells)}
		for _, cell := range rec.cells {
			h.folded = append(h.folded, Fold(cell))
		}
		for i, layout := range layouts {
			h.layout = i
			if h.match(layout); h.fits() {
				return h, h.checkTwins()
			}
			if h.nearer(&nearest) {
				nearest = h
			}
		}
		if searched++; searched == maxTitleRows {
			break
		}
	}
	return nearest, nil
}

// checkTwins refuses to choose between two columns of one name.
func (h *header) checkTwins() error {
	for at, name := range h.folded {
		for _, used := range h.index {
			if used < at && h.folded[used] == name {
				return fmt.Errorf("line %d: columns %d and %d are both called %.60q: rename or remove one",
					h.line, used+1, at+1, h.cells[at])
			}
		}
	}
	return nil
}

// repeatedBy reports whether the cells are the header again, as where two exports were joined.
func (h *header) repeatedBy(cells []string) bool {
	for at, cell := range h.cells {
		if cell = trim(cell); cell != "" && (at >= len(cells) || !strings.EqualFold(trim(cells[at]), cell)) {
			return false
		}
	}
	return true
}

// unknownLayout lists the columns found, and those that each layout needs.
func (h *header) unknownLayout(layouts []Layout) error {
	const maxListed = 80
	if h.index == nil {
		return errors.New("it is empty: there is no header and no data rows")
	}
	var message strings.Builder
	fmt.Fprintf(&message, "its layout is not known.\n  Columns found on line %d: %s",
		h.line, quoteAll(h.cells[:min(len(h.cells), maxListed)], ", "))
	for _, layout := range layouts {
		h.match(layout)
		var needed []string
		for _, column := range h.missing {
			needed = append(needed, quoteAll(column.Names[:min(len(column.Names), 2)], " or "))
		}
		fmt.Fprintf(&message, "\n  Also needed for %s: %s", layout.Name, strings.Join(slices.Compact(needed), ", "))
	}
	message.WriteString("\n  Name other headings with --columns, as in --columns 'ref=Order No,amount=Total'")
	return errors.New(message.String())
}

func quoteAll(texts []string, between string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = fmt.Sprintf("%.60q", text)
	}
	return strings.Join(quoted, between)
}
