package table

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"os"
)

// A spool is a temporary file that only its owner may read. It is made by the first write.
type spool struct {
	file *os.File
	out  *bufio.Writer
	size int64
}

func (s *spool) Write(data []byte) (n int, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "sekali-table-*"); err != nil {
			return 0, err
		}
		s.out = bufio.NewWriterSize(s.file, 64<<10)
	}
	// A small workbook can name one long text in every cell.
	if s.size += int64(len(data)); s.size > maxUnpackedBytes {
		return 0, errWorkbookSize
	}
	return s.out.Write(data)
}

func (s *spool) ReadAt(data []byte, offset int64) (int, error) {
	if err := s.out.Flush(); err != nil {
		return 0, err
	}
	return s.file.ReadAt(data, offset)
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	return errors.Join(s.file.Close(), os.Remove(s.file.Name()))
}

type spooledRecord struct {
	Line    int
	Cells   []string
	Numeric []bool
	Done    float64
}

// once returns a source that reads the rows the first time, when it must be taken to its end, and its own copy after that.
func (s *spool) once(rows source) source {
	return func(yield func(*record, error) bool) {
		if s.file != nil {
			s.replay(yield)
			return
		}
		encoder := gob.NewEncoder(s)
		for rec, err := range rows {
			if err == nil {
				err = encoder.Encode(&spooledRecord{rec.line, rec.cells, rec.numeric, rec.done})
			}
			if !yield(rec, err) || err != nil {
				return
			}
		}
	}
}

func (s *spool) replay(yield func(*record, error) bool) {
	decoder := gob.NewDecoder(io.NewSectionReader(s, 0, s.size))
	for {
		var r spooledRecord
		err := decoder.Decode(&r)
		if errors.Is(err, io.EOF) || !yield(&record{line: r.Line, cells: r.Cells, numeric: r.Numeric, done: r.Done}, err) || err != nil {
			return
		}
	}
}
