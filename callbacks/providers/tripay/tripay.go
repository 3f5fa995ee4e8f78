// Package tripay speaks Tripay's payment callbacks.
package tripay

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/signatures"
	"github.com/sekali/sekali/statemachine"
)

// Kind is Tripay.
var Kind = providers.Kind{Name: "tripay", Keys: []string{"api_key", "api_url"}, New: build}

const (
	signatureHeader = "X-Callback-Signature"
	eventHeader     = "X-Callback-Event"
)

var statuses = map[string]statemachine.Status{
	"UNPAID":  statemachine.Pending,
	"FAILED":  statemachine.Failed,
	"EXPIRED": statemachine.Expired,
	"PAID":    statemachine.Paid,
	"REFUND":  statemachine.Refunded,
}

type provider struct {
	secrets      []string
	apiKey, base string
}

func build(settings providers.Settings) (providers.Provider, error) {
	if err := settings.NeedSecrets("the merchant's private key"); err != nil {
		return nil, err
	}
	base := settings.BaseURL("https://tripay.co.id/api", "https://tripay.co.id/api-sandbox")
	return &provider{settings.Secrets, settings.APIKey, base}, nil
}

func (p *provider) Verify(req *providers.Request) error {
	proof, err := req.Proof(signatureHeader)
	if err != nil {
		return err
	}
	return proof.Check(signatures.Hex, p.secrets, func(key string) []byte { return signatures.HMAC(sha256.New, key, req.Body) })
}

func (p *provider) Translate(req *providers.Request) ([]providers.Item, error) {
	doc := req.JSON()
	observation := observe(doc, doc.Amount("total_amount", money.IDR))
	if event := req.Header.Get(eventHeader); event != "" && event != "payment_status" {
		item := providers.Item{Ignore: fmt.Sprintf("the event %.40q is not about a payment", event)}
		if doc.Err() == nil {
			item.Observation = observation
		}
		return []providers.Item{item}, nil
	}
	if err := doc.Err(); err != nil {
		return nil, err
	}
	return []providers.Item{{Observation: observation}}, nil
}

// observe reads a transaction of a callback or a status answer, given all that the buyer pays. Errors are left in doc.
func observe(doc *providers.Document, gross money.Amount) statemachine.Observation {
	word, fee := doc.Need("status"), buyersFee(doc)
	o := statemachine.Observation{
		Ref: doc.Text("merchant_ref"), IDs: []string{doc.Need("reference")}, Status: statuses[strings.ToUpper(word)],
		Currency: money.IDR, Amount: gross - fee, Fee: fee,
		Details: statemachine.Details{Channel: strings.ToLower(doc.Detail("payment_method_code", "payment_method"))},
	}
	if fee > gross {
		doc.Fail("the buyer's fee is more than the total")
	}
	switch o.Status {
	case "":
		doc.Fail("status %.40q is not known", word)
	case statemachine.Paid:
		o.Captured, o.PaidAt = true, doc.Time(providers.Jakarta, "paid_at")
	case statemachine.Refunded:
		o.Status, o.RefundTotal, o.PaidAt = "", o.Amount, doc.Time(providers.Jakarta, "paid_at")
	}
	return o
}

func buyersFee(doc *providers.Document) money.Amount {
	// Older callbacks have one fee, and say who bears it.
	if bearer := doc.Detail("is_customer_fee"); !doc.Has("fee_customer") && (bearer == "1" || bearer == "true") {
		return doc.Amount("fee", money.IDR)
	}
	return doc.Amount("fee_customer", money.IDR)
}

func (p *provider) Keep(req *providers.Request) providers.Kept {
	return providers.Kept{Header: req.Headers("Content-Type", signatureHeader, eventHeader), Body: req.Body}
}

// Reply writes the body that Tripay reads: with any other than the first, it sends again.
func (p *provider) Reply(_ *providers.Request, verdict providers.Verdict) providers.Reply {
	reply := providers.Reply{Status: verdict.Status(), ContentType: "application/json", Body: []byte(`{"success":true}`)}
	if reply.Status != http.StatusOK {
		reply.Body = fmt.Appendf(nil, `{"success":false,"message":%q}`, http.StatusText(reply.Status))
	}
	return reply
}
