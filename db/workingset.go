package db

import (
	"database/sql"
	"encoding/json"
	"iter"
	"time"

	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

var (
	newOrders = &table{name: "orders",
		columns: []string{"id", "merchant", "ref", "status", "state", "created_at", "updated_at", "expires_at"}}
	changedOrders = newOrders.upserting("status", "state", "updated_at", "expires_at")

	newPayments = &table{name: "payments",
		columns: []string{"id", "order_id", "amount", "paid_at", "va_number", "rrn", "state"}}
	changedPayments = newPayments.upserting("order_id", "amount", "paid_at", "va_number", "rrn", "state")
)

// A workingSet holds the orders and payments that a transaction has read or made: one copy of each, which its jobs
// change in turn and which is written once.
type workingSet struct {
	orders         map[int64]*orderRow
	ordersByRef    index[*orderRow]
	payments       map[int64]*paymentRow
	paymentsByName index[*paymentRow]
	dirtyOrders    []*orderRow
	dirtyPayments  []*paymentRow

	anyHeld    bool
	heldByName index[[]*heldRow]
	// claims gives the callback behind each confirmation that is waiting.
	claims index[int64]
	// attemptsByRef gives the attempt behind each gateway reference.
	attemptsByRef index[*Attempt]
	// ignoredRefs marks the unregistered references for which money was reported and not booked.
	ignoredRefs index[bool]

	anyReportWaits bool
	reportWaits    index[[]reportWait]
}

type orderRow struct {
	statemachine.Order
	id                   int64
	createdAt, updatedAt time.Time
	stored, dirty        bool
	// watched is set once this transaction has scheduled a look-up of it.
	watched bool
}

const orderColumns = `o.id, o.merchant, o.ref, o.state, o.created_at, o.updated_at`

func scanOrder(rows *sql.Rows) (*orderRow, error) {
	o := &orderRow{stored: true}
	return o, rows.Scan(&o.id, &o.Merchant, &o.Ref, jsonColumn(&o.Order), timeColumn(&o.createdAt), timeColumn(&o.updatedAt))
}

func (o *orderRow) view() view.Order { return view.NewOrder(&o.Order, o.createdAt, o.updatedAt) }

type paymentRow struct {
	statemachine.Payment
	id, orderID int64
	// keys lists what is on record about it.
	keys          []takenKey
	stored, dirty bool
	// counted is its share of the takings, as they stand.
	counted share
}

type takenKey struct {
	said       string
	callbackID int64
}

// orderByRef returns the order, or nil.
func (t *tx) orderByRef(merchant, ref string) *orderRow {
	return t.ordersByRef.get(merchant, ref, t.readOrders)
}

func (t *tx) readOrders(merchant string, refs []any) {
	t.loadKeys(`SELECT `+orderColumns+` FROM orders o WHERE merchant = ? AND ref IN (...)`, merchant, refs, t.keepOrder)
}

func (t *tx) orderByID(id int64) *orderRow {
	t.ordersByRef.fetch(t.readOrders) // it is most often among these
	if t.orders[id] == nil {
		t.load(`SELECT `+orderColumns+` FROM orders o WHERE id = $1`, []any{id}, t.keepOrder)
	}
	return t.orders[id]
}

func (t *tx) keepOrder(rows *sql.Rows) error {
	o, err := scanOrder(rows)
	if err == nil && t.orders[o.id] == nil {
		t.addOrder(o)
	}
	return err
}

func (t *tx) addOrder(o *orderRow) {
	if t.orders == nil {
		t.orders = make(map[int64]*orderRow, rowsAtOnce)
	}
	t.orders[o.id] = o
	t.ordersByRef.put(o.Merchant, o.Ref, o)
}

// makeOrder adds an order that orderByRef did not find.
func (t *tx) makeOrder(merchant, ref string) *orderRow {
	o := &orderRow{Order: statemachine.Order{Merchant: merchant, Ref: ref}, id: t.nextID(), createdAt: t.now}
	t.addOrder(o)
	t.saveOrder(o)
	return o
}

// saveOrder notes that an order was changed.
func (t *tx) saveOrder(o *orderRow) {
	t.changes++
	o.updatedAt = t.now
	if !o.dirty {
		o.dirty, t.dirtyOrders = true, append(t.dirtyOrders, o)
	}
}

// paymentByName returns the payment that one of a provider's ids is bound to, or nil.
func (t *tx) paymentByName(source, id string) *paymentRow {
	return t.paymentsByName.get(source, id, t.readPayments)
}

func (t *tx) readPayments(source string, names []any) {
	// A payment comes once for each of its keys, and again for each further name.
	t.loadKeys(`SELECT n.name, p.id, p.order_id, p.state, k.said, k.callback_id FROM payment_names n
		JOIN payments p ON p.id = n.payment_id JOIN observations k ON k.subject_id = p.id
		WHERE n.source = ? AND n.name IN (...)`, source, names, func(rows *sql.Rows) error {
		var name string
		var id, orderID int64
		var state []byte
		var key takenKey
		if err := rows.Scan(&name, &id, &orderID, &state, &key.said, nullable(&key.callbackID)); err != nil {
			return err
		}
		p := t.payments[id]
		if p == nil {
			p = &paymentRow{id: id, orderID: orderID, stored: true}
			if err := json.Unmarshal(state, &p.Payment); err != nil {
				return err
			}
			p.counted = shareOf(&p.Payment)
			t.addPayment(p)
		}
		if _, taken := p.key(key.said); !taken {
			p.keys = append(p.keys, key)
		}
		t.paymentsByName.put(source, name, p)
		return nil
	})
}

func (p *paymentRow) key(said string) (takenKey, bool) {
	for _, key := range p.keys {
		if key.said == said {
			return key, true
		}
	}
	return takenKey{}, false
}

func (t *tx) addPayment(p *paymentRow) {
	if t.payments == nil {
		t.payments = make(map[int64]*paymentRow, rowsAtOnce)
	}
	t.payments[p.id] = p
}

// savePayment notes that a payment was changed.
func (t *tx) savePayment(p *paymentRow) {
	t.changes++
	if !p.dirty {
		p.dirty, t.dirtyPayments = true, append(t.dirtyPayments, p)
	}
}

// paymentsOf yields all of an order's payments as they now are. They are copies, for reading.
func (t *tx) paymentsOf(o *orderRow) iter.Seq[*statemachine.Payment] {
	return func(yield func(*statemachine.Payment) bool) {
		more := true
		t.query(`SELECT state FROM payments WHERE order_id = $1 ORDER BY id`, []any{o.id}, func(rows *sql.Rows) error {
			var payment statemachine.Payment
			err := rows.Scan(jsonColumn(&payment))
			more = more && err == nil && yield(&payment)
			return err
		})
	}
}

// saveWorkingSet turns the changed orders and payments into pending rows.
func (t *tx) saveWorkingSet() {
	for _, o := range t.dirtyOrders {
		target := newOrders
		if o.stored {
			target = changedOrders
		}
		t.insert(target, o.id, o.Merchant, o.Ref, string(o.Status()), t.encode(&o.Order), millis(o.createdAt), millis(o.updatedAt),
			o.expiryColumn())
		o.stored, o.dirty = true, false
	}
	for _, p := range t.dirtyPayments {
		target := newPayments
		if p.stored {
			target = changedPayments
		}
		t.insert(target, p.id, p.orderID, int64(p.Amount()), millis(p.PaidAt), orNull(p.VANumber), orNull(p.RRN), t.encode(&p.Payment))
		t.countTakings(p)
		p.stored, p.dirty = true, false
	}
	t.dirtyOrders, t.dirtyPayments = t.dirtyOrders[:0], t.dirtyPayments[:0]
}
