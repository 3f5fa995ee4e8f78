package db

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

// A Moment is one entry in an order's timeline.
type Moment struct {
	At time.Time `json:"at"`
	// Kind is the origin of an observation, or "event", "delivery" or "exception".
	Kind string `json:"kind"`
	// What is what was said, the type of the event or the kind of the exception.
	What string `json:"what"`
	// Outcome is that of a callback or look-up, or the status of an exception.
	Outcome    string `json:"outcome,omitempty"`
	Source     string `json:"source,omitempty"`
	PaymentID  string `json:"payment_id,omitempty"`
	CallbackID int64  `json:"callback_id,string,omitempty"`
	// Repeats counts the duplicates of a callback.
	Repeats int             `json:"repeats,omitempty"`
	Detail  string          `json:"detail,omitempty"`
	Event   json.RawMessage `json:"event,omitempty"`

	id int64
}

// A strand is one kind of entry in a timeline. Its query calls the entry's id "m.id".
type strand struct {
	query func(order *orderRow) *selection
	scan  func(rows *sql.Rows, m *Moment) error
}

var strands = []strand{
	lastAsked,
	{
		func(order *orderRow) *selection {
			return selecting(`SELECT m.id, m.observed_at, m.origin, m.said, m.outcome, m.callback_id, m.detail, `+repeatsOf("m.callback_id")+`,
				p.state FROM observations m LEFT JOIN payments p ON p.id = m.subject_id`).
				where(`m.subject_id IN (SELECT id FROM payments WHERE order_id = ? UNION ALL SELECT id FROM orders WHERE id = ?)`, order.id, order.id)
		},
		func(rows *sql.Rows, m *Moment) error {
			var payment statemachine.Payment
			err := rows.Scan(&m.id, timeColumn(&m.At), &m.Kind, &m.What, &m.Outcome, nullable(&m.CallbackID),
				nullable(&m.Detail), nullable(&m.Repeats), jsonColumn(&payment))
			m.Source, m.PaymentID = payment.Source, payment.ID
			return err
		},
	},
	{
		func(order *orderRow) *selection {
			return selecting(`SELECT id, received_at, origin, outcome, source, detail, `+repeatsOf("m.id")+` FROM callbacks m`).
				where("merchant = ? AND order_ref = ? AND "+unbooked, order.Merchant, order.Ref)
		},
		func(rows *sql.Rows, m *Moment) error {
			err := rows.Scan(&m.id, timeColumn(&m.At), &m.Kind, &m.Outcome, &m.Source, nullable(&m.Detail), &m.Repeats)
			m.What, m.CallbackID = "not booked", m.id
			return err
		},
	},
	{
		func(order *orderRow) *selection {
			return selecting(`SELECT id, created_at, type, body FROM events m`).where("order_id = ?", order.id)
		},
		func(rows *sql.Rows, m *Moment) error {
			m.Kind = "event"
			return rows.Scan(&m.id, timeColumn(&m.At), &m.What, (*[]byte)(&m.Event))
		},
	},
	{
		func(order *orderRow) *selection {
			return selecting(`SELECT id, opened_at, kind, status, detail FROM exceptions m`).
				where("merchant = ? AND order_ref = ?", order.Merchant, order.Ref)
		},
		func(rows *sql.Rows, m *Moment) error {
			m.Kind = "exception"
			return rows.Scan(&m.id, timeColumn(&m.At), &m.What, &m.Outcome, &m.Detail)
		},
	},
	triesStrand,
}

// Timeline lists all that happened to an order, in the order that the ledger learnt of it.
func (s *Store) Timeline(ctx context.Context, merchant, ref string, page Page) (List[Moment], error) {
	timeline := List[Moment]{Items: []Moment{}, Next: page.After}
	err := s.snapshot(ctx, func(from reader) error {
		order, err := readOrder(ctx, from, merchant, ref)
		if err != nil {
			return err
		}
		for _, strand := range strands {
			list, err := readPage(ctx, from, strand.query(order), "m.id", page, func(rows *sql.Rows) (m Moment, id int64, err error) {
				err = strand.scan(rows, &m)
				m.At = view.Time(m.At)
				return m, m.id, err
			})
			if err != nil {
				return err
			}
			timeline.Items, timeline.More = append(timeline.Items, list.Items...), timeline.More || list.More
		}
		return nil
	})
	slices.SortFunc(timeline.Items, func(a, b Moment) int { return cmp.Compare(a.id, b.id) })
	if page.Newest {
		slices.Reverse(timeline.Items)
	}
	if len(timeline.Items) > page.limit() {
		timeline.Items, timeline.More = timeline.Items[:page.limit()], true
	}
	if len(timeline.Items) > 0 {
		timeline.Next = timeline.Items[len(timeline.Items)-1].id
	}
	return timeline, err
}
