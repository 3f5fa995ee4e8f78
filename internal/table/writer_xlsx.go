package table

import (
	"archive/zip"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
)

const (
	measuredRows       = 200 // held back, as widths must be written before any row
	minWidth, maxWidth = 10, 80
	widthMargin        = 5  // room for thousands marks
	textFormat         = 49 // the built-in "@", under which a cell stays text when it is edited
)

type xlsxEncoder struct {
	out     io.Writer
	book    *excelize.File
	stream  *excelize.StreamWriter
	held    [][]Cell
	written int // rows of the current sheet
	styles  map[cellStyle]int
}

type cellStyle struct {
	heading, numeric bool
	decimals         int
}

func newXLSXEncoder(out io.Writer) *xlsxEncoder {
	return &xlsxEncoder{out: out, book: excelize.NewFile(), styles: map[cellStyle]int{}}
}

func (e *xlsxEncoder) sheet(name string, headings []Cell) (err error) {
	if e.stream == nil {
		err = e.book.SetSheetName(e.book.GetSheetName(0), name)
	} else if err = e.endSheet(); err == nil {
		_, err = e.book.NewSheet(name)
	}
	if err != nil {
		return err
	}
	e.held, e.written = [][]Cell{headings}, 0
	e.stream, err = e.book.NewStreamWriter(name)
	return err
}

func (e *xlsxEncoder) row(cells []Cell) error {
	if e.held == nil {
		return e.write(cells)
	}
	if e.held = append(e.held, slices.Clone(cells)); len(e.held) < measuredRows {
		return nil
	}
	return e.writeHeld()
}

func (e *xlsxEncoder) writeHeld() error {
	held := e.held
	e.held = nil
	for column := range held[0] {
		width := minWidth
		for _, cells := range held {
			if column < len(cells) {
				width = max(width, utf8.RuneCountInString(cells[column].text)+widthMargin)
			}
		}
		if err := e.stream.SetColWidth(column+1, column+1, float64(min(width, maxWidth))); err != nil {
			return err
		}
	}
	err := e.stream.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"})
	for i := 0; err == nil && i < len(held); i++ {
		err = e.write(held[i])
	}
	return err
}

func (e *xlsxEncoder) write(cells []Cell) error {
	switch {
	case e.stream == nil:
		return errors.New("no sheet was begun")
	case e.written == excelize.TotalRows:
		return fmt.Errorf("a sheet holds at most %d rows: write .csv instead", excelize.TotalRows)
	}
	values := make([]any, len(cells))
	for i, cell := range cells {
		if cell.text == "" {
			continue
		}
		style, err := e.style(cellStyle{heading: e.written == 0, numeric: cell.numeric, decimals: cell.decimals})
		if err != nil {
			return err
		}
		value := excelize.Cell{StyleID: style, Value: cell.text}
		if cell.numeric {
			// The library takes no decimal. Up to 15 digits come back from a float unchanged, and it writes those.
			if value.Value, err = strconv.ParseFloat(cell.text, 64); err != nil {
				return err
			}
		}
		values[i] = value
	}
	e.written++
	return e.stream.SetRow("A"+strconv.Itoa(e.written), values)
}

func (e *xlsxEncoder) style(kind cellStyle) (int, error) {
	if id, made := e.styles[kind]; made {
		return id, nil
	}
	style := excelize.Style{NumFmt: textFormat}
	if kind.heading {
		style.Font = &excelize.Font{Bold: true}
	}
	if kind.numeric {
		format := strings.TrimSuffix("#,##0."+strings.Repeat("0", kind.decimals), ".")
		style = excelize.Style{CustomNumFmt: &format}
	}
	id, err := e.book.NewStyle(&style)
	e.styles[kind] = id
	return id, err
}

func (e *xlsxEncoder) endSheet() error {
	if e.held != nil {
		if err := e.writeHeld(); err != nil {
			return err
		}
	}
	return e.stream.Flush()
}

func (e *xlsxEncoder) finish() error {
	if e.stream != nil {
		if err := e.endSheet(); err != nil {
			return err
		}
	}
	// Left to itself, the library builds the whole archive in memory, and spends a quarter of the time on packing it.
	e.book.SetZipWriter(func(io.Writer) excelize.ZipWriter {
		archive := zip.NewWriter(e.out)
		archive.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) {
			return flate.NewWriter(out, flate.BestSpeed)
		})
		return archive
	})
	return e.book.Write(io.Discard)
}

func (e *xlsxEncoder) release() { e.book.Close() }
