package db

import (
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/statemachine"
)

// HeldTooLong is how long an observation waits before a person is asked to look.
const HeldTooLong = time.Hour

var heldRows = &table{name: "held", columns: []string{
	"source", "name", "claim", "id", "merchant", "origin", "callback_id", "observation", "flag_at",
}}

// A heldRow is an observation that waits.
type heldRow struct {
	statemachine.Observation
	id, callbackID int64
	origin         Origin
	heldAt         time.Time
}

func (h *heldRow) entry(source *Source) *entry {
	return &entry{Message: &Message{Source: source, Origin: h.origin, ReceivedAt: h.heldAt}, callbackID: h.callbackID}
}

// digest is a short name for a list of texts.
func digest(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return base64.RawURLEncoding.EncodeToString(sum[:15])
}

// claimOf names all that an observation claims, so that one sent again waits only once.
func claimOf(o *statemachine.Observation) string {
	said := slices.Concat([]string{o.Ref, o.Cause(&statemachine.Payment{})}, o.IDs, o.Parents)
	if o.Transfer != (statemachine.Transfer{}) {
		said = append(said, o.Transfer.Name(""))
	}
	return digest(said...)
}

func heldCause(id int64) string { return fmt.Sprintf("held %d", id) }

// heldNames lists the ids under which an observation waits.
func heldNames(o *statemachine.Observation) []string {
	if len(o.IDs) == 0 {
		return o.Parents[:1]
	}
	return slices.Compact(slices.Sorted(slices.Values(o.IDs)))
}

func (t *tx) heldUnder(source, id string) []*heldRow {
	if !t.anyHeld {
		return nil
	}
	return t.heldByName.get(source, id, func(source string, names []any) {
		t.loadKeys(`SELECT name, id, origin, callback_id, observation FROM held WHERE source = ? AND name IN (...) ORDER BY id`,
			source, names, func(rows *sql.Rows) error {
				var under string
				h := &heldRow{heldAt: t.now}
				err := rows.Scan(&under, &h.id, &h.origin, nullable(&h.callbackID), jsonColumn(&h.Observation))
				t.heldByName.put(source, under, append(t.heldByName.known[name{source, under}], h))
				return err
			})
	})
}

// hold keeps an observation until its payment is known, or paid.
func (t *tx) hold(e *entry, o *statemachine.Observation) Result {
	source, names, claim := e.Source.Name, heldNames(o), claimOf(o)
	result := Result{Outcome: Held, OrderRef: t.orderRef(e.Source, o.Ref), Detail: "it waits for payment " + names[0]}
	t.anyHeld = true
	for _, waiting := range t.heldUnder(source, names[0]) {
		if claimOf(&waiting.Observation) == claim {
			e.repeats = waiting.callbackID
			return result
		}
	}
	h := &heldRow{Observation: *o, callbackID: t.keep(e), id: t.nextID(), origin: e.Origin, heldAt: t.now}
	var flagAt time.Time
	if o.MovesMoney() { // an abandoned checkout never names its order, and is nobody's business
		flagAt = t.now.Add(HeldTooLong)
	}
	for _, id := range names {
		t.heldByName.put(source, id, append(t.heldUnder(source, id), h))
		t.insert(heldRows, source, id, claim, h.id, e.Source.Merchant, string(e.Origin), orNull(h.callbackID), t.encode(o), millis(flagAt))
	}
	return result
}

// release folds the observations that were waiting for the step's payment. Each may bring an id that releases more.
func (s *step) release() {
	source, p := s.entry.Source, s.payment
	for again := s.anyHeld; again && s.err == nil; {
		again = false
		for _, id := range slices.Concat(p.IDs(), p.Parents) {
			for _, h := range s.heldUnder(source.Name, id) {
				named, rival := s.paymentFor(source, &h.Observation)
				if named != p || p.Awaits(&h.Observation) {
					continue
				}
				again = true
				e := h.entry(source)
				var result Result
				if problem := s.objection(source, p, rival, &h.Observation); problem != "" {
					result = s.conflict(e, p, problem)
				} else {
					result = Result{Outcome: s.fold(e, &h.Observation), OrderRef: s.order.Ref}
				}
				s.unhold(source, h, result)
			}
		}
	}
}

func (t *tx) unhold(source *Source, h *heldRow, result Result) {
	for _, id := range heldNames(&h.Observation) {
		rest := slices.DeleteFunc(slices.Clone(t.heldUnder(source.Name, id)), func(other *heldRow) bool { return other.id == h.id })
		t.heldByName.put(source.Name, id, rest)
	}
	t.exec(`DELETE FROM held WHERE id = $1`, h.id)
	t.exec(`UPDATE callbacks SET outcome = $2, order_ref = $3, detail = $4 WHERE id = $1 AND outcome = 'held'`,
		h.callbackID, string(result.Outcome), result.OrderRef, orNull(prose(result.Detail)))
	t.settle(source.Merchant, heldCause(h.id))
}

// FlagOverdue opens an exception for each observation that has been held for HeldTooLong at the given moment.
// It reports whether there may be more.
func (s *Store) FlagOverdue(now time.Time) (more bool, err error) {
	const most = 200
	type overdue struct {
		exception
		id int64
	}
	err = s.write(func(t *tx) error {
		var found []overdue
		t.query(`SELECT h.id, h.merchant, h.source, h.callback_id, h.observation, h.problem, c.order_ref FROM (
				SELECT id, merchant, source, callback_id, observation, COALESCE(problem, 'it has not been asked') AS problem
				FROM confirmations WHERE flag_at <= $1
				UNION SELECT id, merchant, source, callback_id, observation, '' FROM held WHERE flag_at <= $1
			) h LEFT JOIN callbacks c ON c.id = h.callback_id LIMIT $2`, []any{millis(now), most}, func(rows *sql.Rows) error {
			var x overdue
			var source, problem string
			var o statemachine.Observation
			err := rows.Scan(&x.id, &x.merchant, &source, nullable(&x.callbackID), jsonColumn(&o), &problem, nullable(&x.orderRef))
			if err == nil {
				x.kind, x.cause, x.detail = statemachine.Unconfirmed, heldCause(x.id), overdueDetail(source, &o, problem)
				found = append(found, x)
			}
			return err
		})
		for _, x := range found {
			t.raiseOnce(x.exception)
			t.later(`UPDATE held SET flag_at = NULL WHERE id IN (...)`, nil, x.id)
			t.later(`UPDATE confirmations SET flag_at = NULL WHERE id IN (...)`, nil, x.id)
		}
		more = len(found) == most
		return nil
	})
	return more, err
}

func overdueDetail(source string, o *statemachine.Observation, problem string) string {
	id := heldNames(o)[0]
	if problem != "" {
		return fmt.Sprintf("A callback about payment %s has not been confirmed by %s after an hour (%s), so it is not booked. "+
			"Check the payment in the provider's dashboard: if it is not there, the callback was forged.", id, source, problem)
	}
	return fmt.Sprintf("%s sent news of payment %s an hour ago, and no callback has yet shown that payment paid on an order, "+
		"so the news is not booked. Find the payment in the provider's dashboard, and have its callback sent again.", source, id)
}
