package table

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	separators  = ",;\t|"
	maxRowBytes = 1 << 20
)

// findCSVHeader takes the separator under which a header fits. A "sep=" line is thus only one more title.
func findCSVHeader(file io.ReaderAt, size int64, layouts []Layout) (header, error) {
	var nearest header
	var nearestErr error
	for _, separator := range []byte(separators) {
		h, err := searchHeader(csvSource(file, size, separator), layouts)
		if h.fits() {
			return h, err
		}
		if h.nearer(&nearest) {
			nearest = h
		}
		nearestErr = cmp.Or(nearestErr, err)
	}
	if nearestErr != nil && len(nearest.index) == 0 {
		return nearest, nearestErr
	}
	return nearest, nearest.unknownLayout(layouts)
}

// A csvScanner splits records. encoding/csv will not do: strict, it refuses the bare quotes of ="000123"; lazy, it lets
// one unclosed quote swallow the rows below in silence; and it bounds no row.
type csvScanner struct {
	lines     *bufio.Scanner
	separator byte
	line      int
	record    record
}

func csvSource(file io.ReaderAt, size int64, separator byte) source {
	return func(yield func(*record, error) bool) {
		section := io.NewSectionReader(file, 0, size)
		s := csvScanner{separator: separator}
		s.lines = bufio.NewScanner(transform.NewReader(section, unicode.BOMOverride(transform.Nop)))
		s.lines.Buffer(make([]byte, 64<<10), maxRowBytes)
		s.lines.Split(s.splitLine)
		for s.lines.Scan() {
			s.line++
			s.record.line, s.record.cells = s.line, s.record.cells[:0]
			if err := s.split(s.lines.Text()); err != nil {
				yield(nil, err)
				return
			}
			offset, _ := section.Seek(0, io.SeekCurrent) // which cannot fail
			s.record.done = float64(offset) / float64(size)
			if !yield(&s.record, nil) {
				return
			}
		}
		if err := s.lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(nil, fmt.Errorf("line %d is longer than the limit of 1 MiB", s.line+1))
		} else if err != nil {
			yield(nil, err)
		}
	}
}

// splitLine ends a line at LF, CRLF or CR.
func (s *csvScanner) splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	line, _, ended := bytes.Cut(data, []byte{'\n'})
	if at := bytes.IndexByte(line, '\r'); at >= 0 && at < len(line)-1 {
		return at + 1, line[:at], nil
	}
	if !ended && (!atEOF || len(data) == 0) {
		return 0, nil, nil
	}
	s.record.unended = !ended && !bytes.HasSuffix(line, []byte{'\r'})
	return min(len(line)+1, len(data)), bytes.TrimSuffix(line, []byte{'\r'}), nil
}

func (s *csvScanner) split(text string) error {
	for {
		if inner, isQuoted := strings.CutPrefix(strings.TrimLeft(text, " "), `"`); isQuoted {
			line := s.line
			cell, rest, closed := s.unquote(inner)
			rest = strings.TrimLeft(rest, " ")
			if closed && (rest == "" || rest[0] == s.separator) {
				s.record.cells = append(s.record.cells, cell)
				if rest == "" {
					return nil
				}
				text = rest[1:]
				continue
			}
			if !closed || s.line != line {
				return fmt.Errorf("line %d: a quote is opened and not closed where its cell ends", line)
			}
			// The quotes are part of the text, as in: "Large" box.
		}
		end := strings.IndexByte(text, s.separator)
		if end < 0 {
			s.record.cells = append(s.record.cells, text)
			return nil
		}
		s.record.cells, text = append(s.record.cells, text[:end]), text[end+1:]
	}
}

// unquote reads up to the closing quote, through further lines if need be.
func (s *csvScanner) unquote(text string) (cell, rest string, closed bool) {
	var earlier []byte
	for len(earlier) < maxRowBytes {
		before, after, found := strings.Cut(text, `"`)
		switch {
		case found && !strings.HasPrefix(after, `"`):
			return string(earlier) + before, after, true
		case found:
			earlier, text = append(append(earlier, before...), '"'), after[1:]
		case s.lines.Scan():
			s.line++
			earlier, text = append(append(earlier, before...), '\n'), s.lines.Text()
		default:
			return "", "", false
		}
	}
	return "", "", false
}

// needsEscape reports whether a spreadsheet could run the text, or the reader would take it for escaped.
func needsEscape(text string) bool {
	text = trim(text)
	return text != "" && strings.IndexByte("=+-@'", text[0]) >= 0
}

// lossy matches text that a spreadsheet would turn into a number or a date, from which it could not be got back.
var lossy = regexp.MustCompile(`^(0\d+|\d{16,}|\d+([.,]\d+)?[eE][+-]?\d+|\d+[.,]\d*0|\d\d?[-/]\d\d?([-/]\d{2,4})?)$`)

func mangled(text string) bool { return text != "" && isDigit(text[0]) && lossy.MatchString(text) }

// unescape undoes the two ways of keeping a CSV cell as text: ="000123" and a leading apostrophe.
func unescape(text string) string {
	switch {
	case len(text) > 1 && text[0] == '\'' && (needsEscape(text[1:]) || isDigit(text[1])):
		return text[1:]
	case len(text) > 2 && strings.HasPrefix(text, `="`) && strings.HasSuffix(text, `"`):
		return strings.ReplaceAll(text[2:len(text)-1], `""`, `"`)
	}
	return text
}
