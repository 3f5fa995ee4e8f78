package providers

import (
	"context"
	"errors"
	"time"

	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// A Looker is a provider with a status API.
type Looker interface {
	// CanLook returns nil if the source has what look-ups need, and otherwise says what is missing.
	CanLook() error
	// Pace is the least time between routine calls that keeps well within the provider's rate limit.
	Pace() time.Duration
	// Lookup asks about one order or payment. What it returns is about that one alone and has the reference that was
	// asked for. It returns ErrNotFound, ErrKeyRefused or a *SlowDown where one of them is the answer.
	Lookup(ctx context.Context, query Query) (Answer, error)
}

// A Query says all that is known of what is asked about.
type Query struct {
	// Ref is the order reference as the provider has it.
	Ref      string
	Currency money.Currency
	// IDs, Parents and Details are empty unless a payment is known or claimed. The first id is the payment's own.
	IDs, Parents []string
	statemachine.Details
}

// An Answer is what a status API said.
type Answer struct {
	Observations []statemachine.Observation
	// Body is the provider's own text, less any secret.
	Body []byte
}

var (
	// ErrNotFound means that the provider knows no such payment. It never means that one failed.
	ErrNotFound = errors.New("the provider does not know this payment")
	// ErrKeyRefused means that the source's key is wrong, is for the other environment, or lacks a permission.
	ErrKeyRefused = errors.New("the provider refused the key")
)

// A SlowDown is a provider's request to call less often.
type SlowDown struct {
	Wait time.Duration
}

func (s *SlowDown) Error() string { return "the provider's rate limit was reached" }
