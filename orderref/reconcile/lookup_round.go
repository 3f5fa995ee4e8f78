package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// A caller who asks now sits out a few short pauses, and is told of a longer one.
const (
	longestPauseSatOut = time.Minute
	pausesSatOut       = 4
)

// A round is the questions about one order.
type round struct {
	*Asker
	// routine marks a round that nobody is waiting for, and partial one that does not follow an order's leads.
	routine, partial bool
	began            time.Time
	// unknown are the attempts that "not found" settles.
	unknown []*db.Attempt
	found   Lookup
}

func (a *Asker) order(ctx context.Context, ref string, r *round) (Lookup, error) {
	r.found, r.began = Lookup{Source: a.source.Name, Ref: ref}, time.Now()
	if err := statemachine.CheckText(ref); err != nil || ref == "" {
		return r.found, cmp.Or(err, errors.New("the order reference is empty"))
	}
	all, currency, err := a.store.Leads(ctx, a.source.Merchant, ref)
	if err != nil {
		return r.found, err
	}
	// With no leads the reference may be a provider's own, and the answer tells which order it is.
	r.partial = len(all) == 0 && !r.routine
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
	r.unknown = leads.Unknown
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
		if at := slices.IndexFunc(r.unknown, func(a *db.Attempt) bool { return a.GatewayRef == query.Ref }); at >= 0 {
			return r.store.ReportAbsent(r.unknown[at])
		}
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
	if r.partial {
		r.found.Ref = cmp.Or(recorded.OrderRef, r.found.Ref)
	}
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
		Began: r.began, At: r.found.AskedAt, Result: string(result), Detail: r.found.Detail,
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
