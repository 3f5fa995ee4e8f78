package db

import (
	"testing"
	"time"

	"github.com/sekali/sekali/statemachine"
)

// transfer is a payment to the reusable account "va". An hour of 0 leaves its time out.
func transfer(o fact, receipt string, hour int) fact {
	o.Transfer.Receipt = receipt
	if hour > 0 {
		o.Transfer.At = time.Date(2026, 1, 1, hour, 0, 0, 0, time.UTC)
	}
	return o
}

func TestTransfersUnderOneIDAreEachAPayment(t *testing.T) {
	t.Parallel()
	large, small := paidFact("A", 100, "va"), paidFact("A", 30, "va")
	for name, c := range map[string]struct {
		open            bool
		facts           []fact
		outcomes, state string
	}{
		"receipts differ": {true,
			[]fact{statusFact("A", statemachine.Pending, 100, "va"), transfer(large, "a", 1), transfer(large, "b", 1), transfer(small, "c", 2)},
			"[applied applied applied applied]", "open 230-0 in 3"},
		"times differ on an open order": {true, []fact{transfer(large, "", 1), transfer(large, "", 2)}, "[applied applied]", "open 200-0 in 2"},
		"times differ on another order": {false, []fact{transfer(large, "", 1), transfer(large, "", 2)}, "[applied duplicate]", "paid 100-0 in 1"},
		"one receipt at two times":      {true, []fact{transfer(large, "a", 1), transfer(large, "a", 2)}, "[applied duplicate]", "open 100-0 in 1"},
		"a report with no receipt joins the first": {false,
			[]fact{large, transfer(large, "a", 1), transfer(large, "b", 2)}, "[applied duplicate applied]", "paid 200-0 in 2"},
		"a refund joins its transfer": {true,
			[]fact{transfer(small, "a", 1), transfer(large, "b", 2), transfer(refundFact(70, "va"), "b", 0)},
			"[applied applied applied]", "open 130-70 in 2"},
		"a refund's own receipt starts nothing": {false,
			[]fact{transfer(large, "a", 1), transfer(refundFact(100, "va"), "r", 0)}, "[applied applied]", "refunded 100-100 in 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			singly, together := newDesk(t), newDesk(t)
			singly.source.OpenOrders, together.source.OpenOrders = c.open, c.open
			singly.expect("outcomes", singly.send(c.facts...), c.outcomes)
			together.sendTogether(c.facts)
			for _, d := range []desk{singly, together} {
				for _, o := range c.facts {
					d.expect("a resend", d.send(o), "[duplicate]")
				}
				d.expect("order", d.state("A"), c.state)
			}
		})
	}
}

func TestEachTransferIsConfirmedByItself(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	first, second := transfer(paidFact("A", 100, "va"), "a", 1), transfer(paidFact("A", 100, "va"), "b", 2)
	for _, o := range []fact{first, second} {
		d.expect("claimed", d.claim(o), Held)
		d.expect("confirmed", d.bearsOut(o), true)
		d.expect("a resend", d.claim(o), Duplicate)
	}
	d.expect("a third", d.claim(transfer(first, "c", 3)), Held)
	d.expect("by the answer about another", d.bearsOut(second), false)
	d.expect("order", d.state("A"), "paid 200-0 in 2")
}
