package db

import (
	"context"
	"database/sql"
	"strconv"

	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

// The statuses of an exception.
const (
	ExceptionOpen     = "open"
	ExceptionResolved = "resolved"
)

// An exception is something to show to a person. One cause has at most one that is open.
type exception struct {
	merchant   string
	kind       statemachine.ExceptionKind
	cause      string
	orderRef   string
	callbackID int64
	detail     string
}

// raise opens an exception or, where one is open for the cause, brings its detail up to date.
func (t *tx) raise(x exception) {
	if t.run(`UPDATE exceptions SET detail = $3 WHERE merchant = $1 AND cause = $2 AND resolved_at IS NULL`,
		x.merchant, x.cause, prose(x.detail)) == 0 {
		t.open(x, t.timesRaised(x))
	}
}

// raiseOnce opens an exception unless the cause has ever had one, so that a resend does not undo a person's resolution.
func (t *tx) raiseOnce(x exception) {
	if t.timesRaised(x) == 0 {
		t.open(x, 0)
	}
}

func (t *tx) timesRaised(x exception) (times int) {
	t.load(`SELECT COUNT(*) FROM exceptions WHERE merchant = $1 AND cause = $2`, []any{x.merchant, x.cause},
		func(rows *sql.Rows) error { return rows.Scan(&times) })
	return times
}

func (t *tx) open(x exception, timesBefore int) {
	shown := view.Exception{
		ID: t.nextID(), Kind: x.kind, Status: ExceptionOpen, OrderRef: view.OrNull(x.orderRef), Detail: prose(x.detail),
		Merchant: x.merchant, CallbackID: x.callbackID, OpenedAt: view.Time(t.now),
	}
	t.run(`INSERT INTO exceptions (id, merchant, kind, cause, status, order_ref, callback_id, detail, opened_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`, shown.ID, x.merchant, string(x.kind), x.cause, ExceptionOpen,
		orNull(x.orderRef), orNull(x.callbackID), shown.Detail, millis(t.now))
	t.writeEvent(x.merchant, 0, statemachine.ExceptionOpened, 0, view.Event[view.ExceptionOpened]{
		ID:   statemachine.EventID(x.merchant, "", x.cause, strconv.Itoa(timesBefore)),
		Type: statemachine.ExceptionOpened, Timestamp: shown.OpenedAt, Data: view.ExceptionOpened{Exception: shown},
	})
}

// settle closes the exception whose cause is gone, if one is open.
func (t *tx) settle(merchant, cause string) {
	t.run(`UPDATE exceptions SET status = 'resolved', resolved_at = $3 WHERE merchant = $1 AND cause = $2 AND resolved_at IS NULL`,
		merchant, cause, millis(t.now))
}

const exceptionColumns = `id, kind, status, order_ref, detail, merchant, callback_id, opened_at, resolved_at, resolved_by, note`

func scanException(rows *sql.Rows) (x view.Exception, id int64, err error) {
	err = rows.Scan(&x.ID, &x.Kind, &x.Status, &x.OrderRef, &x.Detail, &x.Merchant, nullable(&x.CallbackID),
		timeColumn(&x.OpenedAt), timeColumn(&x.ResolvedAt), nullable(&x.ResolvedBy), nullable(&x.Note))
	x.OpenedAt, x.ResolvedAt = view.Time(x.OpenedAt), view.Time(x.ResolvedAt)
	return x, x.ID, err
}

// An ExceptionFilter picks among the merchants' exceptions. Any other field picks all where it is empty.
type ExceptionFilter struct {
	Merchants []string
	Status    string
	Kind      statemachine.ExceptionKind
	OrderRef  string
}

// Exceptions lists exceptions.
func (s *Store) Exceptions(ctx context.Context, filter ExceptionFilter, page Page) (List[view.Exception], error) {
	q := oneOf(selecting(`SELECT `+exceptionColumns+` FROM exceptions`), "merchant", filter.Merchants)
	q.equal("status", filter.Status).equal("kind", string(filter.Kind)).equal("order_ref", filter.OrderRef)
	return readPage(ctx, s.reads, q, "id", page, scanException)
}
