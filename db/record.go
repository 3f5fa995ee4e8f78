package db

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/sekali/sekali/statemachine"
)

// Outcome is what became of a callback.
type Outcome string

// The outcomes. A rejected callback never reaches the ledger.
const (
	Applied    Outcome = "applied"
	Duplicate  Outcome = "duplicate"
	Stale      Outcome = "stale"
	Conflict   Outcome = "conflict"
	Held       Outcome = "held"
	Ignored    Outcome = "ignored"
	Unreadable Outcome = "unreadable"
	Rejected   Outcome = "rejected"
)

// Outcomes lists them all. A callback with several items takes the one that comes last here.
var Outcomes = []Outcome{Ignored, Duplicate, Stale, Held, Applied, Conflict, Unreadable, Rejected}

// Origin says where an observation came from.
type Origin string

// The origins.
const (
	FromCallback Origin = "callback"
	FromLookup   Origin = "lookup"
)

// A Source is one provider account, with the rules by which its payments find their orders.
type Source struct {
	Name, Merchant string
	// RefPattern, if set, has the order's reference as its first group.
	RefPattern    *regexp.Regexp
	OpenOrders    bool
	RequireOrders bool
	// OpenOrder is the reference of one order that is open even where the others are not.
	OpenOrder string
	// LookupAfter is when a silent unpaid order is first looked up. It is 0 where the provider cannot be asked.
	LookupAfter time.Duration
}

// OrderRef returns the order reference within a provider's.
func (s *Source) OrderRef(gatewayRef string) string {
	if s.RefPattern != nil {
		if match := s.RefPattern.FindStringSubmatch(gatewayRef); len(match) > 1 && match[1] != "" {
			return match[1]
		}
	}
	return gatewayRef
}

// A Message is a callback, or anything else that brings observations from a source.
type Message struct {
	Source     *Source
	Origin     Origin
	ReceivedAt time.Time
	// Service, Header and Body are stored, so they hold no secret. With no Body, only the observations are.
	Service string
	Header  http.Header
	Body    []byte
	// Note is shown in the timeline beside its observations.
	Note string

	// Items have passed Observation.Check, unless they are ignored.
	Items []Item
	// Unreadable, if set, says why there are no items.
	Unreadable string
	// Unconfirmed holds the items that would move money until the provider bears them out.
	Unconfirmed bool

	// StoredAs is the id of a callback that is being processed again.
	StoredAs int64
}

// Answer returns what a source's status API said as a message, or why it cannot be folded.
func (s *Source) Answer(observations []statemachine.Observation, body []byte, at time.Time) (*Message, error) {
	m := &Message{Source: s, Origin: FromLookup, ReceivedAt: at, Body: body}
	for _, o := range observations {
		if err := o.Check(); err != nil {
			return nil, fmt.Errorf("the provider's answer cannot be read: %w", err)
		}
		m.Items = append(m.Items, Item{Observation: o})
	}
	return m, nil
}

// An Item is one observation of a message.
type Item struct {
	statemachine.Observation
	// Ignore, if set, says why it is not booked.
	Ignore string
}

// A Result is what became of a message.
type Result struct {
	Outcome  Outcome
	OrderRef string
	// Detail explains an outcome that is out of the ordinary.
	Detail string
}

var callbackRows = &table{name: "callbacks", columns: []string{
	"id", "merchant", "source", "origin", "outcome", "order_ref", "detail", "received_at", "service", "header", "body",
}}

// Record is the door into the ledger. In one transaction it stores the message, folds its observations, and writes the
// events and exceptions that follow. It returns when that is synced.
func (s *Store) Record(m *Message) (result Result, err error) {
	err = s.writer.submit(&job{
		want: func(t *tx) { t.wantFor(m) },
		run: func(t *tx) error {
			result = t.record(m)
			return nil
		},
	})
	return result, err
}

// An entry is a message on its way into the ledger.
type entry struct {
	*Message
	// callbackID is 0 until something new refers to the message, which is only then stored.
	callbackID int64
	// repeats is the stored callback that this one says again.
	repeats int64
}

// keep has the message stored, and returns its id.
func (t *tx) keep(e *entry) int64 {
	if e.callbackID == 0 && e.Body != nil {
		e.callbackID = t.nextID()
	}
	return e.callbackID
}

func (t *tx) wantFor(m *Message) {
	for i := range m.Items {
		if item := &m.Items[i]; item.Ignore == "" {
			t.want(m.Source, &item.Observation)
			if m.Unconfirmed && item.MovesMoney() {
				t.claims.want(m.Source.Name, claimOf(&item.Observation))
			}
		}
	}
}

func (t *tx) record(m *Message) Result {
	e := &entry{Message: m, callbackID: m.StoredAs}
	var result Result
	if m.Unreadable != "" {
		result = t.unreadable(e, m.Unreadable)
	}
	for i := range m.Items {
		if next := t.enter(e, &m.Items[i]); slices.Index(Outcomes, next.Outcome) > slices.Index(Outcomes, result.Outcome) {
			result = next
		}
	}
	t.store(e, result)
	if m.Origin == FromCallback && m.StoredAs == 0 {
		t.tally.count(m.Source.Name, result.Outcome, m.ReceivedAt, 1)
	}
	return result
}

// store writes the message's own row.
func (t *tx) store(e *entry, result Result) {
	ref, detail := orNull(result.OrderRef), orNull(prose(result.Detail))
	switch {
	case e.StoredAs != 0:
		t.exec(`UPDATE callbacks SET outcome = $2, order_ref = $3, detail = $4 WHERE id = $1`, e.StoredAs, string(result.Outcome), ref, detail)
		if result.Outcome != Unreadable {
			t.settle(e.Source.Merchant, e.bodyCause())
		}
		t.settleBooked(e.Message)
	case e.callbackID != 0:
		var header any
		if len(e.Header) > 0 {
			header = t.encode(e.Header)
		}
		t.insert(callbackRows, e.callbackID, e.Source.Merchant, e.Source.Name, string(e.Origin), string(result.Outcome),
			ref, detail, millis(e.ReceivedAt), orNull(prose(e.Service)), header, e.Body)
	case e.Origin == FromCallback:
		t.tally.repeat(e.repeats, 1)
	}
}

// bodyCause names an exception about a message that gave no key. Its bytes are all there is to know it by.
func (e *entry) bodyCause() string {
	return fmt.Sprintf("%s %s %x", statemachine.Unreadable, e.Source.Name, sha256.Sum256(e.Body))
}

func (t *tx) unreadable(e *entry, why string) Result {
	t.raiseOnce(exception{
		merchant: e.Source.Merchant, kind: statemachine.Unreadable, cause: e.bodyCause(), callbackID: t.keep(e),
		detail: fmt.Sprintf("A genuine callback from %s could not be understood (%s), so a payment may be missing. "+
			"Look it up in the provider's dashboard, and ask your engineer to reprocess the callback.", e.Source.Name, why),
	})
	return Result{Outcome: Unreadable, Detail: why}
}
