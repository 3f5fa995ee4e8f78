// Package doku speaks DOKU's Checkout and Direct API notifications. Its BI-SNAP ones are a dialect of package snap.
package doku

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/signatures"
)

// Kind is DOKU.
var Kind = providers.Kind{Name: "doku", Keys: []string{"client_id", "api_url"}, New: build}

const (
	clientHeader    = "Client-Id"
	requestHeader   = "Request-Id"
	timeHeader      = "Request-Timestamp"
	signatureHeader = "Signature"
	signaturePrefix = "HMACSHA256="
)

var signedHeaders = []string{clientHeader, requestHeader, timeHeader}

type provider struct {
	secrets        []string
	clientID, base string
}

func build(settings providers.Settings) (providers.Provider, error) {
	if err := settings.NeedSecrets("the secret key"); err != nil {
		return nil, err
	}
	base := settings.BaseURL("https://api.doku.com", "https://api-sandbox.doku.com")
	return &provider{settings.Secrets, settings.ClientID, base}, nil
}

// Verify does not judge the timestamp's age, since a resend may carry the first one. A replay is only a duplicate.
func (p *provider) Verify(req *providers.Request) error {
	err := p.check(req, req.Path)
	// DOKU does not say whether the query string of a notification URL is part of what it signs.
	if err != nil && req.Query != "" && p.check(req, req.Path+"?"+req.Query) == nil {
		return nil
	}
	if failure, failed := errors.AsType[*signatures.Failure](err); failed {
		return signatures.Fail(failure.Cause, "%s; the path taken as signed is %.200q (public_path sets another)",
			failure.Detail, req.Path)
	}
	return err
}

func (p *provider) check(req *providers.Request, target string) error {
	proof, err := req.Proof(signatureHeader)
	if err != nil {
		return err
	}
	for _, name := range signedHeaders {
		if _, err := req.NeedProof(name); err != nil {
			return err
		}
	}
	if client := req.Header.Get(clientHeader); p.clientID != "" && client != p.clientID {
		return signatures.Fail(signatures.WrongKey, "header %s is %.40q, which is not client_id", clientHeader, client)
	}
	text := signedText(req.Header, target, req.Body)
	return proof.Check(signatures.Base64.After(signaturePrefix), p.secrets, func(secret string) []byte {
		return signatures.HMAC(sha256.New, secret, text)
	})
}

func signedText(header http.Header, target string, body []byte) []byte {
	digest := sha256.Sum256(body)
	return []byte(components(header, target) + "\nDigest:" + base64.StdEncoding.EncodeToString(digest[:]))
}

// components is the text that is signed, but for the digest of a body.
func components(header http.Header, target string) string {
	var text strings.Builder
	for _, name := range signedHeaders {
		text.WriteString(name + ":" + header.Get(name) + "\n")
	}
	return text.String() + "Request-Target:" + target
}

func (p *provider) Translate(req *providers.Request) ([]providers.Item, error) {
	observation, err := observe(req.JSON())
	if err != nil {
		return nil, err
	}
	return []providers.Item{{Observation: observation}}, nil
}

func (p *provider) Keep(req *providers.Request) providers.Kept {
	header := req.Headers("Content-Type", clientHeader, requestHeader, timeHeader, signatureHeader)
	return providers.Kept{Header: header, Body: req.Body}
}

func (p *provider) Reply(_ *providers.Request, verdict providers.Verdict) providers.Reply {
	return verdict.Plain()
}
