package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/money"
	sm "github.com/sekali/sekali/statemachine"
)

// anySecret is hexadecimal, as Adyen's must be.
const anySecret = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"

// withSource is a source named for its provider.
func withSource(provider, environment, keys string) string {
	return fmt.Sprintf("[sources.%s]\nmerchant = \"shop\"\nprovider = %[1]q\nenvironment = %q\nsecrets = [%q]\napi_url = \"{{nowhere}}\"\n%s\n",
		provider, environment, anySecret, keys)
}

func (n *node) sendAs(provider string, said fixtures.Notice) string {
	n.t.Helper()
	callback, err := fixtures.Senders[provider](fixtures.Account{Secret: anySecret}, said)
	if err != nil {
		n.t.Fatal(err)
	}
	return n.deliver(provider, callback)
}

func TestSendPaysAnOrderAtEveryProvider(t *testing.T) {
	t.Parallel()
	duitku := fake(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"merchantOrderId":"duitku","reference":"t1","amount":"10000","statusCode":"00","statusMessage":"SUCCESS"}`)
	}))
	server := newNode(t, baseConfig+
		withSource("snap", "sandbox", `dialect = "midtrans"`+"\n"+`public_keys = ["file:public.pem"]`)+
		withSource("doku", "sandbox", `client_id = "BRN-1"`)+
		strings.Replace(withSource("duitku", "sandbox", "merchant_id = \"D1\"\nconfirm = true"), "{{nowhere}}", duitku, 1)+
		withSource("tripay", "sandbox", "")+
		withSource("stripe", "sandbox", "")+
		withSource("adyen", "sandbox", `capture = "manual"`)+
		withSource("generic", "sandbox", `amount_unit = "major"
proof = { type = "hmac", header = "x-signature", hash = "sha256", encoding = "hex" }
fields = { ref = ["order"], id = ["id"], status = ["state"], amount = ["sum"], currency = ["currency"] }
statuses = { done = "paid" }`))
	keys := testenv.NewKeyPair()
	server.writeFile("public.pem", keys.Public)
	server.writeFile("private.pem", keys.Private)
	server.start()
	for _, provider := range slices.Sorted(maps.Keys(fixtures.Senders)) {
		t.Run(provider, func(t *testing.T) {
			n, outcome := server.in(t), "applied"
			if provider == "duitku" {
				outcome = "held"
			}
			send := []string{"send", provider, "--ref", provider, "--payment", "t1", "--amount", "10000", "--signing-key", "private.pem"}
			contains(t, n.run(send...), outcome)
			n.reaches(provider, sm.Paid)
			contains(t, n.run(send...), "duplicate")
			equal(t, "the same rupiah, in whatever unit", n.balance(provider), "paid 10000.00-0.00")
		})
	}
	equal(t, "exceptions", server.openKinds(), "[]")
	server.holdsNone(anySecret)
}

func TestCardProvidersCountEachCurrencyAndRefund(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig+withSource("stripe", "sandbox", "")+withSource("adyen", "sandbox", `capture = "automatic"`))
	for _, provider := range []string{"stripe", "adyen"} {
		for currency, want := range map[money.Currency]string{
			"IDR": "100.00-30.00", "JPY": "10000-3000", "KWD": "10.000-3.000", "ISK": "10000-3000", "USD": "100.00-30.00",
		} {
			ref := provider + string(currency)
			said := fixtures.Notice{
				Ref: ref, PaymentID: "pi_" + ref, Status: sm.Refunded, Amount: 10000, Currency: currency, Refunds: []money.Amount{3000}, At: time.Now(),
			}
			n.sendAs(provider, said)
			said.Status, said.Refunds = sm.Paid, nil
			n.sendAs(provider, said)
			equal(t, ref, n.balance(ref), "partially_refunded "+want)
			equal(t, ref+": a refund before its payment", n.eventTypes(ref), "[order.paid order.partially_refunded]")
		}
	}
}

func stripeEvent(kind, object string) fixtures.Callback {
	body := fmt.Appendf(nil, `{"id":"evt_1","object":"event","api_version":"2026-07-29.dahlia","created":%d,"livemode":false,`+
		`"type":%q,"data":{"object":{%s,"payment_intent":"pi_1","currency":"idr"}}}`, time.Now().Unix(), kind, object)
	return fixtures.Callback{Header: fixtures.StripeHeader(anySecret, time.Now().Unix(), body), Body: body}
}

func TestADisputeThatIsWonIsNoRefund(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig+withSource("stripe", "sandbox", "")+withSource("adyen", "sandbox", `capture = "automatic"`))
	n.sendAs("stripe", notice("stripe", "pi_1", sm.Paid, 100))
	for _, status := range []string{"needs_response", "lost", "won", "lost"} {
		n.deliver("stripe", stripeEvent("charge.dispute.updated", `"id":"dp_1","object":"dispute","amount":10000,"status":"`+status+`"`))
	}
	const withColon = "adyen:1"
	n.sendAs("adyen", notice(withColon, "t1", sm.Paid, 100))
	for _, code := range []string{"NOTIFICATION_OF_CHARGEBACK", "CHARGEBACK", "CHARGEBACK_REVERSED", "CHARGEBACK"} {
		callback, err := fixtures.AdyenEvents(fixtures.Account{Secret: anySecret}, time.Now(),
			fixtures.AdyenEvent{Code: code, ID: "d1", Original: "t1", Ref: withColon, Amount: rupiah(100), Currency: money.IDR})
		if err != nil {
			t.Fatal(err)
		}
		n.deliver("adyen", callback)
	}
	for _, ref := range []string{"stripe", withColon} {
		equal(t, ref, []string{n.balance(ref), n.order(ref).AmountChargedBack}, "[paid 100.00-0.00 0.00]")
		equal(t, ref+": events", n.eventTypes(ref), "[order.paid order.disputed order.charged_back order.restored]")
	}
}

func TestAStripeRefundWaitsForItsPaymentAndCanFail(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig+withSource("stripe", "sandbox", ""))
	refund := func(id, status string, amount int) string {
		return n.deliver("stripe", stripeEvent("refund.updated", fmt.Sprintf(`"id":%q,"object":"refund","amount":%d,"status":%q`, id, amount, status)))
	}
	equal(t, "before its payment", refund("re_1", "succeeded", 3000), "200 held")
	n.sendAs("stripe", notice("A", "pi_1", sm.Paid, 100))
	refund("re_1", "failed", 3000)
	refund("re_2", "succeeded", 10000)
	refund("re_2", "failed", 10000)
	equal(t, "order", n.balance("A"), "paid 100.00-0.00")
	equal(t, "events", n.eventTypes("A"), "[order.paid order.partially_refunded order.restored order.refunded order.restored]")
}

func TestALiveSourceRefusesAnOldSignatureAndIgnoresTestMode(t *testing.T) {
	t.Parallel()
	n, paid := serve(t, baseConfig+withSource("stripe", "production", "")), notice("A", "pi_1", sm.Paid, 100)
	equal(t, "test mode", n.sendAs("stripe", paid), "200 ignored")
	paid.At = paid.At.Add(-time.Hour)
	equal(t, "signed an hour ago", n.sendAs("stripe", paid), "401 rejected")
	eventually(t, "the clock is blamed", func() bool { return strings.Contains(n.log.String(), `"cause":"clock"`) })
	equal(t, "order", n.status("A"), "")
}
