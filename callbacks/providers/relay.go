package providers

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"time"
)

// A Relayer is a provider whose callbacks can be passed on to a handler that was written for the provider itself.
type Relayer interface {
	// Relay returns a stored callback as the provider would send it to the target now, with its proof in place.
	Relay(stored Kept, target *url.URL, now time.Time) Kept
}

// An AnswerRelayer is a Relayer whose status API can answer in the shape of its callbacks.
type AnswerRelayer interface {
	// RelayAnswer returns the callback that a stored Answer.Body amounts to for one payment, for Relay to complete.
	RelayAnswer(answer []byte, paymentID string) (Kept, error)
}

// ErrOtherShape means that an answer of a status API would not be understood as a callback.
var ErrOtherShape = errors.New("the provider's answer to the look-up does not have the shape of its callbacks")

// WithHeader returns a copy of the request with one header set.
func (k Kept) WithHeader(name, value string) Kept {
	header := http.Header{}
	maps.Copy(header, k.Header)
	header.Set(name, value)
	k.Header = header
	return k
}
