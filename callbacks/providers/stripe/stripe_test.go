package stripe

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v85/webhook"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/signatures"
	"github.com/sekali/sekali/statemachine"
)

const secret = "whsec_unit"

var now = time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)

func open(t testing.TB, settings providers.Settings) *provider {
	t.Helper()
	settings.APIURL = cmp.Or(settings.APIURL, "http://127.0.0.1:0")
	if settings.Secrets == nil {
		settings.Secrets = []string{secret}
	}
	p, err := Kind.New(settings)
	if err != nil {
		t.Fatal(err)
	}
	return p.(*provider)
}

func signedAs(body string, at time.Time, headers ...string) *providers.Request {
	return &providers.Request{Header: http.Header{signatureHeader: headers}, Body: []byte(body), ReceivedAt: at}
}

func paidSample(t testing.TB) fixtures.Callback {
	t.Helper()
	callback, err := fixtures.Stripe(fixtures.Account{Secret: secret}, fixtures.Notice{
		Ref: "A", PaymentID: "pi_1", Status: statemachine.Paid, Amount: 100, Currency: money.IDR, At: now,
	})
	if err != nil {
		t.Fatal(err)
	}
	return callback
}

func TestSignatureVectors(t *testing.T) {
	var vectors struct {
		Headers []struct {
			Name, Body, Secret, Header string
			Now                        int64
			Valid                      bool
		} `json:"generated_headers"`
	}
	if err := json.Unmarshal(testenv.Sample(t, "stripe/signature-vectors.json"), &vectors); err != nil || len(vectors.Headers) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	for _, v := range vectors.Headers {
		err := open(t, providers.Settings{Secrets: []string{v.Secret}}).Verify(signedAs(v.Body, time.Unix(v.Now, 0), v.Header))
		if (err == nil) != v.Valid {
			t.Errorf("%s: %v, want valid %t", v.Name, err, v.Valid)
		}
	}
}

func TestAgreesWithStripesLibrary(t *testing.T) {
	callback := paidSample(t)
	if err := webhook.ValidatePayloadIgnoringTolerance(callback.Body, callback.Header.Get(signatureHeader), secret); err != nil {
		t.Errorf("Stripe's library refuses the sample: %v", err)
	}
	for _, body := range []string{string(callback.Body), "", "{\r\n \"a\": \"é\\/😀\"\r\n}\n"} {
		signed := webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: []byte(body), Secret: secret,
			Timestamp: now})
		if err := open(t, providers.Settings{}).Verify(signedAs(body, now, signed.Header)); err != nil {
			t.Errorf("%q: %v", body, err)
		}
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	good := fixtures.StripeHeader(secret, now.Unix(), []byte("{}")).Get(signatureHeader)
	stamp, v1, _ := strings.Cut(good, ",")
	for name, c := range map[string]struct {
		req  *providers.Request
		want signatures.Cause
	}{
		"a broken v1 beside the right one": {signedAs("{}", now, stamp+",v1=zz,v1=00,"+v1), ""},
		"no header":                        {signedAs("{}", now), signatures.Missing},
		"two headers":                      {signedAs("{}", now, good, good), signatures.Malformed},
		"two times":                        {signedAs("{}", now, stamp+","+good), signatures.Malformed},
		"a huge time":                      {signedAs("{}", now, "t=9223372036854775807,"+v1), signatures.Malformed},
		"no v1":                            {signedAs("{}", now, stamp), signatures.Malformed},
		"an empty v1":                      {signedAs("{}", now, stamp+",v1="), signatures.Missing},
		"another body":                     {signedAs("{ }", now, good), signatures.WrongKey},
		"received late":                    {signedAs("{}", now.Add(301*time.Second), good), signatures.Clock},
	} {
		var got signatures.Cause
		if failure, failed := errors.AsType[*signatures.Failure](open(t, providers.Settings{}).Verify(c.req)); failed {
			got = failure.Cause
		}
		if got != c.want {
			t.Errorf("%s: cause %q, want %q", name, got, c.want)
		}
	}
}

func TestKeepDropsClientSecrets(t *testing.T) {
	body := event("payment_intent.requires_action", intent("requires_action", 0)+`, "client_secret" : "pi_1_secret_HIDDEN",
		"description": "the \"client_secret\": \"stays\"", "source": {"client_secret": "src_client_secret_HID\"DEN"},
		"next_action": {"url": "https://hooks.example/3ds?payment_intent_client_secret=pi_1_secret_HIDDEN\u0026source=x",
		"return": "https://shop.example/?next=x%26client_secret%3Dpi_1_secret_HIDDEN"}`)
	p := open(t, providers.Settings{})
	kept := p.Keep(&providers.Request{Header: http.Header{"Authorization": {"Basic HIDDEN"}}, Body: []byte(body)})
	if text := fmt.Sprintf("%s %s", kept.Header, kept.Body); strings.Contains(text, "DEN") || !strings.Contains(text, "stays") {
		t.Errorf("kept %s", text)
	}
	if got, want := translate(t, p, string(kept.Body)), translate(t, p, body); !reflect.DeepEqual(got, want) {
		t.Errorf("once stored it reads %+v, want %+v", got, want)
	}
}

func TestBadSettingsAreAllNamed(t *testing.T) {
	_, err := Kind.New(providers.Settings{RefMetadata: "metadata[order_id]", APIKey: "pk_live_HIDDEN"})
	for _, key := range []string{"secrets:", "ref_metadata:", "api_key:"} {
		if err == nil || !strings.Contains(err.Error(), key) || strings.Contains(err.Error(), "HIDDEN") {
			t.Errorf("%s is not named, or a key is shown: %v", key, err)
		}
	}
}

func FuzzSignatureHeader(f *testing.F) {
	callback, p := paidSample(f), open(f, providers.Settings{})
	good := callback.Header.Get(signatureHeader)
	_, mac, _ := strings.Cut(good, "v1=")
	for _, seed := range []string{good, good + ",v0=1,x", "t=,v1=", "t=-1,v1=00", ",,=,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		if p.Verify(signedAs(string(callback.Body), now, header)) == nil && !strings.Contains(strings.ToLower(header), mac) {
			t.Errorf("%q passes without the signature", header)
		}
	})
}

func FuzzRedact(f *testing.F) {
	f.Add(paidSample(f).Body)
	f.Add([]byte(`["client_secret",{"client_secret":"\\","a":"client_secret=a_secret_b\"","b":{"client_secret":null}}]`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if kept := redact(body); json.Valid(body) && (!json.Valid(kept) || !bytes.Equal(redact(kept), kept)) {
			t.Errorf("%q became %q", body, kept)
		}
	})
}

func BenchmarkVerifyAndTranslate(b *testing.B) {
	callback, p := paidSample(b), open(b, providers.Settings{})
	for b.Loop() {
		req := &providers.Request{Header: callback.Header, Body: callback.Body, ReceivedAt: now}
		if _, err := p.Translate(req); errors.Join(err, p.Verify(req)) != nil || p.Keep(req).Body == nil {
			b.Fatal("the sample does not pass")
		}
	}
}
