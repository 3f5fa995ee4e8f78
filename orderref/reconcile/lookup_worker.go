package reconcile

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

const lookupPoll = 500 * time.Millisecond

// atOnce is how many orders are asked about together: enough to keep the pace at a slow provider, and so few that the
// wait for a turn is a small part of a lease.
func (a *Asker) atOnce() int {
	return min(8, 1+int(4*time.Second/max(a.line.Pace(), time.Millisecond)))
}

// Run looks up the source's silent orders as they come due, until ctx ends.
func (a *Asker) Run(ctx context.Context) {
	// Whatever goes wrong with the provider goes wrong for every order, and once a minute says enough.
	w := &lookupWorker{a, a.line.log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})}
	var asking sync.WaitGroup
	defer asking.Wait()
	gap := w.resume(ctx)
	asking.Go(func() {
		for i := 0; i < len(gap) && ctx.Err() == nil; i++ {
			w.lookUp(ctx, gap[i])
		}
	})

	slots := make(chan struct{}, a.atOnce())
	for ctx.Err() == nil {
		slots <- struct{}{}
		ref, more, err := a.store.ClaimLookup(a.source.Ledger, a.source.Confirms())
		w.complain(ctx, err)
		asking.Go(func() {
			if ref != "" && err == nil {
				w.lookUp(ctx, ref)
			}
			<-slots
		})
		if !more || err != nil {
			_ = sleep(ctx, lookupPoll)
		}
	}
}

type lookupWorker struct {
	*Asker
	seldom zerolog.Logger
}

// resume returns the orders to ask about ahead of their schedule, since their callbacks may have come while nothing listened.
func (w *lookupWorker) resume(ctx context.Context) (refs []string) {
	watched, err := w.store.Watched(ctx, w.source.Ledger)
	w.complain(ctx, err)
	for _, order := range watched {
		if !order.Over && order.NewsAt.Before(w.since) && order.DueAt.After(time.Now()) {
			refs = append(refs, order.Ref)
		}
	}
	return refs
}

func (w *lookupWorker) lookUp(ctx context.Context, ref string) {
	found, err := w.order(ctx, ref, &round{Asker: w.Asker, routine: true})
	w.complain(ctx, err)
	switch {
	case err != nil, found.Result == LookupKeyRefused: // the line has said so, once
	case !found.Result.Answered():
		w.seldom.Warn().Str("order", ref).Str("detail", found.Detail).Msg("a look-up got no answer, and will be tried again")
	case found.Changed:
		w.line.log.Info().Str("order", ref).Str("detail", found.Detail).Msg("a look-up found what no callback had told")
	}
}

func (w *lookupWorker) complain(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		w.seldom.Error().Err(err).Msg("look-ups cannot use the database, and will try again")
	}
}

// Orders asks now about each order, as Order does, and hands each Lookup to each, one at a time. It stops early, and leaves
// the rest unasked, once a result says that the source will take no more.
func (a *Asker) Orders(ctx context.Context, refs []string, each func(Lookup)) (err error) {
	var asking sync.WaitGroup
	var mu sync.Mutex
	stopped := false
	next := func() (ref string, more bool) {
		mu.Lock()
		defer mu.Unlock()
		if more = !stopped && len(refs) > 0; more {
			ref, refs = refs[0], refs[1:]
		}
		return ref, more
	}
	ask := func() bool {
		ref, more := next()
		if !more {
			return false
		}
		found, failure := a.Order(ctx, ref)
		mu.Lock()
		defer mu.Unlock()
		if failure == nil {
			each(found)
		} else {
			err = failure
		}
		stopped = stopped || failure != nil || found.Result.StopsSource()
		return true
	}
	ask() // one goes alone, so that a wrong key is tried once
	for range a.atOnce() {
		asking.Go(func() {
			for ask() {
			}
		})
	}
	asking.Wait()
	return err
}
