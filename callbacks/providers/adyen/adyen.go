// Package adyen reads Adyen's Standard webhook, in its JSON form. Adyen has no API that tells a payment's status.
package adyen

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/signatures"
)

// maxItems is far above the six that Adyen puts in one request at most.
const maxItems = 100

// Kind is Adyen.
var Kind = providers.Kind{
	Name: "adyen",
	Keys: []string{"merchant_id", "capture", "basic_user", "basic_password"},
	New:  build,
}

type provider struct {
	providers.Settings
	// keys are the secrets, decoded.
	keys []string
}

func build(settings providers.Settings) (providers.Provider, error) {
	p := &provider{Settings: settings}
	problems := []error{settings.NeedSecrets("the webhook's HMAC key, in hexadecimal")}
	for i, secret := range settings.Secrets {
		key, err := hex.DecodeString(secret)
		if err != nil || len(key) == 0 {
			problems = append(problems, providers.BadKey("secrets", "entry %d is not an HMAC key in hexadecimal", i+1))
		}
		p.keys = append(p.keys, string(key))
	}
	if settings.Capture != "automatic" && settings.Capture != "manual" {
		problems = append(problems, providers.BadKey("capture",
			`must be "automatic" or "manual", as the merchant account is set: it decides whether an authorisation is paid`))
	}
	switch {
	case settings.BasicUser != "" && settings.BasicPassword == "":
		problems = append(problems, providers.BadKey("basic_password", "is required with basic_user"))
	case settings.BasicUser == "" && settings.BasicPassword != "":
		problems = append(problems, providers.BadKey("basic_user", "is required with basic_password"))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return p, nil
}

// Verify passes if the basic auth, where one is configured, and the signature of every item hold.
func (p *provider) Verify(req *providers.Request) error {
	if err := p.verifyBasicAuth(req); err != nil {
		return err
	}
	notices, err := readNotices(req.JSON())
	if err != nil {
		return signatures.Fail(signatures.Unreadable, "%v: it must be a Standard webhook in JSON", err)
	}
	for i, n := range notices {
		proof := signatures.Proof{Name: fmt.Sprintf("additionalData.hmacSignature of item %d", i+1), Text: n.signature}
		if n.ambiguous() {
			return signatures.Fail(signatures.Malformed, "item %d has a colon in a signed field other than merchantReference", i+1)
		}
		message := []byte(strings.Join([]string{n.id, n.original, n.account, n.ref, n.value, n.currency, n.code, n.success}, ":"))
		sign := func(key string) []byte { return signatures.HMAC(sha256.New, key, message) }
		if err := proof.Check(signatures.Base64, p.keys, sign); err != nil {
			return err
		}
	}
	return nil
}

func (p *provider) verifyBasicAuth(req *providers.Request) error {
	if p.BasicUser == "" {
		return nil
	}
	proof, err := req.Proof("Authorization")
	if err != nil {
		return err
	}
	if proof.Text != "" {
		user, password, ok := (&http.Request{Header: req.Header}).BasicAuth()
		if !ok {
			return signatures.Fail(signatures.Malformed, "%s is not basic auth", proof.Name)
		}
		proof.Text = user + ":" + password
	}
	return proof.CheckToken([]string{p.BasicUser + ":" + p.BasicPassword})
}

// A notice is one item of a request. Its texts are the signed fields, exactly as they were signed.
type notice struct {
	id, original, account, ref, value, currency, code, success string

	signature string
	fields    *providers.Document
}

func readNotices(body *providers.Document) (notices []notice, err error) {
	if count := body.Get("notificationItems.#").Int(); count == 0 || count > maxItems {
		body.Fail("notificationItems must list 1 to %d items", maxItems)
		return nil, body.Err()
	}
	for _, entry := range body.List("notificationItems") {
		item := entry.Object("NotificationRequestItem")
		notices = append(notices, notice{
			id: item.Text("pspReference"), original: item.Text("originalReference"),
			account: item.Text("merchantAccountCode"), ref: item.Text("merchantReference"),
			value: item.Text("amount.value"), currency: item.Text("amount.currency"),
			code: item.Text("eventCode"), success: item.Detail("success"),
			signature: item.Text("additionalData.hmacSignature"), fields: item,
		})
	}
	return notices, body.Err()
}

// ambiguous reports whether text could have moved between fields under one signature, as the colons that join them are
// not escaped. A report's id is a file name, which may hold anything and is never booked.
func (n notice) ambiguous() bool {
	return strings.Contains(n.original+n.account+n.value+n.currency+n.code+n.success, ":") ||
		strings.Contains(n.id, ":") && n.code != "REPORT_AVAILABLE"
}

func (p *provider) Token() providers.Token {
	if p.BasicUser == "" {
		return providers.Token{}
	}
	credentials := base64.StdEncoding.EncodeToString([]byte(p.BasicUser + ":" + p.BasicPassword))
	return providers.Token{Header: "Authorization", Prefix: "Basic ", Accepted: []string{credentials}}
}

// Keep leaves out the Authorization header.
func (p *provider) Keep(req *providers.Request) providers.Kept {
	return providers.Kept{Header: req.Headers("Content-Type"), Body: req.Body}
}

// Reply says "[accepted]" on success alone: older webhooks take that text as an acknowledgement under any status.
func (p *provider) Reply(_ *providers.Request, verdict providers.Verdict) providers.Reply {
	reply := verdict.Plain()
	if reply.Status == http.StatusOK {
		reply.Body = []byte("[accepted]")
	}
	return reply
}
