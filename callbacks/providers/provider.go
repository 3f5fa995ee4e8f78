// Package providers says what a payment provider must do, and holds what they share. Each provider is a package below
// this one, listed in catalog. A provider only translates: the rules of state are in statemachine.
package providers

import (
	"net/http"
	"time"

	"github.com/sekali/sekali/statemachine"
)

// A Provider knows one company's callbacks. These methods do no I/O and are safe for concurrent use.
type Provider interface {
	// Verify returns a *signatures.Failure unless the request is authentic.
	Verify(req *Request) error
	// Translate reads an authentic request; an error makes it unreadable, and any items beside the error are still
	// booked. It must give the same for what Keep returns, since stored callbacks can be processed again.
	Translate(req *Request) ([]Item, error)
	// Keep returns what is stored of a request.
	Keep(req *Request) Kept
	// Reply is the answer that the provider wants for a verdict.
	Reply(req *Request, verdict Verdict) Reply
}

// A Router is a provider that is also called at paths below the source's own.
type Router interface {
	// Services lists the paths to register at the provider, for a person to read. It shows no secret.
	Services() []string
	// Serves reports whether a Request.Service is one of the provider's. Any other is answered 404.
	Serves(service string) bool
}

// A Responder is a provider that also makes calls that are no callbacks, such as a request for a token.
type Responder interface {
	// Respond answers a verified request if it is such a call. Nothing is stored.
	Respond(req *Request) (reply Reply, answered bool)
}

// Kept is a request as it is stored: less any secret, and with only the headers worth having.
type Kept struct {
	Service string
	Header  http.Header
	Body    []byte
}

// An Item is one thing that a callback reports. Nearly all callbacks hold one.
type Item struct {
	statemachine.Observation
	// Ignore, if set, says why the item is not booked. Where an ignored item reports a payment, such as one in test
	// mode, the observation is still filled in, so that money reported for a registered order is noticed.
	Ignore string
}

// Ignored is the translation of a callback that is not about a payment.
func Ignored(reason string) []Item { return []Item{{Ignore: reason}} }

// A Verdict is how a request ended. The zero Verdict is success.
type Verdict struct {
	// Rejection is what Verify returned.
	Rejection error
	// Unavailable means that it could not be stored, and should be sent again.
	Unavailable bool
}

// A Reply is an HTTP response.
type Reply struct {
	Status      int
	ContentType string
	Header      http.Header
	Body        []byte
}

// A Kind is a provider as the configuration knows it.
type Kind struct {
	// Name is the value of a source's provider key.
	Name string
	// Keys lists the keys of Settings that it accepts, besides secrets and environment.
	Keys []string
	// UnsignedStatus is true where the proof does not cover the status, so that production confirms by default.
	UnsignedStatus bool
	// New builds the provider. Its error joins one KeyError for each bad key.
	New func(Settings) (Provider, error)
}

// Jakarta is Western Indonesian Time, in which Indonesian providers write times with no offset.
var Jakarta = time.FixedZone("WIB", 7*60*60)
