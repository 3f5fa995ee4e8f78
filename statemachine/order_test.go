package statemachine

import (
	"testing"
	"time"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func dueAnd(change func(*Order)) Order {
	order := due(100)
	change(&order)
	return order
}

func TestTheFirstStatusThatFitsDecides(t *testing.T) {
	var unregistered Order
	cancelled := dueAnd(func(o *Order) { o.CancelledAt, o.Expired = noon, true })
	expiring := dueAnd(func(o *Order) { o.ExpiresAt = noon })
	expired := dueAnd(func(o *Order) { o.ExpiresAt, o.Expired = noon, true })
	t1, t2 := paid("t1", 100), paid("t2", 100)
	for name, c := range map[string]struct {
		order   Order
		history []Observation
		want    Status
	}{
		"open, whatever it holds":     {Order{Open: true}, history(t1, dispute("t1", DisputeOpen, 100)), Open},
		"a dispute is open":           {due(100), history(t1, t2, dispute("t1", DisputeOpen, 100)), Disputed},
		"paid in two parts":           {due(100), history(paid("t1", 60), paid("t2", 40)), Paid},
		"paid despite a lost dispute": {due(100), history(t1, t2, dispute("t1", DisputeLost, 100)), Paid},
		"the excess was refunded":     {due(100), history(paid("t1", 120), refund("t1", "r", 20)), Paid},
		"paid after cancelling":       {cancelled, history(t1), Paid},
		"a shortfall was accepted":    {dueAnd(func(o *Order) { o.Forgiven = 1 }), history(paid("t1", 99)), Paid},
		"a dispute is lost":           {due(100), history(t1, dispute("t1", DisputeLost, 10)), ChargedBack},
		"covered, less a refund":      {due(100), history(t1, refund("t1", "r", 1)), PartiallyRefunded},
		"short":                       {due(100), history(paid("t1", 99)), PartiallyPaid},
		"refunded money covers nothing": {
			due(100), history(paid("t1", 60), refund("t1", "r", 60), paid("t2", 60)), PartiallyPaid},
		"a reversed payment sets what is due": {unregistered, history(t1, voids("t1", 100), paid("t2", 60)), PartiallyPaid},
		"all went back":                       {due(100), history(t1, refund("t1", "r", 100), says("t2", Authorized, 100)), Refunded},
		"authorized":                          {due(100), history(t1, voids("t1", 100), says("t2", Authorized, 100)), Authorized},
		"reversed":                            {cancelled, history(t1, voids("t1", 100)), Reversed},
		"the shop cancelled":                  {cancelled, history(says("t1", Pending, 100)), Cancelled},
		"its time passed":                     {expired, history(says("t1", Pending, 100)), Expired},
		"its time is ahead":                   {expiring, history(says("t1", Expired, 100)), Pending},
		"a payment is pending":                {unregistered, history(says("t1", Cancelled, 100), says("t2", Pending, 100)), Pending},
		"failed tries end nothing":            {unregistered, history(says("t1", Failed, 100), says("t2", Failed, 100)), Pending},
		"another currency counts for nothing": {due(100), history(edit(t1, inDollars)), Pending},
		"money sets the currency":             {unregistered, history(edit(says("t2", Pending, 5), inDollars), t1), Paid},
		"a payment is cancelled":              {unregistered, history(says("t1", Cancelled, 100), says("t2", Expired, 100)), Cancelled},
		"otherwise":                           {unregistered, history(says("t1", Failed, 100), says("t2", Expired, 100)), Expired},
	} {
		inEveryOrder(c.order, c.history, func(s *story) { equal(t, name, s.order.Status(), c.want) })
	}
}

func TestEventsAndConcerns(t *testing.T) {
	var unregistered Order
	t1, t2 := paid("t1", 100), paid("t2", 100)
	for name, c := range map[string]struct {
		order            Order
		history          []Observation
		events, concerns string
	}{
		"a repeat or a step back says nothing": {unregistered, history(t1, t1, says("t1", Pending, 100)), "[paid:100]", "[]"},
		"another try's expiry is no cancellation": {
			unregistered, history(says("t2", Pending, 100), t1, says("t2", Expired, 100)), "[pending:0 paid:100 updated:0]", "[]"},
		"a partial refund overtakes": {
			unregistered, history(refund("t1", "r", 30), t1), "[paid:70 partially_refunded:0]", "[]"},
		"a full refund overtakes": {unregistered, history(refund("t1", "r", 100), t1), "[refunded:0]", "[]"},
		"a reversal overtakes":    {unregistered, history(voids("t1", 100), t1), "[pending:0 reversed:0]", "[]"},
		"a reversal":              {unregistered, history(t1, voids("t1", 100)), "[paid:100 reversed:-100]", "[reversal]"},
		"a reversal of one part": {
			due(200), history(t1, t2, voids("t1", 100)), "[partially_paid:100 paid:100 reversed:-100]", "[amount_mismatch reversal]"},
		"a reversal that leaves cover": {due(100), history(t1, t2, voids("t1", 100)), "[paid:100 updated:100 updated:-100]", "[]"},
		"paid again after a reversal":  {due(100), history(t1, voids("t1", 100), t2), "[paid:100 reversed:-100 restored:100]", "[]"},
		"a refund fails": {
			due(100), history(t1, refund("t1", "r", 100), part("t1", Refund, "r", PartFailed, 100)),
			"[paid:100 refunded:-100 restored:100]", "[]"},
		"each partial refund": {
			due(100), history(t1, refundedSoFar("t1", 10), refundedSoFar("t1", 15)),
			"[paid:100 partially_refunded:-10 partially_refunded:-5]", "[]"},
		"each partial payment": {
			due(300), history(t1, t2), "[partially_paid:100 partially_paid:100]", "[amount_mismatch]"},
		"a dispute's life": {
			due(100), history(t1, dispute("t1", DisputeOpen, 100), dispute("t1", DisputeLost, 100), dispute("t1", DisputeWon, 100)),
			"[paid:100 disputed:0 charged_back:-100 restored:100]", "[]"},
		"paid twice":              {unregistered, history(t1, t2), "[paid:100 updated:100]", "[double_payment]"},
		"the second is refunded":  {due(100), history(t1, t2, refund("t2", "r", 100)), "[paid:100 updated:100 updated:-100]", "[]"},
		"overpaid by one payment": {due(90), history(t1), "[paid:100]", "[amount_mismatch]"},
		"overpaid, needing both":  {due(150), history(t1, t2), "[partially_paid:100 paid:100]", "[amount_mismatch]"},
		"another currency":        {due(100), history(edit(t1, inDollars)), "[updated:0]", "[currency_mismatch]"},
		"paid after expiry":       {unregistered, history(says("t1", Expired, 100), t1), "[expired:0 paid:100]", "[late_payment]"},
		"an expiry that trails":   {unregistered, history(t1, says("t1", Expired, 100)), "[paid:100]", "[]"},
		"not yet registered":      {Order{Awaited: true}, history(t1), "[updated:100]", "[unknown_order]"},
		"fulfilled long ago": {
			dueAnd(func(o *Order) { o.Fulfilled = true }), history(refund("t1", "r", 30), t1), "[partially_refunded:70]", "[]"},
		"an open order": {
			Order{Open: true}, history(t1, t2, refund("t1", "r", 30), says("t3", Pending, 5)),
			"[credited:100 credited:100 debited:-30 updated:0]", "[]"},
		"a reversal on an open order": {Order{Open: true}, history(t1, voids("t1", 100)), "[credited:100 debited:-100]", "[reversal]"},
	} {
		s := tell(c.order, c.history...)
		equal(t, name+": events", s.told(), c.events)
		equal(t, name+": concerns", s.openKinds(), c.concerns)
	}
}

func TestRegisteringAnAwaitedOrderFulfilsIt(t *testing.T) {
	s := tell(Order{Awaited: true}, says("t1", Expired, 100), paid("t1", 100))
	before := s.order
	s.order.Registered, s.order.Amount, s.order.Awaited = true, 100, false
	s.announce(Change{Before: &before, Cause: "registered", Quiet: true})
	equal(t, "events", s.told(), "[expired:0 updated:100 paid:0]")
	equal(t, "late", s.events[2].Late, true)
	equal(t, "concerns", s.openKinds(), "[late_payment]")
}

func TestAnEventsIDComesFromItsCause(t *testing.T) {
	first := tell(Order{}, paid("t1", 100), refund("t1", "r", 10))
	second := tell(Order{}, says("t2", Pending, 100), paid("t2", 100), paid("t1", 100), refund("t1", "r", 10))
	equal(t, "order.paid, whichever payment made it", first.events[0].ID, second.events[1].ID)
	equal(t, "the refund", first.events[1].ID, second.events[3].ID)

	released := edit(paid("t1", 60), func(o *Observation) { o.Released = 40 })
	s := tell(Order{Open: true}, paid("t1", 60), refund("t1", "r", 40), released)
	if s.events[0].ID == s.events[2].ID {
		t.Error("a report that adds a released amount has the id of the one without")
	}
}

func TestAnOrderIsOverFromItsCancellationOrPastItsTime(t *testing.T) {
	cancelled, expiring := Order{CancelledAt: noon.Add(time.Second / 2)}, Order{ExpiresAt: noon}
	for offset, want := range map[time.Duration]string{-time.Second: "[false false]", 0: "[true false]", time.Second: "[true true]"} {
		equal(t, offset.String(), []bool{cancelled.OverAt(noon.Add(offset)), expiring.OverAt(noon.Add(offset))}, want)
	}
}
