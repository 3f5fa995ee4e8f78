package statemachine

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"slices"
	"strings"
	"time"
)

// AttemptState is how much is known of one call to a gateway.
type AttemptState string

// The states of an attempt.
const (
	// AttemptClaimed means that the shop may be making the call now.
	AttemptClaimed AttemptState = "claimed"
	// AttemptUnknown means that the lease ended with no word of the call.
	AttemptUnknown AttemptState = "unknown"
	// AttemptAccepted and AttemptRejected are what the shop says that the gateway answered.
	AttemptAccepted AttemptState = "accepted"
	AttemptRejected AttemptState = "rejected"
	// AttemptFound means that the answer was lost, and the provider has reported a payment.
	AttemptFound AttemptState = "found"
	// AttemptResolved means that the answer was lost, and a person has closed the matter.
	AttemptResolved AttemptState = "resolved"
)

// A gateway reference is a mark and a digest, in 24 capitals and digits, which is short and plain enough for any provider.
const (
	gatewayMark      = "SKL"
	gatewayRefLength = 24
)

// GatewayNames derives the reference and the key to send to a gateway. The same claim gets the same ones even after a
// restore, so that the gateway still knows a repeat.
func GatewayNames(claim ...string) (ref, key string) {
	sum := sha256.Sum256([]byte(strings.Join(claim, "\x00")))
	return (gatewayMark + base32.StdEncoding.EncodeToString(sum[:16]))[:gatewayRefLength], hex.EncodeToString(sum[16:])
}

// GatewayRefIn returns the start of a provider's reference if that has the shape of an attempt's, and is otherwise
// empty. A provider may have added a suffix.
func GatewayRefIn(ref string) string {
	if len(ref) < gatewayRefLength || !strings.HasPrefix(ref, gatewayMark) {
		return ""
	}
	ref = ref[:gatewayRefLength]
	if strings.ContainsFunc(ref, func(r rune) bool { return (r < 'A' || r > 'Z') && (r < '2' || r > '7') }) {
		return ""
	}
	return ref
}

// A Gateway says what makes it safe to repeat a call to a provider.
type Gateway struct {
	// RefusesRepeats is true where the provider takes each order reference only once.
	RefusesRepeats bool `json:"refuses_repeats,omitempty"`
	// KeyLasts is how long the provider honours an idempotency key.
	KeyLasts time.Duration `json:"key_lasts,omitempty"`
	// Patience is how long a look-up may take to settle a lost answer before a person is asked. It is 0 with no look-ups.
	Patience time.Duration `json:"patience,omitempty"`
}

// An Attempt is the shop's claim on one call to a gateway.
type Attempt struct {
	Source     string  `json:"source"`
	Channel    string  `json:"channel,omitempty"`
	GatewayRef string  `json:"gateway_ref"`
	GatewayKey string  `json:"gateway_key"`
	Gateway    Gateway `json:"gateway,omitzero"`

	ClaimedAt  time.Time `json:"claimed_at"`
	LeaseUntil time.Time `json:"lease_until"`
	// Absent records that a look-up after the lease found nothing.
	Absent bool `json:"absent,omitempty"`
	// Flagged records that a person has been asked to look.
	Flagged bool `json:"flagged,omitempty"`

	// Outcome is empty, accepted, rejected or resolved.
	Outcome  AttemptState `json:"outcome,omitempty"`
	Replaced bool         `json:"replaced,omitempty"`
	// Payments are the ledger's ids of the latest payments under GatewayRef.
	Payments []int64 `json:"payments,omitempty"`
}

// Find notes a payment under the attempt's reference, and reports whether it is new.
func (a *Attempt) Find(payment int64) bool {
	const kept = 20 // a reusable account may take any number
	if slices.Contains(a.Payments, payment) {
		return false
	}
	a.Payments = append(a.Payments[max(len(a.Payments)-kept+1, 0):], payment)
	return true
}

// Answered reports whether the shop has stored the gateway's answer.
func (a *Attempt) Answered() bool {
	return a.Outcome == AttemptAccepted || a.Outcome == AttemptRejected
}

// Settled reports whether anything tells how the call went.
func (a *Attempt) Settled() bool { return a.Outcome != "" || len(a.Payments) > 0 }

// State is the attempt's state at a moment.
func (a *Attempt) State(now time.Time) AttemptState {
	switch {
	case a.Answered():
		return a.Outcome
	case len(a.Payments) > 0:
		return AttemptFound
	case a.Outcome != "":
		return a.Outcome
	case now.Before(a.LeaseUntil):
		return AttemptClaimed
	}
	return AttemptUnknown
}

// Live reports whether the buyer may still pay through the attempt, given its payments.
func (a *Attempt) Live(payments []*Payment) bool {
	if a.Replaced || a.Outcome == AttemptRejected || a.Outcome == AttemptResolved && len(payments) == 0 {
		return false
	}
	ended := false
	for _, p := range payments {
		switch p.Status() {
		case Expired, Cancelled:
			ended = true
		case Failed: // the buyer may try again
		default:
			return true
		}
	}
	return !ended
}

// Repeatable reports whether a call made by the given moment could not charge the buyer twice.
func (a *Attempt) Repeatable(by time.Time) bool {
	return a.Absent && (a.Gateway.RefusesRepeats || by.Before(a.ClaimedAt.Add(a.Gateway.KeyLasts)))
}

// FlagAt is when a person is to be asked how the call went, or the zero time.
func (a *Attempt) FlagAt() time.Time {
	switch {
	case a.Settled(), a.Flagged, a.Absent && a.Gateway.RefusesRepeats:
		return time.Time{}
	case a.Absent:
		return a.ClaimedAt.Add(a.Gateway.KeyLasts)
	}
	return a.LeaseUntil.Add(a.Gateway.Patience)
}

// Payable says why the buyer should not be asked to pay for the order, if there is a reason.
func (o *Order) Payable(now time.Time) error {
	switch {
	case o.Covered():
		return Block("covered", "The order is already paid: its payments cover what is due.")
	case !o.Registered:
		return Block("not_registered", "The order is not registered. Register it first.")
	case !o.CancelledAt.IsZero():
		return Block("cancelled", "The order is cancelled. Register a new one.")
	case o.OverAt(now):
		return Block("expired", "The order's expires_at has passed. Give it a later one first.")
	}
	return nil
}
