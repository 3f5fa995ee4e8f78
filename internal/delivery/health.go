package delivery

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
)

const (
	// A destination is down when, with no success between, so many events have failed their first try, or so many tries
	// have found nobody to talk to. A retry that fails again says more about its order than about the shop.
	downAfterEvents      = 16
	downAfterUnreachable = 3

	// Events that have failed take turns as the probe, at growing intervals.
	firstProbeAfter = 250 * time.Millisecond
	longestProbeGap = 15 * time.Second
	// newProbeGap paces probes with events never tried, which show a shop that is only refusing certain orders.
	// Unless its failures are plainly those of an outage, they go at nearly every poll: a good order may be among them.
	newProbeGap      = time.Second
	doubtfulProbeGap = pollEvery * 9 / 10
)

// outageStatuses speak of the shop as a whole.
var outageStatuses = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// health tells a destination that is down or gone from one that fails an order, and paces the probes.
type health struct {
	log zerolog.Logger
	// longestGap bounds the time between probes with failed events, and mostNew those with new events that are in flight.
	longestGap time.Duration
	mostNew    int

	mu                        sync.Mutex
	failedEvents, unreachable int
	// down says what is wrong, or is empty. Recorded is set while the ledger has the destination as down.
	down     string
	recorded bool
	// gone is set from a 410 until the ledger has been told, and paused from then until a person resumes the destination.
	gone, paused bool

	// The two kinds of probe in flight are kept apart, so that an order on which the shop hangs keeps no new one waiting.
	failedProbe *db.Parcel
	newProbes   int

	probedLast                int64
	gap, newGap               time.Duration
	failedProbeAt, newProbeAt time.Time
	// quietUntil is when the Retry-After of the latest failure ends.
	quietUntil time.Time
}

// newHealth keeps the probes within the destination's own longest wait, so that an outage is no slower to end than a retry.
func newHealth(d *config.Destination, log zerolog.Logger) *health {
	longestWait := slices.Max(append([]time.Duration{newProbeGap}, d.RetryAfter...))
	return &health{log: log, longestGap: min(longestWait, longestProbeGap), mostNew: (d.Concurrency + 1) / 2, newGap: newProbeGap}
}

// ask tells a round how the destination is, and whether a probe is due.
func (h *health) ask(round *db.Round, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	round.Down, round.WasDown, round.ProbedLast = h.down, h.recorded, h.probedLast
	switch {
	case h.down == "", now.Before(h.quietUntil):
	case h.failedProbe == nil && !now.Before(h.failedProbeAt):
		round.Probe = db.ProbeFailed
	case h.newProbes < h.mostNew && !now.Before(h.newProbeAt):
		round.Probe = db.ProbeNew
	}
}

// learn takes in what a round gave.
func (h *health) learn(round *db.Round, load db.Load, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if load.Paused && !h.paused {
		h.log.Error().Msg("the destination answered 410, and is paused until `sekali deliveries retry`")
	}
	h.paused, h.gone = load.Paused, h.gone && !round.First // a 410 that was lost with the lease will come again
	for _, p := range round.Back {
		h.gone = h.gone && (p.Try == nil || p.Try.HTTPStatus != http.StatusGone)
	}
	if h.recorded = load.Down != ""; load.Down != round.Down {
		h.reset(load.Down)
	}
	for _, p := range load.Parcels {
		if !p.Probe {
			continue
		}
		if round.Probe == db.ProbeFailed {
			h.gap = min(2*h.gap, h.longestGap)
			h.failedProbe, h.probedLast, h.failedProbeAt = p, p.EventID, now.Add(jitter(h.gap))
		} else {
			h.newProbes, h.newProbeAt = h.newProbes+1, now.Add(h.newGap)
		}
	}
}

// admits reports whether a parcel should still be sent, now that its turn has come.
func (h *health) admits(p *db.Parcel) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !h.gone && !h.paused && (h.down == "" || p.Probe || p.Overdue)
}

// release notes that a parcel is on its way back.
func (h *health) release(p *db.Parcel) {
	if !p.Probe {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if p == h.failedProbe {
		h.failedProbe = nil
	} else {
		h.newProbes--
	}
}

func (h *health) observe(p *db.Parcel, r result) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case r.Outcome == db.Skipped:
	case r.Outcome == db.Delivered:
		if h.down != "" {
			h.log.Info().Msg("the destination is back")
		}
		h.reset("")
	case r.HTTPStatus == http.StatusGone:
		h.gone = true
	default:
		h.fail(p, r, time.Now())
	}
}

func (h *health) reset(down string) {
	h.down, h.failedEvents, h.unreachable, h.gap, h.quietUntil = down, 0, 0, firstProbeAfter, time.Time{}
}

func (h *health) fail(p *db.Parcel, r result, now time.Time) {
	if p.Tries == 0 {
		h.failedEvents++
	}
	if r.unreachable {
		h.unreachable++
	}
	h.quietUntil, h.newGap = now.Add(r.retryAfter), doubtfulProbeGap
	if r.unreachable || slices.Contains(outageStatuses, r.HTTPStatus) {
		h.newGap = newProbeGap
	}
	if h.down == "" && (h.failedEvents >= downAfterEvents || h.unreachable >= downAfterUnreachable) {
		h.down, h.gap = r.cause(), firstProbeAfter
		h.failedProbeAt, h.newProbeAt = now.Add(h.gap), now.Add(h.gap)
		h.log.Error().Str("detail", h.down).Msg("the destination is down; its events are kept while it is probed")
	}
}
