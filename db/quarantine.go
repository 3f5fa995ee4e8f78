package db

import (
	"context"
	"database/sql"
	"net/http"
	"time"

	"github.com/sekali/sekali/internal/view"
)

// A Lane is a share of one source's quarantine. When it is full its oldest requests are dropped, and no other's.
type Lane struct {
	Name string
	// Size is the most that its requests may weigh.
	Size int
}

// A Quarantined is a rejected request, less any secret.
type Quarantined struct {
	ID         int64
	Source     string
	Lane       Lane
	ReceivedAt time.Time
	Detail     string
	// Sender is the address it came from, and TokenHash a salted hash of the secret it carried.
	Sender, TokenHash string
	Service           string
	Header            http.Header
	// Body is nil where it was too large to keep.
	Body []byte
}

// Weight is about the room that a request takes. Each weighs at least 2 KiB, so a lane's size also bounds its rows.
func (q *Quarantined) Weight() int {
	size := len(q.Body) + len(q.Detail) + len(q.Service)
	for _, values := range q.Header {
		size += len(values[0])
	}
	return max(size, 2<<10)
}

var quarantineRows = &table{name: "quarantine", columns: []string{
	"id", "source", "lane", "filled", "received_at", "detail", "sender", "token_hash", "service", "header", "body",
}}

// Quarantine stores a few rejected requests of one source and lane, and drops those that they push out.
func (s *Store) Quarantine(requests []*Quarantined) error {
	source, lane := requests[0].Source, requests[0].Lane
	return s.write(func(t *tx) error {
		var filled int64
		t.query(`SELECT MAX(filled) FROM quarantine WHERE source = $1 AND lane = $2`, []any{source, lane.Name},
			func(rows *sql.Rows) error { return rows.Scan(nullable(&filled)) })
		for _, q := range requests {
			// A row marks where it ends, and is dropped once that lies a lane's size behind.
			filled += int64(q.Weight())
			t.insert(quarantineRows, t.nextID(), source, lane.Name, filled, millis(q.ReceivedAt), prose(q.Detail),
				orNull(q.Sender), orNull(q.TokenHash), orNull(prose(q.Service)), t.encode(q.Header), q.Body)
		}
		t.exec(`DELETE FROM quarantine WHERE source = $1 AND lane = $2 AND filled <= $3`, source, lane.Name, filled-int64(lane.Size))
		return nil
	})
}

// CountRejections adds to a source's rejections, of which the given one was the last.
func (s *Store) CountRejections(source string, count int, last Rejection) error {
	return s.write(func(t *tx) error {
		var counts tally
		counts.count(source, Rejected, last.At, count)
		t.run(`INSERT INTO source_activity (source, rejected_at, cause, detail) VALUES ($1, $2, $3, $4)
			ON CONFLICT (source) DO UPDATE SET rejected_at = excluded.rejected_at, cause = excluded.cause, detail = excluded.detail`,
			source, millis(last.At), last.Cause, prose(last.Detail))
		return counts.write(t)
	})
}

// Quarantined lists rejected requests. The filter's outcome is not looked at.
func (s *Store) Quarantined(ctx context.Context, filter CallbackFilter, page Page) (List[Quarantined], error) {
	q := selecting(`SELECT id, source, received_at, detail, sender, token_hash, service, header, body FROM quarantine`)
	if filter.ID != 0 {
		q.where("id = ?", filter.ID)
	}
	return readPage(ctx, s.reads, q.equal("source", filter.Source), "id", page, func(rows *sql.Rows) (r Quarantined, id int64, err error) {
		err = rows.Scan(&r.ID, &r.Source, timeColumn(&r.ReceivedAt), &r.Detail, nullable(&r.Sender), nullable(&r.TokenHash),
			nullable(&r.Service), jsonColumn(&r.Header), &r.Body)
		return r, r.ID, err
	})
}

// rejectedCallbacks lists the quarantine as callbacks.
func (s *Store) rejectedCallbacks(ctx context.Context, filter CallbackFilter, page Page) (List[Callback], error) {
	found, err := s.Quarantined(ctx, filter, page)
	list := List[Callback]{Items: []Callback{}, Next: found.Next, More: found.More}
	for _, q := range found.Items {
		list.Items = append(list.Items, Callback{
			ID: q.ID, Source: q.Source, Origin: FromCallback, Outcome: Rejected, Detail: q.Detail,
			ReceivedAt: view.Time(q.ReceivedAt), Service: q.Service, Header: q.Header, Body: string(q.Body),
		})
	}
	return list, err
}

// Discharge takes a request out of the quarantine.
func (s *Store) Discharge(id int64) error {
	return s.write(func(t *tx) error {
		t.exec(`DELETE FROM quarantine WHERE id = $1`, id)
		return nil
	})
}
