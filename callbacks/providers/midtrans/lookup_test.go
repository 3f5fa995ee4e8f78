package midtrans

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/statemachine"
)

func serve(t *testing.T, handler http.Handler) *provider {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return open(t, providers.Settings{APIURL: server.URL, MerchantID: "G1", Secrets: []string{serverKey, "old"}})
}

func answering(t *testing.T, status int, body []byte) *provider {
	t.Helper()
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}))
}

func TestLookupSaysWhatTheCallbackWould(t *testing.T) {
	gateway := fixtures.NewMidtransGateway(serverKey)
	p := serve(t, gateway)
	for _, status := range []statemachine.Status{
		statemachine.Pending, statemachine.Authorized, statemachine.Failed, statemachine.Expired,
		statemachine.Cancelled, statemachine.Paid, statemachine.Refunded, statemachine.Reversed,
	} {
		notice := fixtures.Notice{Ref: "INV/2027/01#7 b?%", PaymentID: "t-" + string(status), Status: status, Amount: 500}
		callback, err := fixtures.Midtrans(fixtures.Account{Secret: serverKey}, notice)
		if err := errors.Join(err, gateway.Set(notice)); err != nil {
			t.Fatal(err)
		}
		want := []statemachine.Observation{translate(t, p, callback.Body).Observation}
		for _, ids := range [][]string{nil, {notice.PaymentID}} {
			answer, err := p.Lookup(t.Context(), providers.Query{Ref: notice.Ref, IDs: ids})
			if err != nil || !reflect.DeepEqual(answer.Observations, want) || len(answer.Body) == 0 {
				t.Errorf("%s by %v gave %+v, %v; want %+v", status, ids, answer.Observations, err, want)
			}
		}
	}
	if _, err := p.Lookup(t.Context(), providers.Query{Ref: "other"}); !errors.Is(err, providers.ErrNotFound) {
		t.Errorf("an unknown order gave %v", err)
	}
	stranger := open(t, providers.Settings{APIURL: p.apiURL, APIKey: "wrong"})
	if _, err := stranger.Lookup(t.Context(), providers.Query{Ref: "other"}); !errors.Is(err, providers.ErrKeyRefused) {
		t.Errorf("a wrong key gave %v", err)
	}
}

func TestLookupErrors(t *testing.T) {
	for _, test := range []struct {
		status int
		body   []byte
		want   string
	}{
		{200, []byte(`{"status_code":"404"}`), providers.ErrNotFound.Error()},
		{404, []byte(`{"status_code":404}`), providers.ErrNotFound.Error()},
		{404, []byte(`<html>Not Found</html>`), "HTTP 404 answer: the body is not a JSON object"},
		{404, []byte(`{"message":"no route"}`), "HTTP 404"},
		{200, []byte(`{"status_code":"401"}`), providers.ErrKeyRefused.Error()},
		{200, []byte(`{"status_code":"429"}`), "rate limit"},
		{429, nil, "rate limit"},
		{200, []byte(`{"status_code":"500"}`), `status_code "500"`},
		{502, nil, "HTTP 502"},
		{400, signed(t, nil), "HTTP 400"},
		{200, signed(t, fields{"status_code": "201"}), "not 200"},
		{200, signed(t, fields{"order_id": "B"}), "another order"},
		{200, signed(t, fields{"transaction_id": "t2"}), "another transaction"},
		{200, signed(t, fields{"order_id": "t2", "transaction_id": "t2"}), "another transaction"},
		{200, signed(t, fields{"merchant_id": "G2"}), "another Midtrans account"},
	} {
		answer, err := answering(t, test.status, test.body).Lookup(t.Context(), providers.Query{Ref: "A", IDs: []string{"t1"}})
		if err == nil || !strings.Contains(err.Error(), test.want) || answer.Observations != nil {
			t.Errorf("%d %s gave %v, want %q", test.status, test.body, err, test.want)
		}
	}
}

func TestPublishedNotFound(t *testing.T) {
	p := answering(t, http.StatusOK, testenv.Sample(t, "midtrans/status-not-found.json"))
	if _, err := p.Lookup(t.Context(), providers.Query{Ref: "A"}); !errors.Is(err, providers.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestDANAIsAskedByIDAndKeepsItsOrder(t *testing.T) {
	body := signed(t, fields{"order_id": "t1", "payment_type": "dana", "transaction_status": "PENDING"})
	p := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/v2/t1/status" && req.Header.Get("Transaction-Source") == "SNAP_API" {
			_, _ = w.Write(body)
		}
	}))
	query := providers.Query{Ref: "A", IDs: []string{"t1"}, Details: statemachine.Details{Channel: "dana"}}
	answer, err := p.Lookup(t.Context(), query)
	if err != nil || answer.Observations[0].Ref != "A" || answer.Observations[0].Status != statemachine.Pending {
		t.Errorf("got %+v, %v", answer.Observations, err)
	}
}
