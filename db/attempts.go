package db

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

// An Attempt is a stored claim on a gateway call.
type Attempt struct {
	statemachine.Attempt
	ID                 int64
	Merchant, OrderRef string
	orderID            int64
}

const attemptColumns = `id, merchant, order_id, order_ref, state`

func scanAttempt(rows *sql.Rows) (*Attempt, error) {
	a := &Attempt{}
	return a, rows.Scan(&a.ID, &a.Merchant, &a.orderID, &a.OrderRef, jsonColumn(&a.Attempt))
}

// attemptsWhere reads attempts. They are written at once and never left pending, so what it reads is current.
func (t *tx) attemptsWhere(condition string, args ...any) (found []*Attempt) {
	t.load(`SELECT `+attemptColumns+` FROM attempts WHERE `+condition, args, func(rows *sql.Rows) error {
		a, err := scanAttempt(rows)
		found = append(found, a)
		return err
	})
	return found
}

// attemptWhere is attemptsWhere for one attempt, or nil.
func (t *tx) attemptWhere(condition string, args ...any) *Attempt {
	if found := t.attemptsWhere(condition+` LIMIT 1`, args...); len(found) > 0 {
		return found[0]
	}
	return nil
}

// saveAttempt writes an attempt, and closes its exception once it is settled.
func (t *tx) saveAttempt(a *Attempt) {
	var askAt time.Time
	if !a.Settled() && !a.Absent {
		askAt = a.LeaseUntil
	}
	t.run(`INSERT INTO attempts (`+attemptColumns+`, gateway_ref, ask_at, flag_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (id) DO UPDATE SET state = excluded.state, ask_at = excluded.ask_at, flag_at = excluded.flag_at`,
		a.ID, a.Merchant, a.orderID, a.OrderRef, t.encode(&a.Attempt), a.GatewayRef, millis(askAt), millis(a.FlagAt()))
	t.attemptsByRef.put(a.Merchant, a.GatewayRef, a)
	if a.Flagged && a.Settled() {
		t.settle(a.Merchant, attemptCause(a.GatewayRef))
	}
}

// attemptUnder returns the attempt that a provider's reference names, or nil. Other references cost no query.
func (t *tx) attemptUnder(merchant, ref string) *Attempt {
	if ref = statemachine.GatewayRefIn(ref); ref == "" {
		return nil
	}
	return t.attemptsByRef.get(merchant, ref, func(merchant string, refs []any) {
		t.loadKeys(`SELECT `+attemptColumns+` FROM attempts WHERE merchant = ? AND gateway_ref IN (...)`, merchant, refs,
			func(rows *sql.Rows) error {
				a, err := scanAttempt(rows)
				t.attemptsByRef.put(merchant, a.GatewayRef, a)
				t.ordersByRef.want(merchant, a.OrderRef)
				return err
			})
	})
}

// orderRef returns the reference of the order that a provider's reference stands for.
func (t *tx) orderRef(source *Source, gatewayRef string) string {
	if a := t.attemptUnder(source.Merchant, gatewayRef); a != nil {
		return a.OrderRef
	}
	return source.OrderRef(gatewayRef)
}

// findAttempt marks the attempt that a reference names, if any, as having led to a payment.
func (t *tx) findAttempt(merchant, ref string, p *paymentRow) {
	if a := t.attemptUnder(merchant, ref); a != nil && a.Find(p.id) {
		t.saveAttempt(a)
	}
}

// A querier runs a query in the writer's transaction, or on a reader.
type querier func(query string, args []any, each func(*sql.Rows) error)

// show completes an attempt with its stored answer and its payments.
func (a *Attempt) show(query querier, now time.Time) view.Attempt {
	shown := view.Attempt{
		ID: a.ID, OrderRef: a.OrderRef, State: a.State(now), Replaced: a.Replaced, Source: a.Source, Channel: view.OrNull(a.Channel),
		GatewayRef: a.GatewayRef, GatewayKey: a.GatewayKey, CreatedAt: view.Time(a.ClaimedAt), LeaseUntil: a.LeaseUntil,
	}
	if a.Answered() {
		query(`SELECT response FROM attempts WHERE id = $1`, []any{a.ID}, func(rows *sql.Rows) error {
			return rows.Scan((*[]byte)(&shown.Response))
		})
	}
	var payments []*statemachine.Payment
	for _, id := range a.Payments {
		query(`SELECT state FROM payments WHERE id = $1`, []any{id}, func(rows *sql.Rows) error {
			p := &statemachine.Payment{}
			err := rows.Scan(jsonColumn(p))
			payments, shown.Payment = append(payments, p), new(view.NewPayment(p))
			return err
		})
	}
	shown.Live = a.Live(payments)
	return shown
}

// Attempts lists an order's attempts. An id other than 0 picks one.
func (s *Store) Attempts(ctx context.Context, merchant, ref string, id int64, page Page) (list List[view.Attempt], err error) {
	err = s.snapshot(ctx, func(from reader) error {
		order, err := readOrder(ctx, from, merchant, ref)
		if err != nil {
			return err
		}
		q := selecting(`SELECT `+attemptColumns+` FROM attempts`).where("order_id = ?", order.id)
		if id != 0 {
			q.where("id = ?", id)
		}
		stored, err := readAttempts(ctx, from, q, page)
		list = List[view.Attempt]{Items: []view.Attempt{}, Next: stored.Next, More: stored.More}
		for _, a := range stored.Items {
			list.Items = append(list.Items, a.show(func(query string, args []any, each func(*sql.Rows) error) {
				if err == nil {
					err = read(ctx, from, query, args, each)
				}
			}, time.Now()))
		}
		return err
	})
	return list, err
}

func readAttempts(ctx context.Context, from reader, q *selection, page Page) (List[*Attempt], error) {
	return readPage(ctx, from, q, "id", page, func(rows *sql.Rows) (*Attempt, int64, error) {
		a, err := scanAttempt(rows)
		return a, a.ID, err
	})
}

// StoreResult keeps the gateway's answer to an attempt. Same says whether it is the answer on record, where there is one.
func (s *Store) StoreResult(
	merchant, ref string, id int64, outcome statemachine.AttemptState, response json.RawMessage, same func(json.RawMessage) bool,
) (shown view.Attempt, err error) {
	err = s.changeOrder(merchant, ref, func(t *tx, order *orderRow) error {
		a := t.attemptWhere(`id = $1 AND order_id = $2`, id, order.id)
		if a == nil {
			return ErrNotFound
		}
		if !a.Answered() {
			a.Outcome = outcome
			t.saveAttempt(a)
			t.run(`UPDATE attempts SET response = $2 WHERE id = $1`, id, string(response))
			t.noteAttempt(order, a, string(outcome), Actor{Origin: FromShop}, "the gateway "+string(outcome)+" the call")
		}
		switch shown = a.show(t.query, t.now); {
		case a.Outcome != outcome:
			return statemachine.Contradict("outcome", "The attempt is on record as %s. The first result stands.", a.Outcome)
		case !same(shown.Response):
			return statemachine.Contradict("response", "The attempt has another response on record. The first result stands.")
		}
		return nil
	})
	return shown, err
}

func (t *tx) noteAttempt(order *orderRow, a *Attempt, what string, by Actor, detail string) {
	t.note(order, "attempt:"+what+":"+a.GatewayRef, by, detail)
}
