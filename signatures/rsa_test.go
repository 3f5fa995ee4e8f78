package signatures_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"math/big"
	"strings"
	"testing"

	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/signatures"
)

var pair, otherPair = testenv.NewKeyPair(), testenv.NewKeyPair()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// spellings returns a key in each form that it is found in.
func spellings(kind string, der []byte) []string {
	text := string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	return []string{
		text, "\uFEFF" + text, base64.StdEncoding.EncodeToString(der), strings.ReplaceAll(text, "\n", "\r\n"),
		strings.ReplaceAll(text, "\n", `\n`), strings.ReplaceAll(text, "\n", " "), strings.ReplaceAll(text, "\n", ""),
	}
}

func TestKeysAreReadInEveryForm(t *testing.T) {
	public, template := &pair.Key.PublicKey, &x509.Certificate{SerialNumber: big.NewInt(1)}
	for kind, der := range map[string][]byte{
		"PUBLIC KEY":     must(x509.MarshalPKIXPublicKey(public)),
		"RSA PUBLIC KEY": x509.MarshalPKCS1PublicKey(public),
		"CERTIFICATE":    must(x509.CreateCertificate(rand.Reader, template, template, public, pair.Key)),
	} {
		for i, text := range spellings(kind, der) {
			if key, err := signatures.ParsePublicKey(text); err != nil || !key.Equal(public) {
				t.Errorf("%s, form %d: %v", kind, i, err)
			}
		}
	}
	for kind, der := range map[string][]byte{
		"PRIVATE KEY":     must(x509.MarshalPKCS8PrivateKey(pair.Key)),
		"RSA PRIVATE KEY": x509.MarshalPKCS1PrivateKey(pair.Key),
	} {
		for i, text := range spellings(kind, der) {
			if key, err := signatures.ParsePrivateKey(text); err != nil || !key.Equal(pair.Key) {
				t.Errorf("%s, form %d: %v", kind, i, err)
			}
		}
	}
}

func TestBadKeysAreNamed(t *testing.T) {
	small := &rsa.PublicKey{N: new(big.Int).Rsh(pair.Key.N, 512), E: 65537}
	for text, want := range map[string]string{
		"":                             "not an RSA public key",
		"keys/dana.pem":                "file:PATH",
		pair.Private:                   "private key",
		pair.Public + otherPair.Public: "several",
		spellings("RSA PUBLIC KEY", x509.MarshalPKCS1PublicKey(small))[0]:                        "512 bits",
		spellings("PUBLIC KEY", must(x509.MarshalPKIXPublicKey(make(ed25519.PublicKey, 32))))[0]: "not an RSA public key",
	} {
		if _, err := signatures.ParsePublicKey(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for text, want := range map[string]string{
		pair.Public: "not an RSA private key", spellings("ENCRYPTED PRIVATE KEY", []byte("x"))[0]: "passphrase",
	} {
		if _, err := signatures.ParsePrivateKey(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCheckRSA(t *testing.T) {
	good := base64.StdEncoding.EncodeToString(must(signatures.SignRSA(pair.Key, []byte("signed"))))
	both := []*rsa.PublicKey{&otherPair.Key.PublicKey, &pair.Key.PublicKey}
	for _, c := range []struct {
		text, message string
		keys          []*rsa.PublicKey
		want          signatures.Cause
	}{
		{good, "signed", both, ""},
		{good, "edited", both, signatures.WrongKey},
		{good, "signed", both[:1], signatures.WrongKey},
		{good, "signed", nil, signatures.Malformed},
		{good[4:], "signed", both, signatures.Malformed},
		{"?", "signed", both, signatures.Malformed},
		{"", "signed", both, signatures.Missing},
	} {
		var got signatures.Cause
		err := signatures.Proof{Text: c.text}.CheckRSA(signatures.Base64, c.keys, []byte(c.message))
		if failure, ok := errors.AsType[*signatures.Failure](err); ok {
			got = failure.Cause
		}
		if got != c.want {
			t.Errorf("%.8q of %q under %d keys gave %v, want %q", c.text, c.message, len(c.keys), err, c.want)
		}
	}
}

func FuzzParseKeys(f *testing.F) {
	for _, seed := range []string{pair.Public, pair.Private, "-----BEGIN PUBLIC KEY-----", `AAAA\n`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if key, err := signatures.ParsePublicKey(text); err == nil && key.N.BitLen() < 1024 {
			t.Error("a weak public key was accepted")
		}
		if key, err := signatures.ParsePrivateKey(text); err == nil && key.Validate() != nil {
			t.Error("a broken private key was accepted")
		}
	})
}
