// Package generic speaks to any provider that posts JSON, from a description in the configuration.
package generic

import (
	"bytes"
	"cmp"
	"errors"
	"mime"
	"net/http"

	"github.com/sekali/sekali/callbacks/providers"
)

// Kind is a provider that the configuration describes.
var Kind = providers.Kind{
	Name: "generic",
	Keys: []string{"proof", "fields", "statuses", "reply", "amount_unit", "currency", "live_modes", "utc_offset"},
	New:  build,
}

type provider struct {
	proof
	*mapping
	success providers.Reply
}

func build(settings providers.Settings) (providers.Provider, error) {
	proof, proofErr := newProof(settings)
	mapping, mappingErr := newMapping(settings)
	success, replyErr := newReply(settings.Reply)
	if err := errors.Join(proofErr, mappingErr, replyErr); err != nil {
		return nil, err
	}
	built := &provider{proof, mapping, success}
	if settings.Proof.Type == urlProof {
		return secretURL{built}, nil
	}
	return built, nil
}

func newReply(settings providers.ReplySettings) (providers.Reply, error) {
	if settings == (providers.ReplySettings{}) {
		return providers.Verdict{}.Plain(), nil
	}
	reply := providers.Reply{
		Status:      cmp.Or(settings.Status, http.StatusOK),
		ContentType: cmp.Or(settings.ContentType, "text/plain; charset=utf-8"),
		Body:        []byte(settings.Body),
	}
	var bad problems
	if reply.Status/100 != 2 {
		bad.add("reply.status", "must be from 200 to 299")
	}
	if reply.Status == http.StatusNoContent && settings.Body != "" {
		bad.add("reply.body", "cannot go with status 204")
	}
	if _, _, err := mime.ParseMediaType(reply.ContentType); err != nil {
		bad.add("reply.content_type", "is not a media type, such as application/json")
	}
	return reply, bad.err()
}

func (p *provider) Verify(req *providers.Request) error { return p.check(req) }

func (p *provider) Token() providers.Token { return p.token }

// Keep leaves out Service, which is the secret where the URL is the proof.
func (p *provider) Keep(req *providers.Request) providers.Kept {
	body := req.Body
	for _, secret := range p.token.Accepted {
		// A provider may echo the URL or token that it was given. A short one could as well be part of an amount.
		if len(secret) >= minSecret {
			body = bytes.ReplaceAll(body, []byte(secret), []byte("[redacted]"))
		}
	}
	return providers.Kept{Header: req.Headers(append([]string{"Content-Type"}, p.headers...)...), Body: body}
}

func (p *provider) Reply(_ *providers.Request, verdict providers.Verdict) providers.Reply {
	if verdict.Status() != http.StatusOK {
		return verdict.Plain()
	}
	return p.success
}

// A secretURL is a source that is called at a secret path below its own.
type secretURL struct{ *provider }

func (secretURL) Services() []string { return []string{"/<secret>"} }

// Serves leaves the judgement to Verify, which compares in constant time and logs a cause.
func (secretURL) Serves(string) bool { return true }

// problems collects one KeyError for each bad key.
type problems []error

func (p *problems) add(key, format string, args ...any) {
	*p = append(*p, providers.BadKey(key, format, args...))
}

func (p *problems) err() error { return errors.Join(*p...) }
