package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sekali/sekali/statemachine"
)

const askSoon = `lookup_after = "200ms"`

var neverExpires time.Time

func TestALostCallbackIsFoundByLookup(t *testing.T) {
	t.Parallel()
	g := newMoodyGateway(t)
	n := serve(t, g.config(askSoon))
	const ref = "INV/2027/01#7 b"
	n.expect(ref, neverExpires)
	eventually(t, "it was asked about twice", func() bool { return n.lastAsked(ref).Repeats > 0 })
	equal(t, "what was said", n.lastAsked(ref).Outcome, "not_found")
	equal(t, "status while not found", n.status(ref), "pending")

	paid := g.knows(ref, "t1", statemachine.Paid)
	n.awaitOrderStatus(ref, statemachine.Paid)
	equal(t, "the callback, late", n.send("midtrans", paid), "duplicate")
	equal(t, "events", n.eventTypes(ref), "[order.paid]")
	equal(t, "exceptions", n.openKinds(), "[]")
}

func TestAPendingPaymentIsLookedUpByItsIDAndByTheProvidersReference(t *testing.T) {
	t.Parallel()
	g := newMoodyGateway(t)
	n := serve(t, g.config(askSoon, `ref_pattern = '^(.+)-\d{13}$'`))
	const gatewayRef = "A-1767225600000"
	n.send("midtrans", g.knows(gatewayRef, "first", statemachine.Pending))
	eventually(t, "it was asked about twice", func() bool { return n.lastAsked("A").Repeats > 0 })
	contains(t, n.lastAsked("A").Detail, "first: pending")
	stored := decode[struct{ Callbacks []any }](t, n.run("callbacks", "list", "--json"))
	equal(t, "stored messages after answers that said nothing new", len(stored.Callbacks), 1)

	g.knows(gatewayRef, "second", statemachine.Paid)
	n.awaitOrderStatus("A", statemachine.Paid)
	equal(t, "calls with the shop's own reference", len(g.asked("A")), 0)
	equal(t, "payments", len(n.order("A").Payments), 2)
}

func TestAfterDowntimeAnOrderIsLookedUpBeforeItExpires(t *testing.T) {
	t.Parallel()
	g := newMoodyGateway(t)
	g.become(failingWith(http.StatusBadGateway))
	n := serve(t, g.config(`lookup_after = "1h"`))
	expiry := time.Now().Add(2 * time.Second)
	n.expect("paid", expiry)
	n.expect("abandoned", expiry)
	n.expect("not due", neverExpires)
	n.kill()
	g.knows("paid", "t1", statemachine.Paid)
	g.knows("not due", "t2", statemachine.Paid)
	time.Sleep(time.Until(expiry))

	g.become(func(http.ResponseWriter, string) bool {
		time.Sleep(1500 * time.Millisecond) // longer than the sweeper takes to come round
		return false
	})
	n.start()
	n.awaitOrderStatus("paid", statemachine.Paid)
	n.awaitOrderStatus("not due", statemachine.Paid)
	n.awaitOrderStatus("abandoned", statemachine.Expired)
	equal(t, "events of the paid order", n.eventTypes("paid"), "[order.paid]")
	equal(t, "the last word on the other", n.lastAsked("abandoned").Outcome, "not_found")
}

func TestAnExpiredOrderIsLookedUpAgain(t *testing.T) {
	t.Parallel()
	g := newMoodyGateway(t)
	n := serve(t, g.config(askSoon))
	n.expect("A", time.Now())
	n.awaitOrderStatus("A", statemachine.Expired)
	g.knows("A", "t1", statemachine.Paid)
	n.awaitOrderStatus("A", statemachine.Paid)
	equal(t, "events", n.eventTypes("A"), "[order.expired order.paid]")
}

func TestAProviderThatStaysDownDoesNotHoldExpiryForever(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusInternalServerError, http.StatusUnauthorized} {
		g := newMoodyGateway(t)
		g.become(failingWith(status))
		n := serve(t, g.config(askSoon))
		n.expect("A", time.Now())
		defer n.awaitOrderStatus("A", statemachine.Expired) // both wait at once
		eventually(t, "it was asked about", func() bool { return n.lastAsked("A").Outcome != "" })
	}
}

func TestAWrongKeyShowsOnceAndClosesByItself(t *testing.T) {
	t.Parallel()
	g := newMoodyGateway(t)
	n := serve(t, strings.Replace(g.config(askSoon), serverKey, "a-wrong-server-key-0123456789", 1))
	for i := range 10 {
		g.knows(fmt.Sprint("A", i), fmt.Sprint("t", i), statemachine.Paid)
		n.expect(fmt.Sprint("A", i), neverExpires)
	}
	eventually(t, "an exception opens", func() bool { return len(n.openKinds()) > 0 })
	_, complaint, code := n.try("lookup")
	equal(t, "exit code", code, 1)
	equal(t, "complaints of the command", strings.Count(complaint, "refused the key"), 1)
	equal(t, "exceptions", n.openKinds(), "[key_refused]")
	n.stop()
	equal(t, "log lines", strings.Count(n.log.String(), "refused the key"), 1)

	n.configure(g.config(askSoon))
	n.start()
	for i := range 10 {
		n.awaitOrderStatus(fmt.Sprint("A", i), statemachine.Paid)
	}
	equal(t, "exceptions", n.openKinds(), "[]")
}

func TestARetryAfterHoldsForTheServerTheCommandAndConfirmations(t *testing.T) {
	t.Parallel()
	g := newMoodyGateway(t)
	n := serve(t, g.config(askSoon, "confirm = true"))
	g.become(func(w http.ResponseWriter, _ string) bool {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	_, complaint, code := n.try("lookup", "unknown")
	equal(t, "exit code", code, 1)
	contains(t, complaint, "asked not to be called before")

	g.become(nil)
	n.expect("A", neverExpires)
	equal(t, "outcome", n.send("midtrans", g.knows("B", "t1", statemachine.Paid)), "held")
	stdout, _, _ := n.try("lookup", "A")
	contains(t, stdout, "rate_limited")
	time.Sleep(time.Second) // the server's workers come round twice
	equal(t, "calls", len(g.asked()), 1)
}

func TestLookupsOutlastAGatewayThatIsSlowLimitsItsRateAndFails(t *testing.T) {
	t.Parallel()
	g := newMoodyGateway(t)
	var calls atomic.Int32
	g.become(func(w http.ResponseWriter, _ string) bool {
		switch calls.Add(1) {
		case 2:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case 3, 7:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 5:
			fmt.Fprint(w, `{"status_code": "500", "status_message": "Sorry"}`)
		case 6:
			fmt.Fprint(w, `<html>`)
		default:
			time.Sleep(300 * time.Millisecond)
			return false
		}
		return true
	})
	n := serve(t, g.config(askSoon, "confirm = true"))
	for i := range 12 {
		paid := g.knows(fmt.Sprint("A", i), fmt.Sprint("t", i), statemachine.Paid)
		n.expect(paid.Ref, neverExpires)
		if i%3 == 0 {
			n.send("midtrans", paid)
		}
	}
	for i := range 12 {
		n.awaitOrderStatus(fmt.Sprint("A", i), statemachine.Paid)
	}
	equal(t, "events", len(n.events()), 12)
	equal(t, "exceptions", n.openKinds(), "[]")
}

func TestCommandsShareOnePace(t *testing.T) {
	t.Parallel()
	g := newMoodyGateway(t)
	n := serve(t, g.config(`lookup_after = "1h"`))
	for i := range 10 {
		n.expect(fmt.Sprint("A", i), neverExpires)
	}
	began := time.Now()
	var commands sync.WaitGroup
	for range 2 {
		commands.Go(func() { n.try("lookup") })
	}
	commands.Wait()
	// A slow machine can only make calls later, so this cannot fail by chance.
	calls := g.asked()
	if len(calls) < 20 || calls[19].at.Sub(began) < 1800*time.Millisecond {
		t.Errorf("two commands made these calls, which should be 20 and 100 ms apart: %v", calls)
	}
}

func TestTheLookupCommand(t *testing.T) {
	t.Parallel()
	g := newMoodyGateway(t)
	n := serve(t, g.config(`lookup_after = "1h"`))
	type tally struct{ Asked, Changed int }
	lookup := func(args ...string) tally {
		return decode[tally](t, n.run(append([]string{"lookup", "--json"}, args...)...))
	}
	equal(t, "with nothing waiting", lookup(), tally{})

	n.send("midtrans", g.knows("told", "t1", statemachine.Paid))
	n.expect("lost", neverExpires)
	n.expect("unpaid", neverExpires)
	g.knows("lost", "t2", statemachine.Paid)
	equal(t, "all that wait", lookup(), tally{2, 1})
	equal(t, "an order that a callback told of", lookup("told"), tally{1, 0})
	equal(t, "its events", n.eventTypes("told"), "[order.paid]")
	contains(t, n.run("lookup", "unpaid"), "not_found", "pending")
	contains(t, n.run("orders", "show", "unpaid"), "last asked", "the provider knows no payment")

	g.knows("unknown", "t3", statemachine.Paid)
	contains(t, n.run("lookup", "unknown", "--source", "midtrans"), "t3: paid")
	equal(t, "an order that nobody had named", n.status("unknown"), "paid")
	n.run("lookup", "nowhere")
	equal(t, "an order that the provider does not know either", n.status("nowhere"), "")

	g.knows("told", "t1", statemachine.Reversed)
	equal(t, "nothing changed since", lookup("--since", "2999-01-01"), tally{1, 0})
	equal(t, "paid orders too", lookup("--since", "1h"), tally{4, 1})
	equal(t, "the reversed order", n.status("told"), "reversed")
}

func TestTheLookupCommandNamesWhatItCannotDo(t *testing.T) {
	t.Parallel()
	n := newNode(t, baseConfig)
	n.run("check")
	for args, want := range map[string]string{
		"A":                   "choose with --source: midtrans, other-midtrans",
		"A --source xendit":   "api_key",
		"A --source nothing":  "there is no source",
		"A --source midtrans": "HTTP 502",
		"--since yesterday":   "is not a time",
		"A --since 1h":        "not both",
	} {
		_, complaint, code := n.try(strings.Fields("lookup " + args)...)
		equal(t, args, code, 1)
		contains(t, complaint, want)
	}
}
