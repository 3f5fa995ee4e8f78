package db

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

type fact = statemachine.Observation

// statusFact says that a payment has a status. The amounts are yen, which have no decimals.
func statusFact(ref string, status statemachine.Status, amount money.Amount, ids ...string) fact {
	return fact{Ref: ref, IDs: ids, Status: status, Amount: amount, Currency: "JPY", Captured: status == statemachine.Paid}
}

func paidFact(ref string, amount money.Amount, ids ...string) fact {
	return statusFact(ref, statemachine.Paid, amount, ids...)
}

// refundFact names no order, as many providers' refunds do not.
func refundFact(amount money.Amount, ids ...string) fact {
	return fact{IDs: ids, Currency: "JPY", Parts: []statemachine.Part{
		{Kind: statemachine.Refund, ID: "r", State: statemachine.PartSucceeded, Amount: amount},
	}}
}

func underParent(parent string, o fact) fact {
	o.Parents = []string{parent}
	return o
}

// A desk takes one source's callbacks into a store, and reads back what they did.
type desk struct {
	*Store
	t      *testing.T
	source *Source
}

func newDesk(t *testing.T) desk { return deskOn(t, openStore(t)) }

func deskOn(t *testing.T, store *Store) desk {
	return desk{store, t, &Source{Name: "gateway", Merchant: "shop"}}
}

func (d desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d desk) expect(what string, got, want any) {
	d.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		d.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (d desk) message(facts ...fact) *Message {
	d.t.Helper()
	m, err := d.source.Answer(facts, fmt.Append(nil, facts), time.Now())
	d.must(err)
	m.Origin = FromCallback
	return m
}

func (d desk) take(m *Message) Outcome {
	d.t.Helper()
	result, err := d.Record(m)
	d.must(err)
	return result.Outcome
}

// send records each fact as a callback of its own.
func (d desk) send(facts ...fact) (outcomes []Outcome) {
	d.t.Helper()
	for _, o := range facts {
		outcomes = append(outcomes, d.take(d.message(o)))
	}
	return outcomes
}

func (d desk) recordJob(o fact) *job {
	m := d.message(o)
	return &job{want: func(t *tx) { t.wantFor(m) }, run: func(t *tx) error {
		t.record(m)
		return nil
	}}
}

// stall keeps the writer busy until the function that it returns is called.
func (d desk) stall() (resume func()) {
	running, release := make(chan struct{}), make(chan struct{})
	d.must(d.queue(&job{run: func(*tx) error {
		close(running)
		<-release
		return nil
	}}))
	<-running
	return func() { close(release) }
}

func (d desk) queue(j *job) error {
	j.done = make(chan struct{})
	return d.writer.enqueue(j)
}

// inOneBatch has the writer take the jobs together, and waits for them.
func (d desk) inOneBatch(jobs ...*job) (errs []error) {
	resume := d.stall()
	for _, j := range jobs {
		d.must(d.queue(j))
	}
	resume()
	for _, j := range jobs {
		<-j.done
		errs = append(errs, j.err)
	}
	return errs
}

// state is an order's status, amounts paid and refunded, and number of payments.
func (d desk) state(ref string) string {
	d.t.Helper()
	order, err := d.Order(d.t.Context(), d.source.Merchant, ref)
	if errors.Is(err, ErrNotFound) {
		return "none"
	}
	d.must(err)
	return fmt.Sprintf("%s %s-%s in %d", order.Status, order.AmountPaid, order.AmountRefunded, len(order.Payments))
}

func (d desk) events(ref string) (events []view.Event[view.OrderChange]) {
	d.t.Helper()
	timeline, err := d.Timeline(d.t.Context(), d.source.Merchant, ref, Page{Limit: MaxLimit})
	d.must(err)
	for _, moment := range timeline.Items {
		if moment.Event != nil {
			var event view.Event[view.OrderChange]
			d.must(json.Unmarshal(moment.Event, &event))
			events = append(events, event)
		}
	}
	return events
}

func (d desk) eventTypes(ref string) (types []statemachine.EventType) {
	d.t.Helper()
	for _, event := range d.events(ref) {
		types = append(types, event.Type)
	}
	return types
}

func (d desk) openKinds() (kinds []statemachine.ExceptionKind) {
	d.t.Helper()
	list, err := d.Exceptions(d.t.Context(), ExceptionFilter{Merchants: []string{d.source.Merchant}, Status: ExceptionOpen}, Page{})
	d.must(err)
	for _, x := range list.Items {
		kinds = append(kinds, x.Kind)
	}
	return kinds
}

func (d desk) stored() []Callback {
	d.t.Helper()
	list, err := d.Callbacks(d.t.Context(), CallbackFilter{}, Page{Limit: MaxLimit})
	d.must(err)
	return list.Items
}

func (d desk) storedOutcomes() (outcomes []Outcome) {
	d.t.Helper()
	for _, callback := range d.stored() {
		outcomes = append(outcomes, callback.Outcome)
	}
	return outcomes
}

func (d desk) flagAfter(wait time.Duration) {
	d.t.Helper()
	_, err := d.FlagOverdue(time.Now().Add(wait))
	d.must(err)
}
