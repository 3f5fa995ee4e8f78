package snap

import (
	"cmp"
	"context"
	"crypto/rsa"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/signatures"
)

const (
	// channelID is the standard's code for a call from a server. Providers want five digits and do not judge them.
	channelID = "95221"
	// slowDown is the wait after a rate limit that is reported only in the body.
	slowDown = 30 * time.Second
)

// errDeclined is a response code that is neither success nor any of the answers that providers.Looker names.
var errDeclined = errors.New("the provider declined the question")

// A looker is a provider whose dialect has a status API.
type looker struct {
	*provider
	privateKey *rsa.PrivateKey

	mu       sync.Mutex
	token    string
	tokenEnd time.Time
}

// call makes a signed call. A provider can drop a token early, so a refused one is replaced once.
func (l *looker) call(ctx context.Context, path string, question map[string]any) ([]byte, error) {
	body, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	if l.dialect.api.tokenPath == "" {
		return l.callWithKey(ctx, path, body, l.callHeader(), func(timestamp string) []byte {
			return stringToSign(path, digestOf(body), timestamp)
		})
	}
	var refused string
	for {
		token, err := l.currentToken(ctx, refused)
		if err != nil {
			return nil, err
		}
		header, timestamp := l.callHeader(), timestampOf(time.Now())
		header.Set("Authorization", "Bearer "+token)
		mac := signatures.HMAC(sha512.New, l.settings.Secrets[0], stringToSign(path, token, digestOf(body), timestamp))
		answer, err := l.post(ctx, path, body, header, timestamp, mac)
		if refused != "" || !errors.Is(err, providers.ErrKeyRefused) {
			return answer, err
		}
		refused = token
	}
}

func (l *looker) callHeader() http.Header {
	return http.Header{
		headerPartnerID:  {cmp.Or(l.settings.PartnerID, l.settings.ClientID)},
		headerExternalID: {strconv.FormatUint(rand.Uint64(), 10)}, // it need only be unique within a day
		headerChannelID:  {channelID},
	}
}

// currentToken returns the cached token, unless it is near its end or is the one that was refused.
func (l *looker) currentToken(ctx context.Context, refused string) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.token != refused && time.Now().Before(l.tokenEnd) {
		return l.token, nil
	}
	l.token, l.tokenEnd = "", time.Time{}
	request, header := []byte(`{"grantType":"`+grantType+`"}`), http.Header{headerClientKey: {l.settings.ClientID}}
	body, err := l.callWithKey(ctx, l.dialect.api.tokenPath, request, header, func(timestamp string) []byte {
		return []byte(l.settings.ClientID + "|" + timestamp)
	})
	if errors.Is(err, providers.ErrNotFound) || errors.Is(err, errDeclined) {
		// It is the client that is unknown or malformed here, never a payment.
		return "", fmt.Errorf("%w: no token was granted: %s", providers.ErrKeyRefused, err.Error())
	}
	if err != nil {
		return "", err
	}
	answer := providers.ParseJSON(body)
	token, life := answer.Need("accessToken"), tokenLife
	if err := answer.Err(); err != nil {
		return "", fmt.Errorf("read the provider's token: %w", err)
	}
	if seconds, err := strconv.ParseInt(answer.Detail("expiresIn"), 10, 32); err == nil {
		life = time.Duration(seconds) * time.Second
	}
	l.token, l.tokenEnd = token, time.Now().Add(life-life/10)
	return token, nil
}

func (l *looker) callWithKey(
	ctx context.Context, path string, body []byte, header http.Header, message func(timestamp string) []byte,
) ([]byte, error) {
	timestamp := timestampOf(time.Now())
	signature, err := signatures.SignRSA(l.privateKey, message(timestamp))
	if err != nil {
		return nil, fmt.Errorf("sign with private_key: %w", err)
	}
	return l.post(ctx, path, body, header, timestamp, signature)
}

// post sends a call and judges it by its response code, which can report an error inside HTTP 200.
func (l *looker) post(
	ctx context.Context, path string, body []byte, header http.Header, timestamp string, signature []byte,
) ([]byte, error) {
	header.Set("Content-Type", "application/json")
	header.Set(headerTimestamp, timestamp)
	header.Set(headerSignature, base64.StdEncoding.EncodeToString(signature))
	base := l.settings.BaseURL(l.dialect.api.production, l.dialect.api.sandbox)
	status, text, err := providers.Call{Method: http.MethodPost, Base: base, Target: path, Header: header, Body: body}.Do(ctx)
	if err != nil {
		return nil, err
	}
	answer := providers.ParseJSON(text)
	switch code := answer.Detail("responseCode"); {
	case len(code) != len("2005500"):
		return nil, fmt.Errorf("the provider answered HTTP %d with no responseCode", status)
	case strings.HasPrefix(code, "200") && status == http.StatusOK:
		return text, nil
	case strings.HasPrefix(code, "404") && strings.HasSuffix(code, "01"):
		return nil, providers.ErrNotFound
	case strings.HasPrefix(code, "401"):
		return nil, providers.ErrKeyRefused
	case strings.HasPrefix(code, "429"):
		return nil, &providers.SlowDown{Wait: slowDown}
	case strings.HasPrefix(code, "4"):
		return nil, fmt.Errorf("%w: %q %.150q", errDeclined, code, answer.Detail("responseMessage"))
	default:
		return nil, fmt.Errorf("the provider answered %q %.150q", code, answer.Detail("responseMessage"))
	}
}
