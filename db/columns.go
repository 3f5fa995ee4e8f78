package db

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// scanInto is a sql.Scanner made from a function.
type scanInto func(value any) error

func (f scanInto) Scan(value any) error { return f(value) }

// nullable scans a column that may be NULL, which leaves the zero value.
func nullable[T any](target *T) sql.Scanner {
	return scanInto(func(value any) error {
		var column sql.Null[T]
		err := column.Scan(value)
		*target = column.V
		return err
	})
}

// timeColumn scans Unix milliseconds. NULL leaves the zero time.
func timeColumn(target *time.Time) sql.Scanner {
	return scanInto(func(value any) error {
		*target = time.Time{}
		if count, ok := value.(int64); ok {
			*target = time.UnixMilli(count).UTC()
		}
		return nil
	})
}

// jsonColumn scans JSON text. NULL leaves the target as it is.
func jsonColumn(target any) sql.Scanner {
	return scanInto(func(value any) error {
		if text, ok := value.(string); ok {
			return json.Unmarshal([]byte(text), target)
		}
		return nil
	})
}

// encode returns a value's JSON, for a text column.
func (t *tx) encode(value any) string {
	var text strings.Builder
	if err := json.NewEncoder(&text).Encode(value); err != nil {
		t.fail(fmt.Errorf("encode %T: %w", value, err))
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// maxProse bounds a sentence that may quote outside text.
const maxProse = 2000

// prose makes any text fit for a text column: no NUL, valid UTF-8 and of bounded length.
func prose(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxProse)], "\x00", ""), "\uFFFD")
}
