package e2e

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// adjusts posts an adjustment with the given members, in ana's name.
func (d desk) adjusts(want, ref, key, members string, header ...string) {
	d.t.Helper()
	d.gets(want, "POST", orderPath(ref)+"/adjustments", `{"by":"ana","reason":"the buyer wrote",`+members+"}",
		append(header, "Idempotency-Key", key)...)
}

func refundNotice(ref, payment string, amount, refunded int) fixtures.Notice {
	n := notice(ref, payment, statemachine.Refunded, amount)
	n.Refunds = []money.Amount{rupiah(refunded)}
	return n
}

func TestMoneyMovedOutsideTheProviderIsBookedOnce(t *testing.T) {
	t.Parallel()
	d := serveDesk(t, baseConfig)
	d.due("A", 100)
	d.adjusts("404", "A", "k", `"type":"payment","amount":"100"`, asOther...)
	d.adjusts("400 Idempotency-Key", "A", "", `"type":"payment","amount":"100"`)
	d.adjusts("400 to", "A", "k", `"type":"payment","amount":"100","to":"B"`)
	d.adjusts("422 currency", "A", "k", `"type":"payment","amount":"100","currency":"USD"`)
	d.gets("400 reason", "POST", orderPath("A")+"/adjustments", `{"type":"payment","amount":1,"by":"ana"}`, "Idempotency-Key", "k")
	d.adjusts("201", "A", "k", `"type":"payment","amount":"100"`)
	d.adjusts("200", "A", "k", `"type":"payment","amount":100.00,"currency":"IDR"`)
	d.adjusts("422 Idempotency-Key", "A", "k", `"type":"payment","amount":"101"`)
	d.claims("422 Idempotency-Key", "A", "k", viaMidtrans)
	d.adjusts("422 amount", "A", "r", `"type":"refund","amount":"101"`)
	d.adjusts("201", "A", "r", `"type":"refund","amount":"100"`)
	d.adjusts("200", "A", "r", `"type":"refund","amount":"100"`)
	equal(t, "events", d.eventTypes("A"), "[order.paid order.refunded]")
	contains(t, d.run("orders", "show", "A"), "IDR 100.00 paid outside the provider, by ana: the buyer wrote")

	d.send("midtrans", notice("B", "t1", statemachine.Paid, 100))
	d.adjusts("201", "B", "r2", `"type":"refund","amount":"10"`)
	d.send("midtrans", refundNotice("B", "t1", 100, 15))
	equal(t, "refunded by hand and by the provider", d.order("B").AmountRefunded, "25.00")
}

func TestAMovedPaymentTakesItsLaterCallbacksAlong(t *testing.T) {
	t.Parallel()
	d := serveDesk(t, midtransWith(baseConfig, `ref_pattern = '^(.+)-\d$'`))
	d.due("A", 100)
	d.due("B", 100)
	d.send("midtrans", notice("A-1", "t1", statemachine.Paid, 100))
	d.send("midtrans", notice("A-2", "t2", statemachine.Paid, 100))
	equal(t, "exceptions", d.openKinds(), "[double_payment]")
	d.adjusts("400 payment_id", "A", "k", `"type":"move","to":"B"`)
	d.adjusts("422 to", "A", "k", `"type":"move","payment_id":"t2","to":"C"`)
	d.adjusts("422 payment_id", "B", "k", `"type":"move","payment_id":"t2","to":"A"`)
	d.adjusts("201", "A", "k", `"type":"move","payment_id":"t2","to":"B"`)
	d.adjusts("200", "A", "k", `"type":"move","payment_id":"t2","to":"B"`)

	equal(t, "a resend", d.send("midtrans", notice("A-2", "t2", statemachine.Paid, 100)), "duplicate")
	equal(t, "a refund", d.send("midtrans", refundNotice("A", "t2", 100, 30)), "applied")
	var changes []string
	for _, event := range d.events()[2:] {
		changes = append(changes, fmt.Sprint(event.Data.Order.Ref, " ", event.Type, " ", event.Data.Change))
	}
	equal(t, "events", changes, "[A order.updated -100.00 B order.paid 100.00 B order.partially_refunded -30.00]")
	equal(t, "exceptions", d.openKinds(), "[]")

	d.due("cancelled", 100)
	d.due("C", 100)
	d.gets("200", "POST", orderPath("cancelled")+"/cancel", "")
	d.send("midtrans", notice("cancelled", "t3", statemachine.Paid, 100))
	equal(t, "exceptions", d.openKinds(), "[late_payment]")
	d.adjusts("201", "cancelled", "k2", `"type":"move","to":"C"`)
	equal(t, "after the late payment is moved", []any{d.status("cancelled"), d.status("C"), d.openKinds()}, "[cancelled paid []]")
}

func TestAShortfallIsAcceptedOrItsExceptionResolved(t *testing.T) {
	t.Parallel()
	d := serveDesk(t, baseConfig)
	d.due("A", 100)
	d.adjusts("409 no_shortfall", "A", "k", `"type":"accept_shortfall"`)
	d.send("midtrans", notice("A", "t1", statemachine.Paid, 60))
	d.send("midtrans", notice("A", "t2", statemachine.Paid, 30))
	equal(t, "exceptions", d.openKinds(), "[amount_mismatch]")
	d.adjusts("201", "A", "k", `"type":"accept_shortfall"`)
	equal(t, "events", d.eventTypes("A"), "[order.partially_paid order.partially_paid order.paid]")
	equal(t, "forgiven, and exceptions", []any{d.order("A").AmountForgiven, d.openKinds()}, "[10.00 []]")

	d.due("B", 100)
	over := notice("B", "t3", statemachine.Paid, 110)
	d.send("midtrans", over)
	path := fmt.Sprintf("/v1/exceptions/%d/resolve", d.exceptions()[0].ID)
	d.gets("404", "POST", path, `{"note":"mine"}`, asOther...)
	d.gets("400 note", "POST", path, `{}`)
	d.gets("200", "POST", path, `{"note":"kept as a tip","by":"ana"}`)
	contains(t, d.gets("200", "POST", path, `{"note":"again"}`).body, `"resolved_by":"ana","note":"kept as a tip"`)
	d.send("midtrans", over)
	equal(t, "exceptions after a resend", d.openKinds(), "[]")
}

func TestPaymentsAreFoundByWhatABuyerCanTell(t *testing.T) {
	t.Parallel()
	d := serveDesk(t, baseConfig)
	d.due("A", 150000)
	attempt := d.claims("201", "A", "k", viaMidtrans)
	paid := notice(attempt.GatewayRef, "t1", statemachine.Paid, 150000)
	paid.Channel, paid.At = fixtures.VirtualAccount, time.Date(2026, 3, 1, 17, 30, 0, 0, time.UTC)
	d.send("midtrans", paid)
	d.send("other-midtrans", paid)
	d.gets("201", "PUT", orderPath("yen"), `{"amount":700,"currency":"JPY"}`)
	d.adjusts("201", "yen", "p", `"type":"payment","amount":700,"rrn":"000777","paid_at":"2026-03-02T10:00:00Z"`)

	for query, want := range map[string]string{
		"q=A": "[A]", "q=t1": "[A]", "q=" + attempt.GatewayRef: "[A]", "q=" + *d.order("A").Payments[0].VANumber: "[A]",
		"q=000777": "[yen]", "q=777": "[]", "q=" + url.QueryEscape("150000 2026-03-02"): "[A]",
		"amount=150000.00&date=2026-03-01": "[A]", "amount=150000&date=2026-03-02Z": "[]", "amount=150000&date=2026-03-03": "[]",
		"amount=700&date=2026-03-02": "[yen]", "amount=7&date=2026-03-02": "[]", "amount=150000&currency=USD&date=2026-03-02": "[]",
	} {
		var refs []string
		for _, p := range decode[struct{ Payments []view.FoundPayment }](t, d.gets("200", "GET", "/v1/payments?"+query, "").body).Payments {
			refs = append(refs, p.OrderRef)
		}
		equal(t, query, refs, want)
	}
	d.gets("400 date", "GET", "/v1/payments?amount=1", "")
	contains(t, d.run("payments", "find", "t1"), "shop", "other")
	contains(t, d.run("payments", "find", "--amount", "700", "--date", "2026-03-02"), "yen")
}
