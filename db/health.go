package db

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/sekali/sekali/statemachine"
)

// probeSize is more than a callback writes. A smaller commit can fit in what a failed one left of the log.
const probeSize = 256 << 10

// Ready returns nil if the ledger can be written. After a failed commit it takes a real commit to pass.
func (s *Store) Ready() error {
	probing := false
	err := s.write(func(t *tx) error {
		if probing = probing || s.writer.failing; probing {
			s.writer.failing = false // until this commit fails too
			t.exec(`DELETE FROM probes`)
			t.exec(`INSERT INTO probes (filler) VALUES ($1)`, make([]byte, probeSize))
		}
		return nil
	})
	if err != nil || !probing {
		return err
	}
	return s.write(func(t *tx) error {
		t.exec(`DELETE FROM probes`)
		return nil
	})
}

// An Alert is an exception about the service itself.
type Alert struct {
	Merchant string
	Kind     statemachine.ExceptionKind
	// About tells it from the merchant's other alerts of its kind.
	About string
}

// SetAlert opens an alert with the detail or, where that is empty, closes it.
func (s *Store) SetAlert(alert Alert, detail string) error {
	cause := string(alert.Kind) + " " + alert.About
	return s.write(func(t *tx) error {
		if detail == "" {
			t.settle(alert.Merchant, cause)
		} else {
			t.raise(exception{merchant: alert.Merchant, kind: alert.Kind, cause: cause, detail: detail})
		}
		return nil
	})
}

// Vitals are the figures that monitoring watches.
type Vitals struct {
	Bytes int64
	// OpenExceptions counts by merchant and kind, and Unconfirmed by source.
	OpenExceptions map[string]map[statemachine.ExceptionKind]int
	Unconfirmed    map[string]int
}

// Vitals reads them for the merchants. Its time grows with the work that is waiting, not with the ledger.
func (s *Store) Vitals(ctx context.Context, merchants []string) (Vitals, error) {
	v := Vitals{OpenExceptions: map[string]map[statemachine.ExceptionKind]int{}, Unconfirmed: map[string]int{}}
	size := `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`
	if s.writer.dialect.shared {
		size = `SELECT pg_database_size(current_database())`
	}
	err := errors.Join(
		read(ctx, s.reads, size, nil, func(rows *sql.Rows) error { return rows.Scan(&v.Bytes) }),
		countBy(ctx, s.reads, v.Unconfirmed, `SELECT source, COUNT(*) FROM confirmations GROUP BY source`),
	)
	for _, merchant := range merchants {
		v.OpenExceptions[merchant] = map[statemachine.ExceptionKind]int{}
		err = errors.Join(err, countBy(ctx, s.reads, v.OpenExceptions[merchant],
			`SELECT kind, COUNT(*) FROM exceptions WHERE merchant = $1 AND status = 'open' GROUP BY kind`, merchant))
	}
	return v, err
}

func countBy[K ~string](ctx context.Context, from reader, counts map[K]int, query string, args ...any) error {
	return read(ctx, from, query, args, func(rows *sql.Rows) error {
		var key K
		var count int
		err := rows.Scan(&key, &count)
		counts[key] = count
		return err
	})
}

// TimeCommits has the writer say how long each commit that changed something took.
func (s *Store) TimeCommits(report func(time.Duration)) { s.writer.timer.Store(&report) }
