package snap_test

import (
	"cmp"
	"crypto"
	"crypto/hmac"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/callbacks/providers"
)

const (
	debitStatus = "/v1.0/debit/status 54"
	qrisStatus  = "/v1.0/qr/qr-mpm-query 54"
	vaStatus    = "/v1.0/transfer-va/status "
	danaStatus  = "/payment-gateway/v1.0/debit/status.htm "
)

// fakeAPI checks each call's signature and answers by its path and service code.
type fakeAPI struct {
	sync.Mutex
	answers   map[string]string
	tokens    int
	questions []string
	seen      map[string]bool
}

func (f *fakeAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.Lock()
	defer f.Unlock()
	body, _ := io.ReadAll(r.Body)
	answer := cmp.Or(f.answers[r.URL.Path+" "+gjson.GetBytes(body, "serviceCode").Str], `{"responseCode":"4045501"}`)
	switch id := r.Header.Get("X-EXTERNAL-ID"); {
	case !f.authentic(r, body):
		answer = `{"responseCode":"4015500"}`
	case r.URL.Path == tokenPath:
		f.tokens++
		answer = cmp.Or(f.answers[tokenPath], fmt.Sprintf(`{"responseCode":"2007300","accessToken":"token%d","expiresIn":"900"}`, f.tokens))
	case id == "" || f.seen[id] || r.Header.Get("X-PARTNER-ID") == "":
		answer = `{"responseCode":"4095500"}`
	default:
		f.seen[id], f.questions = true, append(f.questions, string(body))
	}
	if !gjson.Get(answer, "insideOK").Exists() {
		w.WriteHeader(int(gjson.Get(answer, "responseCode").Int() / 10_000))
	}
	fmt.Fprint(w, answer)
}

func (f *fakeAPI) authentic(r *http.Request, body []byte) bool {
	signature, _ := base64.StdEncoding.DecodeString(r.Header.Get("X-SIGNATURE"))
	timestamp := r.Header.Get("X-TIMESTAMP")
	if token, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); found {
		mac := hmac.New(sha512.New, []byte(secret))
		fmt.Fprintf(mac, "POST:%s:%s:%x:%s", r.URL.Path, token, sha256.Sum256(body), timestamp)
		return token == fmt.Sprint("token", f.tokens) && hmac.Equal(signature, mac.Sum(nil))
	}
	message := fmt.Sprintf("POST:%s:%x:%s", r.URL.Path, sha256.Sum256(body), timestamp)
	if r.URL.Path == tokenPath {
		message = r.Header.Get("X-CLIENT-KEY") + "|" + timestamp
	}
	digest := sha256.Sum256([]byte(message))
	return rsa.VerifyPKCS1v15(&merchantKey.Key.PublicKey, crypto.SHA256, digest[:], signature) == nil
}

func start(t *testing.T, s settings, answers map[string]string) (providers.Looker, *fakeAPI) {
	t.Helper()
	api := &fakeAPI{answers: answers, seen: map[string]bool{}}
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	s.APIURL, s.ClientID, s.PartnerID, s.MerchantID = server.URL, "client", "partner", "M"
	s.PrivateKey = cmp.Or(s.PrivateKey, merchantKey.Private)
	return open(t, s).(providers.Looker), api
}

// found turns a notification into the status answer that says the same.
func found(body string) string { return `{"responseCode":"2005500",` + body[1:] }

var byRef = providers.Query{Ref: "INV/1"}

func TestLookupSaysWhatTheCallbackSays(t *testing.T) {
	for _, c := range []struct{ dialect, endpoint, service string }{
		{"midtrans", debitStatus, debitPath}, {"midtrans", qrisStatus, qrisPath},
		{"dana", danaStatus + "54", debitPath}, {"dana", danaStatus + "47", qrisPath},
	} {
		looker, _ := start(t, settings{Dialect: c.dialect}, map[string]string{c.endpoint: found(strings.Replace(paidBody, "amount", "transAmount", 1))})
		answer, err := looker.Lookup(t.Context(), byRef)
		if want := translate(t, settings{}, c.service, paidBody); err != nil || summary(answer.Observations[0]) != want {
			t.Errorf("%+v gave %+v, %v; want %s", c, answer.Observations, err, want)
		}
	}
}

func TestVirtualAccountIsAskedForWithItsPadding(t *testing.T) {
	const callback = `{"partnerServiceId":"   12345","customerNo":"007","virtualAccountNo":"   12345007","trxId":"A",` +
		`"paymentRequestId":"p1","additionalInfo":{"paymentFlagStatus":"03"}}`
	items, err := open(t, settings{Dialect: "midtrans"}).Translate(request(vaPath, callback))
	if err != nil {
		t.Fatal(err)
	}
	query := providers.Query{Ref: items[0].Ref, IDs: items[0].IDs, Parents: items[0].Parents, Details: items[0].Details}
	const entry = `{"paymentRequestId":"p1","paymentFlagStatus":"00","paidAmount":{"value":"100.00"}}`
	for _, data := range []string{entry, "[" + entry + "]", strings.Replace(entry, "p1", "A", 1)} {
		looker, api := start(t, settings{Dialect: "midtrans"}, map[string]string{vaStatus: found(`{"virtualAccountData":` + data + "}")})
		answer, err := looker.Lookup(t.Context(), query)
		if err != nil || summary(answer.Observations[0]) != "A [p1] [paid] IDR 100.00 va" {
			t.Fatalf("%s gave %+v, %v", data, answer.Observations, err)
		}
		if got := gjson.Get(api.questions[0], "[partnerServiceId,customerNo,virtualAccountNo]").Raw; got != `["   12345","007","   12345007"]` {
			t.Errorf("asked for %s", got)
		}
	}
}

func TestLookupAnswers(t *testing.T) {
	query := providers.Query{Ref: "INV/1", IDs: []string{"t1"}}
	notFound, refused, slow := providers.ErrNotFound.Error(), providers.ErrKeyRefused.Error(), new(providers.SlowDown).Error()
	for answer, want := range map[string]string{
		found(strings.Replace(paidBody, "INV/1", "t1", 1)):                                                              "INV/1 [t1] [paid]",
		found(notice("04", `,"refundHistory":[{"refundNo":"r1","refundStatus":"00","refundAmount":{"value":"1.00"}}]`)): "[refund:succeeded:r1]",

		found(`{"latestTransactionStatus":"07"}`):                             notFound,
		`{"responseCode":"4045501"}`:                                          notFound,
		`{"responseCode":"4045501","insideOK":1}`:                             notFound,
		`{"responseCode":"4015500","insideOK":1}`:                             refused,
		`{"responseCode":"4295500"}`:                                          slow,
		`{"responseCode":"4295500","insideOK":1}`:                             slow,
		`{"responseCode":"4045508","responseMessage":"Invalid Merchant"}`:     "Invalid Merchant",
		`{"responseCode":"5005501"}`:                                          "HTTP 500",
		`{"insideOK":1}`:                                                      "no responseCode",
		found(strings.Replace(paidBody, "INV/1", "INV/2", 1)):                 "another order",
		found(strings.NewReplacer("INV/1", "", "t1", "t2").Replace(paidBody)): "another payment",
		found(notice("00", `,"merchantId":"N"`)):                              "another merchant",
		found(strings.Replace(paidBody, "amount", "other", 1)):                "amount is missing",
	} {
		for dialect, endpoint := range map[string]string{"midtrans": debitStatus, "dana": danaStatus + "54"} {
			looker, _ := start(t, settings{Dialect: dialect}, map[string]string{endpoint: answer})
			result, err := looker.Lookup(t.Context(), query)
			got := fmt.Sprint(err)
			if err == nil {
				got = summary(result.Observations[0])
			}
			if !strings.Contains(got, want) {
				t.Errorf("%s, %s\n got %s\nwant %s", dialect, answer, got, want)
			}
		}
	}
}

func TestTokenIsCachedAndReplacedWhenRefused(t *testing.T) {
	looker, api := start(t, settings{Dialect: "midtrans"}, map[string]string{debitStatus: found(paidBody)})
	for _, want := range []int{1, 3} {
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				if _, err := looker.Lookup(t.Context(), byRef); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		if api.tokens != want {
			t.Errorf("the provider is at token %d, want %d", api.tokens, want)
		}
		api.tokens++ // the provider drops the token
	}
}

func TestWrongCredentialsAreNeverNotFound(t *testing.T) {
	for name, c := range map[string]struct {
		settings settings
		token    string
	}{
		"key, for a token": {settings: settings{Dialect: "midtrans", PrivateKey: providerKey.Private}},
		"key":              {settings: settings{Dialect: "dana", PrivateKey: providerKey.Private}},
		"secret":           {settings: settings{Dialect: "midtrans", Secrets: []string{"wrong"}, PublicKeys: []string{providerKey.Public}}},
		"client":           {settings{Dialect: "midtrans"}, `{"responseCode":"4047301"}`},
	} {
		looker, _ := start(t, c.settings, map[string]string{tokenPath: c.token})
		if _, err := looker.Lookup(t.Context(), byRef); !errors.Is(err, providers.ErrKeyRefused) || errors.Is(err, providers.ErrNotFound) {
			t.Errorf("a wrong %s gave %v", name, err)
		}
	}
}

func TestCanLookSaysWhatIsMissing(t *testing.T) {
	for dialect, want := range map[string]string{
		"dana":     "look-ups need client_id, merchant_id, private_key",
		"midtrans": "look-ups need client_id, merchant_id, private_key, partner_id, secrets (the client secret)",
	} {
		looker := open(t, settings{Dialect: dialect, PublicKeys: []string{providerKey.Public}}).(providers.Looker)
		if got := fmt.Sprint(looker.CanLook()); got != want {
			t.Errorf("%s: %s", dialect, got)
		}
	}
	if _, looks := open(t, settings{Dialect: "doku"}).(providers.Looker); looks {
		t.Error("a dialect with no status API offers look-ups")
	}
}
