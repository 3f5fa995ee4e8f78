package generic

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/internal/gatewaytest"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/signatures"
	"github.com/sekali/sekali/statemachine"
)

func withProof(t testing.TB, proof providers.ProofSettings, secrets ...string) providers.Settings {
	settings := recipes(t)["chapa"]
	settings.Proof, settings.Secrets = proof, secrets
	return settings
}

func TestEveryHashAndEncoding(t *testing.T) {
	for hash := range hashes {
		for encoding := range encodings {
			settings := withProof(t, providers.ProofSettings{Type: "hmac", Header: "X-Mac", Hash: hash, Encoding: encoding}, secret)
			callback, err := fixtures.Generic(fixtures.Account{Secret: secret, Keys: SampleKeys(settings)},
				fixtures.Notice{Status: statemachine.Paid})
			if err == nil {
				err = gatewaytest.Open(t, Kind, settings).Verify(&providers.Request{Header: callback.Header, Body: callback.Body})
			}
			if err != nil {
				t.Errorf("%s in %s: %v", hash, encoding, err)
			}
		}
	}
}

func standardRequest(id, timestamp, signature, body string, received time.Time) *providers.Request {
	header := http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {signature}}
	return &providers.Request{Header: header, Body: []byte(body), ReceivedAt: received}
}

func TestStandardWebhooksVectors(t *testing.T) {
	var vectors []struct {
		Secret, ID, Body, Signature string
		Timestamp                   int64
		Valid                       bool
	}
	if err := json.Unmarshal(testenv.Sample(t, "standard-webhooks/vectors.json"), &vectors); err != nil || len(vectors) == 0 {
		t.Fatal(err)
	}
	for _, v := range vectors {
		provider := gatewaytest.Open(t, Kind, withProof(t, providers.ProofSettings{Type: "standard_webhooks"}, "whsec_b2xk", v.Secret))
		for age, want := range map[time.Duration]signatures.Cause{
			0: "", 5 * time.Minute: "", 6 * time.Minute: signatures.Clock, -6 * time.Minute: signatures.Clock,
		} {
			if !v.Valid {
				want = signatures.WrongKey
			}
			for _, list := range []string{v.Signature, "v1,AAAA v1,! " + v.Signature + " v2,AAAA"} {
				req := standardRequest(v.ID, strconv.FormatInt(v.Timestamp, 10), list, v.Body, time.Unix(v.Timestamp, 0).Add(age))
				if got := gatewaytest.Cause(provider.Verify(req)); got != want {
					t.Errorf("%s after %s gave %q, want %q", list, age, got, want)
				}
			}
		}
	}
}

func FuzzStandardWebhooksHeaders(f *testing.F) {
	provider := gatewaytest.Open(f, Kind, withProof(f, providers.ProofSettings{Type: "standard_webhooks"}, "whsec_b2xk"))
	f.Add("msg", "1614265330", "v1,AAAA v1a,AAAA v1,")
	f.Add("", "-1", " ")
	f.Add("msg", "99999999999999999999", "v1")
	f.Fuzz(func(t *testing.T, id, timestamp, list string) {
		if provider.Verify(standardRequest(id, timestamp, list, "{}", time.Unix(1614265330, 0))) == nil {
			t.Error("a guess passed")
		}
	})
}

func TestSecretInTheURLIsShownNowhere(t *testing.T) {
	provider := recipe(t, "addispay")
	router := provider.(providers.Router)
	for service, want := range map[string]signatures.Cause{
		"/" + secret: "", "/" + secret + "/": "", "": signatures.Missing,
		"/" + secret + "x": signatures.WrongKey, "/" + secret[1:]: signatures.WrongKey, "/" + secret + "/x": signatures.WrongKey,
	} {
		req := &providers.Request{Path: "/hooks/a" + service, Service: service, Body: []byte(`{"url":"/hooks/a/` + secret + `"}`)}
		err, kept := provider.Verify(req), provider.Keep(req)
		shown := fmt.Sprint(err, kept.Service, kept.Header, string(kept.Body), router.Services())
		if !router.Serves(service) || gatewaytest.Cause(err) != want || strings.Contains(shown, secret[1:]) {
			t.Errorf("%q gave %s", service, shown)
		}
	}
	if _, routes := recipe(t, "chapa").(providers.Router); routes {
		t.Error("a source with another proof serves paths below its own")
	}
}

func TestReplyAndTimeZone(t *testing.T) {
	settings := recipes(t)["chapa"]
	settings.Reply = providers.ReplySettings{Status: http.StatusAccepted, Body: "ACCEPTED"}
	settings.UTCOffset = "+03:00"
	provider := gatewaytest.Open(t, Kind, settings)
	if got := provider.Reply(nil, providers.Verdict{}); got.Status != http.StatusAccepted || string(got.Body) != "ACCEPTED" {
		t.Errorf("success is answered %+v", got)
	}
	if got := provider.Reply(nil, providers.Verdict{Unavailable: true}); string(got.Body) == "ACCEPTED" {
		t.Error("a callback that was not stored is accepted")
	}
	got := gatewaytest.Observe(t, provider, strings.Replace(chapaPaid, "{", `{"updated_at":"2027-01-02 00:30:00",`, 1))
	if !got.PaidAt.Equal(time.Date(2027, 1, 1, 21, 30, 0, 0, time.UTC)) {
		t.Errorf("paid at %s", got.PaidAt)
	}
}

func TestEachBadKeyIsNamed(t *testing.T) {
	type settings = providers.Settings
	for want, edit := range map[string]func(*settings){
		"secrets proof.type fields.ref fields.id fields.amount fields.status currency statuses amount_unit": func(s *settings) {
			*s = settings{}
		},
		"proof.header proof.hash proof.encoding": func(s *settings) { s.Proof = providers.ProofSettings{Type: "hmac", Hash: "md5"} },
		"proof.hash proof.encoding":              func(s *settings) { s.Proof.Type = "token" },
		"secrets":                                func(s *settings) { s.Proof, s.Secrets = providers.ProofSettings{Type: "url"}, []string{"short"} },
		"proof.header secrets":                   func(s *settings) { s.Proof = providers.ProofSettings{Type: "standard_webhooks", Header: "X"} },
		"fields.id fields.ref":                   func(s *settings) { s.Fields.Ref, s.Fields.ID = []string{"a", "data.*"}, []string{"a..b"} },
		"live_modes":                             func(s *settings) { s.LiveModes = nil },
		"fields.refund_amount":                   func(s *settings) { s.Fields.RefundID = []string{"id"} },
		"currency utc_offset":                    func(s *settings) { s.Currency, s.UTCOffset = "birr", "EAT" },
		"reply.status reply.content_type":        func(s *settings) { s.Reply = providers.ReplySettings{Status: 302, ContentType: "a b"} },
		"statuses.a statuses.b* statuses.c statuses.ok": func(s *settings) {
			s.Statuses = map[string]string{"OK": "paid", "ok": "failed", "a": "settled", "b*": "paid", "c": "refund_failed"}
		},
	} {
		edited := recipes(t)["chapa"]
		edit(&edited)
		_, err := Kind.New(edited)
		var keys []string
		for line := range strings.Lines(fmt.Sprint(err)) {
			key, _, _ := strings.Cut(line, ": ")
			keys = append(keys, key)
		}
		if strings.Join(keys, " ") != want || strings.Contains(fmt.Sprint(err), secret) {
			t.Errorf("want %s, got:\n%v", want, err)
		}
	}
}
