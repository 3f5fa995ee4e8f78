package db

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sekali/sekali/statemachine"
)

const attemptCausePrefix = string(statemachine.UnknownOutcome) + " "

func attemptCause(gatewayRef string) string { return attemptCausePrefix + gatewayRef }

// UnknownAttempts lists the attempts whose lease was over by now with no word of the call. An attempt leaves the list
// when it is settled, or its look-up is scheduled.
func (s *Store) UnknownAttempts(ctx context.Context, now time.Time, page Page) (List[*Attempt], error) {
	q := selecting(`SELECT `+attemptColumns+` FROM attempts`).where("id IN (SELECT id FROM attempts WHERE ask_at <= ?)", millis(now))
	return readAttempts(ctx, s.reads, q, page)
}

// ReportAbsent records that the provider, asked about an unknown attempt, knows nothing of it. Where the
// call is safe to repeat, the same claim is then granted again. Elsewhere a person is asked.
func (s *Store) ReportAbsent(asked *Attempt) error {
	return s.write(func(t *tx) error {
		a := t.attemptWhere(`id = $1`, asked.ID)
		if a == nil || a.Settled() || !a.LeaseUntil.Equal(asked.LeaseUntil) || t.now.Before(a.LeaseUntil) {
			return nil // the answer is about an earlier call, or comes too soon to prove anything
		}
		a.Absent = true
		if !a.Repeatable(t.now) {
			t.flagAttempt(a)
		} else if a.Flagged {
			a.Flagged = false
			t.settle(a.Merchant, attemptCause(a.GatewayRef))
		}
		t.saveAttempt(a)
		return nil
	})
}

// FlagUnknownAttempts opens an exception for each lost answer that no look-up can settle, or has settled in time.
// It reports whether there may be more.
func (s *Store) FlagUnknownAttempts(now time.Time) (more bool, err error) {
	const most = 100
	due := selecting(`SELECT `+attemptColumns+` FROM attempts`).where("flag_at <= ?", millis(now))
	if _, err := readOne(context.Background(), s.reads, due, scanAttempt); err != nil {
		return false, unlessNotFound(err)
	}
	err = s.write(func(t *tx) error {
		found := t.attemptsWhere(`flag_at <= $1 ORDER BY flag_at LIMIT $2`, millis(now), most)
		for _, a := range found {
			t.flagAttempt(a)
			t.saveAttempt(a)
		}
		more = len(found) == most
		return nil
	})
	return more, err
}

func (t *tx) flagAttempt(a *Attempt) {
	a.Flagged = true
	t.raise(exception{
		merchant: a.Merchant, kind: statemachine.UnknownOutcome, cause: attemptCause(a.GatewayRef), orderRef: a.OrderRef,
		detail: fmt.Sprintf("The shop asked %s to start a payment and never heard back, so the buyer may have been charged. "+
			"Search the provider's dashboard for %s. If it is there, have its callback sent again. If not, resolve this, "+
			"and the buyer can try again.", a.Source, a.GatewayRef),
	})
}

// resolveAttempt settles the attempt behind an exception that a person has resolved, if there is one.
func (t *tx) resolveAttempt(merchant, cause string, by Actor) {
	gatewayRef, found := strings.CutPrefix(cause, attemptCausePrefix)
	if !found {
		return
	}
	if a := t.attemptUnder(merchant, gatewayRef); a != nil && !a.Settled() {
		a.Outcome = statemachine.AttemptResolved
		t.saveAttempt(a)
		t.noteAttempt(t.orderByID(a.orderID), a, string(a.Outcome), by, "given up")
	}
}
