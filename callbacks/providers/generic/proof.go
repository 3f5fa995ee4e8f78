package generic

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"hash"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/signatures"
)

const (
	hmacProof     = "hmac"
	tokenProof    = "token"
	standardProof = "standard_webhooks"
	urlProof      = "url"

	// minSecret is the least length of a secret in a URL, which is all that stands between a stranger and "paid".
	minSecret = 16
	tolerance = 5 * time.Minute
)

var (
	hashes = map[string]func() hash.Hash{
		"sha1": sha1.New, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	}
	encodings = map[string]signatures.Encoding{
		"hex": signatures.Hex, "base64": signatures.Base64,
		"base64url": func(text string) ([]byte, error) {
			return base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "="))
		},
	}
	// proofKeys lists the keys that each type of proof takes.
	proofKeys = map[string][]string{
		hmacProof: {"header", "prefix", "hash", "encoding"}, tokenProof: {"header", "prefix"}, standardProof: nil, urlProof: nil,
	}
	standardHeaders = []string{"webhook-id", "webhook-timestamp", "webhook-signature"}
	// unreserved matches text that needs no escaping in a URL or a header's name.
	unreserved = regexp.MustCompile(`^[A-Za-z0-9._~-]+$`)
)

type proof struct {
	check func(*providers.Request) error
	// headers are those of the proof that hold no secret, and may be stored.
	headers []string
	// token is set where the secrets themselves travel in the request.
	token providers.Token
}

func newProof(settings providers.Settings) (proof, error) {
	config, secrets := settings.Proof, settings.Secrets
	bad := problems{settings.NeedSecrets("the key or token that proves a callback")}
	keys, known := choose(&bad, "proof.type", config.Type, proofKeys)
	for _, key := range [][2]string{
		{"header", config.Header}, {"prefix", config.Prefix}, {"hash", config.Hash}, {"encoding", config.Encoding},
	} {
		if known && key[1] != "" && !slices.Contains(keys, key[0]) {
			bad.add("proof."+key[0], "has no use with type %s", config.Type)
		}
	}
	if slices.Contains(keys, "header") && !unreserved.MatchString(config.Header) {
		bad.add("proof.header", "must be the name of the header that holds the proof")
	}
	var built proof
	switch config.Type {
	case hmacProof:
		built = bodyHMAC(&bad, config, secrets)
	case tokenProof:
		built = headerToken(config, secrets)
	case standardProof:
		built = standardWebhooks(&bad, secrets)
	case urlProof:
		built = secretInURL(&bad, secrets)
	}
	return built, bad.err()
}

// choose returns the option that a key names.
func choose[T any](bad *problems, key, name string, options map[string]T) (option T, known bool) {
	if option, known = options[name]; !known {
		bad.add(key, "must be one of %s", strings.Join(slices.Sorted(maps.Keys(options)), ", "))
	}
	return option, known
}

func bodyHMAC(bad *problems, config providers.ProofSettings, secrets []string) proof {
	newHash, _ := choose(bad, "proof.hash", config.Hash, hashes)
	encoding, _ := choose(bad, "proof.encoding", config.Encoding, encodings)
	return proof{headers: []string{config.Header}, check: func(req *providers.Request) error {
		given, err := req.Proof(config.Header)
		if err != nil {
			return err
		}
		return given.Check(encoding.After(config.Prefix), secrets, func(key string) []byte {
			return signatures.HMAC(newHash, key, req.Body)
		})
	}}
}

func headerToken(config providers.ProofSettings, secrets []string) proof {
	var tokens []string
	for _, secret := range secrets {
		tokens = append(tokens, config.Prefix+secret)
	}
	token := providers.Token{Header: config.Header, Prefix: config.Prefix, Accepted: secrets}
	return proof{token: token, check: func(req *providers.Request) error {
		given, err := req.Proof(config.Header)
		if err != nil {
			return err
		}
		return given.CheckToken(tokens)
	}}
}

func secretInURL(bad *problems, secrets []string) proof {
	if slices.ContainsFunc(secrets, func(s string) bool { return len(s) < minSecret || !unreserved.MatchString(s) }) {
		bad.add("secrets", "each must be %d or more letters, digits or . _ ~ -, such as from `openssl rand -hex 24`", minSecret)
	}
	token := providers.Token{InURL: true, Accepted: secrets}
	return proof{token: token, check: func(req *providers.Request) error {
		return signatures.Proof{Name: "the secret in the URL", Text: token.In(req)}.CheckToken(secrets)
	}}
}

func standardWebhooks(bad *problems, secrets []string) proof {
	var keys []string
	for i, secret := range secrets {
		key, err := signatures.Base64(strings.TrimPrefix(secret, "whsec_"))
		if err != nil || len(key) == 0 {
			bad.add("secrets", "number %d is not whsec_ followed by base64", i+1)
		}
		keys = append(keys, string(key))
	}
	return proof{headers: standardHeaders, check: func(req *providers.Request) error { return checkStandard(req, keys) }}
}

func checkStandard(req *providers.Request, keys []string) (err error) {
	var given [3]signatures.Proof
	for i, name := range standardHeaders {
		if given[i], err = req.NeedProof(name); err != nil {
			return err
		}
	}
	id, timestamp, list := given[0], given[1], given[2]
	seconds, err := strconv.ParseUint(timestamp.Text, 10, 40)
	if err != nil {
		return signatures.Fail(signatures.Malformed, "%s is not in Unix seconds", timestamp.Name)
	}
	var offered []string
	for entry := range strings.FieldsSeq(list.Text) {
		if text, isV1 := strings.CutPrefix(entry, "v1,"); isV1 {
			offered = append(offered, text)
		}
	}
	err = list.CheckAny(offered, signatures.Base64, keys, func(key string) []byte {
		return signatures.HMAC(sha256.New, key, []byte(id.Text+"."+timestamp.Text+"."), req.Body)
	})
	if err != nil {
		return err
	}
	return signatures.CheckAge(time.Unix(int64(seconds), 0), req.ReceivedAt, tolerance)
}
