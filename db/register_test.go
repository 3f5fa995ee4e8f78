package db

import (
	"testing"

	"github.com/sekali/sekali/statemachine"
)

func (d desk) register(ref string, terms statemachine.Terms) {
	d.t.Helper()
	_, err := d.Register(d.source.Merchant, ref, terms, Actor{Origin: FromShop})
	d.must(err)
}

func (d desk) ignoredPayment(ref string) *Message {
	m := d.message(paidFact(ref, 100, "test-"+ref))
	m.Items[0].Ignore = "test mode"
	return m
}

func TestMoneyIgnoredBeforeARegistrationOpensItsExceptionThen(t *testing.T) {
	d, due := newDesk(t), statemachine.Terms{Amount: 100, Currency: "JPY"}
	for _, ref := range []string{"A", "A", "PAID", "BOOKED"} {
		d.take(d.ignoredPayment(ref))
	}
	d.expect("before any registration", d.openKinds(), "[]")

	d.send(paidFact("PAID", 100, "real"))
	d.register("PAID", due)
	again := d.message(paidFact("BOOKED", 100, "test-BOOKED"))
	again.StoredAs = d.stored()[3].ID
	d.take(again)
	d.register("BOOKED", statemachine.Terms{Open: true, Currency: "JPY"})
	d.expect("for orders that have their money", d.openKinds(), "[]")

	d.register("A", due)
	d.take(d.ignoredPayment("A"))
	d.expect("once registered", d.openKinds(), "[ignored_payment]")
	d.send(paidFact("A", 100, "t1"))
	d.expect("once paid", d.openKinds(), "[]")
}

func TestTheShopHearsThatAKnownOrderTurnedOpen(t *testing.T) {
	d := newDesk(t)
	d.source.RequireOrders = true
	d.send(paidFact("VA", 100, "t1"))
	d.register("VA", statemachine.Terms{Open: true, Currency: "JPY"})
	d.send(paidFact("VA", 100, "t2"))
	d.expect("events", d.eventTypes("VA"), "[order.updated order.open order.credited]")
}
