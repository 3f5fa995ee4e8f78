package db

import (
	"testing"
	"time"

	"github.com/sekali/sekali/statemachine"
)

// claim records a callback whose status is not signed.
func (d desk) claim(o fact) Outcome {
	d.t.Helper()
	m := d.message(o)
	m.Unconfirmed = true
	return d.take(m)
}

func (d desk) dueConfirmations() []*Confirmation {
	d.t.Helper()
	due, err := d.ClaimConfirmations(d.source.Name, 10, time.Minute)
	d.must(err)
	return due
}

// bearsOut gives the provider's answer to the one question that is due.
func (d desk) bearsOut(told fact) bool {
	d.t.Helper()
	due := d.dueConfirmations()
	if len(due) != 1 {
		d.t.Fatalf("%d confirmations are due, not 1", len(due))
	}
	answer := d.message(told)
	answer.Origin = FromLookup
	problem, err := d.Confirm(due[0], answer, time.Now().Add(time.Hour))
	d.must(err)
	return problem == ""
}

func deniedFact() fact {
	o := statusFact("A", statemachine.Failed, 100, "t1")
	o.Voids, o.Final = true, true
	return o
}

func TestTheProvidersAnswerIsWhatIsFolded(t *testing.T) {
	t.Parallel()
	paid, denied := paidFact("A", 100, "t1"), deniedFact()
	refunded := refundFact(30, "t1")
	refunded.Ref, refunded.Amount = "A", 100
	for name, c := range map[string]struct {
		before        []fact
		claimed, told fact
		confirmed     bool
		state         string
	}{
		"it agrees":                    {nil, paid, paid, true, "paid 100-0 in 1"},
		"it has moved on":              {nil, paid, refunded, true, "partially_refunded 100-30 in 1"},
		"it is only authorized":        {nil, paid, statusFact("A", statemachine.Authorized, 100, "t1"), false, "authorized 0-0 in 1"},
		"it is about another order":    {nil, paid, paidFact("B", 100, "t1"), false, "none"},
		"it is about another amount":   {nil, paid, paidFact("A", 1, "t1"), false, "none"},
		"it is about another payment":  {nil, paid, paidFact("A", 100, "t2"), false, "none"},
		"it was taken back":            {nil, paid, denied, true, "reversed 0-0 in 1"},
		"its reversal came first":      {[]fact{denied}, paid, denied, true, "reversed 0-0 in 1"},
		"a reversal is forged":         {[]fact{paid}, denied, paid, false, "paid 100-0 in 1"},
		"a refund is forged":           {[]fact{paid}, refunded, paid, false, "paid 100-0 in 1"},
		"a refund that names no order": {[]fact{paid}, refundFact(30, "t1"), refunded, true, "partially_refunded 100-30 in 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.send(c.before...)
			untouched := d.state("A")
			d.expect("outcomes", []Outcome{d.claim(c.claimed), d.claim(c.claimed)}, "[held held]")
			d.expect("while held", d.state("A"), untouched)
			d.expect("confirmed", d.bearsOut(c.told), c.confirmed)
			d.expect("order A", d.state("A"), c.state)
			d.expect("order B", d.state("B"), "none")
			d.expect("a resend", d.claim(c.claimed), map[bool]Outcome{true: Duplicate, false: Held}[c.confirmed])
		})
	}
}

func TestAForgeryDoesNotBlockTheRealPayment(t *testing.T) {
	t.Parallel()
	d, paid := newDesk(t), paidFact("A", 100, "t1")
	pending := statusFact("A", statemachine.Pending, 100, "t1")
	d.expect("what moves no money", d.claim(pending), Applied)
	d.claim(paid)
	d.expect("confirmed", d.bearsOut(pending), false)
	d.expect("due during the back-off", len(d.dueConfirmations()), 0)
	d.flagAfter(HeldTooLong)
	d.expect("exceptions", d.openKinds(), "[unconfirmed]")

	d.expect("the real one", d.claim(paid), Held)
	d.expect("confirmed", d.bearsOut(paid), true)
	d.expect("events", d.eventTypes("A"), "[order.pending order.paid]")
	d.expect("stored", d.storedOutcomes(), "[applied applied]")
	d.expect("exceptions", d.openKinds(), "[]")
}

func TestALeasedConfirmationIsAskedAboutOnce(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.claim(paidFact("A", 100, "t1"))
	due := d.dueConfirmations()
	d.expect("due, and then leased", []int{len(due), len(d.dueConfirmations())}, "[1 0]")
	d.must(d.Postpone(due[0], "no answer", time.Now().Add(-time.Second)))
	d.expect("tries", d.dueConfirmations()[0].Tries, 1)
}

func TestAHeldCallbackStopsWaitingOnceItIsBookedAnotherWay(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.claim(paidFact("A", 100, "t1"))
	d.claim(paidFact("A", 999, "t1"))
	booked := d.message(paidFact("A", 100, "t1"))
	booked.Origin = FromReport
	d.take(booked)
	for _, c := range d.dueConfirmations() {
		d.must(d.Postpone(c, "no answer", time.Now().Add(-time.Second)))
	}
	if due := d.dueConfirmations(); len(due) != 1 || due[0].Amount != paidFact("A", 999, "t1").Amount {
		t.Errorf("only the other amount should still wait, not %+v", due)
	}
}
