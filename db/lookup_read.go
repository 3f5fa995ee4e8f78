package db

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// Leads are what one source can be asked about an order.
type Leads struct {
	Source   string
	Currency money.Currency
	// Payments are its latest there, newest first.
	Payments []statemachine.Payment
	// Refs are the references that the provider is known to have been given for it.
	Refs []string
}

// Leads returns an order's leads at each source that it is known to have touched. An unknown order has none.
func (s *Store) Leads(ctx context.Context, merchant, ref string) (all []*Leads, err error) {
	err = s.snapshot(ctx, func(from reader) error {
		order, err := readOrder(ctx, from, merchant, ref)
		if err != nil {
			return err
		}
		at := func(source string, refs ...string) *Leads {
			i := slices.IndexFunc(all, func(leads *Leads) bool { return leads.Source == source })
			if i < 0 {
				i, all = len(all), append(all, &Leads{Source: source, Currency: order.Currency})
			}
			for _, ref := range refs {
				if ref != "" && !slices.Contains(all[i].Refs, ref) {
					all[i].Refs = append(all[i].Refs, ref)
				}
			}
			return all[i]
		}
		if order.Source != "" {
			at(order.Source)
		}
		return read(ctx, from, `SELECT state FROM payments WHERE order_id = $1 ORDER BY id DESC LIMIT $2`,
			[]any{order.id, paymentsShown}, func(rows *sql.Rows) error {
				var p statemachine.Payment
				err := rows.Scan(jsonColumn(&p))
				leads := at(p.Source, p.GatewayRef, p.BaseRef)
				leads.Payments = append(leads.Payments, p)
				return err
			})
	})
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return all, err
}

// A Watched is an unpaid order whose look-ups at a source have not ended.
type Watched struct {
	Ref string
	// Over says that it has expired or the like, so that a payment would be a surprise.
	Over          bool
	NewsAt, DueAt time.Time
}

// Watched lists the orders that wait at a source, the first due first.
func (s *Store) Watched(ctx context.Context, source *Source) (all []Watched, err error) {
	err = read(ctx, s.reads, `SELECT o.ref, o.state, l.news_at, l.due_at FROM lookups l CROSS JOIN orders o
		WHERE o.id = l.order_id AND l.source = $1 AND l.due_at IS NOT NULL AND o.merchant = $2 ORDER BY l.due_at`,
		[]any{source.Name, source.Merchant}, func(rows *sql.Rows) error {
			var w Watched
			var order statemachine.Order
			err := rows.Scan(&w.Ref, jsonColumn(&order), timeColumn(&w.NewsAt), timeColumn(&w.DueAt))
			if w.Over = over(&order); unpaid(&order) {
				all = append(all, w)
			}
			return err
		})
	return all, err
}

// ChangedSince lists, by source, the references of a merchant's orders that were registered or changed since a moment.
// No index serves so rare a question: it reads every order, in pages that keep no snapshot open for long.
func (s *Store) ChangedSince(ctx context.Context, merchant string, since time.Time) (map[string][]string, error) {
	refs := map[string][]string{}
	// Joining an empty text keeps the planner from the indexes that start with the merchant.
	q := selecting(`SELECT id, ref FROM orders`).where("merchant || '' = ? AND updated_at >= ?", merchant, since.UnixMilli())
	for page := (List[string]{More: true}); page.More; {
		var err error
		page, err = readPage(ctx, s.reads, q, "id", Page{After: page.Next, Limit: MaxLimit}, func(rows *sql.Rows) (ref string, id int64, err error) {
			err = rows.Scan(&id, &ref)
			return ref, id, err
		})
		for _, ref := range page.Items {
			all, failure := s.Leads(ctx, merchant, ref)
			for _, leads := range all {
				refs[leads.Source] = append(refs[leads.Source], ref)
			}
			err = cmp.Or(err, failure)
		}
		if err != nil {
			return nil, err
		}
	}
	return refs, nil
}

// lastAsked shows in a timeline the latest round of questions at each source. Its repeats are the rounds before it.
var lastAsked = strand{
	func(order *orderRow) *selection {
		return selecting(`SELECT id, asked_at, source, result, detail, times - 1 FROM lookups m`).
			where("order_id = ? AND id IS NOT NULL", order.id)
	},
	func(rows *sql.Rows, m *Moment) error {
		m.Kind, m.What = string(FromLookup), "last asked"
		return rows.Scan(&m.id, timeColumn(&m.At), &m.Source, &m.Outcome, &m.Detail, &m.Repeats)
	},
}
