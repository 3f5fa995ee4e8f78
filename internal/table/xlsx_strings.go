package table

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	maxSharedStrings = 10_000_000
	maxStringsHeld   = 4 << 20 // bytes
)

// sharedStrings holds the texts that cells name by number. They are listed as they first occur, so those that most rows
// repeat come early and stay in memory. The rest go to a file.
type sharedStrings struct {
	ends  []uint32 // of each, in first and rest together
	first strings.Builder
	rest  spool
}

func (s *sharedStrings) load(p *part) error {
	for size := 0; ; {
		if _, err := p.seek("si"); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(s.ends) == maxSharedStrings {
			return fmt.Errorf("it has more than the limit of %d different texts: save it as CSV", maxSharedStrings)
		}
		text, err := p.value()
		if err != nil {
			return err
		}
		if size += len(text); size <= maxStringsHeld {
			s.first.WriteString(text)
		} else if _, err := s.rest.Write([]byte(text)); err != nil {
			return err
		}
		s.ends = append(s.ends, uint32(size)) //nolint:gosec // it is below maxUnpackedBytes
	}
}

func (s *sharedStrings) get(number string) (string, error) {
	at, err := strconv.Atoi(strings.TrimSpace(number))
	if err != nil || at < 0 || at >= len(s.ends) {
		return "", fmt.Errorf("a cell names text %.20q, which the workbook lacks", number)
	}
	start, end := 0, int(s.ends[at])
	if at > 0 {
		start = int(s.ends[at-1])
	}
	if end <= s.first.Len() {
		return s.first.String()[start:end], nil
	}
	text := make([]byte, end-start)
	_, err = s.rest.ReadAt(text, int64(start-s.first.Len()))
	return string(text), err
}
