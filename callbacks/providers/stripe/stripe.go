// Package stripe reads Stripe's snapshot events, and asks Stripe's API about payments.
//
// One payment shows itself as an intent, one or more charges and perhaps a Checkout session. Each observation lists
// those of the ids that it knows, the intent first, so that they all meet in one payment.
package stripe

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/signatures"
)

const (
	signatureHeader = "Stripe-Signature"
	tolerance       = 5 * time.Minute
	maxMetadataKey  = 40
)

// Kind is Stripe.
var Kind = providers.Kind{
	Name: "stripe",
	Keys: []string{"api_key", "api_url", "ref_metadata", "merchant_id"},
	New:  build,
}

type provider struct {
	providers.Settings
}

func build(settings providers.Settings) (providers.Provider, error) {
	settings.RefMetadata = cmp.Or(settings.RefMetadata, "order_id")
	problems := []error{settings.NeedSecrets("the endpoint's signing secret, whsec_…")}
	if key := settings.RefMetadata; utf8.RuneCountInString(key) > maxMetadataKey || strings.ContainsAny(key, `[]\`) {
		problems = append(problems, providers.BadKey("ref_metadata",
			"must be one metadata key, such as order_id: at most %d characters, with no bracket or backslash", maxMetadataKey))
	}
	if strings.HasPrefix(settings.APIKey, "pk_") {
		problems = append(problems, providers.BadKey("api_key", "is a publishable key: use a restricted or secret key"))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return &provider{settings}, nil
}

// Verify passes if any v1 signature matches any secret, and is not too old.
func (p *provider) Verify(req *providers.Request) error {
	proof, err := req.NeedProof(signatureHeader)
	if err != nil {
		return err
	}
	stamp, candidates := splitSignature(proof.Text)
	seconds, err := strconv.ParseUint(stamp, 10, 40)
	if err != nil || len(candidates) == 0 {
		return signatures.Fail(signatures.Malformed, "%s needs one time, t, and a v1 signature", proof.Name)
	}
	err = proof.CheckAny(candidates, signatures.Hex, p.Secrets, func(secret string) []byte {
		return signatures.HMAC(sha256.New, secret, []byte(stamp+"."), req.Body)
	})
	// As in Stripe's own libraries, a time ahead of ours passes: it is a slow clock here, and cannot be a replay.
	if signed := time.Unix(int64(seconds), 0); err == nil && signed.Before(req.ReceivedAt) {
		return signatures.CheckAge(signed, req.ReceivedAt, tolerance)
	}
	return err
}

// splitSignature returns the header's t, which is empty unless there is exactly one, and its v1 values.
func splitSignature(header string) (stamp string, candidates []string) {
	stamps := 0
	for element := range strings.SplitSeq(header, ",") {
		switch key, value, _ := strings.Cut(element, "="); key {
		case "t":
			stamp = value
			stamps++
		case "v1":
			candidates = append(candidates, value)
		}
	}
	if stamps != 1 {
		return "", nil
	}
	return stamp, candidates
}

// clientSecret finds a client secret as the value of a field, and as a parameter of a redirect URL.
var clientSecret = regexp.MustCompile(`client_secret(?:("\s*:\s*")(?:[^"\\]|\\.)*|(=|%3D)\w+_secret_\w+)`)

// redact blanks client secrets, with which a browser can read and confirm a payment.
func redact(body []byte) []byte {
	return clientSecret.ReplaceAll(body, []byte("client_secret${1}${2}REDACTED"))
}

func (p *provider) Keep(req *providers.Request) providers.Kept {
	return providers.Kept{Header: req.Headers("Content-Type", signatureHeader), Body: redact(req.Body)}
}

func (p *provider) Reply(_ *providers.Request, verdict providers.Verdict) providers.Reply {
	return verdict.Plain()
}
