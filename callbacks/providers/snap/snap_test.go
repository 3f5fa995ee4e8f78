package snap_test

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/snap"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/testenv"
)

const (
	source    = "/hooks/snap"
	debitPath = "/v1.0/debit/notify"
	qrisPath  = "/v1.0/qr/qr-mpm-notify"
	vaPath    = "/v1.0/transfer-va/payment"
	tokenPath = "/v1.0/access-token/b2b"
	secret    = "client-secret"

	paidBody = `{"originalPartnerReferenceNo":"INV/1","originalReferenceNo":"t1","latestTransactionStatus":"00",` +
		`"amount":{"value":"100.00","currency":"IDR"}}`
)

var (
	providerKey, merchantKey = testenv.NewKeyPair(), testenv.NewKeyPair()
	now                      = time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
)

type settings = providers.Settings

// open builds a sandbox source. Given no proof of its own, it trusts both secret and providerKey.
func open(t testing.TB, s settings) providers.Provider {
	t.Helper()
	s.Environment, s.APIURL = cmp.Or(s.Environment, "sandbox"), cmp.Or(s.APIURL, "http://127.0.0.1:0")
	if s.Secrets == nil && s.PublicKeys == nil {
		s.Secrets, s.PublicKeys = []string{secret}, []string{providerKey.Public}
	}
	provider, err := snap.Kind.New(s)
	if err != nil {
		t.Fatal(err)
	}
	return provider
}

func request(service, body string) *providers.Request {
	return &providers.Request{Path: source + service, Service: service, Header: http.Header{}, Body: []byte(body), ReceivedAt: now}
}

// signed returns a call on a service, signed for a path, with RSA unless the dialect has only HMAC.
func signed(t testing.TB, dialect, path, service, body string) *providers.Request {
	t.Helper()
	keys := map[string]string{"dialect": dialect, "provider_private_key": providerKey.Private}
	callback, err := fixtures.SignSnap(fixtures.Account{Secret: secret, Path: path, Keys: keys}, "", []byte(body), now)
	if err != nil {
		t.Fatal(err)
	}
	req := request(service, body)
	req.Header = callback.Header
	return req
}

// codeOf returns a reply's response code, which must begin with its HTTP status.
func codeOf(t *testing.T, reply providers.Reply) string {
	t.Helper()
	code := gjson.GetBytes(reply.Body, "responseCode")
	if len(code.Str) != 7 || int(code.Int()/10_000) != reply.Status || !gjson.ValidBytes(reply.Body) ||
		reply.ContentType != "application/json" || reply.Header.Get("X-TIMESTAMP") == "" {
		t.Errorf("HTTP %d, %v, %s", reply.Status, reply.Header, reply.Body)
	}
	return code.Str
}

func verdictCode(t *testing.T, provider providers.Provider, req *providers.Request) string {
	t.Helper()
	return codeOf(t, provider.Reply(req, providers.Verdict{Rejection: provider.Verify(req)}))
}

func TestBadSettingsAreNamed(t *testing.T) {
	public, secrets := []string{providerKey.Public}, []string{secret}
	for want, s := range map[string]settings{
		"dialect: must be one of bca, dana":   {Dialect: "nicepay"},
		"public_keys: is required where":      {},
		"public_keys: is required: the":       {Dialect: "midtrans", Secrets: secrets},
		"secrets: is required":                {Dialect: "doku", PublicKeys: public},
		"public_keys: key 2: it is a private": {PublicKeys: []string{providerKey.Public, providerKey.Private}},
		"private_key: it is not":              {PublicKeys: public, PrivateKey: providerKey.Public},
		"merchant_id: is required":            {Dialect: "dana", PublicKeys: public, Environment: "production"},
		"open_order: ":                        {PublicKeys: public, OpenOrder: "a\nb"},
	} {
		if _, err := snap.Kind.New(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestServices(t *testing.T) {
	for _, c := range []struct {
		dialect, path string
		want          bool
	}{
		{"dana", "", true}, {"midtrans", "/v1.0/qr/notify", true}, {"midtrans", "/v1.0/va/notify/", true},
		{"doku", "/v1.1/transfer-va/payment", true}, {"bca", "/openapi" + tokenPath, true}, {"dana", debitPath + ".htm", true},
		{"midtrans", tokenPath, false}, {"bca", vaPath, false}, {"standard", "/v1.0/transfer-va/inquiry", false},
	} {
		if got := open(t, settings{Dialect: c.dialect}).(providers.Router).Serves(c.path); got != c.want {
			t.Errorf("%s serves %q: %t", c.dialect, c.path, got)
		}
	}
	if got := open(t, settings{Dialect: "bca"}).(providers.Router).Services(); !slices.Equal(got, []string{qrisPath, tokenPath}) {
		t.Errorf("bca lists %q", got)
	}
}

func TestEveryVerdictHasItsCode(t *testing.T) {
	provider := open(t, settings{})
	for path, service := range map[string]string{debitPath: "56", qrisPath: "52", vaPath: "25", "/v1.0/qr/qr-cpm-notify": "79", "": "56"} {
		sign := func(body string) *providers.Request { return signed(t, "standard", source+path, path, body) }
		edited, broken := sign(paidBody), sign(paidBody)
		edited.Body, broken.Body = []byte("{}"), []byte("{")
		got := []string{
			verdictCode(t, provider, sign(paidBody)), verdictCode(t, provider, sign(`{"trxId":"unreadable`)),
			verdictCode(t, provider, edited), verdictCode(t, provider, request(path, paidBody)), verdictCode(t, provider, broken),
			codeOf(t, provider.Reply(sign(paidBody), providers.Verdict{Unavailable: true})),
		}
		for i, status := range []string{"200", "200", "401", "401", "400", "503"} {
			if got[i] != status+service+"00" {
				t.Errorf("%q, case %d: %s", path, i, got[i])
			}
		}
	}
}

func TestVirtualAccountIsEchoedAsReceived(t *testing.T) {
	provider := open(t, settings{})
	body := `{"partnerServiceId":"   12345","customerNo":12345678901234567890,"virtualAccountNo":"   12345001",` +
		`"trxId":"A","paymentRequestId":"p","paidAmount":{"value":"1.00","currency":"IDR"}}`
	for _, service := range []string{vaPath, ""} {
		data := gjson.GetBytes(provider.Reply(request(service, body), providers.Verdict{}).Body, "virtualAccountData")
		for name, sent := range gjson.Parse(body).Map() {
			if got := data.Get(name).Raw; got != sent.Raw {
				t.Errorf("%s came back as %s", name, got)
			}
		}
		if data.Get("paymentFlagStatus").Str != "00" || data.Get("paymentFlagReason.indonesia").Str == "" {
			t.Errorf("no flag in %s", data.Raw)
		}
	}
	if reply := provider.Reply(request(vaPath, body), providers.Verdict{Unavailable: true}); strings.Contains(string(reply.Body), "Flag") {
		t.Errorf("a payment that was not stored is accepted: %s", reply.Body)
	}
}

func TestKeepDropsTheTokenAndNamesTheService(t *testing.T) {
	req := signed(t, "doku", "/pay"+qrisPath, "", paidBody)
	req.Path = "/pay" + qrisPath
	kept := open(t, settings{Dialect: "doku"}).Keep(req)
	if kept.Service != qrisPath || kept.Header.Get("Authorization") != "" || kept.Header.Get("X-SIGNATURE") == "" {
		t.Errorf("kept %q, %v", kept.Service, kept.Header)
	}
}
