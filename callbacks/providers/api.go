package providers

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	// CallTimeout bounds one call to a provider.
	CallTimeout = 10 * time.Second

	maxAnswerSize   = 4 << 20
	defaultSlowDown = 30 * time.Second
	longestSlowDown = 15 * time.Minute
)

var client = &http.Client{
	Timeout: CallTimeout,
	// A redirect would carry the key to another address.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute, ForceAttemptHTTP2: true,
	},
}

// A Call is one request to a provider's API.
type Call struct {
	Method string
	Base   string
	// Target is the escaped path and query.
	Target string
	Header http.Header
	Body   []byte
}

// Do makes the call and returns the answer's status and body. The statuses that mean the same at every provider come
// back as errors: 401 and 403 as ErrKeyRefused, 429 as a *SlowDown, and 3xx and 5xx as they are.
func (c Call) Do(ctx context.Context) (status int, body []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, c.Method, strings.TrimRight(c.Base, "/")+c.Target, bytes.NewReader(c.Body))
	if err != nil {
		return 0, nil, withoutURL(err)
	}
	req.Header.Set("Accept", "application/json")
	for name, values := range c.Header {
		req.Header[name] = values
	}
	resp, err := client.Do(req)
	if err != nil {
		return 0, nil, withoutURL(err)
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxAnswerSize))
	switch status = resp.StatusCode; {
	case err != nil:
		return status, nil, fmt.Errorf("read the provider's answer: %w", err)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return status, body, ErrKeyRefused
	case status == http.StatusTooManyRequests:
		return status, body, &SlowDown{min(RetryAfter(resp.Header, defaultSlowDown), longestSlowDown)}
	case status/100 != 2 && status/100 != 4:
		return status, body, fmt.Errorf("the provider answered HTTP %d", status)
	}
	return status, body, nil
}

// withoutURL drops the address from a client's error, since a query string can hold a signature.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("call the provider: %w", err)
}

// RetryAfter reads how long a response asks the caller to wait, as seconds or as a date.
func RetryAfter(header http.Header, fallback time.Duration) time.Duration {
	for _, name := range []string{"Retry-After", "Rate-Limit-Reset"} {
		text := header.Get(name)
		if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 {
			return time.Duration(min(seconds, 1e9) * float64(time.Second))
		}
		if moment, err := http.ParseTime(text); err == nil {
			return max(time.Until(moment), 0)
		}
	}
	return fallback
}

// BasicAuth is the Authorization header of an API that takes its key as the user name, with no password.
func BasicAuth(key string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(key+":"))
}
