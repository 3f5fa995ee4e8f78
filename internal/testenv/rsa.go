package testenv

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
)

// A KeyPair is an RSA key made for a test, with both halves as PEM.
type KeyPair struct {
	Key             *rsa.PrivateKey
	Private, Public string
}

// NewKeyPair makes a key of the smallest size that providers use, which is the quickest to make.
func NewKeyPair() KeyPair {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		panic(err)
	}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return KeyPair{
		Key:     key,
		Private: encode("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)),
		Public:  encode("RSA PUBLIC KEY", x509.MarshalPKCS1PublicKey(&key.PublicKey)),
	}
}
