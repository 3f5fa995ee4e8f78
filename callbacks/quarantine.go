package callbacks

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/signatures"
)

const (
	// quarantinePause follows each write, so that a flood adds few commits.
	quarantinePause = 250 * time.Millisecond
	rejectedAtOnce  = 64
	maxRejectedBody = 256 << 10
	// A shorter secret could be part of an amount or a reference by chance.
	shortestRedacted = 8
)

// A well-formed proof under another key is what a late rotation looks like, so scanners' noise cannot push those out.
var (
	wrongKeyLane = db.Lane{Name: string(signatures.WrongKey), Size: 16 << 20}
	otherLane    = db.Lane{Name: "other", Size: 2 << 20}
)

// A quarantine gathers rejections in memory, so that none waits for the database.
type quarantine struct {
	wake chan struct{}

	mu      sync.Mutex
	limits  map[sourceLane]*rate.Limiter
	waiting map[sourceLane][]*db.Quarantined
	counts  map[string]rejections
}

type sourceLane struct {
	source string
	lane   db.Lane
}

type rejections struct {
	count int
	last  db.Rejection
}

func newQuarantine() *quarantine {
	q := &quarantine{wake: make(chan struct{}, 1), limits: map[sourceLane]*rate.Limiter{}}
	q.take()
	return q
}

// add counts a rejection, and keeps the request if its lane is not being filled too fast.
func (q *quarantine) add(source *config.Source, req *providers.Request, rejection db.Rejection) {
	key := sourceLane{source.Name, otherLane}
	if rejection.Cause == wrongKeyLane.Name {
		key.lane = wrongKeyLane
	}
	q.mu.Lock()
	q.counts[source.Name] = rejections{q.counts[source.Name].count + 1, rejection}
	limit := q.limits[key]
	if limit == nil {
		// A quarter of the lane at once, and then the whole of it in no less than a quarter of an hour.
		limit = rate.NewLimiter(rate.Limit(key.lane.Size>>10), key.lane.Size/4)
		q.limits[key] = limit
	}
	q.mu.Unlock()

	// The request is weighed as it came, so that one that is turned away costs no redaction.
	asSent := db.Quarantined{Detail: rejection.Detail, Service: req.Service, Header: req.Header}
	if len(req.Body) <= maxRejectedBody {
		asSent.Body = req.Body
	}
	if limit.AllowN(rejection.At, asSent.Weight()) {
		asSent.Source, asSent.Lane = key.source, key.lane
		kept := withoutToken(source, req, asSent)
		q.mu.Lock()
		q.waiting[key] = append(q.waiting[key], kept)
		q.mu.Unlock()
	}
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *quarantine) take() (waiting map[sourceLane][]*db.Quarantined, counts map[string]rejections) {
	q.mu.Lock()
	defer q.mu.Unlock()
	waiting, q.waiting = q.waiting, map[sourceLane][]*db.Quarantined{}
	counts, q.counts = q.counts, map[string]rejections{}
	return waiting, counts
}

// withoutToken keeps what the provider would keep. The token that was refused may be the next real one, so it is hashed.
func withoutToken(source *config.Source, req *providers.Request, q db.Quarantined) *db.Quarantined {
	kept := source.Provider.Keep(&providers.Request{Path: req.Path, Service: req.Service, Header: req.Header, Body: q.Body})
	q.ReceivedAt, q.Service, q.Header = req.ReceivedAt, kept.Service, kept.Header
	if q.Body != nil {
		q.Body = kept.Body
	}
	if req.From.IsValid() {
		q.Sender = req.From.String()
	}
	if token := tokenOf(source).In(req); token != "" {
		q.TokenHash = hashToken(rand.Text(), token)
		redact(&q, token)
	}
	return &q
}

func tokenOf(source *config.Source) providers.Token {
	if bearer, ok := source.Provider.(providers.TokenBearer); ok {
		return bearer.Token()
	}
	return providers.Token{}
}

func hashToken(salt, token string) string {
	return fmt.Sprintf("%s:%x", salt, sha256.Sum256([]byte(salt+token)))
}

func redact(q *db.Quarantined, secrets ...string) {
	const blank = "[redacted]"
	for _, secret := range secrets {
		if len(secret) < shortestRedacted {
			continue
		}
		if bytes.Contains(q.Body, []byte(secret)) {
			q.Body = bytes.ReplaceAll(q.Body, []byte(secret), []byte(blank))
		}
		q.Detail, q.Service = strings.ReplaceAll(q.Detail, secret, blank), strings.ReplaceAll(q.Service, secret, blank)
		for _, values := range q.Header {
			values[0] = strings.ReplaceAll(values[0], secret, blank)
		}
	}
}

// StoreRejections writes rejections down as they come until ctx ends, and once more then.
func (p *Pipeline) StoreRejections(ctx context.Context, cfg *config.Config) {
	for done := false; !done; {
		select {
		case <-ctx.Done():
			done = true
		case <-p.quarantine.wake:
		}
		if err := p.storeWaiting(cfg); err != nil {
			p.noisy.Error().Err(err).Msg("rejected callbacks not kept")
		}
		select {
		case <-ctx.Done():
		case <-time.After(quarantinePause):
		}
	}
}

func (p *Pipeline) storeWaiting(cfg *config.Config) (err error) {
	waiting, counts := p.quarantine.take()
	for _, requests := range waiting {
		for _, q := range requests {
			redactForAll(cfg, q)
		}
		for chunk := range slices.Chunk(requests, rejectedAtOnce) {
			if err := p.store.Quarantine(chunk); err != nil {
				return err
			}
		}
	}
	for source, counted := range counts {
		shown := db.Quarantined{Detail: counted.last.Detail}
		redact(&shown, cfg.Secrets...)
		counted.last.Detail = shown.Detail
		err = errors.Join(err, p.store.CountRejections(source, counted.count, counted.last))
	}
	return err
}

// redactForAll takes out every source's secrets, since a rejected request may be one provider's sent to another's URL.
func redactForAll(cfg *config.Config, q *db.Quarantined) {
	for name, source := range cfg.Sources {
		if name != q.Source && len(q.Body) > 0 {
			q.Body = source.Provider.Keep(&providers.Request{Body: q.Body}).Body
		}
	}
	redact(q, cfg.Secrets...)
}
