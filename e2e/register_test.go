package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/statemachine"
)

func expiringAt(moment time.Time) string {
	return fmt.Sprintf(`,"expires_at":%q`, moment.Format(time.RFC3339Nano))
}

func (d desk) distinctEventIDs() int {
	return len(slices.Compact(slices.Sorted(slices.Values(idsOf(d.events())))))
}

// shopWith and midtransWith add keys to baseConfig's merchant shop, and to its source midtrans.
func shopWith(keys string) string {
	return strings.Replace(baseConfig, "[merchants.shop]\n", "[merchants.shop]\n"+keys+"\n", 1)
}

func midtransWith(config, keys string) string {
	return strings.Replace(config, "[sources.midtrans]\n", "[sources.midtrans]\n"+keys+"\n", 1)
}

func TestRegistrationIsRepeatableAndTheFirstAmountStands(t *testing.T) {
	t.Parallel()
	d := serveDesk(t, baseConfig)
	const ref = "INV/2027/01#7 b"
	d.due(ref, 150000)
	d.gets("200", "PUT", orderPath(ref), `{"currency":"idr","amount":1.5e5}`)
	d.gets("422 amount", "PUT", orderPath(ref), `{"amount":"150001","currency":"IDR"}`)
	d.gets("422 currency", "PUT", orderPath(ref), `{"amount":"150000","currency":"USD"}`)
	d.gets("422 open", "PUT", orderPath(ref), `{"open":true,"currency":"IDR"}`)
	d.gets("201", "PUT", orderPath(ref), `{"amount":9999999999999.99,"currency":"USD"}`, asOther...)
	contains(t, d.gets("200", "GET", orderPath(ref), "", asOther...).body, `"amount":"9999999999999.99"`)
	equal(t, "amount", *d.order(ref).Amount, "150000.00")
	equal(t, "events", d.eventTypes(ref), "[]")

	for body, field := range map[string]string{
		`{"currency":"IDR"}`:                                        "amount",
		`{"amount":"0","currency":"IDR"}`:                           "amount",
		`{"amount":-5,"currency":"IDR"}`:                            "amount",
		`{"amount":"150.000","currency":"IDR"}`:                     "amount",
		`{"amount":"1.5","currency":"JPY"}`:                         "amount",
		`{"amount":true,"currency":"IDR"}`:                          "amount",
		`{"amount":"1","amount":"2","currency":"IDR"}`:              "amount",
		`{"amount":"1","open":true,"currency":"IDR"}`:               "amount",
		`{"Amount":"1","currency":"IDR"}`:                           "Amount",
		`{"amount":"1","currency":"Rp"}`:                            "currency",
		`{"amount":"1","currency":"IDR","source":"other-midtrans"}`: "source",
		`{"amount":"1","currency":"IDR","expires_at":"2027-01-02"}`: "expires_at",
		`{"amount":"1","currency":"IDR"} {"amount":"2"}`:            "",
	} {
		d.gets(strings.TrimSpace("400 "+field), "PUT", orderPath("bad"), body)
	}
	d.gets("400 ref", "PUT", orderPath("a\x00b"), `{"amount":"1","currency":"IDR"}`)
	equal(t, "an order from bad requests", d.status("bad"), "")
}

func TestMoneyThatComesFirstIsMatchedAtRegistration(t *testing.T) {
	t.Parallel()
	d := serveDesk(t, shopWith("require_orders = true"))
	for _, ref := range []string{"exact", "short", "late", "dollars", "reusable"} {
		d.send("midtrans", notice(ref, "t-"+ref, statemachine.Paid, 1000))
	}
	equal(t, "exceptions", d.openKinds(), strings.Fields(strings.Repeat("unknown_order ", 5)))
	d.due("exact", 1000)
	d.due("short", 10000)
	d.due("late", 1000, expiringAt(time.Now().Add(-time.Hour)))
	d.gets("201", "PUT", orderPath("dollars"), `{"amount":"1000","currency":"USD"}`)
	d.gets("201", "PUT", orderPath("reusable"), `{"open":true,"currency":"IDR"}`)
	d.send("midtrans", notice("reusable", "again", statemachine.Paid, 1000))

	equal(t, "exact", d.eventTypes("exact"), "[order.updated order.paid]")
	equal(t, "short", d.eventTypes("short"), "[order.updated order.partially_paid]")
	equal(t, "dollars", d.status("dollars"), "pending")
	equal(t, "reusable", d.eventTypes("reusable"), "[order.updated order.open order.credited]")
	equal(t, "exceptions", d.openKinds(), "[amount_mismatch late_payment currency_mismatch]")
	for _, event := range d.events() {
		if event.Type == statemachine.OrderPaid {
			equal(t, "change", event.Data.Change, "0.00")
			equal(t, "late", event.Data.Late, event.Data.Order.Ref == "late")
		}
	}
}

func TestAnOrderIsRepricedOrCancelledOnlyWhileItHoldsNoMoney(t *testing.T) {
	t.Parallel()
	d := serveDesk(t, baseConfig)
	d.due("A", 100)
	for _, amount := range []int{200, 200, 100, 200} {
		d.gets("200", "PATCH", orderPath("A"), fmt.Sprintf(`{"amount":%d}`, amount))
	}
	d.gets("400 amount", "PATCH", orderPath("A"), `{"currency":"USD"}`)
	d.gets("404", "PATCH", orderPath("A"), `{"amount":1}`, asOther...)
	d.gets("404", "POST", orderPath("A")+"/cancel", "", asOther...)
	d.send("midtrans", notice("A", "t1", statemachine.Paid, 200))
	d.gets("409 holds_money", "PATCH", orderPath("A"), `{"amount":300}`)
	d.gets("409 holds_money", "POST", orderPath("A")+"/cancel", "")
	equal(t, "events", d.eventTypes("A"), "[order.updated order.updated order.updated order.paid]")
	equal(t, "distinct event ids", d.distinctEventIDs(), 4)

	d.due("B", 100)
	d.gets("200", "POST", orderPath("B")+"/cancel", `{"by":"ana","reason":"out of stock"}`)
	d.gets("200", "POST", orderPath("B")+"/cancel", "")
	d.gets("409 cancelled", "PATCH", orderPath("B"), `{"amount":300}`)
	d.send("midtrans", notice("B", "t2", statemachine.Paid, 100))
	equal(t, "events", d.eventTypes("B"), "[order.cancelled order.paid]")
	equal(t, "exceptions", d.openKinds(), "[late_payment]")
	contains(t, d.run("orders", "show", "B"), "by ana: out of stock")
}

func TestAnOrderExpiresAndCanBeGivenMoreTime(t *testing.T) {
	t.Parallel()
	d := serveDesk(t, baseConfig)
	past := time.Now().Add(-time.Minute)
	d.due("A", 100, expiringAt(past))
	d.due("B", 100, expiringAt(time.Now().Add(time.Hour)))
	d.awaitOrderStatus("A", statemachine.Expired)
	d.claims("409 expired", "A", "k", viaMidtrans)
	d.gets("200", "PATCH", orderPath("A"), `{"expires_at":null}`)
	d.gets("200", "PATCH", orderPath("A"), "{"+expiringAt(past)[1:]+"}")
	d.awaitOrderStatus("A", statemachine.Expired)
	equal(t, "events", d.eventTypes("A"), "[order.expired order.pending order.expired]")
	equal(t, "distinct event ids", d.distinctEventIDs(), 3)
	equal(t, "the order with time left", d.status("B"), "pending")
}
