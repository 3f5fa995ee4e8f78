package db

import (
	"cmp"
	"database/sql"
	"slices"

	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

// Resolve closes an exception of one of the merchants, with the actor's reason as its note. One that is closed already
// stays as it is.
func (s *Store) Resolve(merchants []string, id int64, by Actor) (x view.Exception, err error) {
	err = s.write(func(t *tx) error {
		x = view.Exception{}
		t.load(`SELECT `+exceptionColumns+` FROM exceptions WHERE id = $1`, []any{id}, func(rows *sql.Rows) (err error) {
			x, _, err = scanException(rows)
			return err
		})
		if !slices.Contains(merchants, x.Merchant) {
			x = view.Exception{}
			return ErrNotFound
		}
		if x.Status == ExceptionResolved {
			return nil
		}
		x.Status, x.ResolvedAt = ExceptionResolved, view.Time(t.now)
		x.ResolvedBy, x.Note = prose(cmp.Or(by.Name, string(by.Origin))), prose(by.Reason)
		t.run(`UPDATE exceptions SET status = 'resolved', resolved_at = $2, resolved_by = $3, note = $4 WHERE id = $1`,
			id, millis(t.now), x.ResolvedBy, x.Note)
		var cause string
		t.load(`SELECT cause FROM exceptions WHERE id = $1`, []any{id}, func(rows *sql.Rows) error { return rows.Scan(&cause) })
		t.resolveAttempt(x.Merchant, cause, by)
		return nil
	})
	return x, err
}

// ignoredCause names the exception about a payment that was not booked, in whatever bytes it is sent again.
func ignoredCause(source *Source, o *statemachine.Observation) string {
	return string(statemachine.IgnoredPayment) + " " + digest(source.Name, o.Ref, heldNames(o)[0])
}

// settleBooked closes the exceptions about a message's payments having been ignored, now that they are not.
func (t *tx) settleBooked(m *Message) {
	for i := range m.Items {
		if item := &m.Items[i]; item.Ignore == "" {
			t.settle(m.Source.Merchant, ignoredCause(m.Source, &item.Observation))
		}
	}
}

// settleIgnored closes the exceptions about money that was not booked, once a change has really paid the order.
func (t *tx) settleIgnored(order *orderRow, before *statemachine.Order) {
	if !order.PassedOver || !order.Covered() || before.Covered() {
		return
	}
	order.PassedOver = false
	t.saveOrder(order)
	t.run(`UPDATE exceptions SET status = 'resolved', resolved_at = $4
		WHERE merchant = $1 AND order_ref = $2 AND kind = $3 AND resolved_at IS NULL`,
		order.Merchant, order.Ref, string(statemachine.IgnoredPayment), millis(t.now))
}
