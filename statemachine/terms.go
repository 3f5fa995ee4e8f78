package statemachine

import (
	"cmp"
	"fmt"
	"iter"
	"time"

	"github.com/sekali/sekali/money"
)

// Grounds say why a request is refused.
type Grounds int

// The grounds.
const (
	// Invalid means that the request is wrong whatever the ledger holds.
	Invalid Grounds = iota
	// Contradicts means that it differs from what the shop said before.
	Contradicts
	// Blocked means that the order's state does not allow it now.
	Blocked
)

// A Refusal is the answer to a request from the shop or an operator that changes nothing.
type Refusal struct {
	Grounds Grounds
	// Code names the cause for a program, and Field the part of the request at fault. Either may be empty.
	Code, Field string
	Detail      string
}

func (r *Refusal) Error() string { return r.Detail }

// BadField refuses a request for one of its fields. The sentence starts with the field's name.
func BadField(field, format string, args ...any) error {
	return &Refusal{Grounds: Invalid, Field: field, Detail: field + " " + fmt.Sprintf(format, args...)}
}

// Block refuses a request that the order's state does not allow.
func Block(code, format string, args ...any) error {
	return &Refusal{Grounds: Blocked, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Contradict refuses a request for a field that differs from what is on record.
func Contradict(field, format string, args ...any) error {
	return &Refusal{Grounds: Contradicts, Code: "mismatch", Field: field, Detail: fmt.Sprintf(format, args...)}
}

// Terms are what the shop says of an order. An open order has no Amount and no ExpiresAt.
type Terms struct {
	Amount    money.Amount
	Currency  money.Currency
	Open      bool
	Source    string
	ExpiresAt time.Time
	// LookupAfter is when to ask Source about a silent order, or 0. It is the source's setting, and no term of the order.
	LookupAfter time.Duration
}

// Terms returns the order's terms.
func (o *Order) Terms() Terms {
	return Terms{Amount: o.Amount, Currency: o.Currency, Open: o.Open, Source: o.Source, ExpiresAt: o.ExpiresAt}
}

// Equal reports whether two sets of terms say the same.
func (t Terms) Equal(other Terms) bool {
	sameTime := t.ExpiresAt.Equal(other.ExpiresAt)
	t.ExpiresAt, t.LookupAfter = other.ExpiresAt, other.LookupAfter
	return sameTime && t == other
}

func (t Terms) String() string {
	text := t.Amount.Label(t.Currency)
	if t.Open {
		text = "open, in " + string(t.Currency)
	}
	if t.Source != "" {
		text += " through " + t.Source
	}
	if !t.ExpiresAt.IsZero() {
		text += " until " + t.ExpiresAt.UTC().Format(time.RFC3339)
	}
	return text
}

// HoldsMoney reports whether any payment stands on the order, in whatever currency.
func (o *Order) HoldsMoney() bool { return o.Totals.Standing > 0 || o.Totals.Foreign > 0 }

// Registering returns the terms that a registration leaves the order with, or refuses one that contradicts the first.
// A repeat may bring another source or expiry, which counts for as long as the order can still be changed.
func (o *Order) Registering(t Terms) (Terms, error) {
	const detail = "The order is already registered as %s."
	switch {
	case !o.Registered:
		return t, nil
	case t.Open != o.Open:
		return t, Contradict("open", detail, o.Terms())
	case t.Currency != o.Currency:
		return t, Contradict("currency", detail, o.Terms())
	case t.Amount != o.Amount:
		return t, Contradict("amount", detail, o.Terms())
	case o.Amendable() != nil:
		return o.Terms(), nil //nolint:nilerr // a repeat is no fault, though it can change nothing now
	}
	t.Source, t.ExpiresAt = cmp.Or(t.Source, o.Source), cmp.Or(t.ExpiresAt, o.ExpiresAt)
	return t, nil
}

// Amendable says why the order's terms cannot be changed, if they cannot.
func (o *Order) Amendable() error {
	switch {
	case !o.Registered:
		return Block("not_registered", "The order is not registered. Register it first.")
	case !o.CancelledAt.IsZero():
		return Block("cancelled", "The order is cancelled. Register a new one.")
	}
	return o.empty()
}

func (o *Order) empty() error {
	if o.HoldsMoney() {
		return Block("holds_money", "The order holds money. Refund or move its payments first, or accept a shortfall.")
	}
	return nil
}

// SetTerms registers the order or changes its terms. All yields its payments.
func (o *Order) SetTerms(t Terms, now time.Time, all iter.Seq[*Payment]) {
	recount := o.Currency != "" && o.Currency != t.Currency || o.Open && !t.Open
	if !t.ExpiresAt.Equal(o.ExpiresAt) {
		// An order that has expired does not turn pending for the moment it takes to see that its new time is over too.
		o.Expired = o.Status() == Expired && !t.ExpiresAt.IsZero() && !t.ExpiresAt.After(now)
		o.Overdue = false
	}
	if t.Amount != o.Amount || t.Currency != o.Currency {
		o.Forgiven = 0
	}
	if o.Registered {
		o.Revision++
	}
	o.Registered, o.Awaited = true, false
	o.Amount, o.Currency, o.Open, o.Source, o.ExpiresAt = t.Amount, t.Currency, t.Open, t.Source, t.ExpiresAt
	if recount {
		o.Recount(all)
	}
}

// Cancel cancels an order that holds no money.
func (o *Order) Cancel(now time.Time) error {
	if o.Open {
		return Block("open_order", "An open order cannot be cancelled. Close its account at the provider.")
	}
	if err := o.empty(); err != nil {
		return err
	}
	o.CancelledAt = now
	return nil
}

// Expiring reports whether the passing of ExpiresAt is yet to be recorded, and would change the order's status.
func (o *Order) Expiring() bool { return !o.ExpiresAt.IsZero() && o.Status() == Pending }

// Forgive accepts what the order has received as all that it asks for, and returns the shortfall.
func (o *Order) Forgive() (money.Amount, error) {
	shortfall := o.Due() - o.Totals.Standing
	if !o.Registered || o.Totals.Standing == 0 || shortfall <= 0 {
		return 0, Block("no_shortfall", "Only a registered order that is partly paid has a shortfall to accept.")
	}
	o.Forgiven += shortfall
	return shortfall, nil
}
