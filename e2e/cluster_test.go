package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// A cluster is several nodes behind a load balancer that picks at random.
type cluster []*node

// deliver sends a callback until a node acknowledges it, and never after that.
func (c cluster) deliver(t *testing.T, callback fixtures.Callback) {
	for t.Context().Err() == nil {
		status, _, err := callback.Post(t.Context(), c[rand.IntN(len(c))].hookURL("midtrans"))
		if status == http.StatusOK {
			return
		}
		if err == nil && status != http.StatusServiceUnavailable {
			t.Errorf("a callback was answered %d", status)
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// follow reads the feed from any node that answers, until it finds nothing more after done is set.
func (c cluster) follow(t *testing.T, done *atomic.Bool) (ids []string) {
	for after := ""; t.Context().Err() == nil; time.Sleep(2 * time.Millisecond) {
		last := done.Load()
		req, _ := http.NewRequest(http.MethodGet, "http://"+c[rand.IntN(len(c))].adminListen+"/v1/events?after="+after, nil)
		req.Header.Set("Authorization", "Bearer "+shopToken)
		resp, err := client.Do(req)
		if err != nil {
			continue
		}
		var page struct {
			Events []event
			Next   string
		}
		err = json.NewDecoder(resp.Body).Decode(&page)
		if _ = resp.Body.Close(); err != nil || resp.StatusCode != http.StatusOK {
			continue
		}
		if last && len(page.Events) == 0 {
			break
		}
		ids, after = append(ids, idsOf(page.Events)...), page.Next
	}
	return ids
}

func idsOf(events []event) (ids []string) {
	for _, e := range events {
		ids = append(ids, e.ID)
	}
	return ids
}

// A sequenceShop is a destination that notes the order in which each order's events reach it.
type sequenceShop struct {
	closed atomic.Bool
	mu     sync.Mutex
	// heard leaves out an event that comes again at once, as one may after a crash.
	heard map[string][]string
}

// destination serves the shop, and returns its table for the configuration.
func (s *sequenceShop) destination(t *testing.T) string {
	s.heard = map[string][]string{}
	url := fake(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var e event
		if s.closed.Load() || json.NewDecoder(req.Body).Decode(&e) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.heard[e.Data.Order.Ref] = slices.Compact(append(s.heard[e.Data.Order.Ref], e.ID))
	}))
	return fmt.Sprintf("[destinations.app]\nmerchant = \"shop\"\nurl = %q\nsecrets = [%q]\nretry_after = [%s]\n",
		url, "whsec_"+strings.Repeat("c2hvcCEh", 5), strings.Repeat(`"1s", `, 100))
}

// awaitInSequence waits until the shop has heard all the events, and checks that each order's came in sequence.
func (s *sequenceShop) awaitInSequence(t *testing.T, events []event) {
	t.Helper()
	eventually(t, "the shop has heard every event", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return !slices.ContainsFunc(events, func(e event) bool { return !slices.Contains(s.heard[e.Data.Order.Ref], e.ID) })
	})
	want := map[string][]string{}
	for _, e := range events {
		want[e.Data.Order.Ref] = append(want[e.Data.Order.Ref], e.ID)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for ref, ids := range want {
		equal(t, "what the shop heard of "+ref, s.heard[ref], ids)
	}
}

// raceOfCallbacks has each order pending, paid and partly refunded. An order's callbacks lie close together, in any order,
// so that they meet at different nodes. Those of every other order come twice; the rest would show a loss.
func raceOfCallbacks(t *testing.T, orders int) (all []fixtures.Callback) {
	random := rand.New(rand.NewPCG(8, 8))
	for i := range orders {
		var own []fixtures.Callback
		for _, status := range []statemachine.Status{statemachine.Pending, statemachine.Paid, statemachine.Refunded} {
			said := notice(fmt.Sprint("INV-", i), fmt.Sprint("t", i), status, 10000)
			if status == statemachine.Refunded {
				said.Refunds = []money.Amount{rupiah(2500)}
			}
			own = append(own, slices.Repeat([]fixtures.Callback{signed(t, "midtrans", said)}, 1+i%2)...)
		}
		random.Shuffle(len(own), func(a, b int) { own[a], own[b] = own[b], own[a] })
		all = append(all, own...)
	}
	return all
}

func TestThreeNodesOutlastAKilledNodeAndACrashOfPostgreSQL(t *testing.T) {
	t.Parallel()
	const orders = 300
	server := testenv.OwnPostgres(t)
	shop, callbacks := &sequenceShop{}, raceOfCallbacks(t, orders)
	config := baseConfig + shop.destination(t)
	nodes := cluster{nodeOn(t, server.URL, config), nodeOn(t, server.URL, config), nodeOn(t, server.URL, config)}
	// The node that will be killed is the one that delivers.
	nodes[0].start()
	nodes[0].pay(-1)
	shop.awaitInSequence(t, nodes[0].events())
	nodes[1].start()
	nodes[2].start()

	var load, reading sync.WaitGroup
	var taken atomic.Int64
	var done atomic.Bool
	var followed []string
	reading.Go(func() { followed = nodes.follow(t, &done) })
	for range 16 {
		load.Go(func() {
			for i := int(taken.Add(1)); i <= len(callbacks); i = int(taken.Add(1)) {
				nodes.deliver(t, callbacks[i-1])
			}
		})
	}
	eventually(t, "a quarter is sent", func() bool { return int(taken.Load()) > len(callbacks)/4 })
	nodes[0].kill()
	eventually(t, "half is sent", func() bool { return int(taken.Load()) > len(callbacks)/2 })
	server.Crash()
	restart(t, server)
	load.Wait()
	done.Store(true)
	reading.Wait()

	events := nodes[1].events()
	equal(t, "the feed as it was followed is the whole feed", slices.Equal(followed, idsOf(events)), true)
	shop.awaitInSequence(t, events)
	byOrder := map[string][]event{}
	for _, e := range events[1:] {
		byOrder[e.Data.Order.Ref] = append(byOrder[e.Data.Order.Ref], e)
	}
	equal(t, "orders", len(byOrder), orders)
	for ref, own := range byOrder {
		var types []statemachine.EventType
		for i, e := range own {
			equal(t, ref+" sequence", e.Data.Sequence, i+1)
			if e.Type != "order.pending" {
				types = append(types, e.Type)
			}
		}
		equal(t, ref+" events", types, "[order.paid order.partially_refunded]")
		order := nodes[2].order(ref)
		equal(t, ref, []any{order.Status, order.AmountPaid, order.AmountRefunded}, "[partially_refunded 10000.00 2500.00]")
	}
	// Each callback takes a key of its own, so a lost one would now be new.
	for _, callback := range callbacks {
		_, outcome := nodes[1].post("midtrans", callback)
		equal(t, "a resend", outcome, "duplicate")
	}
}
