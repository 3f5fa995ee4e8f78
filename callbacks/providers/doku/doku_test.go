package doku

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/internal/gatewaytest"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/signatures"
	"github.com/sekali/sekali/statemachine"
)

var settings = providers.Settings{Secrets: []string{"test-secret-key"}, ClientID: "BRN-0000-0000000000000"}

func vectorRequest(t *testing.T) *providers.Request {
	vector := providers.ParseJSON(testenv.Sample(t, "doku/notification.synthetic.json"))
	header := http.Header{"Signature": {vector.Need("signature_header")}}
	for line := range strings.SplitSeq(vector.Need("string_to_sign"), "\n") {
		name, value, _ := strings.Cut(line, ":")
		header.Set(name, value)
	}
	return &providers.Request{
		Path: header.Get("Request-Target"), Header: header, Body: testenv.Sample(t, "doku/"+vector.Need("body_file")),
	}
}

func TestVector(t *testing.T) {
	provider := gatewaytest.Open(t, Kind, settings)
	for name, c := range map[string]struct {
		edit func(*providers.Request)
		want signatures.Cause
	}{
		"as it is":           {func(*providers.Request) {}, ""},
		"unsigned query":     {func(r *providers.Request) { r.Query = "a=1" }, ""},
		"rewritten path":     {func(r *providers.Request) { r.Path = "/hooks/doku" }, signatures.WrongKey},
		"body, not digest":   {func(r *providers.Request) { r.Body = append(r.Body, ' ') }, signatures.WrongKey},
		"another client":     {func(r *providers.Request) { r.Header.Set("Client-Id", "BRN-1") }, signatures.WrongKey},
		"no timestamp":       {func(r *providers.Request) { r.Header.Del("Request-Timestamp") }, signatures.Missing},
		"two request ids":    {func(r *providers.Request) { r.Header.Add("Request-Id", "2") }, signatures.Malformed},
		"no signature label": {func(r *providers.Request) { r.Header["Signature"][0] = r.Header.Get("Signature")[11:] }, signatures.Malformed},
	} {
		req := vectorRequest(t)
		c.edit(req)
		err := provider.Verify(req)
		if gatewaytest.Cause(err) != c.want || err != nil && !strings.Contains(err.Error(), req.Path) {
			t.Errorf("%s: %v, want cause %q and the path", name, err, c.want)
		}
	}
}

func TestSamples(t *testing.T) {
	provider := gatewaytest.Open(t, Kind, settings)
	for file, want := range map[string]struct {
		ref     string
		amount  money.Amount
		details statemachine.Details
	}{
		"va": {"INV-20210124-0001", 150_000_00, statemachine.Details{
			Channel: "virtual_account_bca", Bank: "bca", PaidAt: time.Date(2021, 1, 27, 3, 24, 23, 0, time.UTC),
		}},
		"qris": {"POS-000001", 6000_00, statemachine.Details{Channel: "qris_doku", PaidAt: time.Date(2026, 7, 21, 9, 26, 54, 0, time.UTC)}},
	} {
		got := gatewaytest.Fold(t, gatewaytest.Observe(t, provider, string(testenv.Sample(t, "doku/"+file+"-notification.json"))))
		if !got.Stands() || got.GatewayRef != want.ref || got.Amount() != want.amount || got.Details != want.details {
			t.Errorf("%s gave %+v", file, got)
		}
	}
}

func body(status string, amount int, more string) string {
	return fmt.Sprintf(`{"channel":{"id":"VA"},"order":{"invoice_number":"A/1 #2","amount":%d},`+
		`"transaction":{"status":%q,"original_request_id":"r1"}%s}`, amount, status, more)
}

func TestOnlyOnePaymentHasAnID(t *testing.T) {
	provider, paid := gatewaytest.Open(t, Kind, settings), body("SUCCESS", 100, "")
	id := gatewaytest.Observe(t, provider, paid).IDs[0]
	for _, part := range []string{"r1", "VA", "A/1"} {
		if gatewaytest.Observe(t, provider, strings.Replace(paid, part, "other", 1)).IDs[0] == id {
			t.Errorf("the id is the same without %s", part)
		}
	}
}

func TestATransferIsKnownByItsReceiptAndDate(t *testing.T) {
	provider := gatewaytest.Open(t, Kind, settings)
	for block, receipt := range map[string]string{
		`{}`:                       "",
		`{"reference_number":"7"}`: "7",
		`{"identifier":[{"name":"CHANNEL_TYPE","value":"6010"},{"name":"REFERENCE","value":"7"}]}`: "7",
		`{"identifier":[{"name":"BANK_REFERENCE","value":"8"}]}`:                                   "8",
		`{"identifer":[{"name":"REFERENCE","value":"9"}]}`:                                         "9", //nolint:misspell // as DOKU spells it
	} {
		dated := strings.Replace(body("SUCCESS", 100, `,"virtual_account_payment":`+block), `"status"`, `"date":"2026-01-01T00:00:00Z","status"`, 1)
		want := statemachine.Transfer{Receipt: receipt, At: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
		if got := gatewaytest.Observe(t, provider, dated); got.Transfer != want || !got.Captured {
			t.Errorf("%s gave %+v", block, got)
		}
	}
}

func TestRefundThatNamesNoPaymentGoesByInvoice(t *testing.T) {
	got := gatewaytest.Observe(t, gatewaytest.Open(t, Kind, settings),
		`{"order":{"invoice_number":"A","amount":100},"transaction":{"status":"REFUNDED"}}`)
	if got.Pays() || got.IDs != nil || got.Parents[0] != "A" || got.RefundTotal != 100_00 {
		t.Errorf("got %+v", got)
	}
}

func TestUnreadable(t *testing.T) {
	gatewaytest.CheckUnreadable(t, gatewaytest.Open(t, Kind, settings), map[string]string{
		`"SETTLED" is not known`: body("SETTLED", 100, ""), "negative": body("SUCCESS", -1, ""), "invoice_number is missing": `{}`,
	})
}

func TestLookupSaysWhatTheNotificationSays(t *testing.T) {
	provider := gatewaytest.Open(t, Kind, settings)
	for status := range statuses {
		answer := body(status, 100, `,"emoney_payment":{"approval_code":"C1"}`)
		looker := gatewaytest.Looker(t, Kind, settings, func(req *http.Request) (int, string) {
			mac := hmac.New(sha256.New, []byte("test-secret-key"))
			fmt.Fprintf(mac, "Client-Id:BRN-0000-0000000000000\nRequest-Id:%s\nRequest-Timestamp:%s\nRequest-Target:%s",
				req.Header.Get("Request-Id"), req.Header.Get("Request-Timestamp"), req.RequestURI)
			if req.RequestURI != "/orders/v1/status/A%2F1%20%232" ||
				req.Header.Get("Signature") != "HMACSHA256="+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
				return http.StatusUnauthorized, ""
			}
			return http.StatusOK, answer
		})
		got, err := looker.Lookup(t.Context(), providers.Query{Ref: "A/1 #2"})
		if err != nil || !reflect.DeepEqual(got.Observations[0], gatewaytest.Observe(t, provider, answer)) {
			t.Errorf("%s gave %+v, %v", status, got.Observations, err)
		}
	}
}

func TestLookupWithPartOfANameJoinsTheKnownPayment(t *testing.T) {
	known := gatewaytest.Observe(t, gatewaytest.Open(t, Kind, settings), body("PENDING", 100, ""))
	for answer, want := range map[string]statemachine.Status{
		`{"order":{"invoice_number":"A/1 #2","status":"ORDER_EXPIRED"}}`:                                                   statemachine.Expired,
		`{"order":{"invoice_number":"A/1 #2","amount":100,"status":"ORDER_GENERATED"},"transaction":{"status":"SUCCESS"}}`: statemachine.Paid,
	} {
		looker := gatewaytest.Looker(t, Kind, settings, func(*http.Request) (int, string) { return http.StatusOK, answer })
		got, err := looker.Lookup(t.Context(), providers.Query{Ref: known.Ref, IDs: known.IDs})
		if err != nil || gatewaytest.Fold(t, known, got.Observations[0]).Status() != want {
			t.Errorf("%s gave %+v, %v", answer, got.Observations, err)
		}
	}
}

func TestLookupRefusals(t *testing.T) {
	notFound := providers.ErrNotFound.Error()
	gatewaytest.CheckRefusals(t, Kind, settings, providers.Query{Ref: "A"}, []gatewaytest.Refusal{
		{Status: 200, Body: `{"error":{"code":"data_not_found","message":"CLIENT-7"}}`, Want: notFound},
		{Status: 200, Body: `{"order":{"invoice_number":"A","status":"ORDER_GENERATED"}}`, Want: notFound},
		{Status: 400, Body: `{"error":{"code":"invalid_signature"}}`, Want: providers.ErrKeyRefused.Error()},
		{Status: 200, Body: body("SUCCESS", 100, ""), Want: "another order"},
		{Status: 200, Body: `{"order":{"invoice_number":"A","amount":1},"transaction":{"status":"SUCCESS"}}`, Want: "resend"},
		{Status: 200, Body: `{"order":{"invoice_number":"A"},"transaction":{"status":"ODD"}}`, Want: "not known"},
		{Status: 200, Body: `<html>`, Want: "not a JSON object"},
	})
}
