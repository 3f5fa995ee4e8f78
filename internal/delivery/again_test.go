package delivery

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/db"
	sm "github.com/sekali/sekali/statemachine"
)

// A recorder takes every request, and keeps it.
type recorder struct {
	mu       sync.Mutex
	requests []recorded
}

type recorded struct {
	header http.Header
	body   string
}

func (c *recorder) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests = append(c.requests, recorded{r.Header, peek(r)})
}

func (c *recorder) all() []recorded {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.requests
}

// fields lists one field of each body.
func (c *recorder) fields(path string) (values []string) {
	for _, request := range c.all() {
		values = append(values, gjson.Get(request.body, path).String())
	}
	return values
}

func (r *rig) filter(ref string) db.DeliveryFilter {
	return db.DeliveryFilter{Destinations: r.config.LedgerDestinations(), OrderRef: ref}
}

func (r *rig) statuses(ref string, only db.DeliveryStatus) (statuses []db.DeliveryStatus) {
	r.t.Helper()
	list, err := r.store.Deliveries(r.t.Context(), r.filter(ref), only, db.Page{})
	r.must(err)
	for _, delivery := range list.Items {
		statuses = append(statuses, delivery.Status)
	}
	return statuses
}

func TestTriesThatRunOutOpenAnExceptionUntilARetryDelivers(t *testing.T) {
	t.Parallel()
	shop, alerts := newShop(t), &recorder{}
	g := newGate(shop, 500, "BAD")
	r := running(t, destination(t, "app", g, retries(2))+destination(t, "pager", alerts, "events = ['exception.opened']"))
	r.send("BAD", sm.Pending, sm.Paid)
	r.send("GOOD", sm.Paid)
	r.until("the alert comes", func() bool { return len(alerts.all()) == 1 && r.state("app").Backlog == 2 })
	equal(t, "the alert", append(alerts.fields("data.exception.kind"), alerts.fields("data.exception.order_ref")...), "[undelivered BAD]")
	equal(t, "tries", g.turnedAway.Load(), 3)
	equal(t, "the order's deliveries", r.statuses("BAD", ""), "[undelivered blocked]")
	for _, status := range []db.DeliveryStatus{db.Undelivered, db.Blocked} {
		equal(t, "by status", r.statuses("", status), []db.DeliveryStatus{status})
	}

	g.status.Store(0)
	done, err := r.store.Retry(t.Context(), r.filter("BAD"))
	r.must(err)
	equal(t, "retried", done, "[{app 1 false} {pager 0 false}]")
	r.drained("app")
	fulfilledOnce(t, shop, 2)
	equal(t, "open exceptions", r.exceptions(db.ExceptionOpen), "[]")
}

func TestGonePausesUntilResumed(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	g := newGate(shop, http.StatusGone, "")
	r := newRig(t, "midtrans", destination(t, "app", g, retries(1)))
	stop := r.run(r.store)
	r.send("A", sm.Paid)
	r.until("it is paused", func() bool { return r.state("app").State == db.DestinationPaused })
	stop()
	r.run(r.store)
	r.send("B", sm.Pending, sm.Paid)
	r.until("the new events are queued", func() bool { return len(r.statuses("B", db.Blocked)) == 1 })
	equal(t, "requests and exceptions", []any{g.turnedAway.Load(), len(r.exceptions(db.ExceptionOpen))}, "[1 1]")

	g.status.Store(0)
	_, err := r.store.Retry(t.Context(), r.filter(""))
	r.must(err)
	r.drained("app")
	fulfilledOnce(t, shop, 2)
	equal(t, "open exceptions", r.exceptions(db.ExceptionOpen), "[]")
}

func TestARetryDoesNotWaitForAProbe(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	g := newGate(shop, 503, "")
	r := running(t, destination(t, "app", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", "3600")
		g.ServeHTTP(w, r)
	})))
	r.sendMany("A-", 40, sm.Paid)
	r.until("it is down", func() bool { return r.state("app").State == db.DestinationDown && r.statuses("", db.Sending) == nil })
	g.status.Store(0)
	_, err := r.store.Retry(t.Context(), r.filter(""))
	r.must(err)
	r.drained("app")
	fulfilledOnce(t, shop, 40)
}

func TestReplayKeepsIDsAndSequence(t *testing.T) {
	t.Parallel()
	r, shop := newRig(t, "midtrans", ""), &recorder{}
	r.send("A", sm.Pending, sm.Paid)
	r.send("B", sm.Paid)
	g := newGate(shop, 500, "")
	r.configure(destination(t, "app", g, retries(0)))
	stop := r.run(r.store)
	r.send("A", sm.Refunded)
	r.until("the refund is undelivered", func() bool { return r.statuses("A", db.Undelivered) != nil })
	stop()

	replay := func(filter db.DeliveryFilter, want int) {
		done, err := r.store.Replay(t.Context(), filter)
		r.must(err)
		equal(t, "events replayed", done[0].Events, want)
	}
	replay(r.filter("A"), 3)
	replay(r.filter("A"), 3)
	equal(t, "backlog", r.state("app").Backlog, 3)
	g.status.Store(0)
	r.run(r.store)
	r.drained("app")
	equal(t, "sequence", shop.fields("data.sequence"), "[1 2 3]")
	equal(t, "open exceptions", r.exceptions(db.ExceptionOpen), "[]")

	replay(db.DeliveryFilter{Destinations: r.config.LedgerDestinations(), Since: time.Now().Add(time.Hour)}, 0)
	replay(db.DeliveryFilter{Destinations: r.config.LedgerDestinations(), Until: time.Now().Add(-time.Hour)}, 0)
	replay(r.filter("A"), 3)
	r.drained("app")
	equal(t, "ids", shop.fields("id")[3:], shop.fields("id")[:3])
	for _, request := range shop.all() {
		equal(t, "webhook-id", request.header.Get("Webhook-Id"), gjson.Get(request.body, "id").Str)
	}
}

func TestListsPageAndOldTriesArePruned(t *testing.T) {
	t.Parallel()
	r := running(t, destination(t, "one", &recorder{})+destination(t, "two", &recorder{}))
	r.sendMany("A-", 10, sm.Paid)
	r.drained("one")
	r.drained("two")
	seen := map[string]int{}
	for list := (db.List[db.Delivery]{More: true}); list.More; {
		var err error
		list, err = r.store.Deliveries(t.Context(), r.filter(""), db.Delivered, db.Page{After: list.Next, Limit: 3, Newest: true})
		r.must(err)
		for _, d := range list.Items {
			tries, err := r.store.Tries(t.Context(), d.Destination, d.ID, db.Page{})
			r.must(err)
			equal(t, "tries", tries.Items, []db.Try{*d.LastTry})
			seen[fmt.Sprint(d.Destination, d.EventID)]++
		}
	}
	equal(t, "deliveries listed", len(seen), 20)

	for before, left := range []int{2, 0} {
		_, err := r.store.PruneTries(time.Now().Add(time.Duration(2*before-1) * time.Hour))
		r.must(err)
		equal(t, "tries left", len(r.tries("A-1")), left)
	}
}
