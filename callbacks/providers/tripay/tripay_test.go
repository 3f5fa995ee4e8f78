package tripay

import (
	"fmt"
	"net/http"
	"reflect"
	"testing"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/internal/gatewaytest"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/signatures"
	"github.com/sekali/sekali/statemachine"
)

var settings = providers.Settings{Secrets: []string{"test-hmac-key"}, APIKey: "api-key"}

func TestVector(t *testing.T) {
	provider, body := gatewaytest.Open(t, Kind, settings), testenv.Sample(t, "tripay/callback.json")
	signature := providers.ParseJSON(testenv.Sample(t, "tripay/callback.synthetic.json")).Need("x_callback_signature")
	req := &providers.Request{Header: http.Header{"X-Callback-Signature": {signature}}, Body: body}
	if err := provider.Verify(req); err != nil {
		t.Error(err)
	}
	req.Header.Add("X-Callback-Signature", signature)
	if got := gatewaytest.Cause(provider.Verify(req)); got != signatures.Malformed {
		t.Errorf("two signatures gave %q", got)
	}
	want := statemachine.Observation{
		Ref: "INV123456", IDs: []string{"T0001000023000XXXXX"}, Status: statemachine.Paid,
		Currency: money.IDR, Amount: 200_000_00, Captured: true,
		Details: statemachine.Details{Channel: "bcava", PaidAt: time.Unix(1608133017, 0).UTC()},
	}
	if got := gatewaytest.Observe(t, provider, string(body)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func transaction(ref, id, status, amounts string) string {
	return fmt.Sprintf(`{"merchant_ref":%q,"reference":%q,"status":%q,%s}`, ref, id, status, amounts)
}

func TestBuyersFeeIsKeptApart(t *testing.T) {
	provider := gatewaytest.Open(t, Kind, settings)
	for amounts, fee := range map[string]money.Amount{
		`"total_amount":10071,"fee_customer":71,"fee_merchant":5`: 71_00,
		`"total_amount":"10071","fee":"71","is_customer_fee":"1"`: 71_00,
		`"total_amount":"10000","fee":"71","is_customer_fee":0`:   0,
		`"total_amount":10000,"fee_customer":null,"paid_at":null`: 0,
	} {
		if got := gatewaytest.Observe(t, provider, transaction("A", "t1", "PAID", amounts)); got.Amount != 10_000_00 || got.Fee != fee {
			t.Errorf("%s gave %+v", amounts, got)
		}
	}
}

func TestUnreadable(t *testing.T) {
	gatewaytest.CheckUnreadable(t, gatewaytest.Open(t, Kind, settings), map[string]string{
		`"ODD" is not known`:   transaction("A", "t1", "ODD", `"total_amount":1`),
		"reference is missing": transaction("A", "", "PAID", `"total_amount":1`),
		"more than the total":  transaction("A", "t1", "PAID", `"total_amount":1,"fee_customer":2`),
	})
}

func TestAnotherEventIsIgnoredButItsMoneyIsSeen(t *testing.T) {
	items, err := gatewaytest.Open(t, Kind, settings).Translate(&providers.Request{
		Header: http.Header{"X-Callback-Event": {"other"}}, Body: []byte(transaction("A", "t1", "PAID", `"total_amount":1`)),
	})
	if err != nil || items[0].Ignore == "" || !items[0].Pays() {
		t.Errorf("got %+v, %v", items, err)
	}
}

func TestReplies(t *testing.T) {
	provider := gatewaytest.Open(t, Kind, settings)
	for want, verdict := range map[string]providers.Verdict{
		`{"success":true}`: {}, `{"success":false,"message":"Service Unavailable"}`: {Unavailable: true},
	} {
		if got := provider.Reply(nil, verdict); string(got.Body) != want {
			t.Errorf("got %s, want %s", got.Body, want)
		}
	}
}

func TestLookupSaysWhatTheCallbackSays(t *testing.T) {
	const ref, fees = "A/1 #2", `,"fee_customer":71,"fee_merchant":5,"amount_received":9995`
	want := gatewaytest.Observe(t, gatewaytest.Open(t, Kind, settings), transaction(ref, "t2", "PAID", `"total_amount":10071`+fees))
	for _, amount := range []string{`"amount":10071`, `"amount":10000`} {
		paid := transaction(ref, "t2", "PAID", amount+fees)
		pages := map[string]string{
			"1": transaction(ref, "t1", "EXPIRED", amount) + "," + transaction(ref+"0", "t9", "PAID", amount), "2": paid,
		}
		looker := gatewaytest.Looker(t, Kind, settings, func(req *http.Request) (int, string) {
			switch query := req.URL.Query(); {
			case req.Header.Get("Authorization") != "Bearer api-key":
				return http.StatusUnauthorized, ""
			case req.RequestURI == "/transaction/detail?reference=t2":
				return http.StatusOK, `{"success":true,"data":` + paid + `}`
			case req.URL.Path == "/merchant/transactions" && query.Get("merchant_ref") == ref:
				return http.StatusOK, `{"success":true,"data":[` + pages[query.Get("page")] + `],"pagination":{"last_page":2}}`
			}
			return http.StatusNotFound, ""
		})
		for count, query := range map[int]providers.Query{1: {Ref: ref, IDs: want.IDs}, 2: {Ref: ref}} {
			got, err := looker.Lookup(t.Context(), query)
			if err != nil || len(got.Observations) != count || !reflect.DeepEqual(got.Observations[count-1], want) {
				t.Errorf("%+v gave %+v, %v", query, got.Observations, err)
			}
		}
	}
}

func TestLookupRefusals(t *testing.T) {
	notFound, other := providers.ErrNotFound.Error(), transaction("B", "t1", "PAID", `"amount":1`)
	gatewaytest.CheckRefusals(t, Kind, settings, providers.Query{Ref: "A"}, []gatewaytest.Refusal{
		{Status: 200, Body: `{"success":true,"data":[]}`, Want: notFound},
		{Status: 200, Body: `{"success":false,"message":"Invalid API Key"}`, Want: providers.ErrKeyRefused.Error()},
		{Status: 200, Body: `{"success":false,"message":"Maintenance"}`, Want: "Maintenance"},
		{Status: 200, Body: `{"success":true,"data":[` + other + `]}`, Want: "another order"},
		{Status: 200, Body: `{"success":true,"data":[],"pagination":{"last_page":9999}}`, Want: "pages"},
	})
	gatewaytest.CheckRefusals(t, Kind, settings, providers.Query{Ref: "A", IDs: []string{"t2"}}, []gatewaytest.Refusal{
		{Status: 200, Body: `{"success":false,"message":"Transaksi tidak ditemukan"}`, Want: notFound},
		{Status: 200, Body: `{"success":true,"data":` + other + `}`, Want: "another order"},
		{Status: 200, Body: `{"success":true,"data":` + transaction("A", "t1", "PAID", `"amount":1`) + `}`, Want: "another payment"},
	})
}
