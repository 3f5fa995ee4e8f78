// Package duitku speaks Duitku's form-encoded callbacks, under both generations of its signature.
package duitku

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/signatures"
	"github.com/sekali/sekali/statemachine"
)

// Kind is Duitku. It signs neither the result nor its own id, so a failure's signature also fits a success.
var Kind = providers.Kind{Name: "duitku", Keys: []string{"merchant_id", "api_url"}, UnsignedStatus: true, New: build}

// results are a callback's codes. In a status answer, 01 means pending.
var results = map[string]statemachine.Status{"00": statemachine.Paid, "01": statemachine.Failed, "02": statemachine.Failed}

type provider struct {
	secrets        []string
	merchant, base string
	// wantsHMAC is set while the status API takes the newer signature and not the older.
	wantsHMAC atomic.Bool
}

func build(settings providers.Settings) (providers.Provider, error) {
	err := settings.NeedSecrets("the project's API key")
	if settings.MerchantID == "" {
		// Nothing parts the signed fields, so only a known code keeps digits from moving into the amount.
		err = errors.Join(err, providers.BadKey("merchant_id", "is required: the project's merchant code"))
	}
	if err != nil {
		return nil, err
	}
	base := settings.BaseURL("https://passport.duitku.com", "https://sandbox.duitku.com")
	return &provider{secrets: settings.Secrets, merchant: settings.MerchantID, base: base}, nil
}

// sign gives the older MD5 signature of a text, or the newer HMAC.
func sign(useHMAC bool, key, text string) []byte {
	if useHMAC {
		return signatures.HMAC(sha256.New, key, []byte(text))
	}
	sum := md5.Sum([]byte(text + key))
	return sum[:]
}

func (p *provider) Verify(req *providers.Request) error {
	fields := parseForm(req.Body)
	if name := fields.repeated(merchantField, amountField, orderField, signatureField); name != "" {
		return signatures.Fail(signatures.Malformed, "field %s is given more than once", name)
	}
	if name := fields.missing(merchantField, amountField, orderField); name != "" {
		return signatures.Fail(signatures.Unreadable, "the body is not a form with the signed field %s", name)
	}
	if code := fields[merchantField].text; code != p.merchant {
		return signatures.Fail(signatures.WrongKey, "field %s is %.40q, which is not merchant_id", merchantField, code)
	}
	proof := signatures.Proof{Name: "field " + signatureField, Text: fields[signatureField].text}
	useHMAC := len(proof.Text) != hex.EncodedLen(md5.Size)
	text := p.merchant + fields[amountField].text + fields[orderField].text
	return proof.Check(signatures.Hex, p.secrets, func(key string) []byte { return sign(useHMAC, key, text) })
}

func (p *provider) Translate(req *providers.Request) ([]providers.Item, error) {
	fields := parseForm(req.Body)
	needed := []string{amountField, orderField, referenceField, resultField}
	if name := fields.repeated(needed...); name != "" {
		return nil, fmt.Errorf("%s is given more than once", name)
	}
	if name := fields.missing(needed...); name != "" {
		return nil, fmt.Errorf("%s is missing", name)
	}
	status, known := results[fields[resultField].text]
	if !known {
		return nil, fmt.Errorf("%s %.40q is not known", resultField, fields[resultField].text)
	}
	amount, err := money.Parse(fields[amountField].text, money.IDR)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", amountField, err)
	}
	observation := observe(fields[orderField].text, fields[referenceField].text, status, amount)
	observation.Channel = strings.ToLower(fields[channelField].text)
	return []providers.Item{{Observation: observation}}, nil
}

func observe(ref, id string, status statemachine.Status, amount money.Amount) statemachine.Observation {
	return statemachine.Observation{
		Ref: ref, IDs: []string{id}, Status: status,
		Currency: money.IDR, Amount: amount, Captured: status == statemachine.Paid,
	}
}

func (p *provider) Keep(req *providers.Request) providers.Kept {
	return providers.Kept{Header: req.Headers("Content-Type"), Body: req.Body}
}

func (p *provider) Reply(_ *providers.Request, verdict providers.Verdict) providers.Reply {
	return verdict.Plain()
}
