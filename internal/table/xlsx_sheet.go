package table

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// maxRowXML bounds the XML of one row or shared string, and with it what the decoder holds.
const maxRowXML = 4 * maxRowBytes

var errLongRow = errors.New("a row is longer than the limit of 1 MiB")

// A part is one XML file of a workbook, read a tag at a time.
type part struct {
	io.Closer
	size    uint64
	budget  io.LimitedReader
	decoder *xml.Decoder
	depth   int
	text    []byte
}

// open finds a part in any letter case, as spreadsheets do.
func (b *workbook) open(name string) (*part, error) {
	at := slices.IndexFunc(b.archive.File, func(f *zip.File) bool { return strings.EqualFold(f.Name, name) })
	if at < 0 {
		return nil, fmt.Errorf("%.60q: %w", name, fs.ErrNotExist)
	}
	content, err := b.archive.File[at].Open()
	if err != nil {
		return nil, err
	}
	p := &part{Closer: content, size: b.archive.File[at].UncompressedSize64, budget: io.LimitedReader{R: content}}
	p.decoder = xml.NewDecoder(&p.budget)
	return p, nil
}

// token returns io.EOF only where the document is whole. Counting the depth costs far less than matching each tag's name.
func (p *part) token() (xml.Token, error) {
	token, err := p.decoder.RawToken()
	switch token.(type) {
	case xml.StartElement:
		p.depth++
	case xml.EndElement:
		p.depth--
	}
	switch {
	case err != nil && p.budget.N == 0:
		return nil, errLongRow
	case errors.Is(err, io.EOF) && p.depth != 0:
		return nil, io.ErrUnexpectedEOF
	}
	return token, err
}

// seek moves into the next element of that name.
func (p *part) seek(name string) (xml.StartElement, error) {
	for {
		p.budget.N = maxRowXML
		token, err := p.token()
		if start, _ := token.(xml.StartElement); err != nil || start.Name.Local == name {
			return start, err
		}
	}
}

// value reads the rest of a cell or shared string. It joins runs of rich text, and leaves out formulas and phonetic guides.
func (p *part) value() (string, error) {
	p.text = p.text[:0]
	inText, inGuide := false, false
	for depth := p.depth; p.depth >= depth; {
		token, err := p.token()
		if err != nil {
			return "", err
		}
		switch token := token.(type) {
		case xml.StartElement:
			inGuide = inGuide || token.Name.Local == "rPh"
			inText = !inGuide && (token.Name.Local == "v" || token.Name.Local == "t")
		case xml.EndElement:
			inText, inGuide = false, inGuide && token.Name.Local != "rPh"
		case xml.CharData:
			if inText {
				p.text = append(p.text, token...)
			}
		}
	}
	return restoreCharacters(string(p.text)), nil
}

// codedCharacter is how a workbook writes what XML cannot hold, such as _x000D_.
var codedCharacter = regexp.MustCompile(`_x[[:xdigit:]]{4}_`)

func restoreCharacters(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return codedCharacter.ReplaceAllStringFunc(text, func(code string) string {
		if character, err := strconv.Unquote(`"\u` + code[2:6] + `"`); err == nil {
			return character
		}
		return code
	})
}

func (b *workbook) source(sheet sheetPart) source {
	return func(yield func(*record, error) bool) {
		if err := b.read(sheet, yield); err != nil {
			yield(nil, fmt.Errorf("sheet %q cannot be read: %w", sheet.name, err))
		}
	}
}

func (b *workbook) read(sheet sheetPart, yield func(*record, error) bool) error {
	p, err := b.open(sheet.path)
	if err != nil {
		return err
	}
	defer p.Close()
	for rec := new(record); ; {
		row, err := p.seek("row")
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, err := strconv.Atoi(cmp.Or(attribute(row, "r"), strconv.Itoa(rec.line+1)))
		if err != nil || line <= rec.line || line > excelize.TotalRows {
			return fmt.Errorf("the row after %d is out of order", rec.line)
		}
		rec.line, rec.cells, rec.numeric = line, rec.cells[:0], rec.numeric[:0]
		if err := b.readCells(p, rec); err != nil {
			return fmt.Errorf("row %d: %w", line, err)
		}
		rec.done = float64(p.decoder.InputOffset()) / float64(p.size)
		if !yield(rec, nil) {
			return nil
		}
	}
}

// readCells reads the rest of a row, up to its last filled cell.
func (b *workbook) readCells(p *part, rec *record) error {
	for depth, column, size := p.depth, 0, 0; p.depth >= depth; {
		token, err := p.token()
		if err != nil {
			return err
		}
		cell, _ := token.(xml.StartElement)
		if cell.Name.Local != "c" {
			continue
		}
		if column++; attribute(cell, "r") != "" {
			column, err = excelize.ColumnNameToNumber(strings.TrimRight(attribute(cell, "r"), "0123456789"))
		}
		if err != nil || column <= len(rec.cells) || column > excelize.MaxColumns {
			return errors.New("its cells are out of order")
		}
		text, err := p.value()
		kind := cmp.Or(attribute(cell, "t"), "n")
		if kind == "s" && text != "" {
			text, err = b.shared.get(text)
		}
		switch size += len(text); {
		case err != nil:
			return err
		case size > maxRowBytes:
			return errLongRow
		case text != "":
			gap := column - 1 - len(rec.cells)
			rec.cells = append(append(rec.cells, make([]string, gap)...), text)
			rec.numeric = append(append(rec.numeric, make([]bool, gap)...), kind == "n")
		}
	}
	return nil
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}
