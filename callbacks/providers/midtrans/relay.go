package midtrans

import (
	"crypto/sha512"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/callbacks/providers"
)

// Relay passes a body on as it is while its signature holds. One from before a change of key is signed again.
func (p *provider) Relay(stored providers.Kept, _ *url.URL, _ time.Time) providers.Kept {
	body := providers.ParseJSON(stored.Body)
	if p.checkSignature(body) == nil {
		return stored
	}
	digest := sha512.Sum512([]byte(body.Detail("order_id") + body.Detail("status_code") + body.Detail("gross_amount") + p.serverKeys[0]))
	signature := fmt.Appendf(nil, `"%x"`, digest)
	if old := gjson.GetBytes(stored.Body, "signature_key"); old.Exists() {
		stored.Body = slices.Concat(stored.Body[:old.Index], signature, stored.Body[old.Index+len(old.Raw):])
	} else {
		start := slices.Index(stored.Body, '{') + 1
		stored.Body = slices.Concat(stored.Body[:start], []byte(`"signature_key":`), signature, []byte(","), stored.Body[start:])
	}
	return stored
}

// RelayAnswer returns the answer itself, which has the fields of a notification, unless it does not name the order.
func (*provider) RelayAnswer(answer []byte, _ string) (providers.Kept, error) {
	if body := providers.ParseJSON(answer); body.Detail("order_id") == body.Detail("transaction_id") {
		return providers.Kept{}, providers.ErrOtherShape
	}
	return providers.Kept{Body: answer}, nil
}
