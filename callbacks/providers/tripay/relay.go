package tripay

import (
	"net/url"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
)

// Relay changes nothing: the signature is stored, and covers neither the address nor the time.
func (*provider) Relay(stored providers.Kept, _ *url.URL, _ time.Time) providers.Kept { return stored }
