package db

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

// A Delivery is where one event stands with one destination.
type Delivery struct {
	// ID is the event's place in the ledger, and EventID the id that the shop sees.
	ID          int64                  `json:"id,string"`
	Destination string                 `json:"destination"`
	EventID     string                 `json:"event_id"`
	Type        statemachine.EventType `json:"type"`
	OrderRef    *string                `json:"order_ref"`
	CreatedAt   time.Time              `json:"created_at"`
	Status      DeliveryStatus         `json:"status"`
	Tries       int                    `json:"tries"`
	LastTry     *Try                   `json:"last_try"`
	NextTryAt   time.Time              `json:"next_try_at,omitzero"`
}

// A DeliveryFilter picks among the events of some destinations. Any other field picks all where it is empty.
type DeliveryFilter struct {
	Destinations []*Destination
	// ID is a Delivery's.
	ID       int64
	OrderRef string
	// Since and Until bound when the event was written. Until itself is left out.
	Since, Until time.Time
}

// events adds the filter's conditions to a query over events e and destinations d.
func (f *DeliveryFilter) events(q *selection, to *Destination) *selection {
	q.where("d.name = ? AND d.merchant = ?", to.Name, to.Merchant)
	if f.OrderRef == "" {
		q.where("e.merchant = ?", to.Merchant)
	} else {
		q.where("e.order_id = (SELECT id FROM orders WHERE merchant = ? AND ref = ?)", to.Merchant, prose(f.OrderRef))
	}
	if f.ID != 0 {
		q.where("e.id = ?", f.ID)
	}
	if !f.Since.IsZero() {
		q.where("e.created_at >= ?", millis(f.Since))
	}
	if !f.Until.IsZero() {
		q.where("e.created_at < ?", millis(f.Until))
	}
	return q
}

// deliveryStatus is NULL for an event that the destination was never owed, or whose tries have been pruned.
const deliveryStatus = `COALESCE(q.status, CASE WHEN e.id > d.read_to AND ` + wanted + ` THEN 'pending' END, m.outcome)`

// Deliveries lists deliveries. An empty status lists all. A page keeps the deliveries of one event together, and so may
// run over its limit.
func (s *Store) Deliveries(ctx context.Context, filter DeliveryFilter, status DeliveryStatus, page Page) (List[Delivery], error) {
	all := List[Delivery]{Items: []Delivery{}, Next: page.After}
	for _, to := range filter.Destinations {
		list, err := readPage(ctx, s.reads, filter.deliveries(to, status), "e.id", page, scanDelivery)
		if err != nil {
			return all, err
		}
		all.Items, all.More = append(all.Items, list.Items...), all.More || list.More
	}
	slices.SortStableFunc(all.Items, func(a, b Delivery) int {
		if page.Newest {
			a, b = b, a
		}
		return cmp.Compare(a.ID, b.ID)
	})
	for i, item := range all.Items {
		if i >= page.limit() && item.ID != all.Next {
			all.Items, all.More = all.Items[:i], true
			break
		}
		all.Next = item.ID
	}
	return all, nil
}

func (f *DeliveryFilter) deliveries(to *Destination, status DeliveryStatus) *selection {
	const tries = ` FROM delivery_tries WHERE event_id = e.id AND destination = d.name)`
	q := f.events(selecting(`SELECT e.id, d.name, e.type, e.created_at, e.body, `+deliveryStatus+`, q.due_at,
		(SELECT COUNT(*)`+tries+`, `+tryColumns+`
		FROM destinations d CROSS JOIN events e LEFT JOIN deliveries q ON q.destination = d.name AND q.event_id = e.id
		LEFT JOIN delivery_tries m ON m.id = (SELECT MAX(id + 0)`+tries), to)
	switch status {
	case "": // events from before any that is queued, tried or unread have no status, and may be a whole history
		q.where(`e.id >= (SELECT MIN(id) FROM (SELECT read_to AS id FROM destinations WHERE name = ?
			UNION ALL SELECT MIN(event_id) FROM deliveries WHERE destination = ? AND event_id > 0
			UNION ALL SELECT MIN(event_id) FROM delivery_tries) firsts)`, to.Name, to.Name)
		return q.where(deliveryStatus + " IS NOT NULL")
	case Delivered, Skipped:
	case Pending, Blocked: // there can be very many, and none is older than the queue
		q.where(`e.id >= COALESCE((SELECT MIN(event_id) FROM deliveries WHERE destination = ? AND event_id > 0), d.read_to)`, to.Name)
	default:
		q.where(`e.id IN (SELECT event_id FROM deliveries WHERE destination = ? AND status = ?)`, to.Name, string(status))
	}
	return q.where(deliveryStatus+" = ?", string(status))
}

func scanDelivery(rows *sql.Rows) (d Delivery, id int64, err error) {
	var body string
	var dueAt time.Time
	last, err := scanTry(rows, &d.ID, &d.Destination, &d.Type, timeColumn(&d.CreatedAt), &body, &d.Status, timeColumn(&dueAt), &d.Tries)
	d.EventID, d.CreatedAt, d.LastTry = gjson.Get(body, "id").Str, view.Time(d.CreatedAt), view.OrNull(last)
	d.OrderRef = view.OrNull(cmp.Or(gjson.Get(body, "data.order.ref").Str, gjson.Get(body, "data.exception.order_ref").Str))
	if d.Status == Retrying {
		d.NextTryAt = view.Time(dueAt)
	}
	return d, d.ID, err
}
