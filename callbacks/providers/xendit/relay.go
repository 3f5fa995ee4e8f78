package xendit

import (
	"encoding/json"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/callbacks/providers"
)

// Relay puts the token back: in its header, and in the field of the older bodies that repeat it.
func (p *provider) Relay(stored providers.Kept, _ *url.URL, _ time.Time) providers.Kept {
	token := p.settings.Secrets[0]
	quoted, _ := json.Marshal(token) // a string always encodes
	stored.Body = tokenField.ReplaceAll(stored.Body, []byte("${1}"+strings.ReplaceAll(string(quoted[1:len(quoted)-1]), "$", "$$")))
	return stored.WithHeader("X-Callback-Token", token)
}

// RelayAnswer finds the payment's invoice, the one object that the API and the callbacks give in the same shape.
func (*provider) RelayAnswer(answer []byte, paymentID string) (providers.Kept, error) {
	for _, object := range gjson.ParseBytes(answer).Array() {
		if object.Get("id").Str != paymentID || !object.Get("external_id").Exists() {
			continue
		}
		invoice := object.Raw
		// The API moves on to SETTLED, and handlers wait for the PAID of the callback that was missed.
		if status := gjson.Get(invoice, "status"); status.Str == "SETTLED" {
			invoice = invoice[:status.Index] + `"PAID"` + invoice[status.Index+len(status.Raw):]
		}
		return providers.Kept{Body: []byte(invoice)}, nil
	}
	return providers.Kept{}, providers.ErrOtherShape
}
