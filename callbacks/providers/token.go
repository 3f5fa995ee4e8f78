package providers

import "strings"

// A TokenBearer is a provider whose requests may carry a secret as it is. The quarantine keeps only a hash of that
// secret, and puts the secret back once the configuration has it.
type TokenBearer interface {
	// Token is the zero Token where the source is set up without one.
	Token() Token
}

// A Token says where a request carries a secret, and which are accepted.
type Token struct {
	// Header holds Prefix and then the secret, unless the secret is InURL, as the path below the source.
	Header, Prefix string
	InURL          bool
	Accepted       []string
}

// In returns the secret that a request carries, right or wrong.
func (t Token) In(req *Request) string {
	if t.InURL {
		return strings.Trim(req.Service, "/")
	}
	return strings.TrimPrefix(req.Header.Get(t.Header), t.Prefix)
}

// Put has a request carry a secret.
func (t Token) Put(req *Request, secret string) {
	if t.InURL {
		req.Service = "/" + secret
	} else {
		req.Header.Set(t.Header, t.Prefix+secret)
	}
}
