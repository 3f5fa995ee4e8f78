package service

import (
	"context"
	"sync"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/orderref/reconcile"
)

// startLookups starts the work that needs providers' status APIs: confirmations, look-ups, and the expiry that waits for them.
func (s *Service) startLookups(ctx context.Context, cfg *config.Config, workers *sync.WaitGroup) {
	asked := db.Asked{}
	for name, source := range cfg.Sources {
		asker, err := reconcile.NewAsker(s.Store, source, s.log)
		if err != nil {
			continue // check says why
		}
		asked[name] = source.Ledger
		// This comes before any expiry is swept, which must not go ahead on failures from before the start.
		if err := s.Store.ResumeLookups(name); err != nil {
			s.log.Error().Str("source", name).Err(err).Msg("the state of the provider's status API was not reset")
		}
		workers.Go(func() { asker.Run(ctx) })
		if source.Confirms() {
			workers.Go(func() { s.pipeline.Confirm(ctx, source, asker.Urgent()) })
		}
	}
	workers.Go(func() {
		s.sweep(ctx, "look up lost gateway answers", 500*time.Millisecond, func(now time.Time) (bool, error) {
			return s.Store.ScheduleUnknownAttempts(now, asked)
		})
	})
	workers.Go(func() {
		s.sweep(ctx, "expire orders", time.Second, func(now time.Time) (bool, error) { return s.Store.ExpireOrders(now, asked) })
	})
	workers.Go(func() {
		s.sweep(ctx, "expire orders whose provider does not answer", 5*time.Second, s.overduePass(ctx, asked))
	})
}

// overduePass returns a pass over the expiries that wait for a look-up. After downtime they can be many, so it reads them
// once for this configuration, and then only while a provider is failing.
func (s *Service) overduePass(ctx context.Context, asked db.Asked) func(time.Time) (bool, error) {
	ctx, needed := context.WithoutCancel(ctx), true
	return func(time.Time) (more bool, err error) {
		for name := range asked {
			standing, err := s.Store.Standing(ctx, name)
			if err != nil {
				return false, err
			}
			needed = needed || standing.Troubled()
		}
		if needed {
			err = s.Store.ExpireOverdue(ctx, asked)
			needed = err != nil
		}
		return false, err
	}
}
