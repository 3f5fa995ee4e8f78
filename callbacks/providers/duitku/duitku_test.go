package duitku

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/internal/gatewaytest"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/signatures"
	"github.com/sekali/sekali/statemachine"
)

var settings = providers.Settings{Secrets: []string{"test-api-key"}, MerchantID: "D0000"}

func TestVectors(t *testing.T) {
	provider := gatewaytest.Open(t, Kind, settings)
	vectors := providers.ParseJSON(testenv.Sample(t, "duitku/callback.synthetic.json"))
	for _, body := range []string{vectors.Need("body_md5"), vectors.Need("body_hmac_sha256")} {
		for edited, want := range map[string]signatures.Cause{
			body:                   "",
			body + "\r\n":          "",
			body + "&note=50%;off": "",
			body + "&amount=40000": signatures.Malformed,
			"%61mount=%zz&" + body: signatures.Malformed,
			body + "&signature=00": signatures.Malformed,
			body[:len(body)-2]:     signatures.Malformed,
			`{"amount":"40000"}`:   signatures.Unreadable,
			strings.Replace(body, "D0000&amount=4", "D00004&amount=", 1): signatures.WrongKey,
		} {
			req := &providers.Request{Body: []byte(edited), Query: "amount=1&resultCode=01"}
			if got := gatewaytest.Cause(provider.Verify(req)); got != want {
				t.Errorf("%s gave %q, want %q", edited, got, want)
			}
		}
		if provider.Verify(&providers.Request{Query: body}) == nil {
			t.Error("fields in the query string passed")
		}
		got := gatewaytest.Observe(t, provider, body)
		if got.Ref != "INV-0001" || got.IDs[0] != "D0000CX80TZJ85Q70QCI" || !got.Pays() || got.Amount != 40_000_00 || got.Currency != money.IDR {
			t.Errorf("got %+v", got)
		}
	}
}

const callback = "amount=100&merchantOrderId=A&reference=t1&resultCode="

func TestResults(t *testing.T) {
	provider := gatewaytest.Open(t, Kind, settings)
	for _, code := range []string{"01", "02"} {
		if got := gatewaytest.Observe(t, provider, callback+code); got.Status != statemachine.Failed {
			t.Errorf("%s gave %s", code, got.Status)
		}
	}
	gatewaytest.CheckUnreadable(t, provider, map[string]string{
		`"03" is not known`: callback + "03", "resultCode is missing": callback, "more than once": callback + "01&resultCode=00",
	})
}

func TestMerchantCodeIsRequired(t *testing.T) {
	if _, err := Kind.New(providers.Settings{Secrets: settings.Secrets}); err == nil || !strings.HasPrefix(err.Error(), "merchant_id:") {
		t.Errorf("got %v", err)
	}
}

func answer(ref, code, message string) string {
	return fmt.Sprintf(`{"merchantOrderId":%q,"reference":"t1","amount":"100","fee":"3.00","statusCode":%q,"statusMessage":%q}`,
		ref, code, message)
}

func TestLookupFindsTheSignatureThatIsWanted(t *testing.T) {
	mac := hmac.New(sha256.New, []byte("test-api-key"))
	mac.Write([]byte("D0000A"))
	paid := gatewaytest.Observe(t, gatewaytest.Open(t, Kind, settings), callback+"00")
	for signature, wantCalls := range map[string]int32{
		fmt.Sprintf("%x", md5.Sum([]byte("D0000Atest-api-key"))): 2, fmt.Sprintf("%x", mac.Sum(nil)): 3,
	} {
		var calls atomic.Int32
		looker := gatewaytest.Looker(t, Kind, settings, func(req *http.Request) (int, string) {
			calls.Add(1)
			var fields map[string]string
			if json.NewDecoder(req.Body).Decode(&fields) != nil || fields["signature"] != signature ||
				fields["merchantCode"] != "D0000" || req.URL.Path != "/webapi/api/merchant/transactionStatus" {
				return http.StatusBadRequest, `{"Message":"Bad request"}`
			}
			return http.StatusOK, answer(fields["merchantOrderId"], "00", "SUCCESS")
		})
		for range 2 {
			got, err := looker.Lookup(t.Context(), providers.Query{Ref: "A"})
			if err != nil || !gatewaytest.Fold(t, got.Observations...).Bears(&paid) ||
				got.Observations[0].Gross() != paid.Gross() || got.Observations[0].IDs[0] != paid.IDs[0] {
				t.Fatalf("got %+v, %v", got.Observations, err)
			}
		}
		if calls.Load() != wantCalls {
			t.Errorf("two look-ups took %d calls, want %d", calls.Load(), wantCalls)
		}
	}
}

func TestLookupCodesDifferFromACallbacks(t *testing.T) {
	for body, want := range map[string]statemachine.Status{
		answer("A", "01", "PROCESS"): statemachine.Pending, answer("A", "02", "CANCELED"): statemachine.Failed,
		answer("A", "02", "EXPIRED"): statemachine.Expired,
	} {
		looker := gatewaytest.Looker(t, Kind, settings, func(*http.Request) (int, string) { return http.StatusOK, body })
		if got, err := looker.Lookup(t.Context(), providers.Query{Ref: "A"}); err != nil || got.Observations[0].Status != want {
			t.Errorf("%s gave %+v, %v", body, got.Observations, err)
		}
	}
}

func TestLookupRefusals(t *testing.T) {
	notFound, keyRefused := providers.ErrNotFound.Error(), providers.ErrKeyRefused.Error()
	gatewaytest.CheckRefusals(t, Kind, settings, providers.Query{Ref: "A"}, []gatewaytest.Refusal{
		{Status: 400, Body: `{"Message":"Transaction not found"}`, Want: notFound},
		{Status: 200, Body: `{"merchantOrderId":"A","statusCode":"02","statusMessage":"Transaction not found"}`, Want: notFound},
		{Status: 200, Body: `{"statusCode":"-100","statusMessage":"Wrong signature"}`, Want: keyRefused},
		{Status: 404, Body: `{"Message":"Merchant not found"}`, Want: keyRefused},
		{Status: 200, Body: answer("B", "00", "SUCCESS"), Want: "another order"},
		{Status: 200, Body: answer("A", "09", "ODD"), Want: "ODD"},
	})
}

func FuzzFormAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{callback + "00", "amount=1&%61mount=2", "amount", "amount=a+b%26&&=", "amount=%zz;"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		got := parseForm([]byte(body))
		want, err := url.ParseQuery(strings.TrimRight(body, "\r\n"))
		for _, name := range fieldNames {
			count := len(want[name])
			if got[name].count < count || err == nil && (got[name].count != count || count == 1 && got[name].text != want.Get(name)) {
				t.Errorf("%s is %+v, want %q", name, got[name], want[name])
			}
		}
	})
}
