package simulation

import (
	"flag"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/testenv"
)

var (
	seed = flag.Uint64("seed", 1, "the simulation's seed; 0 picks one")
	size = flag.Int("callbacks", 2000, "how many callbacks the simulation sends, at the least")
)

const (
	// A round is forgotten once it is checked, so its size bounds the memory of a run.
	smallestRound, largestRound = 1000, 20_000
	// oldOrders is how many orders are kept from earlier rounds, for duplicates that come very late.
	oldOrders = 40
)

func TestMain(m *testing.M) { os.Exit(testenv.OnEachDatabase(m)) }

func TestThePromisesHoldUnderFaults(t *testing.T) {
	if *seed == 0 {
		*seed = rand.Uint64()
	}
	database := "sqlite"
	if testenv.OnPostgres() {
		database = "postgres"
	}
	// A log is shown with any failure, and at once under -v, where it outlasts a panic.
	t.Logf("seed %d; to run it again:\nSEKALI_TEST_DATABASE=%s go test ./internal/simulation -v -seed %[1]d -callbacks %[3]d -timeout 0",
		*seed, database, *size)

	w := newWorld(t)
	invent := &inventor{Rand: rand.New(rand.NewPCG(*seed, 0)), accounts: w.accounts}
	perRound := min(max((*size+3)/4, smallestRound), largestRound)
	var old []*order
	for number := 0; number*perRound < max(*size, 1); number++ {
		r := &round{world: w, inventor: invent, number: number, orders: invent.orders(perRound)}
		if r.play(old); t.Failed() {
			t.Fatalf("round %d broke a promise %d times", number+1, max(w.complaints.Load(), 1))
		}
		old = slices.Concat(old[:min(len(old), oldOrders/2)], r.orders[:oldOrders/2])
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		t.Logf("round %d: %d orders, %d callbacks acknowledged, heap %d MB", number+1, invent.made, w.acknowledged.Load(), memory.HeapInuse>>20)
	}
	for what, count := range map[string]int64{
		"callbacks answered 503": w.refused.Load(), "restarts": w.restarts.Load(), "look-ups": w.lookups.Load(),
		"payments booked from reports": w.booked.Load(), "events that the shop got twice": w.repeats.Load(),
	} {
		if t.Logf("%s: %d", what, count); count == 0 {
			t.Errorf("the run had no %s, so it proves less than it should", what)
		}
	}
}

func TestEveryProviderIsSimulated(t *testing.T) {
	for kind := range fixtures.Senders {
		if !slices.ContainsFunc(simulated, func(p *provider) bool { return p.kind == kind }) {
			t.Errorf("%s has no entry in simulated", kind)
		}
	}
}
