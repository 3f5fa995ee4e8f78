package reconcile

import (
	"bufio"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
)

// chunkSize is how many rows are held against the ledger at a time.
const chunkSize = 2048

// A spool is a list of any length in little memory: all but its last chunk is in a temporary file. A failure to write
// is reported when the list is read.
type spool[T any] struct {
	tail    []T
	written int // chunks
	file    *os.File
	encoder *gob.Encoder
	err     error
}

func (s *spool[T]) len() int { return s.written*chunkSize + len(s.tail) }

func (s *spool[T]) add(item T) {
	if s.tail = append(s.tail, item); len(s.tail) < chunkSize {
		return
	}
	if s.file == nil && s.err == nil {
		if s.file, s.err = os.CreateTemp("", "sekali-reconcile-*"); s.err == nil {
			os.Remove(s.file.Name()) // where an open file can be removed, not even a kill leaves it behind
			s.encoder = gob.NewEncoder(s.file)
		}
	}
	if s.err == nil {
		s.err = s.encoder.Encode(s.tail)
	}
	s.tail, s.written = s.tail[:0], s.written+1
}

// chunks yields the list from the start. An error ends it.
func (s *spool[T]) chunks() iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		decoder := gob.NewDecoder(bufio.NewReader(io.NewSectionReader(s.file, 0, math.MaxInt64)))
		for range s.written {
			var chunk []T
			if s.err == nil {
				s.err = decoder.Decode(&chunk)
			}
			if s.err != nil {
				yield(nil, fmt.Errorf("keep rows in a temporary file: %w", s.err))
				return
			}
			if !yield(chunk, nil) {
				return
			}
		}
		if len(s.tail) > 0 {
			yield(s.tail, nil)
		}
	}
}

func (s *spool[T]) items() iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for chunk, err := range s.chunks() {
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range chunk {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

// each does some work on every chunk, until the work fails or the context ends.
func (s *spool[T]) each(ctx context.Context, work func([]T) error) error {
	for chunk, err := range s.chunks() {
		if err == nil {
			err = ctx.Err()
		}
		if err == nil {
			err = work(chunk)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *spool[T]) close() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
}

// A numberSet holds the ledger's numbers, which lie close together, in about a bit each.
type numberSet map[int64]uint64

func (s numberSet) add(number int64) { s[number>>6] |= 1 << (number & 63) }

func (s numberSet) has(number int64) bool { return s[number>>6]&(1<<(number&63)) != 0 }
