package db

import (
	"strconv"
	"time"

	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

// A Claim asks for leave to make one call to a gateway. Its texts have been checked.
type Claim struct {
	Merchant, Ref, Key string
	Source, Channel    string
	// Replace passes a live attempt.
	Replace bool
	Lease   time.Duration
	Gateway statemachine.Gateway
	// LookupAfter is the source's.
	LookupAfter time.Duration
}

// A Ruling is the answer to a claim.
type Ruling struct {
	// Attempt is the claim's own or, where it is refused for a live one, that one. Its ID is 0 where there is none.
	Attempt view.Attempt
	// Granted says to call the gateway. Without it or an error, the attempt is a replay.
	Granted bool
	// Wait, beside a refusal, is how long to wait before the same claim may get another answer.
	Wait time.Duration
}

// lookupWait is how long a caller is told to leave the provider to settle a lost answer.
const lookupWait = 5 * time.Second

// Claim rules on a claim. Claims take turns in the writer, so of any that race only one is granted.
func (s *Store) Claim(c Claim) (ruling Ruling, err error) {
	key := requestKey{c.Merchant, c.Key, digest("attempt", c.Ref, c.Source, c.Channel, strconv.FormatBool(c.Replace))}
	err = s.writer.submit(&job{
		want: func(t *tx) { t.ordersByRef.want(c.Merchant, c.Ref) },
		run: func(t *tx) error {
			ruling = Ruling{}
			id, err := t.recall(key)
			order := t.orderByRef(c.Merchant, c.Ref)
			switch {
			case err != nil:
			case order == nil:
				err = ErrNotFound
			case id != 0:
				ruling, err = t.claimAgain(order, t.attemptWhere(`id = $1`, id), c.Lease)
			default:
				if ruling, err = t.claim(order, c); err == nil {
					t.remember(key, ruling.Attempt.ID)
				}
			}
			return err
		},
	})
	return ruling, err
}

func (t *tx) claim(order *orderRow, c Claim) (Ruling, error) {
	if err := order.Payable(t.now); err != nil {
		return Ruling{}, err
	}
	by := Actor{Origin: FromShop}
	// Each claim ends or replaces the one before, so only the latest can be live.
	if last := t.attemptWhere(`order_id = $1 ORDER BY id DESC`, order.id); last != nil {
		if shown := last.show(t.query, t.now); shown.Live {
			if !c.Replace {
				return Ruling{Attempt: shown}, statemachine.Block("attempt_live",
					"Attempt %d is live, so the buyer may still pay through it. Use that one, or send replace: true.", last.ID)
			}
			last.Replaced = true
			t.saveAttempt(last)
			t.noteAttempt(order, last, "replaced", by, "a payment through it still counts")
		}
	}
	a := &Attempt{ID: t.nextID(), Merchant: order.Merchant, OrderRef: order.Ref, orderID: order.id, Attempt: statemachine.Attempt{
		Source: c.Source, Channel: c.Channel, Gateway: c.Gateway, ClaimedAt: t.now, LeaseUntil: t.now.Add(c.Lease),
	}}
	a.GatewayRef, a.GatewayKey = statemachine.GatewayNames(c.Merchant, c.Ref, c.Source, c.Key)
	t.saveAttempt(a)
	t.watch(order, c.Source, c.LookupAfter)
	t.noteAttempt(order, a, "claimed", by, "a call to "+c.Source)
	return Ruling{Attempt: a.show(t.query, t.now), Granted: true}, nil
}

func (t *tx) claimAgain(order *orderRow, a *Attempt, lease time.Duration) (Ruling, error) {
	ruling := Ruling{Attempt: a.show(t.query, t.now)}
	switch {
	case !a.Answered() && t.now.Before(a.LeaseUntil):
		ruling.Wait = a.LeaseUntil.Sub(t.now)
		return ruling, statemachine.Block("in_progress", "The first request with this key may still be calling the gateway. Ask again.")
	case a.Settled():
		return ruling, nil
	case a.Replaced:
		return ruling, statemachine.Block("replaced", "The gateway's answer was never stored, and a later attempt replaced this one.")
	case !a.Repeatable(t.now.Add(lease)):
		ruling.Wait = lookupWait
		return ruling, statemachine.Block("unknown", "The gateway's answer was never stored, so the call may or may not have "+
			"been made. Do not call again: store the result if you have it, or ask again later.")
	}
	if err := order.Payable(t.now); err != nil {
		return ruling, err
	}
	a.LeaseUntil, a.Absent = t.now.Add(lease), false
	t.saveAttempt(a)
	t.noteAttempt(order, a, "claimed_again:"+strconv.FormatInt(t.nextID(), 10), Actor{Origin: FromShop},
		a.Source+" has no trace of the call before")
	return Ruling{Attempt: a.show(t.query, t.now), Granted: true}, nil
}
