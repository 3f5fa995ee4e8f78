package stripe

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/internal/anyorder"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/money"
	sm "github.com/sekali/sekali/statemachine"
)

// The helpers below write the fields of objects about one payment of 100 cents for order A.

func intent(status string, received int) string {
	return fmt.Sprintf(`"id": "pi_1", "object": "payment_intent", "currency": "usd", "amount": 100, "amount_received": %d,
		"status": %q, "latest_charge": "ch_1", "metadata": {"order_id": "A"}`, received, status)
}

func charge(captured, refunded int) string {
	return fmt.Sprintf(`"id": "ch_1", "object": "charge", "payment_intent": "pi_1", "currency": "usd", "amount": 100,
		"status": "succeeded", "captured": %t, "amount_captured": %d, "amount_refunded": %d, "metadata": {"order_id": "A"}`,
		captured > 0, captured, refunded)
}

func session(status, paymentStatus string) string {
	return fmt.Sprintf(`"id": "cs_1", "object": "checkout.session", "payment_intent": "pi_1", "currency": "usd",
		"amount_total": 100, "mode": "payment", "status": %q, "payment_status": %q, "client_reference_id": "A"`, status, paymentStatus)
}

func part(id, status string, amount int) string {
	return fmt.Sprintf(`"id": %q, "payment_intent": "pi_1", "charge": "ch_1", "currency": "usd", "amount": %d, "status": %q,
		"metadata": {"order_id": "its own"}`, id, amount, status)
}

func event(eventType, fields string) string {
	return fmt.Sprintf(`{"id": "evt_1", "object": "event", "api_version": "2026-07-29.dahlia", "created": 1767225610,
		"livemode": false, "type": %q, "data": {"object": {%s}}}`, eventType, fields)
}

func edit(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
func old(body string) string                   { return edit(body, "2026-07-29.dahlia", "2025-02-24.acacia") }
func unnamed(body string) string               { return edit(body, `"order_id": "A"`, "") }

func translate(t *testing.T, p *provider, body string) providers.Item {
	t.Helper()
	items, err := p.Translate(&providers.Request{Body: []byte(body)})
	if err != nil || len(items) != 1 {
		t.Fatalf("Translate gave %+v, %v for %s", items, err, body)
	}
	return items[0]
}

func TestSampleEvents(t *testing.T) {
	const asked, taken = " 15000000 false", " 15000000 true"
	const byCharge, bySession = "order-1001 [pi_sample1 ch_sample1] ", "order-1001 [pi_sample1 cs_test_sample1] "
	const byPart = " [pi_sample1 ch_sample1] "
	want := map[string]string{
		"charge.dispute.closed.lost":               byPart + "[dispute:lost:du_sample1] 0 false",
		"charge.dispute.created":                   byPart + "[dispute:open:du_sample1] 0 false",
		"charge.refunded.full":                     byCharge + "[paid refund_total:15000000]" + taken,
		"charge.refunded.partial":                  byCharge + "[paid refund_total:5000000]" + taken,
		"charge.succeeded.uncaptured":              byCharge + "[authorized]" + asked,
		"checkout.session.async_payment_failed":    bySession + "[failed]" + asked,
		"checkout.session.async_payment_succeeded": bySession + "[paid]" + asked,
		"checkout.session.completed.paid":          bySession + "[paid]" + asked,
		"checkout.session.completed.unpaid":        bySession + "[pending]" + asked,
		"checkout.session.expired":                 "order-1001 [cs_test_sample1] [expired]" + asked,
		"payment_intent.amount_capturable_updated": byCharge + "[authorized]" + asked,
		"payment_intent.canceled":                  byCharge + "[cancelled]" + asked,
		"payment_intent.payment_failed":            "order-1001 [pi_sample1 ch_sample0] [failed]" + asked,
		"payment_intent.processing":                byCharge + "[pending]" + asked,
		"payment_intent.succeeded":                 byCharge + "[paid]" + taken,
		"payment_intent.succeeded.no-order-ref":    byPart + "[paid]" + taken,
		"refund.created":                           byPart + "[refund:succeeded:re_sample1] 0 false",
		"refund.failed":                            byPart + "[refund:failed:re_sample1] 0 false",
	}
	files, err := os.ReadDir(testenv.SamplePath(t, "stripe/events"))
	if err != nil || len(files) != len(want) {
		t.Fatalf("%d samples, %v", len(files), err)
	}
	for _, file := range files {
		item := translate(t, open(t, providers.Settings{}), string(testenv.Sample(t, "stripe/events/"+file.Name())))
		got := fmt.Sprintf("%s %v %v %d %t", item.Ref, item.IDs, item.Keys(), item.Amount, item.Captured)
		if got != want[strings.TrimSuffix(file.Name(), ".json")] || item.Check() != nil || item.Ignore != "" || item.Currency != money.IDR {
			t.Errorf("%s: %s from %+v", file.Name(), got, item)
		}
	}
}

func TestSampleObjectsWithEveryField(t *testing.T) {
	for name, eventType := range map[string]string{
		"payment_intent": "payment_intent.created", "charge": "charge.succeeded", "refund": "refund.updated",
		"dispute": "charge.dispute.updated", "checkout.session": "checkout.session.completed",
		"balance_transaction": "balance.available",
	} {
		object := string(testenv.Sample(t, "stripe/objects/"+name+".json"))
		// The samples' values are filler, and leave a session without its amount.
		object = edit(object, `"amount_total": null`, `"amount_total": 100`, `"currency": null`, `"currency": "usd"`)
		item := translate(t, open(t, providers.Settings{}), edit(event(eventType, ""), "{}", object))
		if err := item.Check(); item.Ignore == "" && err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestHistoriesEndTheSameInEveryOrder(t *testing.T) {
	paid, checkout := event("payment_intent.succeeded", intent("succeeded", 100)),
		event("checkout.session.completed", session("complete", "paid"))
	authorized, partly := event("charge.succeeded", charge(0, 0)), event("payment_intent.succeeded", intent("succeeded", 60))
	waiting := event("checkout.session.completed", session("complete", "unpaid"))
	declined := edit(event("payment_intent.payment_failed", intent("requires_payment_method", 0)), "ch_1", "ch_0")
	refunded := func(captured, total int) string { return event("charge.refunded", charge(captured, total)) }
	refund := func(id, status string, amount int) string { return event("refund.updated", part(id, status, amount)) }
	dispute := func(id, status string, amount int) string {
		return event("charge.dispute.updated", part(id, status, amount))
	}
	whole := anyorder.End{Status: sm.Paid, Paid: 100}
	for name, c := range map[string]struct {
		bodies []string
		want   anyorder.End
	}{
		"three paid events and a declined card": {
			[]string{declined, paid, checkout, event("charge.succeeded", charge(100, 0))}, whole,
		},
		"only the session names the order": {
			[]string{unnamed(paid), checkout, edit(refund("re_1", "succeeded", 30), `"pi_1"`, "null")},
			anyorder.End{Status: sm.PartiallyRefunded, Paid: 100, Refunded: 30},
		},
		"no amount taken is stated": {
			[]string{edit(paid, "amount_received", "other"), edit(event("charge.succeeded", charge(100, 0)), "amount_captured", "other")}, whole,
		},
		"a refunded charge does not say that it was captured": {
			[]string{paid, edit(refunded(100, 10), `"captured"`, `"other"`), edit(refunded(100, 30), "captured", "other")},
			anyorder.End{Status: sm.PartiallyRefunded, Paid: 100, Refunded: 30},
		},
		"only the event says that a session expired": {
			[]string{edit(waiting, `"status"`, `"other"`), edit(event("checkout.session.expired", session("", "unpaid")), `"status"`, `"other"`)},
			anyorder.End{Status: sm.Expired},
		},
		"nothing names the order": {
			[]string{unnamed(paid), refund("re_1", "succeeded", 30)}, anyorder.End{Status: sm.Pending, Held: 2},
		},
		"a delayed method succeeds": {
			[]string{waiting, event("checkout.session.async_payment_succeeded", session("complete", "paid")), paid}, whole,
		},
		"a delayed method fails": {
			[]string{waiting, event("checkout.session.async_payment_failed", session("complete", "unpaid"))},
			anyorder.End{Status: sm.Pending},
		},
		"a declined card, then an authorisation": {[]string{declined, authorized}, anyorder.End{Status: sm.Authorized}},
		"an authorisation lapses": {
			[]string{authorized, event("charge.expired", charge(0, 0)),
				old(event("refund.created", part("re_1", "succeeded", 100)+`, "reason": "expired_uncaptured_charge"`))},
			anyorder.End{Status: sm.Expired},
		},
		"an old version cancels an authorisation": {
			[]string{authorized, old(refunded(0, 100))}, anyorder.End{Status: sm.Cancelled},
		},
		"a partial capture": {
			[]string{authorized, checkout, partly, event("charge.captured", charge(60, 0))},
			anyorder.End{Status: sm.Paid, Paid: 60},
		},
		"a partial capture, then a refund as large as the rest": {
			[]string{partly, refunded(60, 40), refund("re_1", "succeeded", 40)},
			anyorder.End{Status: sm.PartiallyRefunded, Paid: 60, Refunded: 40},
		},
		"an old version's partial capture": {
			[]string{old(authorized), old(partly), old(refunded(60, 40)), old(refund("re_0", "succeeded", 40))},
			anyorder.End{Status: sm.Paid, Paid: 60},
		},
		"an old version's partial capture, then a refund as large as the rest": {
			[]string{old(partly), old(refunded(60, 40)), old(refund("re_0", "succeeded", 40)), old(refunded(60, 80)),
				old(refund("re_1", "succeeded", 40))},
			anyorder.End{Status: sm.PartiallyRefunded, Paid: 60, Refunded: 40},
		},
		"refunds told both ways": {
			[]string{paid, refunded(100, 10), refund("re_1", "succeeded", 10), refunded(100, 15),
				refund("re_2", "pending", 5), refund("re_2", "succeeded", 5)},
			anyorder.End{Status: sm.PartiallyRefunded, Paid: 100, Refunded: 15},
		},
		"a refund fails": {
			[]string{paid, refunded(100, 100), refund("re_1", "succeeded", 100), refund("re_1", "failed", 100)}, whole,
		},
		"a refund fails and is made again": {
			[]string{paid, refunded(100, 100), refund("re_1", "succeeded", 100), refund("re_1", "failed", 100),
				refund("re_2", "succeeded", 100)},
			anyorder.End{Status: sm.Refunded, Paid: 100, Refunded: 100},
		},
		"a refund fails and a smaller one is listed in the charge": {
			[]string{refunded(100, 50), refund("re_1", "failed", 50),
				event("charge.refunded", charge(100, 30)+`, "refunds": {"data": [{`+part("re_2", "succeeded", 30)+`}]}`)},
			anyorder.End{Status: sm.PartiallyRefunded, Paid: 100, Refunded: 30},
		},
		"an inquiry": {
			[]string{paid, dispute("du_1", "warning_needs_response", 100), dispute("du_1", "warning_closed", 100)}, whole,
		},
		"an inquiry becomes a dispute": {
			[]string{paid, dispute("du_1", "warning_under_review", 100), dispute("du_1", "needs_response", 100)},
			anyorder.End{Status: sm.Disputed, Paid: 100},
		},
		"a dispute is lost, then won": {
			[]string{paid, dispute("du_1", "under_review", 100), dispute("du_1", "lost", 100), dispute("du_1", "won", 100)},
			whole,
		},
		"one dispute is won and one lost": {
			[]string{paid, dispute("du_1", "won", 70), dispute("du_2", "lost", 30)},
			anyorder.End{Status: sm.ChargedBack, Paid: 100, ChargedBack: 30},
		},
		"a dispute is blocked": {
			[]string{paid, dispute("du_1", "needs_response", 100), dispute("du_1", "prevented", 100)}, whole,
		},
		"a dispute is prevented by paying": {
			[]string{paid, event("charge.dispute.created",
				part("du_1", "prevented", 100)+`, "balance_transactions": [{"amount": -100}]`)},
			anyorder.End{Status: sm.ChargedBack, Paid: 100, ChargedBack: 100},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var items []providers.Item
			for _, body := range c.bodies {
				items = append(items, translate(t, open(t, providers.Settings{}), body))
			}
			anyorder.Check(t, items, c.want)
		})
	}
}

func TestExponents(t *testing.T) {
	for currency, want := range map[string]string{
		"idr": "IDR 10000.00", "jpy": "JPY 1000000", "kwd": "KWD 1000.000", "isk": "ISK 10000", "ugx": "UGX 10000",
		"mga": "MGA 1000000.00",
	} {
		item := translate(t, open(t, providers.Settings{}),
			edit(event("payment_intent.succeeded", intent("succeeded", 1000000)), "usd", currency))
		if got := item.Amount.Label(item.Currency); got != want {
			t.Errorf("1000000 %s is %s, want %s", currency, got, want)
		}
	}
}

func TestSessionPrefersMetadataToClientReference(t *testing.T) {
	body := event("checkout.session.completed", session("complete", "paid")+`, "metadata": {"order_id": "B"}`)
	if got := translate(t, open(t, providers.Settings{}), body).Ref; got != "B" {
		t.Errorf("the order is %q", got)
	}
}

func TestWhatIsIgnored(t *testing.T) {
	paid, production := event("payment_intent.succeeded", intent("succeeded", 100)),
		providers.Settings{Environment: "production"}
	connected := edit(paid, `"livemode"`, `"account": "acct_1", "livemode"`)
	for name, c := range map[string]struct {
		settings      providers.Settings
		body          string
		ignored, pays bool
	}{
		"test mode in production":   {production, paid, true, true},
		"broken, and in test mode":  {production, edit(paid, `"succeeded"`, `"new"`), true, false},
		"live in production":        {production, edit(paid, `"livemode": false`, `"livemode": true`), false, true},
		"a connected account":       {providers.Settings{}, connected, true, true},
		"another connected account": {providers.Settings{MerchantID: "acct_2"}, connected, true, true},
		"the account that is named": {providers.Settings{MerchantID: "acct_1"}, connected, false, true},
		"a customer":                {body: event("customer.created", `"id": "cus_1"`), ignored: true},
		"a ping":                    {body: `{"object": "v2.core.event", "type": "v2.core.event_destination.ping"}`, ignored: true},
		"a changed charge":          {body: event("charge.updated", charge(100, 0)), ignored: true},
		"a free session": {
			body: event("checkout.session.completed", session("complete", "no_payment_required")), ignored: true,
		},
		"a refund of a balance": {
			body:    edit(event("refund.created", part("re_1", "succeeded", 1)), `"pi_1"`, "null", `"ch_1"`, "null"),
			ignored: true,
		},
	} {
		if item := translate(t, open(t, c.settings), c.body); (item.Ignore != "") != c.ignored || item.Pays() != c.pays {
			t.Errorf("%s: %+v", name, item)
		}
	}
}

func TestWhatIsUnreadable(t *testing.T) {
	paid := event("payment_intent.succeeded", intent("succeeded", 100))
	for cause, body := range map[string]string{
		`"settled" is not a known status`:      edit(paid, `"succeeded"`, `"settled"`),
		`"half" is not a known payment_status`: event("checkout.session.completed", session("complete", "half")),
		`"odd" is not a known status`:          event("refund.updated", part("re_1", "odd", 1)),
		`"even" is not a known status`:         event("charge.dispute.closed", part("du_1", "even", 1)),
		"not a known event type":               event("charge.teleported", charge(100, 0)),
		"snapshot payloads":                    `{"object": "v2.core.event", "type": "v1.payment_intent.succeeded"}`,
		"captured is missing":                  edit(event("charge.succeeded", charge(100, 0)), "captured", "other"),
		"currency is missing":                  edit(paid, "currency", "other"),
		"negative":                             event("payment_intent.succeeded", intent("succeeded", -1)),
		"finer than":                           edit(event("payment_intent.succeeded", intent("succeeded", 150)), "usd", "isk"),
		"type is missing":                      `{"object": "event"}`,
	} {
		if _, err := open(t, providers.Settings{}).Translate(&providers.Request{Body: []byte(body)}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}
