package db

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sekali/sekali/internal/histories"
	"github.com/sekali/sekali/statemachine"
)

func init() { histories.Seed() }

func TestAnyArrivalLeavesTheSameLedger(t *testing.T) {
	t.Parallel()
	store, runs := openStore(t), 0
	rapid.Check(t, func(r *rapid.T) {
		history := histories.Draw(r, "A")
		var want string
		for _, batch := range []int{1, 3, batchSize} {
			runs++
			d := desk{store, t, &Source{Name: fmt.Sprint("source", runs), Merchant: fmt.Sprint("shop", runs)}}
			for facts := range slices.Chunk(histories.Shuffle(r, history), batch) {
				d.sendTogether(facts)
			}
			got := d.ending(r)
			if want != "" && got != want {
				r.Fatalf("in batches of %d it ended as\n%s\nand not as\n%s", batch, got, want)
			}
			want = got
		}
	})
}

// ending checks order A's events, and returns all that must not depend on the order of arrival.
func (d desk) ending(r *rapid.T) string {
	if d.state("A") == "none" {
		return "none"
	}
	order, err := d.Order(d.t.Context(), d.source.Merchant, "A")
	d.must(err)
	yen := func(text string) int {
		amount, err := strconv.Atoi(text)
		d.must(err)
		return amount
	}
	unexplained := yen(order.AmountPaid) - yen(order.AmountRefunded) - yen(order.AmountChargedBack)
	ids, fulfilments := map[string]bool{}, 0
	for i, event := range d.events("A") {
		if event.Type == statemachine.OrderPaid {
			fulfilments++
		}
		if event.Data.Sequence != i+1 || ids[event.ID] || fulfilments > 1 {
			r.Fatalf("event %d is out of sequence, repeats an id or fulfils again: %+v", i+1, event)
		}
		ids[event.ID], unexplained = true, unexplained-yen(event.Data.Change)
	}
	if unexplained != 0 || order.Status == statemachine.Paid && fulfilments == 0 {
		r.Fatalf("the events miss %d of net, with %d order.paid for %+v", unexplained, fulfilments, order)
	}
	lines := []string{fmt.Sprint(d.state("A"), " ", order.AmountChargedBack)}
	for _, p := range order.Payments {
		lines = append(lines, fmt.Sprintln(p.ID, p.Status, p.Amount, p.AmountRefunded, p.AmountChargedBack, p.Refunds, p.Captures, p.Disputes))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
