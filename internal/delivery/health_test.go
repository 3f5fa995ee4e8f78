package delivery

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	sm "github.com/sekali/sekali/statemachine"
)

func TestAProbeThatHangsDoesNotHoldUpAGoodOrder(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	var refused atomic.Int64
	r := running(t, destination(t, "app", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.Contains(peek(r), "BAD"):
			shop.ServeHTTP(w, r)
		case refused.Add(1) <= downAfterEvents:
			w.WriteHeader(http.StatusInternalServerError)
		default:
			<-r.Context().Done()
		}
	}), "retry_after = ['1h']", "timeout = '1h'"))
	r.sendMany("BAD-", downAfterEvents, sm.Paid)
	r.until("a probe hangs", func() bool { return refused.Load() > downAfterEvents })
	r.send("GOOD", sm.Paid)
	r.until("the good order is fulfilled", func() bool { return shop.Tally().Fulfilments["GOOD"] == 1 })
}

func TestAnOutageIsProbedWithinTheScheduleWhateverOneOrderWasTold(t *testing.T) {
	h := newHealth(&config.Destination{Concurrency: 2, RetryAfter: []time.Duration{2 * time.Second}}, zerolog.Nop())
	now := time.Now()
	h.fail(&db.Parcel{}, result{retryAfter: time.Hour}, now)
	for range downAfterUnreachable {
		h.fail(&db.Parcel{}, result{Try: db.Try{Reply: "refused"}, unreachable: true}, now)
	}
	for range 10 {
		now = now.Add(3 * time.Second)
		round, probe := &db.Round{}, &db.Parcel{Probe: true}
		h.ask(round, now)
		equal(t, "the probe", round.Probe, db.ProbeFailed)
		h.learn(round, db.Load{Down: round.Down, Parcels: []*db.Parcel{probe}}, now)
		h.release(probe)
	}
}

func TestNewEventsAreTriedSoonerWhereTheFaultMayBeTheOrders(t *testing.T) {
	for status, want := range map[int]db.Probe{500: db.ProbeNew, 422: db.ProbeNew, 503: db.NoProbe, 429: db.NoProbe} {
		h, now := newHealth(&config.Destination{Concurrency: 32}, zerolog.Nop()), time.Now()
		for range downAfterEvents {
			h.fail(&db.Parcel{}, result{Try: db.Try{HTTPStatus: status}}, now)
		}
		var round *db.Round
		for _, after := range []time.Duration{0, 0, pollEvery} { // a failed event, a new one, and perhaps another
			round = &db.Round{}
			h.ask(round, now.Add(time.Second+after))
			h.learn(round, db.Load{Down: round.Down, Parcels: []*db.Parcel{{Probe: true}}}, now.Add(time.Second+after))
		}
		equal(t, "the probe after "+http.StatusText(status), round.Probe, want)
	}
}
