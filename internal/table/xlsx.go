package table

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// Limits on a workbook, which unlike a CSV file cannot be read in constant memory.
const (
	maxWorkbookBytes = 64 << 20
	maxUnpackedBytes = 512 << 20
	maxPartInMemory  = 16 << 20 // larger parts are unpacked to temporary files
	workbookLinks    = "xl/_rels/workbook.xml.rels"
)

type workbook struct {
	values   *excelize.File
	archive  *zip.Reader
	sheets   []sheetPart
	date1904 bool
}

type sheetPart struct {
	name, path string
	hidden     bool
}

func openWorkbook(file io.ReaderAt, size int64) (*workbook, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, fmt.Errorf("it is a damaged or incomplete workbook or zip archive: %w", err)
	}
	if _, err := fs.Stat(archive, workbookLinks); err != nil {
		return nil, errors.New("it is a zip archive and not an XLSX workbook: " + unpackAdvice)
	}
	var unpacked uint64
	for _, part := range archive.File {
		unpacked += min(part.UncompressedSize64, maxUnpackedBytes+1)
	}
	if size > maxWorkbookBytes || unpacked > maxUnpackedBytes {
		return nil, fmt.Errorf("the workbook is larger than the limit of %d MiB, or %d MiB unpacked: save it as CSV",
			maxWorkbookBytes>>20, maxUnpackedBytes>>20)
	}
	book := &workbook{archive: archive}
	book.values, err = excelize.OpenReader(io.NewSectionReader(file, 0, size), excelize.Options{
		RawCellValue: true, UnzipSizeLimit: maxUnpackedBytes, UnzipXMLSizeLimit: maxPartInMemory,
	})
	if err == nil {
		err = book.listSheets()
	}
	if err != nil {
		if book.values != nil {
			book.values.Close()
		}
		return nil, fmt.Errorf("the workbook is damaged: %w", err)
	}
	return book, nil
}

func (b *workbook) listSheets() error {
	properties, err := b.values.GetWorkbookProps()
	if err != nil {
		return err
	}
	b.date1904 = properties.Date1904 != nil && *properties.Date1904
	content, err := fs.ReadFile(b.archive, workbookLinks)
	if err != nil {
		return err
	}
	var links struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		}
	}
	if err := xml.Unmarshal(content, &links); err != nil {
		return err
	}
	paths := map[string]string{}
	for _, link := range links.Relationship {
		target, absolute := strings.CutPrefix(link.Target, "/")
		if !absolute {
			target = path.Join("xl", target)
		}
		paths[link.ID] = target
	}
	for _, sheet := range b.values.WorkBook.Sheets.Sheet {
		b.sheets = append(b.sheets, sheetPart{sheet.Name, paths[sheet.ID], cmp.Or(sheet.State, "visible") != "visible"})
	}
	return nil
}

// findHeader takes the named sheet, or the one visible sheet that fits. Taking the first of several would lose rows.
func (b *workbook) findHeader(wanted string, layouts []Layout) (header, error) {
	var best header
	var all, fitting []string
	for _, sheet := range b.sheets {
		all = append(all, sheet.name)
		if wanted == "" && sheet.hidden || wanted != "" && !strings.EqualFold(wanted, sheet.name) {
			continue
		}
		h, err := searchHeader(b.source(sheet), layouts)
		if err != nil {
			return h, err
		}
		if h.fits() {
			best, fitting = h, append(fitting, sheet.name)
		} else if !best.fits() && h.nearer(&best) {
			best = h
		}
	}
	switch {
	case wanted != "" && !slices.ContainsFunc(all, func(name string) bool { return strings.EqualFold(wanted, name) }):
		return best, fmt.Errorf("it has no sheet %q, only %s", wanted, quoteAll(all, ", "))
	case len(fitting) > 1:
		return best, fmt.Errorf("sheets %s each hold such a table: choose one with --sheet", quoteAll(fitting, " and "))
	case len(fitting) == 0:
		return best, best.unknownLayout(layouts)
	}
	return best, nil
}

func (b *workbook) source(sheet sheetPart) source {
	return func(yield func(*record, error) bool) {
		if err := b.read(sheet, yield); err != nil {
			yield(nil, fmt.Errorf("sheet %q is damaged: %w", sheet.name, err))
		}
	}
}

// read takes the values from excelize and walks the sheet's XML beside it. The library's row iterator does not tell
// a number from text, on which 150.125 and a 16-digit id depend, and it ends quietly where the XML is broken.
func (b *workbook) read(sheet sheetPart, yield func(*record, error) bool) error {
	part, err := b.archive.Open(sheet.path)
	if err != nil {
		return err
	}
	defer part.Close()
	info, err := part.Stat()
	if err != nil {
		return err
	}
	rows, err := b.values.Rows(sheet.name)
	if err != nil {
		return err
	}
	defer rows.Close()
	decoder := xml.NewDecoder(part)
	var rec record
	for at := 0; ; {
		if err := nextRowTypes(decoder, &rec); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for ; at < rec.line; at++ {
			if !rows.Next() {
				return fmt.Errorf("row %d cannot be read", rec.line)
			}
			if rec.cells, err = rows.Columns(excelize.Options{RawCellValue: true}); err != nil {
				return err
			}
		}
		rec.done = float64(decoder.InputOffset()) / float64(info.Size())
		if !yield(&rec, nil) {
			return nil
		}
	}
}

// nextRowTypes moves to the next row, and notes its number and which of its cells are numeric.
func nextRowTypes(decoder *xml.Decoder, rec *record) error {
	for {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		if end, isEnd := token.(xml.EndElement); isEnd && end.Name.Local == "row" {
			return nil
		}
		switch start, _ := token.(xml.StartElement); start.Name.Local {
		case "row":
			line, err := strconv.Atoi(cmp.Or(attribute(start, "r"), strconv.Itoa(rec.line+1)))
			if err != nil || line <= rec.line || line > excelize.TotalRows {
				return fmt.Errorf("the row after %d is out of order", rec.line)
			}
			rec.line, rec.numeric = line, rec.numeric[:0]
		case "c":
			if column, _, err := excelize.CellNameToCoordinates(attribute(start, "r")); err == nil {
				for len(rec.numeric) < column-1 {
					rec.numeric = append(rec.numeric, false)
				}
			}
			rec.numeric = append(rec.numeric, cmp.Or(attribute(start, "t"), "n") == "n")
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}
