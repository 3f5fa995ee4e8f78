// Package midtrans reads the HTTP notifications of Midtrans (Snap, Core API and Payment Link) and asks its status API.
package midtrans

import (
	"cmp"
	"crypto/sha512"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/signatures"
)

// Kind is Midtrans as the configuration knows it.
var Kind = providers.Kind{
	Name:           "midtrans",
	Keys:           []string{"api_url", "api_key", "merchant_id"},
	UnsignedStatus: true,
	New:            newProvider,
}

type provider struct {
	serverKeys    []string
	merchantID    string
	apiURL        string
	authorization string
}

func newProvider(settings providers.Settings) (providers.Provider, error) {
	if err := settings.NeedSecrets("the server key"); err != nil {
		return nil, err
	}
	apiKey := cmp.Or(settings.APIKey, settings.Secrets[0])
	return &provider{
		serverKeys:    settings.Secrets,
		merchantID:    settings.MerchantID,
		apiURL:        settings.BaseURL("https://api.midtrans.com", "https://api.sandbox.midtrans.com"),
		authorization: providers.BasicAuth(apiKey),
	}, nil
}

// Verify passes any body whose signature holds, however broken the rest, so that it is stored for a person to see.
func (p *provider) Verify(req *providers.Request) error {
	body := req.JSON()
	if err := p.checkSignature(body); err != nil {
		if !json.Valid(req.Body) || !gjson.ParseBytes(req.Body).IsObject() {
			return signatures.Fail(signatures.Unreadable, "the body is not a JSON object")
		}
		return err
	}
	return checkCode(body)
}

func (p *provider) checkSignature(body *providers.Document) error {
	signature, isText := providers.Scalar(body.Get("signature_key"))
	switch {
	case !isText || body.Repeats("signature_key"):
		return signatures.Fail(signatures.Malformed, "signature_key is not one text")
	case signature == "":
		return signatures.Fail(signatures.Missing, "signature_key is missing")
	}
	signed := make([]byte, 0, 192)
	for _, field := range [...]string{"order_id", "status_code", "gross_amount"} {
		text := body.Detail(field)
		if text == "" || body.Repeats(field) {
			return signatures.Fail(signatures.Unreadable, "the signed field %s is missing or given more than once", field)
		}
		// Nothing separates the fields, so a code of another length could take digits from its neighbours.
		if field == "status_code" && (len(text) != 3 || strings.Trim(text, "0123456789") != "") {
			return signatures.Fail(signatures.Malformed, "status_code is not three digits")
		}
		signed = append(signed, text...)
	}
	proof := signatures.Proof{Name: "signature_key", Text: signature}
	return proof.Check(signatures.Hex, p.serverKeys, func(serverKey string) []byte {
		digest := sha512.Sum512(append(signed, serverKey...))
		return digest[:]
	})
}

// checkCode refuses a body that claims money beside a code other than 200. The code is signed and the status is not, so
// this is what stops a pending notification from being edited into a settlement.
func checkCode(body *providers.Document) error {
	code := body.Detail("status_code")
	if code == "200" {
		return nil
	}
	status, fraud := strings.ToLower(body.Detail("transaction_status")), strings.ToLower(body.Detail("fraud_status"))
	switch status {
	case "capture":
		if fraud == "challenge" || fraud == "deny" {
			return nil
		}
	case "settlement", "refund", "partial_refund", "chargeback", "partial_chargeback":
	default:
		return nil
	}
	return signatures.Fail(signatures.Contradicted, "transaction_status is %s, but status_code is %.8q, not 200", status, code)
}

func (*provider) Keep(req *providers.Request) providers.Kept {
	return providers.Kept{Header: req.Headers("Content-Type"), Body: req.Body}
}

func (*provider) Reply(_ *providers.Request, verdict providers.Verdict) providers.Reply {
	return verdict.Plain()
}
