package db

import (
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/sekali/sekali/statemachine"
)

const (
	// DeliveryLease is how long a destination stays with a node that has gone silent.
	DeliveryLease = 15 * time.Second
	// deliveryChunk bounds the rows that one job queues or changes.
	deliveryChunk = 512
	// With crowd writes waiting, a round takes on only that many events more than there have been writes since the last.
	// It then keeps up with new callbacks, and a backlog does not take the writer from them.
	crowd = 8
)

// ErrNotHolder means that another node is sending to the destination.
var ErrNotHolder = errors.New("another node holds the destination")

// A DeliveryStatus says where one event stands with one destination.
type DeliveryStatus string

// The statuses. Delivered and Skipped end a delivery, and so are known only from its tries.
const (
	Pending     DeliveryStatus = "pending"
	Blocked     DeliveryStatus = "blocked"
	Sending     DeliveryStatus = "sending"
	Retrying    DeliveryStatus = "retrying"
	Undelivered DeliveryStatus = "undelivered"
	Delivered   DeliveryStatus = "delivered"
	Skipped     DeliveryStatus = "skipped"
)

// DeliveryStatuses lists them all.
var DeliveryStatuses = []DeliveryStatus{Pending, Blocked, Sending, Retrying, Undelivered, Delivered, Skipped}

// A Parcel is an event that has been claimed for sending. No other event of its order is claimed until it comes back.
type Parcel struct {
	EventID int64
	Type    statemachine.EventType
	Body    []byte
	// Status and DueAt are what it was claimed from, and on its way back what it is to become.
	Status DeliveryStatus
	DueAt  time.Time
	// Tries counts all earlier tries, and Strikes those that used up a wait of the schedule.
	Tries, Strikes int
	// Probe marks the one that tests a destination that is down. Overdue marks one that has waited out the whole schedule.
	Probe, Overdue bool

	// Try is what happened, or nil if it comes back unsent.
	Try *Try
	// Alarm, if set, tells a person why the event was skipped.
	Alarm string

	lane int64
}

// A Probe says which event is to test a destination that is down.
type Probe int

// The probes.
const (
	NoProbe Probe = iota
	// ProbeNew takes the newest event that has never been tried.
	ProbeNew
	// ProbeFailed takes the first event after Round.ProbedLast that has failed, going round.
	ProbeFailed
)

// A Round is one exchange between a sender and the ledger: it hands back what it has tried, and takes what to try next.
type Round struct {
	Destination *Destination
	// Holder names the sender. First is set while it holds no parcels, and frees those that it or another has lost.
	Holder string
	First  bool
	// Last gives the destination up.
	Last bool

	Back []*Parcel
	// Room is how many parcels it can take, and RetryRoom how many of them may be ones that have failed before.
	Room, RetryRoom int
	// Writes is that of the last Load.
	Writes int64

	// Down, if set, says what is wrong with the destination. Only a probe, and what has been due for Patience, is claimed.
	// WasDown is set if the round before said so too.
	Down       string
	WasDown    bool
	Patience   time.Duration
	Probe      Probe
	ProbedLast int64
}

// A Load is what a Round gives.
type Load struct {
	Parcels []*Parcel
	// LeaseLeft is how long, from the start of the round, the destination stays with the holder.
	LeaseLeft time.Duration
	Paused    bool
	// Down is what is wrong with the destination. It differs from the Round's where a person or an earlier holder knew better.
	Down string
	// More reports that another round has work to do at once.
	More bool
	// Writes counts the writes of this process so far.
	Writes int64
}

// A round is a Round in its transaction.
type round struct {
	*tx
	*Round
	d     *destinationRow
	gives Load
	// share bounds the events that it claims, and the new ones that it reads.
	share int
}

// Exchange runs a round. It returns ErrNotHolder, and records nothing, unless the destination is the holder's or is free.
func (s *Store) Exchange(asked *Round) (load Load, err error) {
	err = s.write(func(t *tx) error {
		r := &round{tx: t, Round: asked, d: t.destination(asked.Destination.Name)}
		if r.d == nil || r.d.merchant != asked.Destination.Merchant {
			return fmt.Errorf("%w: the destination is not enrolled for this merchant", ErrNotFound)
		}
		held := r.d.holder == r.Holder
		if !held && (!r.First || r.d.leaseUntil.After(t.now)) {
			return ErrNotHolder
		}
		before := *r.d
		if held {
			r.takeBack()
		}
		r.lease()
		r.takeShare(s.writer)
		if !r.Last {
			r.noteHealth()
			r.claim()
		}
		if *r.d != before {
			t.saveDestination(r.d)
		}
		load = r.gives
		return nil
	})
	return load, err
}

func (r *round) lease() {
	d := r.d
	if r.First || r.Last {
		r.exec(`UPDATE deliveries SET status = CASE WHEN tries = 0 THEN 'pending' ELSE 'retrying' END
			WHERE destination = $1 AND status = 'sending'`, d.name)
	}
	switch {
	case r.Last:
		d.holder, d.leaseUntil = "", time.Time{}
	case r.First, d.leaseUntil.Sub(r.now) < DeliveryLease*2/3:
		d.holder, d.leaseUntil = r.Holder, r.now.Add(DeliveryLease)
	}
	r.gives.LeaseLeft = d.leaseUntil.Sub(r.now)
}

func (r *round) takeShare(w *writer) {
	r.share, r.gives.Writes = deliveryChunk, w.submitted.Load()
	if r.gives.Writes-w.answered.Load() >= crowd {
		r.share = int(min(r.gives.Writes-r.Writes+crowd, deliveryChunk))
	}
}

// noteHealth stores whether the destination is down and, once it is back, makes due what failed in the meantime.
func (r *round) noteHealth() {
	d := r.d
	r.gives.Down = r.Down
	if r.gives.Paused = !d.pausedAt.IsZero(); r.gives.Paused {
		return
	}
	switch wasDown := !d.downAt.IsZero(); {
	case wasDown && r.First:
		r.gives.Down = d.problem // a new holder goes on where the last left off
	case !wasDown && r.WasDown:
		r.gives.Down = "" // a person has resumed it
	case r.Down != "" && !wasDown:
		d.downAt, d.backAt, d.problem = r.now, time.Time{}, r.Down
	case r.Down == "" && wasDown:
		d.downAt, d.backAt, d.problem = time.Time{}, r.now, ""
	}
	if d.backAt.IsZero() {
		return
	}
	// The strike is given back, so that outages do not shorten the schedule.
	const revive = `UPDATE deliveries SET status = 'retrying', due_at = $2, strikes = CASE WHEN strikes > 0 THEN strikes - 1 ELSE 0 END
		WHERE destination = $1 AND event_id IN (SELECT event_id FROM deliveries WHERE destination = $1 AND `
	revived := r.exec(revive+`status = 'retrying' AND due_at > $2 LIMIT $3)`, d.name, millis(d.backAt), deliveryChunk) +
		r.exec(revive+`status = 'undelivered' AND due_at <= $2 LIMIT $3)`, d.name, millis(d.backAt), deliveryChunk)
	if revived < deliveryChunk {
		d.backAt = time.Time{}
	} else {
		r.gives.More = true
	}
}

// claim takes what is due, and queues the events that are new.
func (r *round) claim() {
	room := min(r.Room, r.share)
	r.flush()
	switch {
	case r.gives.Paused:
		room = 0
	case r.gives.Down != "":
		room = 0
		r.claimDue(r.now.Add(-r.Patience), min(r.Room, r.RetryRoom))
		for _, p := range r.gives.Parcels {
			p.Overdue = true
		}
	default:
		r.claimDue(r.now, room)
		room -= len(r.gives.Parcels)
	}
	r.readNew(room)
	if r.gives.Down != "" && !r.gives.Paused {
		r.claimProbe()
	}
	r.fill()
}

func (r *round) claimDue(by time.Time, room int) {
	const due = `status = $2 AND due_at <= $3 ORDER BY due_at, event_id LIMIT $4`
	if most := min(room, r.RetryRoom); most > 0 {
		room -= len(r.claimWhere(due, string(Retrying), millis(by), most))
	}
	if room > 0 {
		r.claimWhere(due, string(Pending), millis(by), room)
	}
}

func (r *round) claimProbe() {
	// The idle parts of the condition lead each database to its index on the event.
	const failed = `status || '' IN ('retrying', 'undelivered') AND event_id > $2 AND event_id > 0 ORDER BY event_id LIMIT 1`
	var found []*Parcel
	r.flush()
	if r.Probe == ProbeFailed {
		if found = r.claimWhere(failed, r.ProbedLast); found == nil {
			found = r.claimWhere(failed, 0)
		}
	}
	if r.Probe != NoProbe && found == nil {
		found = r.claimWhere(`status = 'pending' ORDER BY due_at DESC, event_id DESC LIMIT 1`)
	}
	for _, p := range found {
		p.Probe = true
	}
}

func (r *round) claimWhere(condition string, args ...any) (found []*Parcel) {
	r.load(`SELECT event_id, lane, status, due_at, tries, strikes FROM deliveries WHERE destination = $1 AND `+condition,
		append([]any{r.d.name}, args...), func(rows *sql.Rows) error {
			p := &Parcel{}
			found = append(found, p)
			return rows.Scan(&p.EventID, &p.lane, &p.Status, timeColumn(&p.DueAt), &p.Tries, &p.Strikes)
		})
	for _, p := range found {
		r.later(`UPDATE deliveries SET status = 'sending' WHERE destination = ? AND event_id IN (...)`, r.d.name, p.EventID)
	}
	r.gives.Parcels = append(r.gives.Parcels, found...)
	return found
}

var deliveryRows = &table{name: "deliveries", columns: []string{"destination", "event_id", "lane", "status", "due_at"}}

// readNew moves the destination's cursor on. Of the events that it passes, as many as there is room for are claimed.
func (r *round) readNew(room int) {
	d, seen, lanes := r.d, 0, map[int64]bool{}
	name, now := any(d.name), millis(r.now)
	r.query(`SELECT e.id, COALESCE(e.order_id, e.id), e.type, CASE WHEN $5 > 0 THEN e.body END,
			EXISTS (SELECT 1 FROM deliveries WHERE destination = $1 AND lane = e.order_id)
		FROM events e WHERE e.merchant = $2 AND e.id > $3 ORDER BY e.id LIMIT $4`,
		[]any{name, d.merchant, d.readTo, r.share, room}, func(rows *sql.Rows) error {
			p := &Parcel{Status: Pending, DueAt: r.now}
			var behind bool
			err := rows.Scan(&p.EventID, &p.lane, (*string)(&p.Type), &p.Body, &behind)
			seen, d.readTo = seen+1, p.EventID
			if err != nil || !d.wants(string(p.Type)) {
				return err
			}
			status := Pending
			if behind || lanes[p.lane] {
				status = Blocked
			} else if room > 0 {
				status, room, r.gives.Parcels = Sending, room-1, append(r.gives.Parcels, p)
			}
			lanes[p.lane] = true
			d.queued++
			r.insert(deliveryRows, name, p.EventID, p.lane, string(status), now)
			return nil
		})
	r.gives.More = r.gives.More || seen == r.share
}

// fill reads the events of the parcels that were claimed from the queue.
func (r *round) fill() {
	var ids []any
	parcels := map[int64]*Parcel{}
	for _, p := range r.gives.Parcels {
		if p.Body == nil {
			ids, parcels[p.EventID] = append(ids, p.EventID), p
		}
	}
	r.loadKeys(`SELECT id, type, body FROM events WHERE id IN (...)`, nil, ids, func(rows *sql.Rows) error {
		var id int64
		var kind string
		var body []byte
		err := rows.Scan(&id, &kind, &body)
		if err == nil {
			parcels[id].Type, parcels[id].Body = statemachine.EventType(kind), body
		}
		return err
	})
}
