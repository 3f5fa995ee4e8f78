// Package gatewaytest holds the steps that the tests of several providers share.
package gatewaytest

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/signatures"
	"github.com/sekali/sekali/statemachine"
)

// Open builds a provider from settings that must be right.
func Open(t testing.TB, kind providers.Kind, settings providers.Settings) providers.Provider {
	t.Helper()
	provider, err := kind.New(settings)
	if err != nil {
		t.Fatal(err)
	}
	return provider
}

// Looker builds a provider whose API is a loopback server, which answers with a status and a body.
func Looker(
	t *testing.T, kind providers.Kind, settings providers.Settings, answer func(*http.Request) (int, string),
) providers.Looker {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		status, body := answer(req)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // the caller's own assertions show a lost answer
	}))
	t.Cleanup(server.Close)
	settings.APIURL = server.URL
	return Open(t, kind, settings).(providers.Looker)
}

// A Refusal is an answer of a status API that must give an error, and some words of that error.
type Refusal struct {
	Status     int
	Body, Want string
}

// CheckRefusals gives each answer to a look-up.
func CheckRefusals(t *testing.T, kind providers.Kind, settings providers.Settings, query providers.Query, refusals []Refusal) {
	t.Helper()
	for _, r := range append(refusals,
		Refusal{http.StatusUnauthorized, "", providers.ErrKeyRefused.Error()},
		Refusal{http.StatusNotFound, "{}", providers.ErrNotFound.Error()},
		Refusal{http.StatusTooManyRequests, "", "rate limit"},
		Refusal{http.StatusBadGateway, "not found", "502"},
	) {
		looker := Looker(t, kind, settings, func(*http.Request) (int, string) { return r.Status, r.Body })
		answer, err := looker.Lookup(t.Context(), query)
		if err == nil || !strings.Contains(err.Error(), r.Want) || len(answer.Observations) > 0 {
			t.Errorf("%d %s gave %+v, %v; want %q", r.Status, r.Body, answer.Observations, err, r.Want)
		}
	}
}

// Observe translates a body that must hold one observation that can be booked.
func Observe(t *testing.T, provider providers.Provider, body string) statemachine.Observation {
	t.Helper()
	items, err := provider.Translate(&providers.Request{Body: []byte(body)})
	if err != nil || len(items) != 1 || items[0].Ignore != "" {
		t.Fatalf("%s gave %+v, %v", body, items, err)
	}
	if err := items[0].Check(); err != nil {
		t.Fatalf("%s: %v", body, err)
	}
	return items[0].Observation
}

// CheckUnreadable checks that each body fails to translate, with an error that holds its key.
func CheckUnreadable(t *testing.T, provider providers.Provider, bodies map[string]string) {
	t.Helper()
	for want, body := range bodies {
		if _, err := provider.Translate(&providers.Request{Body: []byte(body)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", body, err, want)
		}
	}
}

// Fold folds observations that must neither wait nor conflict into one payment.
func Fold(t *testing.T, observations ...statemachine.Observation) *statemachine.Payment {
	t.Helper()
	payment := &statemachine.Payment{}
	for _, o := range observations {
		if payment.ID != "" && o.IDs[0] != payment.ID || payment.Awaits(&o) || payment.Conflict(&o) != "" {
			t.Fatalf("%+v does not join %+v", o, payment)
		}
		payment.Fold(&o)
	}
	return payment
}

// Cause is why a proof failed, or empty if it held.
func Cause(err error) signatures.Cause {
	if failure, failed := errors.AsType[*signatures.Failure](err); failed {
		return failure.Cause
	}
	if err != nil {
		return "an error with no cause"
	}
	return ""
}
