package statemachine

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/sekali/sekali/money"
)

// says is an observation of a status. The amounts in these tests are yen, which have no decimals.
func says(payment string, status Status, amount money.Amount) Observation {
	return Observation{Ref: "A", IDs: []string{payment}, Status: status, Amount: amount, Currency: "JPY", Captured: status == Paid}
}

func paid(payment string, amount money.Amount) Observation { return says(payment, Paid, amount) }

func voids(payment string, amount money.Amount) Observation {
	return edit(says(payment, Failed, amount), func(o *Observation) { o.Voids, o.Final = true, true })
}

func part(payment string, kind PartKind, id string, state PartState, amount money.Amount) Observation {
	return Observation{Ref: "A", IDs: []string{payment}, Currency: "JPY", Parts: []Part{{kind, id, state, amount}}}
}

func refund(payment, id string, amount money.Amount) Observation {
	return part(payment, Refund, id, PartSucceeded, amount)
}

func dispute(payment string, state PartState, amount money.Amount) Observation {
	return part(payment, Dispute, "d1", state, amount)
}

func refundedSoFar(payment string, total money.Amount) Observation {
	return Observation{Ref: "A", IDs: []string{payment}, Currency: "JPY", RefundTotal: total}
}

func edit(o Observation, change func(*Observation)) Observation {
	change(&o)
	return o
}

func inDollars(o *Observation) { o.Currency = "USD" }

// A story drives one order through observations, as the ledger does.
type story struct {
	order     Order
	known     bool
	payments  []*Payment
	waiting   []Observation
	events    []Event
	concerns  map[Concern]bool
	conflicts int
}

func tell(order Order, history ...Observation) *story {
	s := &story{order: order, known: order != Order{}, concerns: map[Concern]bool{}}
	for _, o := range history {
		s.observe(o)
	}
	return s
}

func due(amount money.Amount) Order { return Order{Registered: true, Amount: amount, Currency: "JPY"} }

func (s *story) observe(o Observation) {
	at := slices.IndexFunc(s.payments, func(p *Payment) bool { return p.ID == o.IDs[0] })
	p := &Payment{}
	if at >= 0 {
		p = s.payments[at]
	}
	if p.Conflict(&o) != "" {
		s.conflicts++
		return
	}
	if p.Awaits(&o) {
		s.waiting = append(s.waiting, o)
		return
	}
	if at < 0 {
		s.payments = append(s.payments, p)
	}
	change := Change{PaymentBefore: new(*p), Payment: p}
	if s.known {
		change.Before = new(s.order)
	}
	changed := p.Fold(&o)
	for _, held := range s.waiting {
		if held.IDs[0] == p.ID && p.WasPaid {
			changed = p.Fold(&held) || changed
		}
	}
	change.Cause, s.known = o.Cause(p), true
	s.order.Replace(change.PaymentBefore, p, slices.Values(s.payments))
	if changed {
		s.announce(change)
	}
}

func (s *story) announce(change Change) {
	s.events = append(s.events, s.order.Announce(change)...)
	raised, ended := s.order.Review(change)
	for _, concern := range ended {
		delete(s.concerns, Concern{Kind: concern.Kind, About: concern.About})
	}
	for _, concern := range raised {
		s.concerns[Concern{Kind: concern.Kind, About: concern.About}] = true
	}
}

// told lists each event as its type and change.
func (s *story) told() (events []string) {
	for _, event := range s.events {
		events = append(events, fmt.Sprint(event.Type[len("order."):], ":", event.Change))
	}
	return events
}

func (s *story) openKinds() (kinds []ExceptionKind) {
	for concern := range s.concerns {
		kinds = append(kinds, concern.Kind)
	}
	slices.Sort(kinds)
	return kinds
}

// outcome is all that must not depend on the order of arrival.
func (s *story) outcome() string {
	text := fmt.Sprint(s.order.Status(), s.order.Totals.Paid, s.order.Totals.Refunded, s.order.Totals.ChargedBack, s.order.Due())
	for _, p := range slices.SortedFunc(slices.Values(s.payments), func(a, b *Payment) int { return cmp.Compare(a.ID, b.ID) }) {
		text += fmt.Sprintln(p.ID, p.Status(), p.Amount(), p.Fee, p.Refunded(), p.ChargedBack(), p.Late(), p.Counted())
	}
	return text
}

// inEveryOrder tells each permutation of a history, twice over.
func inEveryOrder(order Order, history []Observation, check func(*story)) {
	var permute func(from int)
	permute = func(from int) {
		if from == len(history) {
			check(tell(order, slices.Concat(history, history)...))
		}
		for i := from; i < len(history); i++ {
			history[from], history[i] = history[i], history[from]
			permute(from + 1)
			history[from], history[i] = history[i], history[from]
		}
	}
	permute(0)
}

func history(observations ...Observation) []Observation { return observations }

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
