// Package reconcile finds the payments whose callbacks never came: by asking providers' status APIs, and by holding their
// reports against the ledger. All that it learns enters the ledger as a callback does.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/statemachine"
)

// An Asker asks one source's status API, at the pace that all processes on the ledger share, and records the answers.
// It is safe for concurrent use. What the provider does, a failure included, is told in a Lookup: an error is the
// ledger's or the context's.
type Asker struct {
	store  *db.Store
	source *config.Source
	line   *line
	// since is when it was made, cut to the millisecond as the ledger's times are.
	since time.Time
}

// NewAsker returns a source's Asker, or says why it has none. The configuration must have been read WithSecrets.
func NewAsker(store *db.Store, source *config.Source, log zerolog.Logger) (*Asker, error) {
	looker, err := source.Looker()
	if err != nil {
		return nil, fmt.Errorf("source %s cannot be asked: %w", source.Name, err)
	}
	return &Asker{store, source, &line{
		Looker: looker, store: store, source: source.Ledger, counters: countersOf(source.Name),
		log: log.With().Str("source", source.Name).Logger(),
	}, time.Now().Truncate(time.Millisecond)}, nil
}

// Urgent returns the status API for confirmations, which keep to a Retry-After but not to the routine pace.
func (a *Asker) Urgent() providers.Looker { return a.line }

// ErrNoSource means that nothing tells where an order would be paid.
var ErrNoSource = errors.New("the order names no source")

// LookUpOrder asks about an order now, at each source that it has touched and that can be asked.
func LookUpOrder(ctx context.Context, store *db.Store, cfg *config.Config, merchant, ref string) (lookups []Lookup, err error) {
	all, _, err := store.Leads(ctx, merchant, ref)
	if err != nil {
		return nil, err
	}
	obstacle := ErrNoSource
	for _, leads := range all {
		source := cfg.Sources[leads.Source]
		if source == nil || source.Merchant != merchant {
			continue
		}
		asker, err := NewAsker(store, source, zerolog.Nop())
		if err != nil {
			obstacle = err
			continue
		}
		lookup, err := asker.Order(ctx, ref)
		if err != nil {
			return lookups, err
		}
		lookups = append(lookups, lookup)
	}
	if len(lookups) == 0 {
		return nil, obstacle
	}
	return lookups, nil
}

// Order asks now about all of an order's payments and references at the source, paid or not. The order may be unknown.
func (a *Asker) Order(ctx context.Context, ref string) (Lookup, error) {
	return a.order(ctx, ref, &round{Asker: a})
}

// Payment asks now about one payment that is claimed to exist. Whether the answer bears the claim out is for the caller
// to judge from its Observations.
func (a *Asker) Payment(ctx context.Context, query providers.Query) (Lookup, error) {
	r := &round{Asker: a, found: Lookup{Source: a.source.Name, Ref: a.source.Ledger.OrderRef(query.Ref)}, partial: true}
	if err := statemachine.CheckText(query.Ref); err != nil {
		r.found.add(LookupFailed, err.Error())
		return r.found, nil
	}
	if err := r.ask(ctx, query); err != nil {
		return r.found, err
	}
	return r.finish()
}
