package db

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

// Failed is the outcome of a try that neither delivered its event nor skipped it.
const Failed DeliveryStatus = "failed"

// A Try is one request to a destination, or the decision to make none.
type Try struct {
	At      time.Time      `json:"at"`
	Outcome DeliveryStatus `json:"outcome"`
	TookMS  int64          `json:"took_ms"`
	// HTTPStatus is 0 where no reply came. Reply is the start of the reply, or else says why there is none.
	HTTPStatus int    `json:"http_status,omitempty"`
	Reply      string `json:"reply,omitempty"`
}

// Summary says in a few words how the try ended.
func (t *Try) Summary() string {
	switch {
	case t.HTTPStatus == 0:
		return t.Reply
	case t.Reply == "":
		return "HTTP " + strconv.Itoa(t.HTTPStatus)
	}
	return fmt.Sprintf("HTTP %d: %s", t.HTTPStatus, t.Reply)
}

var tryRows = &table{name: "delivery_tries", columns: []string{
	"id", "destination", "event_id", "outcome", "tried_at", "took_ms", "http_status", "reply",
}}

// takeBack records the tries, and lets the next event of each order follow the one that is done with.
func (r *round) takeBack() {
	d := r.d
	var done, lanes []any
	for _, p := range r.Back {
		tries := p.Tries
		if try := p.Try; try != nil {
			tries++
			r.insert(tryRows, r.nextID(), d.name, p.EventID, string(try.Outcome), millis(try.At), try.TookMS,
				orNull(int64(try.HTTPStatus)), orNull(prose(try.Reply)))
			r.review(p)
		}
		if p.Status == Delivered || p.Status == Skipped {
			done, lanes = append(done, p.EventID), append(lanes, p.lane)
			continue
		}
		r.run(`UPDATE deliveries SET status = $3, due_at = $4, tries = $5, strikes = $6
			WHERE destination = $1 AND event_id = $2 AND status = 'sending'`,
			d.name, p.EventID, string(p.Status), millis(p.DueAt), tries, p.Strikes)
	}
	r.forKeys(`DELETE FROM deliveries WHERE destination = ? AND event_id IN (...) AND status = 'sending'`, d.name, done,
		func(query string, args []any) { d.queued -= r.run(query, args...) })
	r.unblock(lanes)
}

func (r *round) unblock(lanes []any) {
	anyBlocked := false
	if len(lanes) > 0 {
		r.load(`SELECT EXISTS (SELECT 1 FROM deliveries WHERE destination = $1 AND status = 'blocked')`, []any{r.d.name},
			func(rows *sql.Rows) error { return rows.Scan(&anyBlocked) })
	}
	if !anyBlocked {
		return
	}
	// Asking order by order reads one row of each, however long its lane.
	r.loadKeys(`SELECT (SELECT MIN(event_id) FROM deliveries WHERE destination = ? AND lane = o.id) FROM orders o WHERE o.id IN (...)`,
		r.d.name, lanes, func(rows *sql.Rows) error {
			var next int64
			err := rows.Scan(nullable(&next))
			if next != 0 {
				r.later(`UPDATE deliveries SET status = 'pending' WHERE destination = ? AND event_id IN (...) AND status || '' = 'blocked'`,
					r.d.name, next)
			}
			return err
		})
}

// review opens or closes the exceptions that a try gives cause for. An alert opens none, or each would breed the next.
func (r *round) review(p *Parcel) {
	d := r.d
	if p.Try.HTTPStatus == http.StatusGone && d.pausedAt.IsZero() {
		r.pause(d, p)
	}
	if p.Type == statemachine.ExceptionOpened || p.Status == Delivered && p.Tries == 0 {
		return
	}
	x := exception{
		merchant: d.merchant, kind: statemachine.Undelivered, cause: fmt.Sprintf("undelivered %s %d", d.name, p.EventID),
		orderRef: gjson.GetBytes(p.Body, "data.order.ref").Str,
	}
	switch {
	case p.Alarm != "":
		x.detail = fmt.Sprintf("Destination %s was not told of %s: %s. Bring the order up to date in the shop by hand.",
			d.name, p.Type, p.Alarm)
		r.raiseOnce(x)
	case p.Status == Undelivered && !p.Probe:
		x.detail = fmt.Sprintf("Destination %s did not take %s in %d tries, so the shop may not know of it, and the order's later "+
			"events wait. Ask your engineer to mend the shop and run `sekali deliveries retry`. The last try: %s",
			d.name, p.Type, p.Tries+1, p.Try.Summary())
		r.raise(x)
	case p.Status == Delivered:
		r.settle(x.merchant, x.cause)
	}
}

const tryColumns = `m.tried_at, m.outcome, m.took_ms, m.http_status, m.reply`

// scanTry scans the given columns, and then tryColumns.
func scanTry(rows *sql.Rows, first ...any) (try Try, err error) {
	err = rows.Scan(append(first, timeColumn(&try.At), nullable(&try.Outcome), nullable(&try.TookMS),
		nullable(&try.HTTPStatus), nullable(&try.Reply))...)
	try.At = view.Time(try.At)
	return try, err
}

// Tries lists the tries of one delivery.
func (s *Store) Tries(ctx context.Context, destination string, id int64, page Page) (List[Try], error) {
	q := selecting(`SELECT m.id, `+tryColumns+` FROM delivery_tries m`).where("event_id = ? AND destination = ?", id, destination)
	return readPage(ctx, s.reads, q, "m.id", page, func(rows *sql.Rows) (try Try, id int64, err error) {
		try, err = scanTry(rows, &id)
		return try, id, err
	})
}

var triesStrand = strand{
	func(order *orderRow) *selection {
		return selecting(`SELECT m.id, m.destination, e.type, `+tryColumns+` FROM events e JOIN delivery_tries m ON m.event_id = e.id`).
			where("e.order_id = ?", order.id)
	},
	func(rows *sql.Rows, m *Moment) error {
		var destination, kind string
		try, err := scanTry(rows, &m.id, &destination, &kind)
		m.At, m.Kind, m.What, m.Outcome, m.Detail = try.At, "delivery", kind+" to "+destination, string(try.Outcome), try.Summary()
		return err
	},
}

// PruneTries deletes a chunk of the tries made before a moment, and reports whether there may be more.
func (s *Store) PruneTries(before time.Time) (more bool, err error) {
	err = s.write(func(t *tx) error {
		// Ids rise with time, so only the first rows need be looked at.
		more = t.exec(`DELETE FROM delivery_tries WHERE id IN (SELECT id FROM delivery_tries ORDER BY id LIMIT $2) AND tried_at < $1`,
			millis(before), deliveryChunk) > 0
		return nil
	})
	return more, err
}

// CallbackBehind returns the callback or look-up answer that gave an event, or nil. Repeat reports that it also gave the
// order's event before, which the destination was sent.
func (s *Store) CallbackBehind(ctx context.Context, destination string, p *Parcel) (callback *Callback, repeat bool, err error) {
	var id int64
	err = read(ctx, s.reads, `SELECT this.callback_id, EXISTS (SELECT 1 FROM events e, destinations d WHERE d.name = $1
			AND e.id = (SELECT MAX(id) FROM events WHERE order_id = this.order_id AND id < this.id)
			AND e.callback_id = this.callback_id AND e.type <> 'order.updated' AND `+wanted+`)
		FROM events this WHERE this.id = $2`, []any{destination, p.EventID}, func(rows *sql.Rows) error {
		return rows.Scan(nullable(&id), &repeat)
	})
	if err != nil || id == 0 {
		return nil, false, err
	}
	list, err := s.Callbacks(ctx, CallbackFilter{ID: id}, Page{})
	if len(list.Items) > 0 {
		callback = &list.Items[0]
	}
	return callback, repeat, err
}
