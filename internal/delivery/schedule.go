package delivery

import (
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/sekali/sekali/db"
)

// longestRetryAfter caps the wait that a shop can ask for.
const longestRetryAfter = time.Hour

// schedule notes a try on its parcel, and decides what becomes of the event.
func schedule(p *db.Parcel, r result, waits []time.Duration) {
	p.Try, p.Alarm = &r.Try, r.alarm
	now := time.Now()
	switch {
	case r.Outcome != db.Failed:
		p.Status = r.Outcome
	case r.HTTPStatus == http.StatusGone, p.Probe:
		// The fault is the destination's, so the event keeps its place in the schedule.
		if p.Status == db.Pending {
			p.Status = db.Retrying
		}
	case p.Overdue, p.Strikes >= len(waits):
		p.Status, p.DueAt, p.Strikes = db.Undelivered, now, len(waits)+1
	default:
		p.Status, p.DueAt = db.Retrying, now.Add(max(jitter(waits[p.Strikes]), r.retryAfter))
		p.Strikes++
	}
}

// jitter lengthens a wait by up to a fifth, so that events that failed together do not come back together.
func jitter(wait time.Duration) time.Duration { return wait + rand.N(wait/5+1) }

func span(waits []time.Duration) (total time.Duration) {
	for _, wait := range waits {
		total += wait
	}
	return total
}

// retryAfter reads the header of that name, which holds seconds or a date. It is 0 for anything else.
func retryAfter(header string, now time.Time) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return min(max(date.Sub(now), 0), longestRetryAfter)
	}
	seconds, _ := strconv.ParseUint(header, 10, 31) // too large a number gives the largest
	return min(time.Duration(seconds)*time.Second, longestRetryAfter)
}
