// Package signatures checks proofs over bytes: digests, MACs, RSA signatures and fixed tokens. It knows no payment.
// Every comparison takes constant time, and every check accepts several keys, so that one can be rotated.
package signatures

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"
	"time"
)

// Cause says why a proof failed.
type Cause string

// The causes of a failure.
const (
	Missing   Cause = "missing"
	Malformed Cause = "malformed"
	WrongKey  Cause = "wrong_key"
	Clock     Cause = "clock"
	// Unreadable is a request so broken that the proof, or what it covers, cannot be found in it.
	Unreadable Cause = "unreadable"
	// Contradicted is a valid proof beside unsigned fields that it rules out.
	Contradicted Cause = "contradicted"
	// Address is a request from outside the addresses that its sender is known to use.
	Address Cause = "address"
)

// A Failure is a proof that did not hold. It is for the log, never for the sender, and holds no secret.
type Failure struct {
	Cause  Cause
	Detail string
}

func (f *Failure) Error() string { return f.Detail }

// Fail returns a *Failure.
func Fail(cause Cause, format string, args ...any) error {
	return &Failure{cause, fmt.Sprintf(format, args...)}
}

// An Encoding turns a proof's text into its bytes.
type Encoding func(string) ([]byte, error)

// The encodings that proofs come in.
var (
	Hex    Encoding = hex.DecodeString
	Base64 Encoding = base64.StdEncoding.DecodeString
)

// After is the encoding for a proof that starts with a label, such as "sha256=".
func (e Encoding) After(prefix string) Encoding {
	return func(text string) ([]byte, error) {
		rest, found := strings.CutPrefix(text, prefix)
		if !found {
			return nil, fmt.Errorf("it does not start with %q", prefix)
		}
		return e(rest)
	}
}

// A Proof is a signature or token as it was received.
type Proof struct {
	// Name says where it was found, such as "header X-Signature".
	Name string
	Text string
}

// Decode returns the proof's bytes.
func (p Proof) Decode(encoding Encoding) ([]byte, error) {
	if p.Text == "" {
		return nil, p.missing()
	}
	raw, err := encoding(p.Text)
	if err != nil {
		return nil, Fail(Malformed, "%s is not in the expected encoding", p.Name)
	}
	return raw, nil
}

// Check passes if the proof is what sign gives for any of the secrets.
func (p Proof) Check(encoding Encoding, secrets []string, sign func(secret string) []byte) error {
	raw, err := p.Decode(encoding)
	if err != nil {
		return err
	}
	return p.match(raw, secrets, sign)
}

// CheckAny is Check for a proof that offers several signatures, of which one must hold. It signs once for each secret,
// however many are offered.
func (p Proof) CheckAny(offered []string, encoding Encoding, secrets []string, sign func(secret string) []byte) error {
	signed := make(map[string][]byte, len(secrets))
	for _, secret := range secrets {
		signed[secret] = sign(secret)
	}
	err := Fail(Malformed, "%s holds no signature of a known scheme", p.Name)
	for _, p.Text = range offered {
		if err = p.Check(encoding, secrets, func(secret string) []byte { return signed[secret] }); err == nil {
			break
		}
	}
	return err
}

// CheckToken passes if the proof is one of the secrets. It compares digests, so that time does not betray their length.
func (p Proof) CheckToken(secrets []string) error {
	if p.Text == "" {
		return p.missing()
	}
	digest := func(text string) []byte {
		sum := sha256.Sum256([]byte(text))
		return sum[:]
	}
	return p.match(digest(p.Text), secrets, digest)
}

func (p Proof) missing() error { return Fail(Missing, "%s is missing", p.Name) }

func (p Proof) match(raw []byte, secrets []string, sign func(secret string) []byte) error {
	matches := 0
	for _, secret := range secrets {
		want := sign(secret)
		if len(want) != len(raw) {
			return Fail(Malformed, "%s holds %d bytes, not %d", p.Name, len(raw), len(want))
		}
		matches |= subtle.ConstantTimeCompare(raw, want)
	}
	if matches == 0 {
		return Fail(WrongKey, "%s matches no configured secret: the key is wrong, or what it covers was changed", p.Name)
	}
	return nil
}

// HMAC returns the MAC of the parts, joined, under the key's bytes.
func HMAC(newHash func() hash.Hash, key string, parts ...[]byte) []byte {
	mac := hmac.New(newHash, []byte(key))
	for _, part := range parts {
		mac.Write(part)
	}
	return mac.Sum(nil)
}

// CheckAge passes if a signature was made within the tolerance of when it was received, before or after.
func CheckAge(signed, received time.Time, tolerance time.Duration) error {
	if gap := received.Sub(signed).Abs(); gap > tolerance {
		return Fail(Clock, "it was signed at %s, %s from this server's clock: check the clock, or it is a replay",
			signed.UTC().Format(time.RFC3339), gap.Round(time.Second))
	}
	return nil
}
