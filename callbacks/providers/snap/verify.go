package snap

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/signatures"
)

const (
	headerSignature  = "X-Signature"
	headerTimestamp  = "X-Timestamp"
	headerClientKey  = "X-Client-Key"
	headerPartnerID  = "X-Partner-Id"
	headerExternalID = "X-External-Id"
	headerChannelID  = "Channel-Id"
)

// Verify puts no limit on a signature's age: retries come for days, and a replay is only a duplicate.
func (p *provider) Verify(req *providers.Request) error {
	proof, err := req.NeedProof(headerSignature)
	if err != nil {
		return err
	}
	timestamp, err := req.NeedProof(headerTimestamp)
	if err != nil {
		return err
	}
	if p.asksForToken(req) {
		return p.verifyTokenRequest(req, proof, timestamp.Text)
	}
	raw, err := proof.Decode(base64OrHex)
	if err != nil {
		return err
	}
	if p.takesRSA() && (!p.takesHMAC() || len(raw) != sha512.Size) {
		return checkSigned(req, func(path, digest string) error {
			return proof.CheckRSA(base64OrHex, p.publicKeys, stringToSign(path, digest, timestamp.Text))
		})
	}
	token, err := bearerToken(req)
	if err != nil {
		return err
	}
	err = checkSigned(req, func(path, digest string) error {
		return proof.Check(base64OrHex, p.settings.Secrets, func(secret string) []byte {
			return signatures.HMAC(sha512.New, secret, stringToSign(path, token, digest, timestamp.Text))
		})
	})
	if err != nil || !p.issuesTokens() {
		return err
	}
	return p.checkToken(token, req.ReceivedAt)
}

// base64OrHex reads base64, which providers send, and hex, which the standard's examples show.
func base64OrHex(text string) ([]byte, error) {
	if raw, err := signatures.Hex(text); err == nil {
		return raw, nil
	}
	return signatures.Base64(text)
}

func stringToSign(parts ...string) []byte {
	return []byte(http.MethodPost + ":" + strings.Join(parts, ":"))
}

func digestOf(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

// checkSigned passes if check does for any path and any form of the body that the sender may have signed.
func checkSigned(req *providers.Request, check func(path, digest string) error) error {
	paths := signedPaths(req)
	forms, isJSON := signedForms(req.Body)
	var failure *signatures.Failure
	for _, form := range forms {
		digest := digestOf(form)
		for _, path := range paths {
			if err := check(path, digest); !errors.As(err, &failure) || failure.Cause != signatures.WrongKey {
				return err
			}
		}
	}
	if !isJSON {
		return signatures.Fail(signatures.Unreadable, "the body is not JSON, and %s", failure.Detail)
	}
	return signatures.Fail(signatures.WrongKey, "%s; the signed path was taken to be %.200q: "+
		"if the provider calls another, set public_path", failure.Detail, withoutQueries(paths))
}

// signedPaths lists the likeliest first. A path that does not end in the service is public_path, which may be either
// the whole path or the part before the service. Some providers sign the query, and some sort it first.
func signedPaths(req *providers.Request) []string {
	bare := strings.TrimSuffix(req.Path, "/")
	paths := slices.Compact([]string{req.Path, bare})
	if !strings.HasSuffix(bare, strings.TrimSuffix(req.Service, "/")) {
		paths = slices.Insert(paths, 0, bare+req.Service)
	}
	if req.Query == "" {
		return paths
	}
	for _, path := range paths {
		paths = append(paths, path+"?"+req.Query, path+"?"+sortedQuery(req.Query))
	}
	return slices.Compact(paths)
}

func sortedQuery(query string) string {
	values, err := url.ParseQuery(query)
	if err != nil {
		return query
	}
	for _, list := range values {
		slices.Sort(list)
	}
	return strings.ReplaceAll(values.Encode(), "+", "%20")
}

// withoutQueries keeps a query, which may hold a secret, out of the log.
func withoutQueries(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path, "?") })
}

var plainSlashes = strings.NewReplacer(`\\`, `\\`, `\/`, `/`)

// signedForms lists the body without the space between its tokens, as it came, and with \/ written as /. All mean the
// same. Nothing is parsed and written out again, which would change the order of keys and the digits of numbers.
func signedForms(body []byte) (forms [][]byte, isJSON bool) {
	var compact bytes.Buffer
	if json.Compact(&compact, body) != nil {
		return [][]byte{body}, false
	}
	forms = [][]byte{compact.Bytes(), body}
	if bytes.Contains(body, []byte(`\/`)) {
		forms = append(forms, []byte(plainSlashes.Replace(compact.String())))
	}
	return slices.CompactFunc(forms, bytes.Equal), true
}
