package providers

import (
	"errors"
	"net/http"
	"net/netip"
	"time"

	"github.com/sekali/sekali/signatures"
)

// A Request is a callback as it arrived.
type Request struct {
	// Path is the undecoded path that the provider called: public_path where one is set, else the path received.
	Path string
	// Query is the undecoded query string. It is unsigned unless a provider says otherwise, and is not stored.
	Query string
	// Service is the part of the path below the source, such as "/v1.0/debit/notify", or empty.
	Service    string
	Header     http.Header
	Body       []byte
	ReceivedAt time.Time
	// From is the sender's address, behind any trusted proxies.
	From netip.Addr

	document *Document
}

// JSON returns the body as a document, which is parsed once however often it is asked for.
func (r *Request) JSON() *Document {
	if r.document == nil {
		r.document = ParseJSON(r.Body)
	}
	return r.document
}

// Proof returns the proof in a header. A header given twice is refused, as two readers could pick different ones.
func (r *Request) Proof(header string) (signatures.Proof, error) {
	proof := signatures.Proof{Name: "header " + header, Text: r.Header.Get(header)}
	if len(r.Header.Values(header)) > 1 {
		return proof, signatures.Fail(signatures.Malformed, "%s is given more than once", proof.Name)
	}
	return proof, nil
}

// NeedProof is Proof for a header that must be there.
func (r *Request) NeedProof(header string) (signatures.Proof, error) {
	proof, err := r.Proof(header)
	if err == nil && proof.Text == "" {
		err = signatures.Fail(signatures.Missing, "%s is missing", proof.Name)
	}
	return proof, err
}

// Headers returns those of the named headers that the request has, or nil.
func (r *Request) Headers(names ...string) http.Header {
	var kept http.Header
	for _, name := range names {
		if value := r.Header.Get(name); value != "" {
			if kept == nil {
				kept = http.Header{}
			}
			kept.Set(name, value)
		}
	}
	return kept
}

// Status is the HTTP status for the verdict. It is never 500, which Midtrans retries only once.
func (v Verdict) Status() int {
	failure, _ := errors.AsType[*signatures.Failure](v.Rejection)
	switch {
	case v.Unavailable:
		return http.StatusServiceUnavailable
	case failure != nil && failure.Cause == signatures.Unreadable:
		return http.StatusBadRequest
	case v.Rejection != nil:
		return http.StatusUnauthorized
	}
	return http.StatusOK
}

// Plain is the reply for a provider that reads only the HTTP status.
func (v Verdict) Plain() Reply {
	status := v.Status()
	return Reply{Status: status, ContentType: "text/plain; charset=utf-8", Body: []byte(http.StatusText(status))}
}
