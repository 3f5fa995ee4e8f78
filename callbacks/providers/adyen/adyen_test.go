package adyen

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/signatures"
)

var (
	key           = strings.Repeat("a1", 32)
	authorisation = fixtures.AdyenEvent{Code: "AUTHORISATION", ID: "PAY", Ref: "A", Amount: 100, Currency: "EUR"}
)

func open(t testing.TB, settings providers.Settings) providers.Provider {
	t.Helper()
	settings.Capture = cmp.Or(settings.Capture, "automatic")
	if settings.Secrets == nil {
		settings.Secrets = []string{key}
	}
	p, err := Kind.New(settings)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func send(t testing.TB, keys map[string]string, events ...fixtures.AdyenEvent) *providers.Request {
	t.Helper()
	callback, err := fixtures.AdyenEvents(fixtures.Account{Secret: key, Keys: keys}, time.Unix(1767225600, 0), events...)
	if err != nil {
		t.Fatal(err)
	}
	return &providers.Request{Header: callback.Header, Body: callback.Body}
}

func edited(req *providers.Request, pairs ...string) *providers.Request {
	return &providers.Request{Header: req.Header, Body: []byte(strings.NewReplacer(pairs...).Replace(string(req.Body)))}
}

func cause(err error) signatures.Cause {
	if failure, failed := errors.AsType[*signatures.Failure](err); failed {
		return failure.Cause
	}
	return ""
}

func TestSignatureVectors(t *testing.T) {
	var vectors struct {
		Items []struct {
			Name string
			Key  string `json:"key_hex"`
			Item json.RawMessage
		} `json:"standard_webhook"`
	}
	if err := json.Unmarshal(testenv.Sample(t, "adyen/hmac-vectors.json"), &vectors); err != nil || len(vectors.Items) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	for _, v := range vectors.Items {
		req := &providers.Request{Body: fmt.Appendf(nil, `{"notificationItems": [{"NotificationRequestItem": %s}]}`, v.Item)}
		if err := open(t, providers.Settings{Secrets: []string{key, v.Key}}).Verify(req); err != nil {
			t.Errorf("%s: %v", v.Name, err)
		}
		if got := cause(open(t, providers.Settings{}).Verify(req)); got != signatures.WrongKey {
			t.Errorf("%s under another key: %q", v.Name, got)
		}
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	second, colon := authorisation, authorisation
	second.ID, second.Ref, colon.Ref = "OTHER", "B", "x:A"
	one, two := send(t, nil, authorisation), send(t, nil, authorisation, second)
	for name, c := range map[string]struct {
		req  *providers.Request
		want signatures.Cause
	}{
		"two items":             {two, ""},
		"a boolean success":     {edited(one, `"success":"true"`, `"success":true`), ""},
		"a report's file name":  {send(t, nil, fixtures.AdyenEvent{Code: "REPORT_AVAILABLE", ID: "at_12:00.csv"}), ""},
		"the first is changed":  {edited(two, `"A"`, `"C"`), signatures.WrongKey},
		"the second is changed": {edited(two, `"B"`, `"C"`), signatures.WrongKey},
		"success is changed":    {edited(one, `"success":"true"`, `"success":"false"`), signatures.WrongKey},
		"an unsigned extra":     {edited(one, `}}]`, `}},{}]`), signatures.Missing},
		"text moved at a colon": {edited(send(t, nil, colon), `"x:A"`, `"A"`, `ECOM"`, `ECOM:x"`), signatures.Malformed},
		"a repeated field":      {edited(one, `"success"`, `"eventCode":"REFUND","success"`), signatures.Unreadable},
		"no items":              {send(t, nil), signatures.Unreadable},
		"too many items":        {send(t, nil, slices.Repeat([]fixtures.AdyenEvent{second}, maxItems+1)...), signatures.Unreadable},
		"a form":                {&providers.Request{Body: []byte("eventCode=AUTHORISATION")}, signatures.Unreadable},
	} {
		if got := cause(open(t, providers.Settings{}).Verify(c.req)); got != c.want {
			t.Errorf("%s: cause %q, want %q", name, got, c.want)
		}
	}
}

func TestBasicAuthIsCheckedBesideTheSignatureAndNotKept(t *testing.T) {
	p := open(t, providers.Settings{BasicUser: "adyen", BasicPassword: "right"})
	as := func(user, password string) *providers.Request {
		return send(t, map[string]string{"basic_user": user, "basic_password": password}, authorisation)
	}
	bearer := as("", "")
	bearer.Header.Set("Authorization", "Bearer right")
	for req, want := range map[*providers.Request]signatures.Cause{
		as("adyen", "right"): "", as("adyen", "wrong"): signatures.WrongKey, as("other", "right"): signatures.WrongKey,
		as("", ""): signatures.Missing, bearer: signatures.Malformed,
		edited(as("adyen", "right"), `"A"`, `"B"`): signatures.WrongKey,
	} {
		if got, kept := cause(p.Verify(req)), p.Keep(req); got != want || kept.Header.Get("Authorization") != "" {
			t.Errorf("%v: cause %q, want %q; kept %v", req.Header, got, want, kept.Header)
		}
	}
}

func TestOnlySuccessSaysAccepted(t *testing.T) {
	for _, verdict := range []providers.Verdict{{}, {Unavailable: true}, {Rejection: signatures.Fail(signatures.WrongKey, "no")}} {
		reply := open(t, providers.Settings{}).Reply(nil, verdict)
		if bytes.Contains(reply.Body, []byte("[accepted]")) != (reply.Status == http.StatusOK) {
			t.Errorf("%d %s", reply.Status, reply.Body)
		}
	}
}

func TestBadSettingsAreAllNamed(t *testing.T) {
	_, err := Kind.New(providers.Settings{Secrets: []string{key, "HIDDEN"}, BasicPassword: "HIDDEN"})
	for _, name := range []string{"secrets: entry 2", "capture:", "basic_user:"} {
		if err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "HIDDEN") {
			t.Errorf("%s is not named, or a secret is shown: %v", name, err)
		}
	}
}

// FuzzWhatVerifiesSaysTheSame checks that no change to a signed body alters the money or the order that it reports.
func FuzzWhatVerifiesSaysTheSame(f *testing.F) {
	event := authorisation
	event.Ref = "x:A"
	p := open(f, providers.Settings{})
	f.Add(send(f, nil, event).Body)
	f.Add(edited(send(f, nil, event), `"x:A"`, `"A"`, `ECOM"`, `ECOM:x"`).Body)
	f.Fuzz(func(t *testing.T, body []byte) {
		req := &providers.Request{Body: body}
		if p.Verify(req) != nil {
			return
		}
		items, _ := p.Translate(req)
		for _, item := range items {
			if item.Ref != event.Ref || item.Amount != event.Amount || item.IDs[0] != event.ID {
				t.Errorf("%s verifies and reads %+v", body, item)
			}
		}
	})
}

func BenchmarkVerifyAndTranslate(b *testing.B) {
	event := authorisation
	event.Currency = money.IDR
	sent, p := send(b, nil, event), open(b, providers.Settings{})
	for b.Loop() {
		req := &providers.Request{Header: sent.Header, Body: sent.Body}
		if _, err := p.Translate(req); errors.Join(err, p.Verify(req)) != nil || p.Keep(req).Body == nil {
			b.Fatal("the sample does not pass")
		}
	}
}
