package snap

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/signatures"
)

// A token is its expiry in Unix seconds, a dot, and a MAC of that under the client secret. So it needs no storage,
// outlives a restart and is good on every node. Anyone can replay a request for one, so alone it proves nothing.
const (
	tokenLife = 15 * time.Minute
	// tokenGrace covers a call that set out in the token's last moments, and nodes whose clocks differ.
	tokenGrace = time.Minute

	grantType = "client_credentials"
)

func tokenMAC(secret, expiry string) []byte {
	return signatures.HMAC(sha256.New, secret, []byte("sekali snap token "+expiry))
}

func (p *provider) asksForToken(req *providers.Request) bool {
	return serviceAt(cmp.Or(req.Service, req.Path), p.services) == accessToken
}

func (p *provider) verifyTokenRequest(req *providers.Request, proof signatures.Proof, timestamp string) error {
	client, err := req.NeedProof(headerClientKey)
	switch {
	case err != nil:
		return err
	case !p.issuesTokens():
		return signatures.Fail(signatures.WrongKey, "a token was asked for, and public_keys is not set")
	case p.settings.ClientID != "" && client.Text != p.settings.ClientID:
		return signatures.Fail(signatures.WrongKey, "%s is not this source's client_id", client.Name)
	}
	return proof.CheckRSA(base64OrHex, p.publicKeys, []byte(client.Text+"|"+timestamp))
}

// Respond issues a token.
func (p *provider) Respond(req *providers.Request) (providers.Reply, bool) {
	if !p.asksForToken(req) {
		return providers.Reply{}, false
	}
	body := req.JSON()
	switch grant := body.Text("grantType", "grant_type"); {
	case body.Err() != nil:
		return badRequest.reply(req, accessToken, envelope{}), true
	case grant == "":
		return missingGrant.reply(req, accessToken, envelope{}), true
	case grant != grantType:
		return wrongGrant.reply(req, accessToken, envelope{}), true
	}
	expiry, seconds := strconv.FormatInt(req.ReceivedAt.Add(tokenLife).Unix(), 10), int(tokenLife/time.Second)
	granted := envelope{
		AccessToken: expiry + "." + hex.EncodeToString(tokenMAC(p.settings.Secrets[0], expiry)),
		TokenType:   "Bearer",
		ExpiresIn:   strconv.Itoa(seconds),
	}
	if p.dialect.numericExpiry {
		granted.ExpiresIn = seconds
	}
	reply := successful.reply(req, accessToken, granted)
	reply.Header.Set(headerClientKey, req.Header.Get(headerClientKey))
	reply.Header.Set("Cache-Control", "no-store")
	return reply, true
}

func bearerToken(req *providers.Request) (string, error) {
	header, err := req.NeedProof("Authorization")
	if err != nil {
		return "", &tokenFailure{err, tokenNotFound}
	}
	scheme, token, _ := strings.Cut(header.Text, " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return "", badToken(signatures.Malformed, "%s holds no bearer token", header.Name)
	}
	return token, nil
}

func (p *provider) checkToken(token string, received time.Time) error {
	expiry, mac, _ := strings.Cut(token, ".")
	seconds, err := strconv.ParseInt(expiry, 10, 64)
	if err == nil {
		sign := func(secret string) []byte { return tokenMAC(secret, expiry) }
		err = signatures.Proof{Text: mac}.Check(signatures.Hex, p.settings.Secrets, sign)
	}
	if err != nil {
		return badToken(signatures.WrongKey, "the bearer token is not one that this source issued")
	}
	if end := time.Unix(seconds, 0).UTC(); received.After(end.Add(tokenGrace)) {
		return badToken(signatures.Clock, "the bearer token expired at %s", end.Format(time.RFC3339))
	}
	return nil
}

// A tokenFailure is a *signatures.Failure with a reply of its own, which has the provider fetch a new token.
type tokenFailure struct {
	error
	result result
}

func (f *tokenFailure) Unwrap() error { return f.error }

func badToken(cause signatures.Cause, format string, args ...any) error {
	return &tokenFailure{signatures.Fail(cause, format, args...), invalidToken}
}
