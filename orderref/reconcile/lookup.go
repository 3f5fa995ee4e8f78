// Package reconcile finds the payments whose callbacks never came: by asking providers' status APIs, and by holding their
// reports against the ledger. All that it learns enters the ledger as a callback does.
package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// A caller who asks now sits out a few short pauses, and is told of a longer one.
const (
	longestPauseSatOut = time.Minute
	pausesSatOut       = 4
)

// An Asker asks one source's status API, at the pace that all processes on the ledger share, and records the answers.
// It is safe for concurrent use. What the provider does, a failure included, is told in a Lookup: an error is the
// ledger's or the context's.
type Asker struct {
	store  *db.Store
	source *config.Source
	line   *line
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
	}}, nil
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

// A round is the questions about one order.
type round struct {
	*Asker
	// routine marks a round that nobody is waiting for, and partial one that leaves some of the order's leads out.
	routine, partial bool
	found            Lookup
}

func (a *Asker) order(ctx context.Context, ref string, r *round) (Lookup, error) {
	r.found = Lookup{Source: a.source.Name, Ref: ref}
	if err := statemachine.CheckText(ref); err != nil || ref == "" {
		return r.found, cmp.Or(err, errors.New("the order reference is empty"))
	}
	all, currency, err := a.store.Leads(ctx, a.source.Merchant, ref)
	if err != nil {
		return r.found, err
	}
	for _, query := range r.questions(all, ref, currency) {
		if r.found.Result.StopsSource() {
			break
		}
		if r.routine && len(query.IDs) == 0 && r.found.paidUnder(query.Ref) && r.found.Changed {
			continue
		}
		if err := r.ask(ctx, query); err != nil {
			return r.found, err
		}
	}
	return r.finish()
}

// questions asks for each known payment by its ids, and then by each reference, under which there may be another try.
func (r *round) questions(all []*db.Leads, ref string, currency money.Currency) (queries []providers.Query) {
	leads := &db.Leads{}
	if at := slices.IndexFunc(all, func(leads *db.Leads) bool { return leads.Source == r.source.Name }); at >= 0 {
		leads = all[at]
	}
	for _, p := range leads.Payments {
		if !r.routine || !p.WasPaid {
			queries = append(queries, providers.Query{
				Ref: cmp.Or(p.GatewayRef, ref), Currency: cmp.Or(p.Currency, currency),
				IDs: p.IDs(), Parents: p.Parents, Details: p.Details,
			})
		}
	}
	if len(leads.Refs) == 0 {
		leads.Refs = []string{ref}
	}
	for _, gatewayRef := range leads.Refs {
		queries = append(queries, providers.Query{Ref: gatewayRef, Currency: currency})
	}
	return queries
}

// ask puts one question and records its answer.
func (r *round) ask(ctx context.Context, query providers.Query) error {
	for pauses := 0; ; pauses++ {
		standing, err := r.awaitTurn(ctx)
		if err != nil {
			return err
		}
		wait := time.Until(standing.PausedUntil)
		switch {
		case wait > 0 && r.sitsOut(ctx, wait) && pauses <= pausesSatOut:
			if err := sleep(ctx, wait); err != nil {
				return err
			}
			continue
		case wait > 0:
			r.found.add(LookupRateLimited, "the provider asked not to be called before "+standing.PausedUntil.Format(time.RFC3339))
			return nil
		case r.routine && standing.Resting(time.Now()):
			r.found.add(LookupKeyRefused, providers.ErrKeyRefused.Error())
			return nil
		}
		r.found.AskedAt = cmp.Or(r.found.AskedAt, time.Now().UTC().Truncate(time.Millisecond))
		answer, err := r.line.Lookup(ctx, query)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if resultOf(err) != LookupRateLimited || pauses > pausesSatOut {
			return r.record(query, answer, err)
		}
	}
}

func (r *round) awaitTurn(ctx context.Context) (db.Standing, error) {
	turn, err := r.store.TakeTurn(r.source.Name, r.line.Pace())
	if err == nil {
		err = sleep(ctx, time.Until(turn))
	}
	if err != nil {
		return db.Standing{}, err
	}
	standing, err := r.store.Standing(ctx, r.source.Name)
	if standing.Troubled() {
		r.line.sound.Store(false) // it may be another process's trouble
	}
	return standing, err
}

func (r *round) sitsOut(ctx context.Context, wait time.Duration) bool {
	deadline, hurried := ctx.Deadline()
	return !r.routine && wait <= longestPauseSatOut && (!hurried || wait < time.Until(deadline))
}

func (r *round) record(query providers.Query, answer providers.Answer, failure error) error {
	var message *db.Message
	if failure == nil {
		message, failure = r.source.Ledger.Answer(answer.Observations, answer.Body, time.Now())
	}
	switch result := resultOf(failure); {
	case result == LookupNotFound, result == LookupFound && len(message.Items) == 0:
		r.found.add(LookupNotFound)
		return nil
	case result == LookupFailed && len(query.IDs) == 0 && r.found.paidUnder(query.Ref):
		return nil // some answers can be read only with the ids that the question before this one had
	case result != LookupFound:
		r.found.add(result, failure.Error())
		return nil
	}
	recorded, err := r.store.Record(message)
	if err != nil {
		return err
	}
	r.found.Ref = cmp.Or(r.found.Ref, recorded.OrderRef)
	r.found.Changed = r.found.Changed || recorded.Outcome == db.Applied
	r.found.Observations = slices.Concat(r.found.Observations, answer.Observations)
	for i := range answer.Observations {
		r.found.add(LookupFound, remarkOn(&answer.Observations[i]))
	}
	if recorded.Detail != "" {
		r.found.add(LookupFound, "not booked: "+recorded.Detail)
	}
	return nil
}

func (r *round) finish() (_ Lookup, err error) {
	result := r.found.Result
	r.found.Status, err = r.store.NoteAsking(r.source.Ledger, r.found.Ref, db.Asking{
		At: r.found.AskedAt, Result: string(result), Detail: r.found.Detail,
		Answered: result.Answered(), Deferred: result.StopsSource(), Partial: r.partial,
	})
	return r.found, err
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(wait):
		return nil
	}
}
