package stripe

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/internal/anyorder"
	sm "github.com/sekali/sekali/statemachine"
)

const (
	apiKey  = "rk_test_unit"
	refunds = "/v1/refunds?limit=25&payment_intent=pi_1"
	search  = `/v1/payment_intents/search?expand[]=data.latest_charge&limit=25&%squery=metadata["order_id"]:"%s"`
	byID    = "/v1/payment_intents/pi_1?expand[]=latest_charge"
)

// answers holds a fake API's bodies by unescaped target. A body may start with an HTTP status.
type answers map[string]string

func (a answers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target, _ := url.QueryUnescape(r.URL.RequestURI())
	body, known := a[target]
	switch {
	case r.Header.Get("Authorization") != "Bearer "+apiKey:
		body = `401{"error": {"message": "Invalid API Key"}}`
	case known:
	case r.URL.Query().Has("limit"):
		body = page(false)
	default:
		body = `404{"error": {"code": "resource_missing"}}`
	}
	if status, err := strconv.Atoi(body[:3]); err == nil {
		w.WriteHeader(status)
		body = body[3:]
	}
	fmt.Fprint(w, body)
}

func page(more bool, objects ...string) string {
	for i := range objects {
		objects[i] = "{" + objects[i] + "}"
	}
	return fmt.Sprintf(`{"has_more": %t, "data": [%s]}`, more, strings.Join(objects, ","))
}

func expanded(captured, refunded int) string {
	return edit(intent("succeeded", captured), `"ch_1"`,
		"{"+charge(captured, refunded)+"}") + `, "client_secret": "pi_1_secret_HIDDEN"`
}

func ask(t *testing.T, settings providers.Settings, api http.Handler, query providers.Query) (providers.Answer, error) {
	t.Helper()
	server := httptest.NewServer(api)
	defer server.Close()
	settings.APIURL = server.URL
	var looker providers.Looker = open(t, settings)
	if err := looker.CanLook(); err != nil {
		t.Fatal(err)
	}
	return looker.Lookup(t.Context(), query)
}

func TestLookupMeetsTheCallbacksOfItsPayment(t *testing.T) {
	paid := event("payment_intent.succeeded", intent("succeeded", 100))
	for name, c := range map[string]struct {
		ids       []string
		api       answers
		callbacks []string
		want      anyorder.End
	}{
		"by intent, with pages of refunds and a dispute": {
			[]string{"ch_1", "pi_1"},
			answers{
				byID:                             "{" + expanded(100, 15) + "}",
				refunds:                          page(true, part("re_1", "succeeded", 10), part("re_2", "failed", 50)),
				refunds + "&starting_after=re_2": page(false, part("re_3", "succeeded", 5)),
				"/v1/disputes?limit=25&payment_intent=pi_1": page(false, part("du_1", "lost", 20),
					edit(part("du_2", "lost", 9), "_1", "_9")),
			},
			[]string{paid, event("refund.created", part("re_2", "succeeded", 50)),
				event("charge.dispute.created", part("du_1", "needs_response", 20))},
			anyorder.End{Status: sm.ChargedBack, Paid: 100, Refunded: 15, ChargedBack: 20},
		},
		"by session, which alone names the order": {
			[]string{"cs_1"},
			answers{"/v1/checkout/sessions/cs_1": "{" + session("complete", "paid") + "}",
				byID: "{" + unnamed(expanded(100, 0)) + "}"},
			[]string{unnamed(paid)},
			anyorder.End{Status: sm.Paid, Paid: 100},
		},
		"by an abandoned session": {
			[]string{"cs_1"}, answers{"/v1/checkout/sessions/cs_1": "{" + edit(session("expired", "unpaid"), `"pi_1"`,
				"null") + "}"},
			nil, anyorder.End{Status: sm.Expired},
		},
		"by a charge with no intent": {
			[]string{"ch_1"}, answers{"/v1/charges/ch_1": "{" + edit(charge(100, 100), `"pi_1"`, "null") + "}"},
			nil, anyorder.End{Status: sm.Refunded, Paid: 100, Refunded: 100},
		},
		"by a charge of an intent": {
			[]string{"ch_1"}, answers{"/v1/charges/ch_1": "{" + charge(100, 0) + "}", byID: "{" + expanded(100, 0) + "}"},
			[]string{paid}, anyorder.End{Status: sm.Paid, Paid: 100},
		},
		"by order, past one in another letter case": {
			nil,
			answers{
				fmt.Sprintf(search, "", "A"): edit(page(true, edit(expanded(100, 0), `"A"`, `"a"`, "_1", "_9")),
					`"has_more"`, `"next_page": "p2", "has_more"`),
				fmt.Sprintf(search, "page=p2&", "A"): page(false, expanded(100, 0)),
			},
			[]string{paid}, anyorder.End{Status: sm.Paid, Paid: 100},
		},
		"a partial capture made under an old version": {
			[]string{"pi_1"},
			answers{
				byID: "{" + expanded(60, 40) + "}",
				edit(refunds, "?", "?expand[]=data.balance_transaction&"): page(false,
					part("re_0", "succeeded",
						40)+`, "balance_transaction": {"reporting_category": "partial_capture_reversal"}`),
			},
			[]string{old(event("refund.created", part("re_0", "succeeded", 40)))}, anyorder.End{Status: sm.Paid, Paid: 60},
		},
	} {
		t.Run(name, func(t *testing.T) {
			answer, err := ask(t, providers.Settings{APIKey: apiKey}, c.api, providers.Query{Ref: "A", IDs: c.ids})
			if err != nil || len(answer.Observations) != 1 || answer.Observations[0].Ref != "A" || strings.Contains(string(answer.Body), "HIDDEN") {
				t.Fatalf("%+v, %v from %s", answer.Observations, err, answer.Body)
			}
			items := []providers.Item{{Observation: answer.Observations[0]}}
			for _, body := range c.callbacks {
				items = append(items, translate(t, open(t, providers.Settings{}), body))
			}
			anyorder.Check(t, items, c.want)
		})
	}
}

func TestSearchQuotesTheReferenceAndNamesTheAccount(t *testing.T) {
	const ref = `INV/1#7 "b" \ & c`
	found := edit(intent("processing", 0), `"A"`, strconv.Quote(ref))
	fake := answers{fmt.Sprintf(search, "", `INV/1#7 \"b\" \\ & c`): page(false, found, edit(found, "_1", "_2"))}
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Stripe-Account") == "acct_1" {
			fake.ServeHTTP(w, r)
		}
	})
	answer, err := ask(t, providers.Settings{APIKey: apiKey, MerchantID: "acct_1"}, api, providers.Query{Ref: ref})
	if err != nil || len(answer.Observations) != 2 {
		t.Errorf("%+v, %v", answer.Observations, err)
	}
}

func TestLookupFailures(t *testing.T) {
	sandbox, paid := providers.Settings{APIKey: apiKey}, "{"+expanded(100, 0)+"}"
	endless := page(true, part("re_1", "succeeded", 1))
	for name, c := range map[string]struct {
		settings providers.Settings
		api      answers
		want     string
	}{
		"an unknown id": {sandbox, answers{}, providers.ErrNotFound.Error()},
		"a wrong key":   {providers.Settings{APIKey: "rk_other"}, answers{}, providers.ErrKeyRefused.Error()},
		"a test key": {
			providers.Settings{APIKey: apiKey, Environment: "production"}, answers{byID: `{"livemode": false, ` + paid[1:]},
			"test-mode key",
		},
		"a rate limit":      {sandbox, answers{byID: "429{}"}, "rate limit"},
		"a refusal":         {sandbox, answers{byID: `400{"error": {"message": "No."}}`}, `HTTP 400: "No."`},
		"a proxy's 404":     {sandbox, answers{byID: "404<html>"}, "HTTP 404"},
		"a page of HTML":    {sandbox, answers{byID: "<html>"}, "not a JSON object"},
		"another payment":   {sandbox, answers{byID: edit(paid, "pi_1", "pi_2")}, `answered with "pi_2"`},
		"another order":     {sandbox, answers{byID: edit(paid, `"A"`, `"B"`)}, `another order, "B"`},
		"an unknown status": {sandbox, answers{byID: edit(paid, "succeeded", "new")}, "not a known status"},
		"refunds that fail": {sandbox, answers{byID: paid, refunds: "500{}"}, "HTTP 500"},
		"refunds never done": {
			sandbox, answers{byID: paid, refunds: endless, refunds + "&starting_after=re_1": endless}, "runs past",
		},
	} {
		answer, err := ask(t, c.settings, c.api, providers.Query{Ref: "A", IDs: []string{"pi_1"}})
		if err == nil || !strings.Contains(err.Error(), c.want) || len(answer.Observations) > 0 {
			t.Errorf("%s: %v, want %s", name, err, c.want)
		}
	}
	if _, err := ask(t, sandbox, answers{}, providers.Query{Ref: "A"}); !errors.Is(err, providers.ErrNotFound) {
		t.Errorf("an empty search: %v", err)
	}
	if open(t, providers.Settings{}).CanLook() == nil {
		t.Error("it can look with no api_key")
	}
}
