package delivery

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/testenv"
	sm "github.com/sekali/sekali/statemachine"
)

// retries is a schedule of so many short waits.
func retries(count int) string { return "retry_after = [" + strings.Repeat("'10ms',", count) + "]" }

// peek reads a request's body and leaves it to be read again.
func peek(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return string(body)
}

// A gate answers with its status while it has one, and otherwise lets the request through.
type gate struct {
	http.Handler
	status, turnedAway atomic.Int64
	// only, if set, limits it to the bodies that hold this text.
	only string
}

func newGate(shop http.Handler, status int64, only string) *gate {
	g := &gate{Handler: shop, only: only}
	g.status.Store(status)
	return g
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if status := g.status.Load(); status != 0 && strings.Contains(peek(r), g.only) {
		g.turnedAway.Add(1)
		w.WriteHeader(int(status))
		return
	}
	g.Handler.ServeHTTP(w, r)
}

func TestAShopThatFailsNowAndThenFulfilsEachOrderOnce(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	shop.FailEvery(4)
	r := running(t, destination(t, "app", shop, retries(30)))
	r.sendMany("A-", 300, sm.Pending, sm.Paid, sm.Paid, sm.Refunded)
	r.drained("app")
	fulfilledOnce(t, shop, 300)
	equal(t, "events taken", shop.Tally().Taken, 900)
	equal(t, "it saw repeats", shop.Tally().Repeats > 0, true)
	equal(t, "exceptions", r.exceptions(""), "[]")
}

func TestOnly2xxCounts(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	var requests atomic.Int64
	r := running(t, destination(t, "app", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch peek(r); requests.Add(1) {
		case 1:
			http.Redirect(w, r, "/login", http.StatusTemporaryRedirect)
		case 2:
			http.Error(w, "Cannot POST\n"+r.RequestURI+"\x00\xff", http.StatusNotFound)
		case 3:
			<-r.Context().Done()
		case 4:
			panic(http.ErrAbortHandler)
		default:
			shop.ServeHTTP(w, r)
		}
	}), retries(9), "timeout = '1s'"))
	r.send("A", sm.Paid)
	r.drained("app")
	equal(t, "tries", strings.Join(r.tries("A"), "; "), "failed HTTP 307; failed HTTP 404: Cannot POST [redacted]\uFFFD; "+
		"failed no reply came in time; failed the connection ended without a valid reply; delivered HTTP 204")
	fulfilledOnce(t, shop, 1)
}

func TestAStalledOrderOrDestinationHoldsUpOnlyItself(t *testing.T) {
	t.Parallel()
	shop, release := newShop(t), make(chan struct{})
	stalling := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(peek(r), "SLOW") {
			<-release
		}
		shop.ServeHTTP(w, r)
	})
	r := running(t, destination(t, "app", stalling, "timeout = '1m'")+destination(t, "broken", newGate(nil, 500, "")))
	r.send("SLOW", sm.Pending, sm.Paid)
	r.sendMany("A-", 2*window, sm.Paid)
	r.until("the other orders are delivered", func() bool { return r.state("app").Backlog == 2 })
	close(release)
	r.drained("app")
	fulfilledOnce(t, shop, 2*window+1)
	equal(t, "the other's backlog", r.state("broken").Backlog, 2*window+2)
}

func TestManyRefusedOrdersDoNotHoldUpAGoodOne(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	r := running(t, destination(t, "app", newGate(shop, 500, "BAD")))
	r.sendMany("BAD-", 40, sm.Paid)
	r.until("it seems down", func() bool { return r.state("app").State == db.DestinationDown })
	r.send("GOOD", sm.Paid)
	r.until("the good order is fulfilled", func() bool { return shop.Tally().Fulfilments["GOOD"] == 1 })
}

func TestADestinationThatIsDownIsProbedAndThenDrained(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	g := newGate(shop, 503, "")
	r := running(t, destination(t, "app", g, "retry_after = ['1h']", "concurrency = 4"))
	r.sendMany("A-", 600, sm.Pending, sm.Paid)
	r.until("it has been probed", func() bool { return g.turnedAway.Load() >= downAfterEvents+5 })
	state := r.state("app")
	equal(t, "state", []any{state.State, state.Problem, state.Backlog, state.Oldest.IsZero()}, "[down HTTP 503 1200 false]")
	equal(t, "few events were tried", g.turnedAway.Load() < 100, true)
	g.status.Store(0)
	r.drained("app")
	fulfilledOnce(t, shop, 600)
	equal(t, "state", r.state("app").State, db.DestinationUp)
}

func TestAShortScheduleRunsOutEvenWhileDown(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	g := newGate(shop, 500, "")
	r := running(t, destination(t, "app", g, retries(2), "events = ['*']"))
	r.sendMany("A-", 50, sm.Pending, sm.Paid)
	r.until("each order has its exception", func() bool { return len(r.exceptions(db.ExceptionOpen)) == 50 })
	g.status.Store(0)
	r.drained("app")
	fulfilledOnce(t, shop, 50)
	equal(t, "open exceptions", len(r.exceptions(db.ExceptionOpen)), 0)
	equal(t, "exceptions, none of them about an alert", len(r.exceptions("")), 50)
}

func TestNobodyListening(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(nil)
	server.Close()
	r := running(t, destinationAt("app", server.URL+"/key-in-the-url", retries(5)))
	r.send("A", sm.Paid)
	r.until("the tries run out", func() bool { return len(r.exceptions(db.ExceptionOpen)) == 1 })
	equal(t, "the first try", r.tries("A")[0], "failed the connection was refused")
	equal(t, "the URL is quoted", strings.Contains(fmt.Sprint(r.exceptions(""), r.state("app")), "key-in"), false)
}

func TestANewDestinationStartsFromNowAndGetsWhatItAsksFor(t *testing.T) {
	t.Parallel()
	r, shop := newRig(t, "midtrans", ""), newShop(t)
	r.send("OLD", sm.Paid)
	r.configure(destination(t, "app", shop, "events = ['order.paid']"))
	r.send("NEW", sm.Pending, sm.Paid, sm.Refunded)
	equal(t, "backlog", r.state("app").Backlog, 1)
	r.run(r.store)
	r.drained("app")
	equal(t, "the shop", []any{shop.Tally().Requests, shop.Tally().Fulfilments}, "[1 map[NEW:1]]")
}

func TestTwoNodesSendEachEventOnceAndHandOver(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	r := newRig(t, "midtrans", destination(t, "app", shop))
	stop := r.run(r.open())
	r.send("FIRST", sm.Paid)
	r.drained("app")
	r.run(r.open())
	r.sendMany("A-", 100, sm.Pending, sm.Paid)
	stop()
	r.sendMany("B-", 100, sm.Pending, sm.Paid)
	r.drained("app")
	fulfilledOnce(t, shop, 201)
	equal(t, "requests", shop.Tally().Requests, 401)
}

func TestADeadNodesWorkIsTakenOverAndItsWordNoLongerCounts(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	r := newRig(t, "midtrans", destination(t, "app", shop))
	r.send("A", sm.Pending, sm.Paid)
	app := r.config.Destinations["app"].Ledger
	load, err := r.store.Exchange(&db.Round{Destination: app, Holder: "dead", First: true, Room: 10})
	r.must(err)
	equal(t, "claimed", len(load.Parcels), 1)
	r.must(r.store.Resume())
	if testenv.OnPostgres() {
		_, err = r.store.Exchange(&db.Round{Destination: app, Holder: "early", First: true})
		equal(t, "the lease outlives another node's start", errors.Is(err, db.ErrNotHolder), true)
	}
	r.run(r.store)
	r.drained("app")
	fulfilledOnce(t, shop, 1)

	load.Parcels[0].Status, load.Parcels[0].Try = db.Undelivered, &db.Try{At: time.Now(), Outcome: db.Failed}
	_, err = r.store.Exchange(&db.Round{Destination: app, Holder: "dead", Back: load.Parcels})
	equal(t, "a late result is refused", errors.Is(err, db.ErrNotHolder), true)
	equal(t, "tries", len(r.tries("A")), 2)
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "120": 2 * time.Minute, "86400": time.Hour, "99999999999999999999999": time.Hour,
		"Sat, 02 Jan 2027 03:05:05 GMT": time.Minute, "Fri, 01 Jan 2027 00:00:00 GMT": 0, "Fri, 01 Jan 2100 00:00:00 GMT": time.Hour,
	} {
		equal(t, "Retry-After: "+header, retryAfter(header, now), want)
	}
	p := &db.Parcel{}
	schedule(p, result{Try: db.Try{Outcome: db.Failed}, retryAfter: time.Hour}, []time.Duration{time.Second})
	equal(t, "it outweighs the schedule", time.Until(p.DueAt) > 30*time.Minute, true)
}
