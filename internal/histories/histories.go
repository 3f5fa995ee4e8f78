// Package histories generates what a provider might say about one order, for property tests.
package histories

import (
	"flag"
	"fmt"
	"slices"

	"pgregory.net/rapid"

	"github.com/sekali/sekali/money"
	sm "github.com/sekali/sekali/statemachine"
)

// Seed makes the properties of a test binary repeatable. Call it before the flags are parsed, so -rapid.seed still wins.
func Seed() {
	_ = flag.Set("rapid.seed", "1") // rapid declares both flags
	_ = flag.Set("rapid.nofailfile", "true")
}

// Draw returns observations about a few payments of the order ref, in yen. None contradicts another.
func Draw(t *rapid.T, ref string) (history []sm.Observation) {
	for n := range rapid.IntRange(1, 3).Draw(t, "payments") {
		amount := rapid.SampledFrom([]money.Amount{40, 60, 100}).Draw(t, "amount")
		facts := factsAbout(ref, fmt.Sprint(ref, "-t", n), amount)
		for _, at := range rapid.SliceOfN(rapid.IntRange(0, len(facts)-1), 1, 6).Draw(t, "facts") {
			history = append(history, facts[at])
		}
	}
	return history
}

// Shuffle returns a history in another order, with some of it repeated.
func Shuffle(t *rapid.T, history []sm.Observation) []sm.Observation {
	repeats := rapid.SliceOfN(rapid.SampledFrom(history), 0, 5).Draw(t, "repeats")
	return rapid.Permutation(slices.Concat(history, repeats)).Draw(t, "arrival")
}

func factsAbout(ref, id string, amount money.Amount) []sm.Observation {
	paid := sm.Observation{Status: sm.Paid, Amount: amount, Captured: true}
	facts := []sm.Observation{
		paid, paid, paid,
		{Status: sm.Paid, Amount: amount + 5},
		{Status: sm.Failed, Amount: amount, Final: true},
		{Status: sm.Failed, Amount: amount, Final: true, Voids: true},
		{RefundTotal: 10, Amount: amount, Captured: true},
		{RefundTotal: 30},
		{RefundTotal: sm.Whole},
		{ChargebackTotal: 35},
	}
	for _, status := range []sm.Status{sm.Pending, sm.Failed, sm.Authorized, sm.Expired, sm.Cancelled, sm.Reversed} {
		facts = append(facts, sm.Observation{Status: status, Amount: amount})
	}
	add := func(kind sm.PartKind, id string, amount money.Amount, states ...sm.PartState) {
		for _, state := range states {
			facts = append(facts, sm.Observation{Parts: []sm.Part{{Kind: kind, ID: id, State: state, Amount: amount}}})
		}
	}
	add(sm.Capture, "c1", amount-10, sm.PartPending, sm.PartSucceeded, sm.PartFailed)
	add(sm.Capture, "c2", 10, sm.PartSucceeded)
	add(sm.Refund, "r1", 10, sm.PartPending, sm.PartSucceeded, sm.PartFailed)
	add(sm.Refund, "r2", amount, sm.PartSucceeded, sm.PartFailed)
	add(sm.Dispute, "d1", amount, sm.DisputeOpen, sm.DisputeLost, sm.DisputeWon, sm.DisputeFinallyLost)
	for i := range facts {
		facts[i].IDs, facts[i].Currency = []string{id}, "JPY"
		if len(facts[i].Parts) == 0 {
			facts[i].Ref = ref
		}
	}
	return facts
}
