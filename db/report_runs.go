package db

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
)

// findingsAtOnce is how many findings one row of report_findings holds, and one transaction writes.
const findingsAtOnce = 500

// RecordRun keeps the summary and the findings of a reconciliation, as JSON, and returns its id.
func RecordRun[F any](s *Store, merchant string, summary any, findings []F) (id int64, err error) {
	err = s.write(func(t *tx) error {
		id = t.nextID()
		return nil
	})
	for place, chunk := range slices.Collect(slices.Chunk(findings, findingsAtOnce)) {
		if err == nil {
			err = s.insertJSON(`INSERT INTO report_findings (run_id, place, findings) VALUES ($1, $2, $3)`, id, place, chunk)
		}
	}
	if err != nil {
		return 0, err
	}
	// The run is written last, so that one that is listed is whole.
	return id, s.insertJSON(`INSERT INTO report_runs (id, merchant, summary) VALUES ($1, $2, $3)`, id, merchant, summary)
}

func (s *Store) insertJSON(query string, id int64, key, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.write(func(t *tx) error {
		t.run(query, id, key, string(text))
		return nil
	})
}

// A RecordedRun is the summary of a reconciliation, with its id.
type RecordedRun[S any] struct {
	ID      int64
	Summary S
}

func selectingRuns(merchants []string) *selection {
	return oneOf(selecting(`SELECT id, summary FROM report_runs`), "merchant", merchants)
}

func scanRun[S any](rows *sql.Rows) (run RecordedRun[S], err error) {
	err = rows.Scan(&run.ID, jsonColumn(&run.Summary))
	return run, err
}

// Runs lists the merchants' reconciliations.
func Runs[S any](ctx context.Context, s *Store, merchants []string, page Page) (List[RecordedRun[S]], error) {
	return readPage(ctx, s.reads, selectingRuns(merchants), "id", page, func(rows *sql.Rows) (RecordedRun[S], int64, error) {
		run, err := scanRun[S](rows)
		return run, run.ID, err
	})
}

// Run returns one of the merchants' reconciliations with its findings, or ErrNotFound.
func Run[S, F any](ctx context.Context, s *Store, merchants []string, id int64) (summary S, findings []F, err error) {
	run, err := readOne(ctx, s.reads, selectingRuns(merchants).where("id = ?", id), scanRun[S])
	if err != nil {
		return summary, nil, err
	}
	err = read(ctx, s.reads, `SELECT findings FROM report_findings WHERE run_id = $1 ORDER BY place`, []any{id}, func(rows *sql.Rows) error {
		var chunk []F
		err := rows.Scan(jsonColumn(&chunk))
		findings = append(findings, chunk...)
		return err
	})
	return run.Summary, findings, err
}
