package stripe

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/signatures"
)

// Relay signs the event again with each secret, since Stripe's libraries refuse a signature that is minutes old.
func (p *provider) Relay(stored providers.Kept, _ *url.URL, now time.Time) providers.Kept {
	proof := fmt.Sprintf("t=%d", now.Unix())
	for _, secret := range p.Secrets {
		proof += fmt.Sprintf(",v1=%x", signatures.HMAC(sha256.New, secret, fmt.Appendf(nil, "%d.", now.Unix()), stored.Body))
	}
	return stored.WithHeader(signatureHeader, proof)
}
