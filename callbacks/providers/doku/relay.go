package doku

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/signatures"
)

// Relay signs the notification again, since the signature covers the path that it is sent to.
func (p *provider) Relay(stored providers.Kept, target *url.URL, now time.Time) providers.Kept {
	stored = stored.WithHeader(timeHeader, now.UTC().Format(time.RFC3339))
	text := signedText(stored.Header, cmp.Or(target.EscapedPath(), "/"), stored.Body)
	mac := signatures.HMAC(sha256.New, p.secrets[0], text)
	return stored.WithHeader(signatureHeader, signaturePrefix+base64.StdEncoding.EncodeToString(mac))
}
