package db

import (
	"errors"
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/sekali/sekali/statemachine"
)

// Each case runs twice: a commit for each callback, and one for them all.
func TestCallbacksFindTheirPaymentAndOrder(t *testing.T) {
	t.Parallel()
	paid, pending := paidFact("A", 100, "t1"), statusFact("A", statemachine.Pending, 100, "t1")
	dollars := paid
	dollars.Currency = "USD"
	suffixed := paidFact("A_b8d18f2f-3", 100, "t1")
	suffixed.BaseRef = "A"
	for name, c := range map[string]struct {
		facts []fact
		// outcomes are those given at the time, and stored those on record at the end.
		outcomes, stored, state, exceptions string
	}{
		"a repeat is not stored": {[]fact{pending, paid, paid, pending},
			"[applied applied duplicate duplicate]", "[applied applied]", "paid 100-0 in 1", "[]"},
		"a step back is stored": {[]fact{paid, pending, pending},
			"[applied stale duplicate]", "[applied stale]", "paid 100-0 in 1", "[]"},
		"another amount": {[]fact{paid, paidFact("A", 90, "t1"), paidFact("A", 90, "t1")},
			"[applied conflict conflict]", "[applied conflict conflict]", "paid 100-0 in 1", "[conflict]"},
		"another currency": {[]fact{paid, dollars}, "[applied conflict]", "[applied conflict]", "paid 100-0 in 1", "[conflict]"},
		"another order": {[]fact{pending, paidFact("B", 100, "t1")},
			"[applied conflict]", "[applied conflict]", "pending 0-0 in 1", "[conflict]"},
		"two payments turn out to be one": {[]fact{paid, paidFact("A", 100, "t2"), paidFact("A", 100, "t1", "t2")},
			"[applied applied conflict]", "[applied applied conflict]", "paid 200-0 in 2", "[double_payment conflict]"},
		"a second id names the same payment": {[]fact{paid, paidFact("A", 100, "ch", "t1"), refundFact(30, "ch")},
			"[applied duplicate applied]", "[applied applied]", "partially_refunded 100-30 in 1", "[]"},
		"a refund waits for paid": {[]fact{refundFact(30, "t1"), pending, refundFact(30, "t1"), paid, refundFact(30, "t1")},
			"[held applied held applied duplicate]", "[applied applied applied]", "partially_refunded 100-30 in 1", "[]"},
		"a refund waits under each id": {[]fact{refundFact(30, "ch", "t1"), paid},
			"[held applied]", "[applied applied]", "partially_refunded 100-30 in 1", "[]"},
		"one release leads to the next": {[]fact{refundFact(30, "ch"), paidFact("", 100, "t1", "ch"), pending},
			"[held held applied]", "[applied applied applied]", "partially_refunded 100-30 in 1", "[]"},
		"a refund names only the parent": {[]fact{underParent("pr", refundFact(30)), underParent("pr", paid)},
			"[held applied]", "[applied applied]", "partially_refunded 100-30 in 1", "[]"},
		"a parent of two payments decides nothing": {
			[]fact{underParent("pr", paid), underParent("pr", paidFact("A", 100, "t2")), underParent("pr", refundFact(30))},
			"[applied applied held]", "[applied applied held]", "paid 200-0 in 2", "[double_payment]"},
		"what was held contradicts": {[]fact{paidFact("", 90, "t1"), paid},
			"[held applied]", "[conflict applied]", "paid 100-0 in 1", "[conflict]"},
		"a payment under a lapsed session is late": {[]fact{statusFact("A", statemachine.Expired, 100, "ps"), underParent("ps", paid)},
			"[applied applied]", "[applied applied]", "paid 100-0 in 2", "[late_payment]"},
		"a suffix after its base": {[]fact{paid, suffixed}, "[applied duplicate]", "[applied]", "paid 100-0 in 1", "[]"},
		"a suffix on a known order": {[]fact{statusFact("A", statemachine.Failed, 100, "t0"), suffixed},
			"[applied applied]", "[applied applied]", "paid 100-0 in 2", "[]"},
		"a suffix before its base stays where it came": {[]fact{suffixed, paid}, "[applied duplicate]", "[applied]", "none", "[]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			singly, together := newDesk(t), newDesk(t)
			singly.expect("outcomes", singly.send(c.facts...), c.outcomes)
			together.sendTogether(c.facts)
			for _, d := range []desk{singly, together} {
				d.expect("stored", d.storedOutcomes(), c.stored)
				d.expect("order A", d.state("A"), c.state)
				d.expect("order B", d.state("B"), "none")
				d.expect("exceptions", d.openKinds(), c.exceptions)
			}
		})
	}
}

func (d desk) sendTogether(facts []fact) {
	d.t.Helper()
	var jobs []*job
	for _, o := range facts {
		jobs = append(jobs, d.recordJob(o))
	}
	d.must(errors.Join(d.inOneBatch(jobs...)...))
}

func TestAFullRefundThatOvertakesItsPaymentFulfilsNothing(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.send(refundFact(100, "t1"), paidFact("A", 100, "t1"))
	d.expect("events", d.eventTypes("A"), "[order.refunded]")
}

func TestACallbackWithSeveralItemsTakesTheGravestOutcome(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.expect("held, then released", d.take(d.message(refundFact(30, "t1"), paidFact("A", 100, "t1"))), Applied)
	d.expect("one conflicts", d.take(d.message(paidFact("A", 90, "t1"), paidFact("B", 5, "t2"))), Conflict)
	d.expect("the other is booked", d.state("B"), "paid 5-0 in 1")
	d.expect("stored", d.storedOutcomes(), "[applied conflict]")
}

func TestWhatWasNotBookedCanBeRunAgain(t *testing.T) {
	t.Parallel()
	for outcome, c := range map[Outcome]struct {
		spoil     func(*Message)
		exception statemachine.ExceptionKind
	}{
		Unreadable: {func(m *Message) { m.Items, m.Unreadable = nil, "a NUL \x00 and a stray \xff" }, statemachine.Unreadable},
		Ignored:    {func(m *Message) { m.Items[0].Ignore = "test mode" }, statemachine.IgnoredPayment},
		Held:       {func(m *Message) { m.Unconfirmed = true }, statemachine.Unconfirmed},
	} {
		t.Run(string(outcome), func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			_, err := d.Register("shop", "A", statemachine.Terms{Amount: 100, Currency: "JPY"}, Actor{})
			d.must(err)
			first, again := d.message(paidFact("A", 100, "t1")), d.message(paidFact("A", 100, "t1"))
			c.spoil(first)
			d.expect("outcomes", []Outcome{d.take(first), d.take(first)}, []Outcome{outcome, outcome})
			d.flagAfter(HeldTooLong)
			d.expect("order", d.state("A"), "pending 0-0 in 0")
			d.expect("exceptions", d.openKinds(), []statemachine.ExceptionKind{c.exception})

			again.StoredAs = d.stored()[0].ID
			d.expect("run again", d.take(again), Applied)
			d.expect("stored", d.stored()[0].Outcome, Applied)
			d.expect("order", d.state("A"), "paid 100-0 in 1")
			d.expect("exceptions", d.openKinds(), "[]")
		})
	}
}

func TestOnlyMoneyHeldForAnHourIsFlagged(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.send(refundFact(30, "t1", "ch"), statusFact("", statemachine.Expired, 100, "abandoned"))
	d.flagAfter(HeldTooLong - time.Minute)
	d.expect("too soon", d.openKinds(), "[]")
	d.flagAfter(HeldTooLong)
	d.flagAfter(2 * HeldTooLong)
	d.expect("overdue", d.openKinds(), "[unconfirmed]")
	d.send(paidFact("A", 100, "t1"))
	d.expect("released", d.openKinds(), "[]")
}

func TestARefundThatWaitsOnAKnownPaymentShowsOnItsOrder(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.send(statusFact("A", statemachine.Pending, 100, "t1"), refundFact(30, "t1"))
	d.flagAfter(HeldTooLong)
	timeline, err := d.Timeline(t.Context(), "shop", "A", Page{Newest: true})
	d.must(err)
	d.expect("the latest entries", []string{timeline.Items[0].What, timeline.Items[1].Outcome}, "[unconfirmed held]")
}

func TestASourcesRulesShapeItsOrders(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.source.RefPattern, d.source.RequireOrders, d.source.OpenOrder = regexp.MustCompile(`^(.+)-\d{3}$`), true, "till"
	d.send(paidFact("A-001", 100, "t1"), paidFact("till", 5, "t2"), paidFact("till", 5, "t3"))
	d.expect("an awaited order", d.eventTypes("A"), "[order.updated]")
	d.expect("the open order", d.eventTypes("till"), "[order.credited order.credited]")
	d.expect("exceptions", d.openKinds(), "[unknown_order]")
}

func TestATimelinePagesInBothDirections(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.send(paidFact("A", 100, "t1"), paidFact("A", 90, "t1"), refundFact(30, "t1"))
	for newest, want := range map[bool]string{
		false: "[paid order.paid not booked conflict refund:succeeded:r order.partially_refunded]",
		true:  "[order.partially_refunded refund:succeeded:r conflict not booked order.paid paid]",
	} {
		var whats []string
		for list := (List[Moment]{More: true}); list.More; {
			var err error
			list, err = d.Timeline(t.Context(), "shop", "A", Page{After: list.Next, Limit: 2, Newest: newest})
			d.must(err)
			for _, moment := range list.Items {
				whats = append(whats, moment.What)
			}
		}
		d.expect(fmt.Sprint("newest first: ", newest), whats, want)
	}
}
