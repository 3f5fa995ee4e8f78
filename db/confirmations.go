package db

import (
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/sekali/sekali/statemachine"
)

var confirmationRows = &table{name: "confirmations", columns: []string{
	"id", "merchant", "source", "claim", "callback_id", "observation", "held_at", "ask_at", "flag_at",
}}

// A Confirmation is a held observation that the provider is to be asked about.
type Confirmation struct {
	statemachine.Observation
	HeldAt time.Time
	// Tries counts the questions that did not bear it out.
	Tries int

	id, callbackID   int64
	merchant, source string
	// flagAt is when it is overdue, or the zero time once it has been flagged.
	flagAt time.Time
}

// enterUnconfirmed takes an observation that would move money on the word of unsigned fields. Unless all of it is on
// record already, it changes nothing until the provider has been asked.
func (t *tx) enterUnconfirmed(e *entry, p *paymentRow, o *statemachine.Observation) Result {
	ref := t.orderRef(e.Source, o.Ref)
	if p != nil && t.belongs(e.Source, p, o) {
		if p.FirstOrder != "" {
			ref = t.orderByID(p.orderID).Ref
		}
		if key, taken := p.keysTaken(o); taken {
			if problem := p.Conflict(o); problem != "" {
				return t.conflict(e, p, problem)
			}
			e.repeats = key.callbackID
			return Result{Outcome: Duplicate, OrderRef: ref}
		}
	}
	source, claim := e.Source.Name, claimOf(o)
	if e.repeats = t.waitingClaim(source, claim); e.repeats != 0 {
		// The provider may be sending what a forger said first, so it is worth asking again at once.
		t.later(`UPDATE confirmations SET tries = 0, ask_at = held_at WHERE source = ? AND claim IN (...) AND tries > 0`, source, claim)
	} else {
		t.claims.put(source, claim, t.keep(e))
		t.insert(confirmationRows, t.nextID(), e.Source.Merchant, source, claim, e.callbackID, t.encode(o),
			millis(t.now), millis(t.now), millis(t.now.Add(HeldTooLong)))
	}
	t.topics |= NewConfirmations
	return Result{Outcome: Held, OrderRef: ref}
}

// dropConfirmation ends the wait of an observation that is processed again after confirmation was turned off.
func (t *tx) dropConfirmation(source *Source, o *statemachine.Observation) {
	var id int64
	claim := claimOf(o)
	t.query(`SELECT id FROM confirmations WHERE source = $1 AND claim = $2`, []any{source.Name, claim},
		func(rows *sql.Rows) error { return rows.Scan(&id) })
	if id != 0 {
		t.exec(`DELETE FROM confirmations WHERE id = $1`, id)
		t.claims.put(source.Name, claim, 0)
		t.settle(source.Merchant, heldCause(id))
	}
}

// waitingClaim returns the callback behind a confirmation that is waiting, or 0.
func (t *tx) waitingClaim(source, claim string) int64 {
	return t.claims.get(source, claim, func(source string, claims []any) {
		t.loadKeys(`SELECT claim, callback_id FROM confirmations WHERE source = ? AND claim IN (...)`, source, claims,
			func(rows *sql.Rows) error {
				var claim string
				var callbackID int64
				err := rows.Scan(&claim, &callbackID)
				t.claims.put(source, claim, callbackID)
				return err
			})
	})
}

// ClaimConfirmations returns up to most of a source's confirmations that are due, and keeps them from others for the lease.
// It returns none during the provider's Retry-After.
func (s *Store) ClaimConfirmations(source string, most int, lease time.Duration) (due []*Confirmation, err error) {
	err = s.write(func(t *tx) error {
		due = nil
		t.query(`SELECT id, merchant, callback_id, observation, held_at, flag_at, tries FROM confirmations
			WHERE source = $1 AND ask_at <= $2 AND NOT EXISTS (SELECT 1 FROM lookup_sources WHERE source = $1 AND paused_until > $2)
			ORDER BY ask_at LIMIT $3`, []any{source, millis(t.now), most}, func(rows *sql.Rows) error {
			c := &Confirmation{source: source}
			due = append(due, c)
			return rows.Scan(&c.id, &c.merchant, &c.callbackID, jsonColumn(&c.Observation),
				timeColumn(&c.HeldAt), timeColumn(&c.flagAt), &c.Tries)
		})
		for _, c := range due {
			t.later(`UPDATE confirmations SET ask_at = ? WHERE id IN (...)`, millis(t.now.Add(lease)), c.id)
		}
		return nil
	})
	return due, err
}

// Postpone notes why a confirmation got no answer, and when to ask again. The zero time means never.
func (s *Store) Postpone(c *Confirmation, problem string, next time.Time) error {
	return s.write(func(t *tx) error {
		if !t.endIfOnRecord(c) {
			t.postpone(c, problem, next)
		}
		return nil
	})
}

// Defer is Postpone for a question that the provider would not take yet, which does not count as a try.
func (s *Store) Defer(c *Confirmation, problem string, next time.Time) error {
	return s.write(func(t *tx) error {
		if !t.endIfOnRecord(c) {
			t.exec(`UPDATE confirmations SET problem = $2, ask_at = $3 WHERE id = $1`, c.id, prose(problem), millis(next))
		}
		return nil
	})
}

// endIfOnRecord ends the wait of an observation that has since been booked another way, as from a report.
func (t *tx) endIfOnRecord(c *Confirmation) bool {
	o := &c.Observation
	if len(o.IDs) == 0 || t.waitingClaim(c.source, claimOf(o)) != c.callbackID {
		return false
	}
	p := t.paymentByName(c.source, o.IDs[0])
	if p == nil || p.GatewayRef != o.Ref || p.Conflict(o) != "" {
		return false
	}
	_, taken := p.keysTaken(o)
	if taken {
		t.endConfirmation(c, Duplicate)
	}
	return taken
}

func (t *tx) postpone(c *Confirmation, problem string, next time.Time) {
	t.exec(`UPDATE confirmations SET tries = tries + 1, problem = $2, ask_at = $3 WHERE id = $1`, c.id, prose(problem), millis(next))
}

// Confirm folds the provider's answer about a held observation. If that does not bear the observation out, it says why,
// and the provider is asked again at next.
func (s *Store) Confirm(c *Confirmation, answer *Message, next time.Time) (problem string, err error) {
	claim := claimOf(&c.Observation)
	err = s.writer.submit(&job{
		want: func(t *tx) {
			t.wantFor(answer)
			t.claims.want(answer.Source.Name, claim)
		},
		run: func(t *tx) error {
			problem = ""
			if t.waitingClaim(answer.Source.Name, claim) != c.callbackID {
				return nil // another node, or an earlier question, has settled it
			}
			if problem = t.confirm(c, answer); problem != "" {
				t.postpone(c, problem, next)
			}
			return nil
		},
	})
	return problem, err
}

func (t *tx) confirm(c *Confirmation, answer *Message) (problem string) {
	source, claimed := answer.Source, &c.Observation
	at := slices.IndexFunc(answer.Items, func(item Item) bool {
		// A refund may name neither the order nor the payment's total.
		return (claimed.Ref == "" || item.Ref == claimed.Ref) && (claimed.Amount == 0 || item.Gross() == claimed.Gross()) &&
			slices.ContainsFunc(item.IDs, func(id string) bool { return slices.Contains(claimed.IDs, id) }) &&
			!item.Transfer.Differs(claimed.Transfer, false)
	})
	if at < 0 {
		return "its answer is about another order, payment or amount"
	}
	answered := answer.Items[at].Observation
	answered.Transfer = claimed.Transfer
	told := t.ownTransfer(source, &answered)
	held := &heldRow{Observation: *claimed, callbackID: c.callbackID, origin: FromCallback, heldAt: c.HeldAt}
	callback := held.entry(source)
	callback.Note = "confirmed by the provider"
	p, rival := t.paymentFor(source, told)

	// An answer that says just what the callback said is folded in its name, and need not be stored beside it.
	if slices.Equal(told.Keys(), claimed.Keys()) {
		t.endConfirmation(c, t.enterTrusted(callback, p, rival, told).Outcome)
		return ""
	}
	var with []*heldRow
	if told.Voids && claimed.Status == statemachine.Paid && (p == nil || p.Conflict(claimed) == "") {
		with = append(with, held)
	}
	e := &entry{Message: answer}
	result := t.enterTrusted(e, p, rival, told, with...)
	t.store(e, result)
	if p, _ = t.paymentFor(source, told); result.Outcome != Conflict && (p == nil || !p.Bears(claimed)) {
		return fmt.Sprintf("it answers %s", told.Keys()[0])
	}
	// Its keys are taken, so that a resend is a duplicate; its own words, being unsigned, are never folded.
	if result.Outcome != Conflict && t.takeKeys(callback, p, claimed, Stale) {
		result.Outcome = Stale
	}
	t.endConfirmation(c, result.Outcome)
	return ""
}

func (t *tx) endConfirmation(c *Confirmation, outcome Outcome) {
	t.claims.put(c.source, claimOf(&c.Observation), 0)
	t.later(`UPDATE callbacks SET outcome = ? WHERE id IN (...)`, string(outcome), c.callbackID)
	if !t.now.Before(c.flagAt) {
		t.settle(c.merchant, heldCause(c.id))
	}
	t.later(`DELETE FROM confirmations WHERE id IN (...)`, nil, c.id)
	if outcome != Applied {
		t.flush() // with no key taken, the same claim could be held again in this transaction, and inserts are sent first
	}
}
