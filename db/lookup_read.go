package db

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// Leads are what one source can be asked about an order.
type Leads struct {
	Source string
	// Payments are its latest there, newest first.
	Payments []statemachine.Payment
	// Refs are the references that the provider is known to have been given for it.
	Refs []string
	// Unknown are the attempts, among Refs, whose answer is lost.
	Unknown []*Attempt
}

type leadList []*Leads

// at returns the leads at a source, after adding references to them.
func (l *leadList) at(source string, refs ...string) *Leads {
	i := slices.IndexFunc(*l, func(leads *Leads) bool { return leads.Source == source })
	if i < 0 {
		i, *l = len(*l), append(*l, &Leads{Source: source})
	}
	leads := (*l)[i]
	for _, ref := range refs {
		if ref != "" && !slices.Contains(leads.Refs, ref) {
			leads.Refs = append(leads.Refs, ref)
		}
	}
	return leads
}

// Leads returns an order's leads at each source that it is known to have touched, and its currency if that is known.
func (s *Store) Leads(ctx context.Context, merchant, ref string) (_ []*Leads, currency money.Currency, err error) {
	var all leadList
	err = s.snapshot(ctx, func(from reader) error {
		order, err := readOrder(ctx, from, merchant, ref)
		if err == nil {
			currency, err = order.Currency, all.readOrder(ctx, from, order)
		}
		if unlessNotFound(err) != nil || statemachine.CheckText(ref) != nil {
			return unlessNotFound(err)
		}
		// A held callback has not made its order yet.
		return read(ctx, from, `SELECT DISTINCT source FROM callbacks WHERE merchant = $1 AND order_ref = $2 AND `+unbooked+
			` AND outcome || '' = 'held'`, []any{merchant, ref}, func(rows *sql.Rows) error {
			var source string
			err := rows.Scan(&source)
			all.at(source)
			return err
		})
	})
	return all, currency, err
}

func (l *leadList) readOrder(ctx context.Context, from reader, order *orderRow) error {
	if order.Source != "" {
		l.at(order.Source)
	}
	if err := l.readAttempts(ctx, from, order); err != nil {
		return err
	}
	return read(ctx, from, `SELECT state FROM payments WHERE order_id = $1 ORDER BY id DESC LIMIT $2`,
		[]any{order.id, paymentsShown}, func(rows *sql.Rows) error {
			var p statemachine.Payment
			err := rows.Scan(jsonColumn(&p))
			leads := l.at(p.Source, p.GatewayRef, p.BaseRef)
			leads.Payments = append(leads.Payments, p)
			return err
		})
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

// ToLookUp lists the references of the orders that wait at a source, for payment or for a confirmation. Unless since is
// zero it adds all of the source's orders that were registered or changed since then.
func (s *Store) ToLookUp(ctx context.Context, source *Source, since time.Time) (refs []string, err error) {
	watched, err := s.Watched(ctx, source)
	if err != nil {
		return nil, err
	}
	for _, order := range watched {
		refs = append(refs, order.Ref)
	}
	err = read(ctx, s.reads, `SELECT k.order_ref FROM confirmations c JOIN callbacks k ON k.id = c.callback_id
		WHERE c.source = $1 AND c.ask_at IS NOT NULL AND k.order_ref IS NOT NULL`, []any{source.Name}, func(rows *sql.Rows) error {
		refs = append(refs, "")
		return rows.Scan(&refs[len(refs)-1])
	})
	if err == nil && !since.IsZero() {
		var changed []string
		changed, err = s.changedSince(ctx, source, since)
		refs = append(refs, changed...)
	}
	slices.Sort(refs)
	return slices.Compact(refs), err
}

// changedSince has no index to serve so rare a question. It reads every order, in pages that keep no snapshot open for long.
func (s *Store) changedSince(ctx context.Context, source *Source, since time.Time) (refs []string, err error) {
	// Joining an empty text keeps the planner from the indexes that start with the merchant.
	q := selecting(`SELECT `+orderColumns+` FROM orders o`).where("merchant || '' = ? AND updated_at >= ?", source.Merchant, since.UnixMilli())
	for page := (List[*orderRow]{More: true}); page.More; {
		if page, err = readPage(ctx, s.reads, q, "id", Page{After: page.Next, Limit: MaxLimit}, scanListedOrder); err != nil {
			return nil, err
		}
		for _, order := range page.Items {
			var all leadList
			if err := all.readOrder(ctx, s.reads, order); err != nil {
				return nil, err
			}
			if slices.ContainsFunc(all, func(leads *Leads) bool { return leads.Source == source.Name }) {
				refs = append(refs, order.Ref)
			}
		}
	}
	return refs, nil
}

func scanListedOrder(rows *sql.Rows) (*orderRow, int64, error) {
	order, err := scanOrder(rows)
	return order, order.id, err
}

// LastAsked is the What of the moment that shows an order's latest look-up at a source.
const LastAsked = "last asked"

// lastAsked shows in a timeline the latest round of questions at each source. Its repeats are the rounds before it.
var lastAsked = strand{
	func(order *orderRow) *selection {
		return selecting(`SELECT id, asked_at, source, result, detail, times - 1 FROM lookups m`).
			where("order_id = ? AND id IS NOT NULL", order.id)
	},
	func(rows *sql.Rows, m *Moment) error {
		m.Kind, m.What = string(FromLookup), LastAsked
		return rows.Scan(&m.id, timeColumn(&m.At), &m.Source, &m.Outcome, &m.Detail, &m.Repeats)
	},
}
