package catalog_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/catalog"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/signatures"
	"github.com/sekali/sekali/statemachine"
)

func TestEveryProviderIsInTheSuite(t *testing.T) {
	tested := map[string]bool{}
	for name := range subjects {
		tested[named(name).kind] = true
	}
	for _, kind := range catalog.Kinds {
		if !tested[kind.Name] || fixtures.Senders[kind.Name] == nil {
			t.Errorf("%s needs an entry in subjects and one in fixtures.Senders", kind.Name)
		}
		if _, err := kind.New(providers.Settings{Environment: "sandbox"}); err == nil {
			t.Errorf("%s accepts a source with no secret", kind.Name)
		}
	}
}

func TestEitherSecretPassesWhileRotating(t *testing.T) {
	forEach(t, func(t *testing.T, s subject, _ providers.Provider) {
		provider := s.open(t, s.secrets[:]...)
		for i, secret := range s.secrets {
			if err := provider.Verify(s.paid(t, secret)); err != nil {
				t.Errorf("secret %d: %v", i, err)
			}
		}
	})
}

// wantRejected checks that a request fails with a cause, is answered 401 or 400, and gives no secret away.
func (s subject) wantRejected(t *testing.T, provider providers.Provider, req *providers.Request) signatures.Cause {
	t.Helper()
	err := provider.Verify(req)
	failure, isFailure := errors.AsType[*signatures.Failure](err)
	if !isFailure || failure.Cause == "" || failure.Detail == "" {
		t.Fatalf("Verify gave %v, want a failure with a cause", err)
	}
	reply := provider.Reply(req, providers.Verdict{Rejection: err})
	if reply.Status != http.StatusUnauthorized && reply.Status != http.StatusBadRequest {
		t.Errorf("a rejection is answered %d", reply.Status)
	}
	if bytes.Contains(reply.Body, []byte(failure.Detail)) {
		t.Errorf("the reply tells the sender why: %s", reply.Body)
	}
	s.wantNoSecret(t, "the error", err)
	s.wantNoSecret(t, "the reply", reply.Header, reply.Body)
	kept := provider.Keep(req)
	s.wantNoSecret(t, "what is kept", kept.Service, kept.Header, kept.Body)
	return failure.Cause
}

func (s subject) wantNoSecret(t *testing.T, where string, values ...any) {
	t.Helper()
	for _, secret := range s.secrets {
		if strings.Contains(fmt.Sprintf("%s", values), secret) {
			t.Errorf("%s holds a secret", where)
		}
	}
}

func TestWrongKeyIsRejected(t *testing.T) {
	forEach(t, func(t *testing.T, s subject, provider providers.Provider) {
		if cause := s.wantRejected(t, provider, s.paid(t, s.secrets[1])); cause != signatures.WrongKey {
			t.Errorf("the cause is %s", cause)
		}
	})
}

func TestMissingProofIsRejected(t *testing.T) {
	forEach(t, func(t *testing.T, s subject, provider providers.Provider) {
		req := s.paid(t, s.secrets[0])
		req.Header = req.Headers("Content-Type")
		if s.settings.Proof.Type == "url" {
			req.Service = ""
		}
		if s.proofField != "" {
			req.Body = bytes.ReplaceAll(req.Body, []byte(s.proofField), []byte("other"))
		}
		if cause := s.wantRejected(t, provider, req); cause != signatures.Missing {
			t.Errorf("the cause is %s", cause)
		}
	})
}

func TestTamperingIsRejected(t *testing.T) {
	for what, edit := range map[string][2]string{"reference": {orderRef, "INV-1002"}, "amount": {"150000", "950000"}} {
		t.Run(what, func(t *testing.T) {
			forEach(t, func(t *testing.T, s subject, provider providers.Provider) {
				if s.tokenOnly {
					t.Skip("its proof does not cover the body")
				}
				req := s.paid(t, s.secrets[0])
				s.wantRejected(t, provider, withBody(req, bytes.ReplaceAll(req.Body, []byte(edit[0]), []byte(edit[1]))))
			})
		})
	}
}

func TestTranslationSaysWhatTheNoticeSaid(t *testing.T) {
	forEach(t, func(t *testing.T, s subject, provider providers.Provider) {
		for _, status := range plainStatuses {
			want, n := outcome{Status: status}, notice(status)
			if status == statemachine.Paid {
				want.Paid = price
			}
			for _, n.Channel = range channels {
				req := s.send(t, s.secrets[0], n)
				if req == nil {
					continue
				}
				observations := observe(t, provider, req)
				got, first := fold(t, observations), observations[0]
				if got != want || first.Ref != orderRef || first.Pays() && first.Currency != money.IDR {
					t.Errorf("%s on channel %q gave %+v from %+v", status, n.Channel, got, first)
				}
			}
		}
	})
}

func TestAwkwardReferenceSurvives(t *testing.T) {
	forEach(t, func(t *testing.T, s subject, provider providers.Provider) {
		for _, ref := range []string{"INV/2027/01#7 b", `a:b\c"d&e=f+g%20<é>`, "000123"} {
			n := notice(statemachine.Paid)
			n.Ref = ref
			if got := observe(t, provider, s.send(t, s.secrets[0], n))[0].Ref; got != ref {
				t.Errorf("%q became %q", ref, got)
			}
		}
	})
}

func TestWhatIsKeptHasNoSecretAndReadsTheSame(t *testing.T) {
	forEach(t, func(t *testing.T, s subject, provider providers.Provider) {
		for _, req := range s.everything(t) {
			observe(t, provider, req)
			want, _ := provider.Translate(req)
			kept := provider.Keep(req)
			s.wantNoSecret(t, "what is kept", kept.Service, kept.Header, kept.Body)
			got, err := provider.Translate(&providers.Request{
				Service: kept.Service, Header: kept.Header, Body: kept.Body, ReceivedAt: req.ReceivedAt,
			})
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("once stored it reads %+v, %v; want %+v", got, err, want)
			}
		}
	})
}

func TestReplies(t *testing.T) {
	forEach(t, func(t *testing.T, s subject, provider providers.Provider) {
		for _, req := range s.everything(t) {
			if status := provider.Reply(req, providers.Verdict{}).Status; status/100 != 2 {
				t.Errorf("success is answered %d", status)
			}
			if status := provider.Reply(req, providers.Verdict{Unavailable: true}).Status; status != http.StatusServiceUnavailable {
				t.Errorf("unavailable is answered %d", status)
			}
		}
	})
}

func TestAnyOrderEndsTheSame(t *testing.T) {
	pending, paid := notice(statemachine.Pending), notice(statemachine.Paid)
	first, second := price/3, price/5
	// A provider that lacks a history's last notice skips that history.
	histories := []struct {
		notices []fixtures.Notice
		want    outcome
	}{
		{[]fixtures.Notice{pending, notice(statemachine.Failed), paid}, outcome{Status: statemachine.Paid, Paid: price}},
		{[]fixtures.Notice{pending, notice(statemachine.Authorized), paid}, outcome{Status: statemachine.Paid, Paid: price}},
		{[]fixtures.Notice{pending, notice(statemachine.Expired), paid}, outcome{Status: statemachine.Paid, Paid: price}},
		{[]fixtures.Notice{pending, notice(statemachine.Expired)}, outcome{Status: statemachine.Expired}},
		{[]fixtures.Notice{pending, notice(statemachine.Cancelled)}, outcome{Status: statemachine.Cancelled}},
		{[]fixtures.Notice{pending, paid, notice(statemachine.Reversed)}, outcome{Status: statemachine.Reversed, Paid: price}},
		{
			[]fixtures.Notice{paid, notice(statemachine.Refunded, price)},
			outcome{Status: statemachine.Paid, Paid: price, Refunded: price},
		},
		{
			[]fixtures.Notice{pending, paid, notice(statemachine.Refunded, first), notice(statemachine.Refunded, first, second)},
			outcome{Status: statemachine.Paid, Paid: price, Refunded: first + second},
		},
	}
	forEach(t, func(t *testing.T, s subject, provider providers.Provider) {
		random := rand.New(rand.NewPCG(1, 2))
		for i, history := range histories {
			var all []statemachine.Observation
			var req *providers.Request
			for _, n := range history.notices {
				if req = s.send(t, s.secrets[0], n); req != nil {
					all = append(all, observe(t, provider, req)...)
				}
			}
			for round := 0; req != nil && round < 50; round++ {
				arrivals := slices.Clone(all)
				for range random.IntN(4) {
					arrivals = append(arrivals, all[random.IntN(len(all))])
				}
				random.Shuffle(len(arrivals), reflect.Swapper(arrivals))
				if got := fold(t, arrivals); got != history.want {
					t.Fatalf("history %d ends as %+v, want %+v, after %+v", i, got, history.want, arrivals)
				}
			}
		}
	})
}

var brokenBodies = []string{
	"", " ", "null", "[]", "{}", `"text"`, "1e999", "{", `{"a":`, `{"a":1,"a":2}`, "\xff\xfe\x00", "\x1f\x8b\x08\x00", "a=%zz&a=;",
	strings.Repeat("[", 50_000), strings.Repeat(`{"data":`, 20_000) + "1" + strings.Repeat("}", 20_000),
}

// survive runs every method on a request that may be anything, authentic or not.
func survive(t *testing.T, provider providers.Provider, req *providers.Request) {
	t.Helper()
	err := provider.Verify(req)
	if _, isFailure := errors.AsType[*signatures.Failure](err); err != nil && !isFailure {
		t.Errorf("Verify gave an error with no cause: %v", err)
	}
	if status := provider.Reply(req, providers.Verdict{Rejection: err}).Status; status < 200 || status >= 500 {
		t.Errorf("%.80q is answered %d", req.Body, status)
	}
	provider.Keep(req)
	items, _ := provider.Translate(req)
	for _, item := range items {
		if item.Check() != nil {
			continue
		}
		if got := fold(t, []statemachine.Observation{item.Observation}); got.Paid < got.Refunded+got.ChargedBack {
			t.Errorf("%.80q returns more than was paid: %+v", req.Body, got)
		}
	}
}

func TestBrokenBodiesCauseNoPanic(t *testing.T) {
	forEach(t, func(t *testing.T, s subject, provider providers.Provider) {
		req := s.paid(t, s.secrets[0])
		for _, body := range brokenBodies {
			survive(t, provider, withBody(req, []byte(body)))
		}
		for length := range len(req.Body) {
			survive(t, provider, withBody(req, req.Body[:length]))
			survive(t, provider, withBody(req, slices.Concat(req.Body[:length], req.Body[length+1:])))
		}
	})
}

func FuzzProviders(f *testing.F) {
	var opened []providers.Provider
	var requests []*providers.Request
	for _, name := range slices.Sorted(maps.Keys(subjects)) {
		s := named(name)
		provider := s.open(f, s.secrets[0])
		for _, req := range s.everything(f) {
			f.Add(uint(len(requests)), req.Body)
			opened, requests = append(opened, provider), append(requests, req)
		}
	}
	f.Fuzz(func(t *testing.T, pick uint, body []byte) {
		pick %= uint(len(requests))
		survive(t, opened[pick], withBody(requests[pick], body))
	})
}
