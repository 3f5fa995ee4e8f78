package db

import (
	"database/sql"
	"fmt"
	"slices"

	"github.com/sekali/sekali/statemachine"
)

// want names the rows that placing an observation will read.
func (t *tx) want(source *Source, o *statemachine.Observation) {
	t.wantWaits(source, o)
	for _, id := range slices.Concat(o.IDs, o.Parents) {
		t.paymentsByName.want(source.Name, id)
		if t.anyHeld {
			t.heldByName.want(source.Name, id)
		}
	}
	if ref := statemachine.GatewayRefIn(o.Ref); ref != "" {
		t.attemptsByRef.want(source.Merchant, ref)
		return
	}
	for _, ref := range []string{o.Ref, o.BaseRef} {
		if ref != "" {
			t.ordersByRef.want(source.Merchant, source.OrderRef(ref))
		}
	}
}

// enter finds the payment and the order that an item is about, and folds it there if it can be.
func (t *tx) enter(e *entry, item *Item) Result {
	if item.Ignore != "" {
		return t.ignore(e, item)
	}
	o := &item.Observation
	own := t.ownTransfer(e.Source, o)
	p, rival := t.paymentFor(e.Source, own)
	if e.Unconfirmed && o.MovesMoney() {
		return t.enterUnconfirmed(e, p, o)
	}
	if e.StoredAs != 0 {
		t.dropConfirmation(e.Source, o)
	}
	return t.enterTrusted(e, p, rival, own)
}

// ownTransfer gives a further transfer to a reusable account an id of its own. The first keeps the shared id, so that
// a report with nothing to tell them apart by never becomes another payment.
func (t *tx) ownTransfer(source *Source, o *statemachine.Observation) *statemachine.Observation {
	if o.Transfer == (statemachine.Transfer{}) || len(o.IDs) == 0 {
		return o
	}
	first := t.paymentByName(source.Name, o.IDs[0])
	if first == nil {
		return o
	}
	name := o.Transfer.Name(o.IDs[0])
	// A refund may have a receipt of its own, so it can join a transfer and never starts one.
	another := o.Status == statemachine.Paid && first.Transfer.Differs(o.Transfer, t.orderByID(first.orderID).Open)
	if !another && t.paymentByName(source.Name, name) == nil {
		return o
	}
	own := *o
	own.IDs = []string{name}
	return &own
}

// enterTrusted folds observations about one payment as one step, so that the shop hears only how they end.
func (t *tx) enterTrusted(e *entry, p, rival *paymentRow, o *statemachine.Observation, with ...*heldRow) Result {
	if p == nil && (o.Ref == "" || t.awaits(e.Source, nil, o)) {
		return t.hold(e, o)
	}
	if p != nil {
		if problem := t.objection(e.Source, p, rival, o); problem != "" {
			return t.conflict(e, p, problem)
		}
		if t.awaits(e.Source, p, o) {
			result := t.hold(e, o)
			result.OrderRef = t.orderByID(p.orderID).Ref // a refund seldom names it
			return result
		}
		if key, taken := p.keysTaken(o); taken && !p.LearnsFrom(o) && len(with) == 0 {
			e.repeats = key.callbackID
			return Result{Outcome: Duplicate, OrderRef: t.orderRef(e.Source, p.GatewayRef)}
		}
	}
	s := t.beginStep(e, p, o)
	if s == nil {
		return t.unreadable(e, "its order holds more money than can be added up")
	}
	outcome := s.fold(e, o)
	for _, held := range with {
		if s.fold(held.entry(e.Source), &held.Observation) == Applied {
			outcome = Applied
		}
	}
	s.release()
	s.finish()
	return Result{Outcome: outcome, OrderRef: s.order.Ref}
}

// paymentFor returns the payment that an observation is about, or nil. Rival is a second paid one that it also names.
func (t *tx) paymentFor(source *Source, o *statemachine.Observation) (p, rival *paymentRow) {
	if len(o.IDs) == 0 {
		return t.onlyPaymentUnder(source.Name, o.Parents[0]), nil
	}
	for _, id := range o.IDs {
		switch named := t.paymentByName(source.Name, id); {
		case named == nil, named == p:
		case p == nil, named.WasPaid && !p.WasPaid:
			p = named
		case named.WasPaid:
			rival = named
		}
	}
	return p, rival
}

func (t *tx) onlyPaymentUnder(source, parent string) *paymentRow {
	var found []statemachine.Payment
	t.query(`SELECT p.state FROM payment_parents n JOIN payments p ON p.id = n.payment_id
		WHERE n.source = $1 AND n.name = $2 LIMIT 2`, []any{source, parent}, func(rows *sql.Rows) error {
		found = append(found, statemachine.Payment{})
		return rows.Scan(jsonColumn(&found[len(found)-1]))
	})
	if len(found) != 1 {
		return nil
	}
	return t.paymentByName(source, found[0].ID)
}

// orderFor returns the reference of the order that an observation names, and the order if it is known.
func (t *tx) orderFor(source *Source, o *statemachine.Observation) (string, *orderRow) {
	ref := t.orderRef(source, o.Ref)
	order := t.orderByRef(source.Merchant, ref)
	if order == nil && o.BaseRef != "" {
		if base := t.orderByRef(source.Merchant, source.OrderRef(o.BaseRef)); base != nil {
			return base.Ref, base
		}
	}
	return ref, order
}

// belongs reports whether an observation names the order that its payment is on, under any form of the reference.
func (t *tx) belongs(source *Source, p *paymentRow, o *statemachine.Observation) bool {
	if o.Ref == "" || o.Ref == p.GatewayRef || o.Ref == p.BaseRef || o.BaseRef != "" && o.BaseRef == p.GatewayRef {
		return true
	}
	_, order := t.orderFor(source, o)
	return order != nil && (order.id == p.orderID || order.Ref == p.FirstOrder)
}

// objection says how an observation contradicts the ledger, or is empty.
func (t *tx) objection(source *Source, p, rival *paymentRow, o *statemachine.Observation) string {
	switch {
	case !t.belongs(source, p, o):
		return fmt.Sprintf("it belongs to this order, and is now reported for %s", o.Ref)
	case rival != nil:
		return fmt.Sprintf("it is now reported to be the same as payment %s, so it may have been counted twice", rival.ID)
	}
	return p.Conflict(o)
}

func (t *tx) conflict(e *entry, p *paymentRow, problem string) Result {
	order := t.orderByID(p.orderID)
	x := exception{
		merchant: order.Merchant, kind: statemachine.Conflict, orderRef: order.Ref,
		cause: fmt.Sprintf("conflict %d %s", p.id, digest(problem)),
		detail: fmt.Sprintf("%s contradicts itself about payment %s: %s. The first report stands. Check the payment in the "+
			"provider's dashboard, and adjust the order if the first was wrong.", e.Source.Name, p.ID, problem),
	}
	// A status API gives the same answer at every look-up, and one copy is enough.
	if e.Origin != FromLookup || t.timesRaised(x) == 0 {
		x.callbackID = t.keep(e)
		t.raiseOnce(x)
	}
	return Result{Outcome: Conflict, OrderRef: order.Ref, Detail: problem}
}

// keysTaken reports whether all that an observation says is on record, and returns the first of its keys.
func (p *paymentRow) keysTaken(o *statemachine.Observation) (first takenKey, taken bool) {
	for _, said := range slices.Backward(o.Keys()) {
		if first, taken = p.key(said); !taken {
			break
		}
	}
	return first, taken
}
