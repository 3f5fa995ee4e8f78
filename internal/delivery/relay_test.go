package delivery

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/money"
	sm "github.com/sekali/sekali/statemachine"
)

const original = "format = 'original'"

func relaying(t *testing.T, provider, sourceKeys string) (*rig, *recorder) {
	handler := &recorder{}
	r := newRig(t, provider, sourceKeys+"\n"+destination(t, "old", handler, original))
	r.run(r.store)
	return r, handler
}

// verified checks that every relayed request passes as the provider's own.
func (r *rig) verified(handler *recorder, requests int) {
	r.t.Helper()
	r.drained("old")
	if len(handler.all()) != requests {
		r.t.Fatalf("got %d requests, want %d: %v", len(handler.all()), requests, handler.all())
	}
	for _, request := range handler.all() {
		r.must(r.config.Sources["gateway"].Provider.Verify(&providers.Request{
			Path: "/events", Header: request.header, Body: []byte(request.body), ReceivedAt: time.Now(),
		}))
	}
}

// lookUp books a callback's observations as the given answer of the status API.
func (r *rig) lookUp(callback []byte, answer string) {
	source := r.config.Sources["gateway"]
	items, err := source.Provider.Translate(&providers.Request{Body: callback})
	r.must(err)
	message, err := source.Ledger.Answer([]sm.Observation{items[0].Observation}, []byte(answer), time.Now())
	r.must(err)
	_, err = r.store.Record(message)
	r.must(err)
}

func TestARelayCarriesEachProvidersProof(t *testing.T) {
	for provider, keys := range map[string]string{
		"midtrans": "", "xendit": "", "stripe": "", "tripay": "", "doku": "client_id = 'client'", "duitku": "merchant_id = 'D1'",
		"adyen": "capture = 'automatic'",
	} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			r, handler := relaying(t, provider, keys)
			callback := r.sign(notice("A", "pay-A", sm.Paid))
			r.receive(callback)
			r.receive(callback)
			r.verified(handler, 1)
			equal(t, "body", handler.all()[0].body, strings.Replace(string(callback.Body), "pay-A_secret_sample", "REDACTED", 1))
			equal(t, "Content-Type", handler.all()[0].header.Get("Content-Type"), callback.Header.Get("Content-Type"))
		})
	}
}

func TestARelayLeavesOutWhatWouldMisleadAHandler(t *testing.T) {
	t.Parallel()
	r, handler := relaying(t, "midtrans", "")
	r.receive(r.sign(notice("A", "abandoned", sm.Pending)))
	r.send("A", sm.Paid, sm.Pending, sm.Paid, sm.Expired)
	r.receive(r.sign(notice("A", "abandoned", sm.Expired)))
	r.verified(handler, 2)
	equal(t, "statuses", handler.fields("transaction_status"), "[pending settlement]")

	r.send("B", sm.Reversed, sm.Paid)
	r.drained("old")
	equal(t, "a payment already taken back is relayed", slices.Contains(handler.fields("status_code")[2:], "200"), false)
}

func TestACallbackThatGaveTwoEventsIsRelayedOnce(t *testing.T) {
	t.Parallel()
	r, handler := relaying(t, "midtrans", "")
	refund := notice("A", "pay-A", sm.Refunded)
	refund.Refunds = []money.Amount{1000_00}
	r.receive(r.sign(refund))
	r.verified(handler, 1)
	equal(t, "deliveries", r.statuses("A", ""), "[delivered skipped]")
	equal(t, "exceptions", r.exceptions(""), "[]")
}

func TestAPaymentThatItsRefundOvertookIsNotRelayedAsPaid(t *testing.T) {
	t.Parallel()
	r, handler := relaying(t, "xendit", "")
	r.send("A", sm.Refunded, sm.Paid)
	r.verified(handler, 0)
	equal(t, "exceptions", len(r.exceptions(db.ExceptionOpen)), 1)
}

func TestAMidtransLookUpIsRelayedAsANotification(t *testing.T) {
	t.Parallel()
	r, handler := relaying(t, "midtrans", "")
	for ref, edit := range map[string][2]string{"A": {"", ""}, "B": {`"signature_key":"`, `"signature_key":"0`}, "C": {"signature_key", "x"}} {
		body := r.sign(notice(ref, "pay-"+ref, sm.Paid)).Body
		r.lookUp(body, strings.Replace(string(body), edit[0], edit[1], 1))
	}
	r.verified(handler, 3)
}

func TestAXenditLookUpIsRelayedOnlyAsAnInvoice(t *testing.T) {
	t.Parallel()
	r, handler := relaying(t, "xendit", "")
	invoice := `{"id":"inv1","external_id":"A","user_id":"u","status":"SETTLED","amount":150000,"paid_amount":150000,` +
		`"callback_authentication_token":"[redacted]"}`
	r.lookUp([]byte(invoice), "["+invoice+"]")
	body := r.sign(notice("B", "pay-B", sm.Paid)).Body
	r.lookUp(body, "["+gjson.GetBytes(body, "data").Raw+"]")
	r.verified(handler, 1)
	equal(t, "the invoice", append(handler.fields("status"), handler.fields("callback_authentication_token")...), []string{"PAID", providerKey})
	open := r.exceptions(db.ExceptionOpen)
	equal(t, "the exception", len(open) == 1 && open[0].Kind == sm.Undelivered && *open[0].OrderRef == "B", true)
}

func TestAnEchoedTokenIsNotStored(t *testing.T) {
	t.Parallel()
	r := newRig(t, "xendit", destination(t, "old", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(append([]byte("got "+r.Header.Get("X-Callback-Token")), bytes.Repeat([]byte("."), 1<<20)...))
	}), original))
	r.run(r.store)
	r.send("A", sm.Paid)
	r.drained("old")
	equal(t, "the try", r.tries("A")[0], "delivered HTTP 200: "+("got [redacted]" + strings.Repeat(".", replyKept))[:replyKept])
}

func TestABadDestinationStopsStartUp(t *testing.T) {
	const url = "https://shop.example/key-in-the-url"
	snap := "[sources.bank]\nmerchant = 'shop'\nprovider = 'snap'\nenvironment = 'sandbox'\nsecrets = ['s']\ndialect = 'doku'\n"
	for text, want := range map[string]string{
		destinationAt("app", "ftp://shop.example/key-in-the-url"):            "app.url: must be an http or https URL",
		destinationAt("app", "http://shop.example/key-in-the-url", original): "app.url: must be https",
		destinationAt("app", url, "events = ['order.payed']"):                `app.events: "order.payed" matches none of`,
		destinationAt("app", url, "retry_after = ['soon']"):                  "app.retry_after: must be a length of time",
		destinationAt("app", url, original, "sources = ['nope']"):            "app.sources: merchant shop has no [sources.nope]",
		destinationAt("app", url, original, "events = ['*']"):                "app.events: no provider sends exception.opened",
		destinationAt("app", url, original) + snap:                           "app.format: the callbacks of sources.bank cannot be relayed",
		strings.Replace(destinationAt("app", url), secret, "key-in-text", 1): "app.secrets: each must be whsec_",
		"[destinations.app]\nmerchant = 'shop'\nurl = '" + url + "'":         "app.secrets: is required",
	} {
		_, err := config.Parse(configText("midtrans", text), ".", config.WithSecrets)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "key-in") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
