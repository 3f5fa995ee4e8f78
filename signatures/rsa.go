package signatures

import (
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// minRSABits admits the 1024-bit keys that some providers still issue.
const minRSABits = 1024

// CheckRSA passes if the proof is a SHA256withRSA (PKCS #1 v1.5) signature of the message under any of the keys.
func (p Proof) CheckRSA(encoding Encoding, keys []*rsa.PublicKey, message []byte) error {
	raw, err := p.Decode(encoding)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(keys, func(key *rsa.PublicKey) bool { return key.Size() == len(raw) }) {
		return Fail(Malformed, "%s holds %d bytes, which is the size of no configured public key", p.Name, len(raw))
	}
	digest := sha256.Sum256(message)
	for _, key := range keys {
		if rsa.VerifyPKCS1v15(key, crypto.SHA256, digest[:], raw) == nil {
			return nil
		}
	}
	return Fail(WrongKey, "%s matches no configured public key: the key is wrong, or what it covers was changed", p.Name)
}

// SignRSA returns the SHA256withRSA (PKCS #1 v1.5) signature of a message.
func SignRSA(key *rsa.PrivateKey, message []byte) ([]byte, error) {
	digest := sha256.Sum256(message)
	return rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
}

// ParsePublicKey reads one RSA public key: SPKI, PKCS #1 or a certificate, in any form that keyBytes takes.
// Its errors never quote the text.
func ParsePublicKey(text string) (*rsa.PublicKey, error) {
	if strings.Contains(text, "PRIVATE KEY") {
		return nil, errors.New("it is a private key, where the provider's public key belongs")
	}
	der, err := keyBytes(text)
	if err != nil {
		return nil, err
	}
	var parsed any
	if certificate, err := x509.ParseCertificate(der); err == nil {
		parsed = certificate.PublicKey
	} else if parsed, err = x509.ParsePKIXPublicKey(der); err != nil {
		parsed, _ = x509.ParsePKCS1PublicKey(der) // nil, and so refused below, where it is none of the three
	}
	key, _ := parsed.(*rsa.PublicKey)
	if key == nil {
		return nil, errors.New("it is not an RSA public key or certificate")
	}
	return key, checkSize(key)
}

// ParsePrivateKey reads one unencrypted RSA private key: PKCS #8 or PKCS #1, in any form that keyBytes takes.
// Its errors never quote the text.
func ParsePrivateKey(text string) (*rsa.PrivateKey, error) {
	if strings.Contains(text, "ENCRYPTED") {
		return nil, errors.New("it is encrypted: remove its passphrase with openssl pkey")
	}
	der, err := keyBytes(text)
	if err != nil {
		return nil, err
	}
	parsed, err := x509.ParsePKCS8PrivateKey(der)
	if err != nil {
		parsed, _ = x509.ParsePKCS1PrivateKey(der) // nil, and so refused below, where it is neither
	}
	key, _ := parsed.(*rsa.PrivateKey)
	if key == nil {
		return nil, errors.New("it is not an RSA private key")
	}
	return key, checkSize(&key.PublicKey)
}

var keyWrapping = regexp.MustCompile(`-----(BEGIN|END) [A-Z ]+-----|\\[nr]|[\s\x{FEFF}]`)

// keyBytes decodes a key as providers hand it out: PEM or bare base64, with its line ends kept, lost, or written as \n.
func keyBytes(text string) ([]byte, error) {
	if strings.Count(text, "-----BEGIN") > 1 {
		return nil, errors.New("it holds several keys or certificates: give each by itself")
	}
	der, err := base64.StdEncoding.DecodeString(keyWrapping.ReplaceAllString(text, ""))
	if err != nil {
		return nil, errors.New("it is neither PEM nor base64: to name a file, write file:PATH")
	}
	return der, nil
}

func checkSize(key *rsa.PublicKey) error {
	if bits := key.N.BitLen(); bits < minRSABits {
		return fmt.Errorf("it has %d bits, and at least %d are needed", bits, minRSABits)
	}
	return nil
}
