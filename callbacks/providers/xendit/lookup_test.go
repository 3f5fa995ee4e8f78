package xendit_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
)

const (
	paid100 = " paid IDR 100.00 captured"
	hexID   = "0123456789abcdef01234567"
)

func TestLookup(t *testing.T) {
	paidInvoice := invoice + `"status":"SETTLED","paid_amount":100}`
	v3 := func(ref, rest string) string {
		return `{"payment_id":"py-1","currency":"IDR","request_amount":100,"reference_id":"` + ref + `",` + rest + `}`
	}
	succeeded := `"status":"SUCCEEDED","captures":[{"capture_id":"c1","capture_amount":100}`
	for name, test := range map[string]struct {
		api  *fakeAPI
		ids  []string
		want string
	}{
		"nothing": {&fakeAPI{}, []string{"py-1"}, providers.ErrNotFound.Error()},
		"exact references, on any page": {&fakeAPI{rows: []string{
			row("A1", "CARDS", "x1", "SUCCESS", ""), row("A_0123456789", "CARDS", "x2", "SUCCESS", ""),
			row("A", "EWALLET", "u1", "SUCCESS", ""), strings.Replace(row("A", "CARDS", "rfd-1", "SUCCESS", ""), "PAYMENT", "REFUND", 1),
			strings.Replace(row("A", "CARDS", "x3", "SUCCESS", ""), "biz", "other", 1), row("A", "QR_CODE", "py-2", "VOIDED", ""),
		}}, nil, "A [py-2] reversed IDR 100.00; A [ewc_u1 u1]" + paid100},
		"an invoice and its row": {
			&fakeAPI{invoices: []string{paidInvoice}, rows: []string{row("A", "VIRTUAL_ACCOUNT", "v1", "SUCCESS", `"payment_link_id":"i1"`)}},
			nil, "A [i1]" + paid100 + "; A [i1 v1]" + paid100,
		},
		"a row that may be the invoice's": {
			&fakeAPI{invoices: []string{paidInvoice}, rows: []string{row("A", "VIRTUAL_ACCOUNT", "v1", "SUCCESS", "")}},
			nil, "A [i1]" + paid100,
		},
		"a reversal that may be the invoice's": {
			&fakeAPI{invoices: []string{paidInvoice}, rows: []string{row("A", "VIRTUAL_ACCOUNT", "v1", "REVERSED", "")}}, nil, "resend",
		},
		"a row of an unknown product": {&fakeAPI{rows: []string{row("A", "PAYLATER", "z", "SUCCESS", "")}}, nil, "resend"},
		"a 2019 e-wallet":             {&fakeAPI{rows: []string{row("A", "EWALLET", "z", "SUCCESS", "")}}, []string{"ewallet:dana:A"}, "resend"},
		"an unknown status":           {&fakeAPI{rows: []string{row("A", "CARDS", "z", "NOVEL", "")}}, nil, "NOVEL"},
		"by id, since reversed": {&fakeAPI{
			objects: map[string]string{"/v3/payments/py-1": v3("A_b8d18f2f-3", succeeded+"]")},
			rows:    []string{row("A", "CARDS", "py-2", "REVERSED", ""), row("A", "CARDS", "py-1", "REVERSED", "")},
		}, []string{"py-1"}, "A [py-1] reversed IDR 100.00; A [py-1]" + paid100},
		"an answer about another order": {
			&fakeAPI{objects: map[string]string{"/v3/payments/py-1": v3("B", succeeded+"]")}}, []string{"py-1"}, "another order",
		},
		"paid after its request expired": {&fakeAPI{
			objects: map[string]string{"/v3/payment_requests/pr-1": `{"status":"EXPIRED"}`},
			rows:    []string{row("A", "VIRTUAL_ACCOUNT", "py-1", "SUCCESS", `"payment_request_id":"pr-1"`)},
		}, []string{"pr-1"}, "A [py-1] under [pr-1]" + paid100},
		"a request's latest payment": {&fakeAPI{objects: map[string]string{
			"/v3/payment_requests/pr-1": `{"status":"EXPIRED","latest_payment_id":"py-1"}`, "/v3/payments/py-1": v3("A", succeeded+"]"),
		}}, []string{"pr-1"}, "A [py-1]" + paid100},
		"a row for each capture": {&fakeAPI{
			objects: map[string]string{"/v3/payments/py-1": v3("A", succeeded+`,{"capture_id":"c2","capture_amount":100}]`)},
			rows:    []string{row("A", "CARDS", "py-1", "SUCCESS", ""), row("A", "CARDS", "py-1", "SUCCESS", "")},
		}, nil, "A [py-1] paid IDR 200.00 capture:succeeded:100.00 capture:succeeded:100.00"},
		"an e-wallet charge": {
			&fakeAPI{objects: map[string]string{"/ewallets/charges/ewc_1": `{` + charge + `"currency":"IDR","status":"PENDING"}`}},
			[]string{"ewc_1"}, "A [ewc_1] pending IDR 100.00",
		},
		"an invoice by id": {
			&fakeAPI{objects: map[string]string{"/v2/invoices/" + hexID: strings.Replace(paidInvoice, "i1", hexID, 1)}},
			[]string{hexID}, "A [0123456789ab]" + paid100,
		},
		"an id only shaped like an invoice's": {
			&fakeAPI{rows: []string{row("A", "VIRTUAL_ACCOUNT", hexID, "SUCCESS", "")}}, []string{hexID}, "A [0123456789ab]" + paid100,
		},
	} {
		t.Run(name, func(t *testing.T) {
			answer, err := test.api.start(t, "biz").Lookup(t.Context(), providers.Query{Ref: "A", IDs: test.ids})
			var lines []string
			for _, o := range answer.Observations {
				lines = append(lines, summary(o))
			}
			if got := strings.Join(lines, "; "); got != test.want && (err == nil || !strings.Contains(err.Error(), test.want)) {
				t.Errorf("got %s, %v\nwant %s", got, err, test.want)
			}
		})
	}
}

func TestLookupAndCallbackShareAnID(t *testing.T) {
	provider := open(t, providers.Settings{})
	for name, ledger := range map[string][3]string{
		"va-paid":                    {"VIRTUAL_ACCOUNT", "58a435201b6ce2a355f46070"},
		"retail-payment-object":      {"RETAIL_OUTLET", "1640315983260"},
		"ewallet-capture-linkaja":    {"EWALLET", "168b969b-1cb1-42f5-a723-b02e5aef02cc"},
		"qr-2020-07-01-payment":      {"QR_CODE", "8182837te-87st-49ing-8696-1239bd4d759c"},
		"v3-capture-one-off":         {"EWALLET", "py-1402feb0-bb79-47ae-9d1e-e69394d3949c"},
		"invoice-paid-bank-transfer": {"VIRTUAL_ACCOUNT", "other", `"payment_link_id":"593f4ed1c3d3bb7f39733d83"`},
	} {
		callback := read(t, provider, sample(t, name))
		api := &fakeAPI{rows: []string{row(callback.Ref, ledger[0], ledger[1], "SUCCESS", ledger[2])}}
		answer, err := api.start(t).Lookup(t.Context(), providers.Query{Ref: callback.Ref})
		if err != nil || !slices.Contains(callback.IDs, answer.Observations[0].IDs[0]) {
			t.Errorf("%s: the callback has %v, the look-up %+v, %v", name, callback.IDs, answer.Observations, err)
		}
	}
}

func TestLookupOfThePublishedAnswers(t *testing.T) {
	api := &fakeAPI{rows: []string{sample(t, "api-transaction")}, faultAt: 1, fault: reply(404, sample(t, "api-invoice-not-found"))}
	answer, err := api.start(t).Lookup(t.Context(), providers.Query{Ref: "test-1751865004", IDs: []string{hexID}})
	if err != nil || summary(answer.Observations[0]) != "test-1751865004 [py-b6c2b04d-] under [pr-123e4567-] paid IDR 13000.00 captured" {
		t.Errorf("got %+v, %v", answer.Observations, err)
	}
}

func TestLookupSendsTheCurrencyAndPagesInvoices(t *testing.T) {
	const ref = "INV/2027/01#7 b&c"
	api := &fakeAPI{rows: []string{strings.Replace(row(ref, "CARDS", "py-1", "SUCCESS", ""), "IDR", "PHP", 1)}}
	for i := range 120 {
		api.invoices = append(api.invoices, fmt.Sprintf(`{"id":"i%d","external_id":%q,"status":"EXPIRED","note":%q}`, i, ref, apiKey))
	}
	answer, err := api.start(t).Lookup(t.Context(), providers.Query{Ref: ref, Currency: "PHP"})
	if err != nil || len(answer.Observations) != 121 || strings.Contains(string(answer.Body), apiKey) {
		t.Errorf("got %d observations, %v, in %.200s", len(answer.Observations), err, answer.Body)
	}
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Rate-Limit-Reset", "58.5")
		http.Error(w, body, status)
	}
}

func TestAFailedPageFailsTheLookup(t *testing.T) {
	rows := []string{row("A", "CARDS", "1", "SUCCESS", ""), row("A", "CARDS", "2", "SUCCESS", ""), row("A", "CARDS", "3", "VOIDED", "")}
	for want, fault := range map[string]http.HandlerFunc{
		"rate limit":      reply(429, `{"error_code":"RATE_LIMIT_EXCEEDED"}`),
		"refused the key": reply(403, `{"error_code":"REQUEST_FORBIDDEN_ERROR"}`),
		"HTTP 502":        reply(502, "bad gateway"),
		"VALIDATION":      reply(400, `{"error_code":"API_VALIDATION_ERROR"}`),
		"SERVER_ERROR":    reply(200, `{"error_code":"SERVER_ERROR"}`),
		"not valid JSON":  reply(200, `{"data":[`),
		"holds no list":   reply(404, `{}`),
		"do not advance":  reply(200, `{"has_more":true,"data":[`+rows[0]+`]}`),
	} {
		looker := (&fakeAPI{rows: rows, faultAt: 2, fault: fault}).start(t)
		answer, err := looker.Lookup(t.Context(), providers.Query{Ref: "A"})
		if err == nil || !strings.Contains(err.Error(), want) || len(answer.Observations) > 0 {
			t.Errorf("got %d observations and %v, want %q", len(answer.Observations), err, want)
		}
		if slow, limited := errors.AsType[*providers.SlowDown](err); limited && slow.Wait != 58500*time.Millisecond {
			t.Errorf("it waits %s", slow.Wait)
		}
		if answer, err = looker.Lookup(t.Context(), providers.Query{Ref: "A"}); len(answer.Observations) != len(rows) {
			t.Errorf("after %q the next try gave %+v, %v", want, answer.Observations, err)
		}
	}
}

func TestLookupsNeedAKey(t *testing.T) {
	if err := open(t, providers.Settings{}).(providers.Looker).CanLook(); err == nil || !strings.Contains(err.Error(), "api_key") {
		t.Errorf("got %v", err)
	}
}
