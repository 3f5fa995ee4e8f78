package statemachine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/money"
)

func TestAHigherRankReplacesALowerOne(t *testing.T) {
	ranks := []Status{Pending, Failed, Authorized, Expired, Cancelled, Paid, Reversed}
	for i, lower := range ranks {
		for _, higher := range ranks[i:] {
			inEveryOrder(Order{}, history(says("t", lower, 100), says("t", higher, 100)), func(s *story) {
				equal(t, fmt.Sprint(lower, " with ", higher), s.payments[0].Status(), higher)
			})
		}
	}
}

func TestAPaymentIsTheSameInEveryOrder(t *testing.T) {
	final := edit(says("t", Failed, 100), func(o *Observation) { o.Final = true })
	asked := edit(paid("t", 100), func(o *Observation) { o.Captured = false })
	authorized, settled := says("t", Authorized, 100), paid("t", 100)
	capture := func(id string, state PartState, amount money.Amount) Observation {
		return part("t", Capture, id, state, amount)
	}
	failedRefund := func(amount money.Amount) Observation { return part("t", Refund, "r1", PartFailed, amount) }
	for name, c := range map[string]struct {
		history []Observation
		// want is the status, and the amounts paid, refunded and charged back.
		want string
	}{
		"a voiding status reverses":      {history(settled, voids("t", 100)), "reversed 100 0 0"},
		"a voiding status alone fails":   {history(voids("t", 100)), "failed 100 0 0"},
		"no other failure undoes paid":   {history(settled, final, says("t", Cancelled, 100)), "paid 100 0 0"},
		"a final failure ends a hold":    {history(authorized, final), "failed 100 0 0"},
		"captured replaces asked":        {history(asked, paid("t", 120), authorized), "paid 120 0 0"},
		"a pending capture pays nothing": {history(authorized, capture("c1", PartPending, 60)), "authorized 100 0 0"},
		"captures add up": {
			history(authorized, capture("c1", PartSucceeded, 60), capture("c2", PartSucceeded, 30)), "paid 90 0 0"},
		"all captures failed": {
			history(authorized, capture("c1", PartSucceeded, 100), capture("c1", PartFailed, 100)), "reversed 100 0 0"},
		"another capture succeeds": {history(capture("c1", PartFailed, 100), capture("c2", PartSucceeded, 80)), "paid 80 0 0"},
		"refunds add up":           {history(settled, refund("t", "r1", 10), refund("t", "r2", 5)), "paid 100 15 0"},
		"a pending refund is none": {history(settled, part("t", Refund, "r1", PartPending, 10)), "paid 100 0 0"},
		"a failed refund is none":  {history(settled, refund("t", "r1", 100), failedRefund(100)), "paid 100 0 0"},
		"the highest total counts": {history(settled, refundedSoFar("t", 10), refundedSoFar("t", 15)), "paid 100 15 0"},
		"a total includes refunds": {history(settled, refundedSoFar("t", 15), refund("t", "r1", 10)), "paid 100 15 0"},
		"a total less failures":    {history(settled, refundedSoFar("t", 15), failedRefund(10)), "paid 100 5 0"},
		"a refund of the whole":    {history(settled, refund("t", "r1", Whole)), "paid 100 100 0"},
		"a figure beats the whole": {history(settled, refund("t", "r1", Whole), refund("t", "r1", 40)), "paid 100 40 0"},
		"a refund implies paid": {
			history(edit(refundedSoFar("t", 30), func(o *Observation) { o.Amount = 100 })), "paid 100 30 0"},
		"a refund waits for paid": {history(says("t", Pending, 100), refund("t", "r1", 30)), "pending 100 0 0"},
		"a release is no refund": {
			history(edit(paid("t", 60), func(o *Observation) { o.Released = 40 }), refund("t", "r1", 40)), "paid 60 0 0"},
		"an open dispute takes nothing": {history(settled, dispute("t", DisputeOpen, 100)), "paid 100 0 0"},
		"a lost dispute":                {history(settled, dispute("t", DisputeOpen, 100), dispute("t", DisputeLost, 100)), "paid 100 0 100"},
		"a dispute lost, then won":      {history(settled, dispute("t", DisputeLost, 100), dispute("t", DisputeWon, 100)), "paid 100 0 0"},
		"a dispute finally lost": {
			history(settled, dispute("t", DisputeWon, 100), dispute("t", DisputeFinallyLost, 100)), "paid 100 0 100"},
		"a dispute under the payment's id": {
			history(settled, dispute("t", DisputeLost, 100), part("t", Dispute, "t", DisputeWon, 100)), "paid 100 0 0"},
		"no more goes back than came": {history(settled, refund("t", "r1", 30), dispute("t", DisputeLost, 100)), "paid 100 30 70"},
		"a chargeback total includes refunds": {
			history(settled, refundedSoFar("t", 30), edit(refundedSoFar("t", 0), func(o *Observation) { o.ChargebackTotal = 50 })),
			"paid 100 30 20"},
		"the buyer's fee is kept apart": {
			history(paid("t", 107), edit(settled, func(o *Observation) { o.Fee = 7 })), "paid 100 0 0"},
	} {
		inEveryOrder(Order{}, c.history, func(s *story) {
			p := s.payments[0]
			equal(t, name, fmt.Sprint(p.Status(), " ", p.Amount(), p.Refunded(), p.ChargedBack()), c.want)
			equal(t, name+": conflicts", s.conflicts, 0)
		})
	}
}

func TestTheFirstOfTwoContradictionsStands(t *testing.T) {
	for name, later := range map[string]Observation{
		"amount": paid("t", 90), "currency": edit(paid("t", 100), inDollars), "refund": refund("t", "r1", 20),
	} {
		s := tell(Order{}, paid("t", 100), refund("t", "r1", 10), later)
		equal(t, name, fmt.Sprint(s.conflicts, s.order.Net(), s.order.Currency), "1 90JPY")
	}
}

func TestKeysTellFactsApart(t *testing.T) {
	seen := map[string]bool{}
	for _, o := range history(
		says("t", Failed, 1), voids("t", 1), edit(says("t", Failed, 1), func(o *Observation) { o.Final = true }), paid("t", 1),
		refundedSoFar("t", 1), refundedSoFar("t", 2), refund("t", "1", 1), refund("t", "2", 1),
		part("t", Refund, "1", PartFailed, 1), part("t", Capture, "1", PartSucceeded, 1),
	) {
		if key := o.Keys()[0]; seen[key] {
			t.Errorf("two facts have the key %q", key)
		} else {
			seen[key] = true
		}
	}
}

func TestCheckNamesWhatCannotBeFolded(t *testing.T) {
	for want, spoil := range map[string]func(*Observation){
		"names no payment":     func(o *Observation) { o.IDs = nil },
		"too many":             func(o *Observation) { o.IDs = make([]string, MaxIDs+1) },
		"not a payment status": func(o *Observation) { o.Status = Refunded },
		"says nothing":         func(o *Observation) { o.Status = "" },
		"no amount":            func(o *Observation) { o.Amount = 0 },
		"amount is out":        func(o *Observation) { o.Fee = -1 },
		"time is out":          func(o *Observation) { o.PaidAt = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC) },
		"no currency":          func(o *Observation) { o.Currency = "" },
		"not a state":          func(o *Observation) { o.Parts = []Part{{Refund, "r", DisputeWon, 1}} },
		"id is empty":          func(o *Observation) { o.Parents = []string{""} },
		"longer than":          func(o *Observation) { o.Ref = strings.Repeat("é", MaxText+1) },
		"control character":    func(o *Observation) { o.Ref = "A\x00" },
	} {
		if err := new(edit(paid("t", 100), spoil)).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
