package db

import (
	"database/sql"
	"fmt"

	"github.com/sekali/sekali/statemachine"
)

// ignore stores an item that is not booked. Money in it is shown to a person, once its order is registered.
func (t *tx) ignore(e *entry, item *Item) Result {
	t.keep(e)
	result := Result{Outcome: Ignored, Detail: item.Ignore}
	if item.Ref == "" || item.Check() != nil {
		return result
	}
	ref, order := t.orderFor(e.Source, &item.Observation)
	if order != nil {
		result.OrderRef = order.Ref
	}
	if !item.Pays() {
		return result
	}
	x := exception{
		cause: ignoredCause(e.Source, &item.Observation), callbackID: e.callbackID,
		detail: fmt.Sprintf("%s reported %s for this order, and it was not booked: %s. If the money is real, have the "+
			"source's settings corrected and the callback reprocessed.", e.Source.Name, item.Amount.Label(item.Currency), item.Ignore),
	}
	if order != nil && order.Registered {
		t.raiseIgnored(order, x)
		return result
	}
	t.awaitRegistration(e.Source.Merchant, ref, x)
	if order == nil && item.BaseRef != "" {
		t.awaitRegistration(e.Source.Merchant, e.Source.OrderRef(item.BaseRef), x)
	}
	return result
}

func (t *tx) raiseIgnored(order *orderRow, x exception) {
	order.PassedOver = true
	t.saveOrder(order)
	x.merchant, x.kind, x.orderRef = order.Merchant, statemachine.IgnoredPayment, order.Ref
	t.raiseOnce(x)
}

func (t *tx) awaitRegistration(merchant, ref string, x exception) {
	t.run(`INSERT INTO ignored_payments (merchant, ref, cause, callback_id, detail) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		merchant, ref, x.cause, orNull(x.callbackID), prose(x.detail))
	t.ignoredRefs.put(merchant, ref, true)
}

// raiseEarlierIgnored opens the exceptions that waited for an order's registration, unless it has really been paid.
func (t *tx) raiseEarlierIgnored(order *orderRow) {
	if !t.ignoredRefs.get(order.Merchant, order.Ref, t.readIgnoredRefs) {
		return
	}
	var waiting []exception
	t.load(`SELECT cause, callback_id, detail FROM ignored_payments WHERE merchant = $1 AND ref = $2 ORDER BY callback_id`,
		[]any{order.Merchant, order.Ref}, func(rows *sql.Rows) error {
			var x exception
			err := rows.Scan(&x.cause, nullable(&x.callbackID), &x.detail)
			waiting = append(waiting, x)
			return err
		})
	t.run(`DELETE FROM ignored_payments WHERE merchant = $1 AND ref = $2`, order.Merchant, order.Ref)
	if order.Covered() {
		return
	}
	for _, x := range waiting {
		t.raiseIgnored(order, x)
	}
}

func (t *tx) readIgnoredRefs(merchant string, refs []any) {
	t.loadKeys(`SELECT ref FROM ignored_payments WHERE merchant = ? AND ref IN (...)`, merchant, refs, func(rows *sql.Rows) error {
		var ref string
		err := rows.Scan(&ref)
		t.ignoredRefs.put(merchant, ref, true)
		return err
	})
}

// ignoredCause names the exception about a payment that was not booked, in whatever bytes it is sent again.
func ignoredCause(source *Source, o *statemachine.Observation) string {
	return string(statemachine.IgnoredPayment) + " " + digest(source.Name, o.Ref, heldNames(o)[0])
}

// settleBooked closes the exceptions about a message's payments having been ignored, now that they are not.
func (t *tx) settleBooked(m *Message) {
	for i := range m.Items {
		if item := &m.Items[i]; item.Ignore == "" {
			merchant, cause := m.Source.Merchant, ignoredCause(m.Source, &item.Observation)
			t.settle(merchant, cause)
			for _, ref := range []string{item.Ref, item.BaseRef} {
				t.run(`DELETE FROM ignored_payments WHERE merchant = $1 AND ref = $2 AND cause = $3`, merchant, m.Source.OrderRef(ref), cause)
			}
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
