package delivery

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/signatures"
)

const (
	// replyKept is how much of a reply is stored. Up to replyRead is read, so that the connection can be used again.
	replyKept = 256
	replyRead = 64 << 10
	// idleFor is below the five seconds after which common servers close a connection, so that no try meets a closing one.
	idleFor = 4 * time.Second
)

// A sender makes the requests to one destination. It uses a bare transport, which follows no redirect.
type sender struct {
	store       *db.Store
	destination *config.Destination
	transport   *http.Transport
	redactor    *strings.Replacer
}

func newSender(store *db.Store, d *config.Destination) *sender {
	return &sender{store, d, &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: d.Concurrency, IdleConnTimeout: idleFor, DisableCompression: true,
		DialContext: (&net.Dialer{Timeout: d.Timeout}).DialContext, TLSHandshakeTimeout: d.Timeout,
		MaxResponseHeaderBytes: replyRead,
	}, newRedactor(d)}
}

// A result is a try, with what decides the next.
type result struct {
	db.Try
	retryAfter time.Duration
	// unreachable is set where the failure cannot have been the event's.
	unreachable bool
	alarm       string
}

// cause says why a try failed, without the shop's own words.
func (r result) cause() string {
	if r.HTTPStatus != 0 {
		return "HTTP " + strconv.Itoa(r.HTTPStatus)
	}
	return r.Reply
}

func eventID(p *db.Parcel) string { return gjson.GetBytes(p.Body, "id").Str }

// send makes one try. Its error is the ledger's, never the shop's.
func (s *sender) send(ctx context.Context, p *db.Parcel) (result, error) {
	if s.destination.Relays() {
		return s.relay(ctx, p)
	}
	return s.post(ctx, eventID(p), providers.Kept{Body: p.Body}), nil
}

func (s *sender) post(ctx context.Context, id string, message providers.Kept) result {
	ctx, cancel := context.WithTimeout(ctx, s.destination.Timeout)
	defer cancel()
	r := result{Try: db.Try{At: time.Now(), Outcome: db.Failed}}
	response, err := s.transport.RoundTrip(s.request(id, message, r.At).WithContext(ctx))
	if err != nil {
		r.Reply, r.unreachable = explain(err)
	} else {
		defer response.Body.Close()
		reply, _ := io.ReadAll(io.LimitReader(response.Body, replyRead)) // the status alone decides
		r.HTTPStatus, r.Reply = response.StatusCode, s.trim(reply)
		if response.StatusCode/100 == 2 {
			r.Outcome = db.Delivered
		} else {
			r.retryAfter = retryAfter(response.Header.Get("Retry-After"), time.Now())
		}
	}
	r.TookMS = time.Since(r.At).Milliseconds()
	return r
}

func (s *sender) request(id string, message providers.Kept, now time.Time) *http.Request {
	target := s.destination.Target
	request := &http.Request{
		Method: http.MethodPost, URL: target, Host: target.Host, ContentLength: int64(len(message.Body)),
		Header:  http.Header{"Content-Type": {"application/json"}, "User-Agent": {"sekali"}},
		GetBody: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(message.Body)), nil },
	}
	request.Body, _ = request.GetBody()
	if password, _ := target.User.Password(); target.User != nil {
		request.SetBasicAuth(target.User.Username(), password)
	}
	for name, values := range message.Header {
		request.Header[name] = values
	}
	if len(s.destination.Keys) > 0 {
		sign(request.Header, s.destination.Keys, id, now, message.Body)
	}
	return request
}

// sign adds the Standard Webhooks headers, with one signature for each key.
func sign(header http.Header, keys [][]byte, id string, now time.Time, body []byte) {
	timestamp := strconv.FormatInt(now.Unix(), 10)
	proofs := make([]string, len(keys))
	for i, key := range keys {
		mac := signatures.HMAC(sha256.New, string(key), []byte(id+"."+timestamp+"."), body)
		proofs[i] = "v1," + base64.StdEncoding.EncodeToString(mac)
	}
	header["Webhook-Id"], header["Webhook-Timestamp"] = []string{id}, []string{timestamp}
	header["Webhook-Signature"] = []string{strings.Join(proofs, " ")}
}

func (s *sender) trim(reply []byte) string {
	text := strings.Join(strings.Fields(s.redactor.Replace(string(reply))), " ")
	return strings.Clone(text[:min(len(text), replyKept)])
}

// explain names a failure in words of its own, since the error's may quote the URL.
func explain(err error) (why string, unreachable bool) {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "the host's name was not found", true
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the TLS certificate is not trusted, has expired or is for another name", true
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "the server does not speak TLS", true
	}
	failure, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the connection was refused", true
	case failure != nil && (failure.Op == "dial" || failure.Op == "proxyconnect"):
		return "the host could not be reached", true
	case failure != nil && failure.Op == "remote error":
		return "the server refused the TLS handshake", true
	case errors.Is(err, context.DeadlineExceeded):
		return "no reply came in time", false
	}
	return "the connection ended without a valid reply", false
}
