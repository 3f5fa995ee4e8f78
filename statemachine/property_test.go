package statemachine_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sekali/sekali/internal/histories"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

func init() { histories.Seed() }

func TestAnyOrderAndRepetitionEndsTheSame(t *testing.T) {
	for name, start := range map[string]statemachine.Order{
		"unregistered": {},
		"registered":   {Registered: true, Amount: 100, Currency: "JPY"},
		"awaited":      {Awaited: true},
		"open":         {Open: true},
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			history := histories.Draw(t, "A")
			_, _, _, want := statemachine.Tell(start, history)
			for range 5 {
				order, payments, events, got := statemachine.Tell(start, histories.Shuffle(t, history))
				if got != want {
					t.Fatalf("ended as\n%s\nand not as\n%s", got, want)
				}
				checkEvents(t, &order, events)
				recounted := order
				recounted.Recount(slices.Values(payments))
				if order.Open { // nothing is due, so its extremes are not kept up
					recounted.Totals.Largest, recounted.Totals.Smallest = order.Totals.Largest, order.Totals.Smallest
				}
				if order.Totals != recounted.Totals {
					t.Fatalf("the running totals are %+v, and a recount gives %+v", order.Totals, recounted.Totals)
				}
			}
		}))
	}
}

func checkEvents(t *rapid.T, order *statemachine.Order, events []statemachine.Event) {
	var net money.Amount
	ids, fulfilments := map[string]bool{}, 0
	for i, event := range events {
		if event.Sequence != i+1 || ids[event.ID] {
			t.Fatalf("event %d is out of sequence or repeats an id: %+v", i+1, events)
		}
		ids[event.ID], net = true, net+event.Change
		if event.Type == statemachine.OrderPaid {
			fulfilments++
		}
	}
	if net != order.Net() || net < 0 {
		t.Fatalf("the changes add up to %d, and net is %d", net, order.Net())
	}
	switch never := order.Open || order.Awaited; {
	case fulfilments > 1, never && fulfilments > 0, !never && order.Covered() && fulfilments == 0:
		t.Fatalf("%d order.paid for %+v", fulfilments, order)
	}
}
