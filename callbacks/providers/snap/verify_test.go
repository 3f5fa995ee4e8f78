package snap_test

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/signatures"
)

func vectorRequest(t *testing.T, name string) (gjson.Result, *providers.Request) {
	t.Helper()
	vector, req := gjson.ParseBytes(testenv.Sample(t, name+".vector.json")), request("", "")
	req.Path = vector.Get("path").Str
	req.Header.Set("X-TIMESTAMP", vector.Get("x_timestamp").Str)
	req.Header.Set("X-SIGNATURE", vector.Get("x_signature").Str)
	return vector, req
}

func TestRSAVectors(t *testing.T) {
	for name, dialect := range map[string]string{
		"midtrans-snap-bi/debit-notify": "midtrans", "dana/finish-notify-va": "dana",
		"dana/finish-notify-epoch-ms": "dana", "dana/finish-notify-qris-nested": "dana",
	} {
		vector, req := vectorRequest(t, name)
		folder, _, _ := strings.Cut(name, "/")
		key := testenv.Sample(t, folder+"/"+vector.Get("public_key_file").Str)
		provider := open(t, settings{Dialect: dialect, PublicKeys: []string{providerKey.Public, string(key)}})
		body := string(testenv.Sample(t, name+".body.json"))
		for text, want := range map[string]string{
			body: "2005600",
			"{\r\n\t" + strings.Replace(body[1:], `":`, `" : `, 1) + "\n": "2005600",
			strings.Replace(body, "SUCCESS", "SUCCESS ", 1):               "4015600",
		} {
			if req.Body = []byte(text); verdictCode(t, provider, req) != want {
				t.Errorf("%s as %.30q: %v, want %s", name, text, provider.Verify(req), want)
			}
		}
	}
}

func TestHMACVector(t *testing.T) {
	vector, req := vectorRequest(t, "midtrans-snap-bi/symmetric")
	req.Body = []byte(vector.Get("body_before_minify").Str)
	req.Header.Set("Authorization", "bearer "+vector.Get("access_token").Str)
	if err := open(t, settings{Secrets: []string{vector.Get("client_secret").Str}}).Verify(req); err != nil {
		t.Error(err)
	}
}

func TestTokenVectorAuthenticatesNoNotification(t *testing.T) {
	vector, req := vectorRequest(t, "nicepay/snap-notify")
	req.Header.Set("X-CLIENT-KEY", vector.Get("x_client_key").Str)
	provider := open(t, settings{Secrets: []string{secret}, PublicKeys: []string{vector.Get("public_key_spki_base64").Str}})
	for service, want := range map[string]string{tokenPath: "2007300", debitPath: "4015600"} {
		req.Path, req.Service, req.Body = source+service, service, []byte(paidBody)
		if got := verdictCode(t, provider, req); got != want {
			t.Errorf("%s is answered %s", service, got)
		}
	}
}

func TestSignedPath(t *testing.T) {
	for _, c := range []struct {
		signed, path, service, query string
		passes                       bool
	}{
		{"/pay", "/pay", debitPath, "", true},
		{"/pay", "/pay", "", "", true},
		{"/pay" + debitPath, "/pay/", debitPath, "", true},
		{debitPath, "/", debitPath, "", true},
		{debitPath, debitPath, debitPath, "", true},
		{source + debitPath + "/", source + debitPath + "/", debitPath, "", true},
		{source + debitPath, source + debitPath + "/", debitPath, "", true},
		{"/pay", "/pay", "", "b=1&a=x+y", true},
		{"/pay?b=1&a=x+y", "/pay", "", "b=1&a=x+y", true},
		{"/pay?a=w&a=x%20y&b=1", "/pay", "", "b=1&a=x+y&a=w", true},
		{debitPath, source + debitPath, debitPath, "key=hidden", false},
		{"/pay" + qrisPath, "/pay", debitPath, "", false},
	} {
		for _, dialect := range []string{"winpay", "doku"} {
			req := signed(t, dialect, c.signed, c.service, paidBody)
			req.Path, req.Query = c.path, c.query
			err := open(t, settings{Dialect: dialect}).Verify(req)
			if c.passes != (err == nil) || err != nil && (!strings.Contains(err.Error(), c.path) || strings.Contains(err.Error(), "hidden")) {
				t.Errorf("%s, %+v: %v", dialect, c, err)
			}
		}
	}
}

func TestSignedBody(t *testing.T) {
	for _, c := range []struct {
		signed, sent string
		passes       bool
	}{
		{`{"a":"x\/y"}`, `{ "a": "x\/y" }`, true},
		{`{"a":"x/y"}`, `{ "a": "x\/y" }`, true},
		{`{ "a": 1 }`, `{ "a": 1 }`, true},
		{`{"a":6000.00,"b":"<é>"}`, "{\"a\": 6000.00,\n\"b\": \"<é>\"}", true},
		{`{"a":"x\/y"}`, `{"a":"x\\/y"}`, false},
		{`{"a":"xy"}`, `{"a":"x y"}`, false},
		{`{"a":1,"b":2}`, `{"b":2,"a":1}`, false},
	} {
		req := signed(t, "standard", source, "", c.signed)
		req.Body = []byte(c.sent)
		if err := open(t, settings{}).Verify(req); c.passes != (err == nil) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestEachDialectTakesOnlyItsOwnProof(t *testing.T) {
	for dialect, want := range map[string][2]bool{"standard": {true, true}, "midtrans": {true, false}, "doku": {false, true}} {
		for i, signer := range []string{"midtrans", "doku"} {
			req := signed(t, signer, source, "", paidBody)
			raw, _ := base64.StdEncoding.DecodeString(req.Header.Get("X-SIGNATURE"))
			for _, text := range []string{req.Header.Get("X-SIGNATURE"), hex.EncodeToString(raw)} {
				req.Header.Set("X-SIGNATURE", text)
				if err := open(t, settings{Dialect: dialect}).Verify(req); want[i] != (err == nil) {
					t.Errorf("%s, signed as %s: %v", dialect, signer, err)
				}
			}
		}
	}
}

func TestRepeatedOrEditedHeaderIsRejected(t *testing.T) {
	for _, name := range []string{"X-SIGNATURE", "X-TIMESTAMP", "Authorization"} {
		repeated, edited := signed(t, "doku", source, "", paidBody), signed(t, "doku", source, "", paidBody)
		repeated.Header.Add(name, repeated.Header.Get(name))
		edited.Header.Set(name, edited.Header.Get(name)+"0")
		if provider := open(t, settings{}); provider.Verify(repeated) == nil || provider.Verify(edited) == nil {
			t.Errorf("%s is not checked", name)
		}
	}
}

func tokenRequest(t *testing.T, key testenv.KeyPair, client, body string) *providers.Request {
	t.Helper()
	signature, err := signatures.SignRSA(key.Key, []byte(client+"|stamp"))
	if err != nil {
		t.Fatal(err)
	}
	req := request(tokenPath, body)
	req.Header.Set("X-CLIENT-KEY", client)
	req.Header.Set("X-TIMESTAMP", "stamp")
	req.Header.Set("X-SIGNATURE", base64.StdEncoding.EncodeToString(signature))
	return req
}

// ask takes a request for a token through a provider, as the pipeline does.
func ask(provider providers.Provider, req *providers.Request) providers.Reply {
	if err := provider.Verify(req); err != nil {
		return provider.Reply(req, providers.Verdict{Rejection: err})
	}
	reply, _ := provider.(providers.Responder).Respond(req)
	return reply
}

const grant = `{"grantType":"client_credentials"}`

func TestTokenRequests(t *testing.T) {
	provider := open(t, settings{Dialect: "bca", ClientID: "bank"})
	for req, want := range map[*providers.Request]string{
		tokenRequest(t, providerKey, "bank", grant):                                 "2007300",
		tokenRequest(t, providerKey, "bank", `{"grant_type":"client_credentials"}`): "2007300",
		tokenRequest(t, providerKey, "bank", `{`):                                   "4007300",
		tokenRequest(t, providerKey, "bank", `{"grantType":"password"}`):            "4007301",
		tokenRequest(t, providerKey, "bank", `{}`):                                  "4007302",
		tokenRequest(t, providerKey, "other", grant):                                "4017300",
		tokenRequest(t, merchantKey, "bank", grant):                                 "4017300",
	} {
		reply := ask(provider, req)
		if codeOf(t, reply) != want || gjson.GetBytes(reply.Body, "accessToken").Exists() != (want == "2007300") {
			t.Errorf("%s gave %s, want %s", req.Body, reply.Body, want)
		}
	}
	for dialect, want := range map[string]string{"bca": `"900"`, "doku": "900"} {
		reply := ask(open(t, settings{Dialect: dialect}), tokenRequest(t, providerKey, "bank", grant))
		if gjson.GetBytes(reply.Body, "expiresIn").Raw != want || reply.Header.Get("X-CLIENT-KEY") != "bank" {
			t.Errorf("%s gave %v, %s", dialect, reply.Header, reply.Body)
		}
	}
	if reply := ask(open(t, settings{Secrets: []string{secret}}), tokenRequest(t, providerKey, "bank", grant)); codeOf(t, reply) != "4017300" {
		t.Errorf("with no public key: %s", reply.Body)
	}
	if _, answered := provider.(providers.Responder).Respond(request(qrisPath, paidBody)); answered {
		t.Error("a notification was answered and not stored")
	}
}

func TestTokenWorksOnAnotherNodeUntilItExpires(t *testing.T) {
	granted := ask(open(t, settings{Dialect: "doku"}), tokenRequest(t, providerKey, "doku", grant))
	token := gjson.GetBytes(granted.Body, "accessToken").Str
	node := open(t, settings{Dialect: "doku", Secrets: []string{"newer", secret}, PublicKeys: []string{providerKey.Public}})
	for _, c := range []struct {
		token, secret string
		after         time.Duration
		want          string
	}{
		{token, secret, 15 * time.Minute, "2005600"},
		{token, secret, 17 * time.Minute, "4015601"},
		{"9" + token[1:], secret, 0, "4015601"},
		{"made-up", secret, 0, "4015601"},
		{"", secret, 0, "4015603"},
		{token, "guess", 0, "4015600"},
	} {
		req := request(debitPath, paidBody)
		req.ReceivedAt = now.Add(c.after)
		message := fmt.Appendf(nil, "POST:%s:%s:%x:stamp", req.Path, c.token, sha256.Sum256(req.Body))
		req.Header.Set("X-SIGNATURE", base64.StdEncoding.EncodeToString(signatures.HMAC(sha512.New, c.secret, message)))
		req.Header.Set("X-TIMESTAMP", "stamp")
		if c.token != "" {
			req.Header.Set("Authorization", "Bearer "+c.token)
		}
		if got := verdictCode(t, node, req); got != c.want {
			t.Errorf("%+v is answered %s", c, got)
		}
	}
}

// FuzzHeaders holds that no other token, query or signature lets an edited body through.
func FuzzHeaders(f *testing.F) {
	provider, good := open(f, settings{}), signed(f, "doku", source, "", paidBody)
	f.Add(good.Header.Get("Authorization"), good.Header.Get("X-SIGNATURE"), "a=1&a=%zz")
	f.Add("Bearer .", "00", "")
	f.Fuzz(func(t *testing.T, authorization, signature, query string) {
		req := request("", strings.Replace(paidBody, "100", "900", 1))
		req.Header, req.Query = good.Header.Clone(), query
		req.Header.Set("Authorization", authorization)
		req.Header.Set("X-SIGNATURE", signature)
		if code := verdictCode(t, provider, req); !strings.HasPrefix(code, "401") {
			t.Errorf("answered %s", code)
		}
	})
}
