package xendit_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/xendit"
	"github.com/sekali/sekali/statemachine"
)

const token = "Zq3made4up5token6for7tests/8"

func open(t *testing.T, settings providers.Settings) providers.Provider {
	t.Helper()
	settings.Environment, settings.Secrets = "sandbox", []string{token}
	provider, err := xendit.Kind.New(settings)
	if err != nil {
		t.Fatal(err)
	}
	return provider
}

func request(body string) *providers.Request {
	return &providers.Request{Header: http.Header{"X-Callback-Token": {token}, "Webhook-Id": {"w1"}}, Body: []byte(body)}
}

func read(t *testing.T, provider providers.Provider, body string) providers.Item {
	t.Helper()
	items, err := provider.Translate(request(body))
	if err != nil || len(items) != 1 {
		t.Fatalf("%d items, %v, from %s", len(items), err, body)
	}
	return items[0]
}

func event(name, fields string) string {
	return fmt.Sprintf(`{"event":%q,"business_id":"biz","data":{"currency":"IDR",%s}}`, name, fields)
}

// summary puts all that decides an observation's fate on one line, with long ids cut short.
func summary(o statemachine.Observation) string {
	words := []string{fmt.Sprintf("%.24s %.12s", o.Ref, o.IDs)}
	add := func(when bool, format string, args ...any) {
		if when {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	add(len(o.Parents) > 0, "under %.12s", o.Parents)
	add(o.Status != "", "%s", o.Status)
	add(o.Voids, "voids")
	add(o.Amount > 0, "%s", o.Amount.Label(o.Currency))
	add(o.Captured, "captured")
	add(o.RefundTotal > 0, "refunded %s", o.RefundTotal.Format(o.Currency))
	for _, part := range o.Parts {
		add(true, "%s:%s:%s", part.Kind, part.State, part.Amount.Format(o.Currency))
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

func TestBadKeysAreAllNamed(t *testing.T) {
	_, err := xendit.Kind.New(providers.Settings{Environment: "production", RefField: "other", APIKey: "xnd_development_abc"})
	if _, named := errors.AsType[*providers.KeyError](err); !named {
		t.Fatalf("got %v", err)
	}
	for _, key := range []string{"secrets:", "ref_field:", "api_key:"} {
		if !strings.Contains(err.Error(), key) || strings.Contains(err.Error(), "abc") {
			t.Errorf("want %s and no secret in %q", key, err)
		}
	}
}

func TestKeepRemovesTheToken(t *testing.T) {
	provider := open(t, providers.Settings{})
	for body, want := range map[string]string{
		`{"callback_authentication_token" : "an \"older\" one","a":1}`: `{"callback_authentication_token" : "[redacted]","a":1}`,
		`{"callback_authentication_token":"Zq3made4`:                   `{"callback_authentication_token":"[redacted]`,
		`{"metadata":{"url":"/cb?t=` + token + `"}}`:                   `{"metadata":{"url":"/cb?t=[redacted]"}}`,
		`{"a":"\u005Aq3made4up5token6for7tests\/8"}`:                   `{"a":"[redacted]"}`,
		"\xff not JSON " + token + token:                               "\xff not JSON [redacted][redacted]",
	} {
		kept := provider.Keep(request(body))
		if string(kept.Body) != want || len(kept.Header) != 1 || kept.Header.Get("Webhook-Id") != "w1" {
			t.Errorf("kept %v %q, want %q", kept.Header, kept.Body, want)
		}
	}
	if _, err := provider.Translate(request(event(token, `"a":1`))); err == nil || strings.Contains(err.Error(), token) {
		t.Errorf("the error is %v", err)
	}
}

func TestShortTokenLeavesReferencesAlone(t *testing.T) {
	provider, err := xendit.Kind.New(providers.Settings{Secrets: []string{"test"}})
	if err != nil {
		t.Fatal(err)
	}
	if got := string(provider.Keep(request(`{"a":"test-1","b":"test"}`)).Body); got != `{"a":"test-1","b":"[redacted]"}` {
		t.Errorf("kept %s", got)
	}
}
