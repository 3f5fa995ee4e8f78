// Package anyorder lets a provider's tests check that the callbacks of one payment end the same in every order.
package anyorder

import (
	"slices"
	"testing"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// An End is how an order that was never registered stands after all callbacks.
type End struct {
	Status                      statemachine.Status
	Paid, Refunded, ChargedBack money.Amount
	// Held counts the observations that still wait.
	Held int
}

// Check fails unless the items, in each of their orders and then all once more, are one payment that ends as wanted.
func Check(t *testing.T, items []providers.Item, want End) {
	t.Helper()
	var observations []*statemachine.Observation
	for _, item := range items {
		if item.Ignore != "" {
			continue
		}
		if err := item.Check(); err != nil {
			t.Fatalf("%v: %+v", err, item)
		}
		observations = append(observations, &item.Observation)
	}
	permute(observations, 0, func() {
		var l ledger
		for round := range 2 {
			for _, o := range observations {
				l.enter(t, o)
			}
			if got := l.end(); got != want {
				var arrivals [][]string
				for _, o := range observations {
					arrivals = append(arrivals, o.Keys())
				}
				t.Fatalf("round %d of %v ends as %+v, want %+v", round+1, arrivals, got, want)
			}
		}
	})
}

func permute[T any](list []T, from int, visit func()) {
	if from == len(list) {
		visit()
	}
	for i := from; i < len(list); i++ {
		list[from], list[i] = list[i], list[from]
		permute(list, from+1, visit)
		list[from], list[i] = list[i], list[from]
	}
}

// A ledger has room for one payment, and holds what cannot be placed yet as the store does.
type ledger struct {
	order   statemachine.Order
	payment statemachine.Payment
	ids     []string
	held    []*statemachine.Observation
}

func (l *ledger) enter(t *testing.T, o *statemachine.Observation) {
	t.Helper()
	known := slices.ContainsFunc(o.IDs, func(id string) bool { return slices.Contains(l.ids, id) })
	if !known && o.Ref == "" || l.payment.Awaits(o) {
		if !slices.Contains(l.held, o) {
			l.held = append(l.held, o)
		}
		return
	}
	if len(l.ids) > 0 && (!known || o.Ref != "" && o.Ref != l.payment.GatewayRef) {
		t.Fatalf("%+v names another payment or order than %v of %s", o, l.ids, l.payment.GatewayRef)
	}
	if conflict := l.payment.Conflict(o); conflict != "" {
		t.Fatalf("%+v conflicts: %s", o, conflict)
	}
	before, waiting := l.payment, l.held
	l.payment.Fold(o)
	l.order.Replace(&before, &l.payment, slices.Values([]*statemachine.Payment{&l.payment}))
	l.ids, l.held = append(l.ids, o.IDs...), nil
	for _, next := range waiting {
		l.enter(t, next)
	}
}

func (l *ledger) end() End {
	totals := l.order.Totals
	return End{l.order.Status(), totals.Paid, totals.Refunded, totals.ChargedBack, len(l.held)}
}
