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
	"strings"
)

const (
	maxWorkbookBytes = 256 << 20
	maxUnpackedBytes = 2 << 30
	maxIndexBytes    = 4 << 20 // of a part that only lists others
	workbookLinks    = "xl/_rels/workbook.xml.rels"
)

var errWorkbookSize = fmt.Errorf("the workbook is larger than the limit of %d MiB, or %d GiB unpacked: save it as CSV",
	maxWorkbookBytes>>20, maxUnpackedBytes>>30)

// A workbook is read straight from its XML. The row iterator of excelize, which writes ours, does not tell a number from
// text, on which 150.125 and a 16-digit id depend; it ends quietly where the XML is broken; and it is several times slower.
type workbook struct {
	archive  *zip.Reader
	sheets   []sheetPart
	date1904 bool
	shared   sharedStrings
	rows     spool
}

type sheetPart struct {
	name, path string
	hidden     bool
}

func openWorkbook(file io.ReaderAt, size int64) (*workbook, error) {
	if size > maxWorkbookBytes {
		return nil, errWorkbookSize
	}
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
	if unpacked > maxUnpackedBytes {
		return nil, errWorkbookSize
	}
	book := &workbook{archive: archive}
	if err := book.load(); err != nil {
		book.close()
		return nil, fmt.Errorf("the workbook cannot be read: %w", err)
	}
	return book, nil
}

func (b *workbook) close() error { return errors.Join(b.shared.rest.close(), b.rows.close()) }

// load lists the sheets and reads the strings that they share.
func (b *workbook) load() error {
	var links struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		}
	}
	var index struct {
		Properties struct {
			Date1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			Link  string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	if err := cmp.Or(b.decode(workbookLinks, &links), b.decode("xl/workbook.xml", &index)); err != nil {
		return err
	}
	paths, shared := map[string]string{}, ""
	for _, link := range links.Relationship {
		target, absolute := strings.CutPrefix(link.Target, "/")
		if !absolute {
			target = path.Join("xl", target)
		}
		if paths[link.ID] = target; path.Base(link.Type) == "sharedStrings" {
			shared = target
		}
	}
	b.date1904 = index.Properties.Date1904
	for _, sheet := range index.Sheets {
		b.sheets = append(b.sheets, sheetPart{sheet.Name, paths[sheet.Link], cmp.Or(sheet.State, "visible") != "visible"})
	}
	part, err := b.open(shared)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the sheets hold their own strings, or the first cell that names one is refused
	} else if err != nil {
		return err
	}
	defer part.Close()
	return b.shared.load(part)
}

func (b *workbook) decode(name string, into any) error {
	part, err := b.archive.Open(name)
	if err != nil {
		return err
	}
	defer part.Close()
	return xml.NewDecoder(io.LimitReader(part, maxIndexBytes)).Decode(into)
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
	best.source = b.rows.once(best.source)
	return best, nil
}
