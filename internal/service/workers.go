package service

import (
	"context"
	"sync"
	"time"

	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/delivery"
)

// startWorkers starts the background work of one configuration, and returns what stops it and waits.
func (s *Service) startWorkers(cfg *config.Config) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	s.startLookups(ctx, cfg, &workers)
	for _, destination := range cfg.Destinations {
		workers.Go(func() { delivery.Run(ctx, s.Store, destination, s.log) })
	}
	workers.Go(func() { s.sweep(ctx, "flag callbacks held too long", 30*time.Second, s.Store.FlagOverdue) })
	workers.Go(func() { s.sweep(ctx, "flag lost gateway answers", time.Second, s.Store.FlagUnknownAttempts) })
	workers.Go(func() { s.retain(ctx, cfg) })
	workers.Go(func() { s.pipeline.StoreRejections(ctx, cfg) })
	workers.Go(func() {
		s.sweep(ctx, "review alerts", 5*time.Second, func(now time.Time) (bool, error) { return false, s.reviewAlerts(ctx, cfg, now) })
	})
	return func() {
		cancel()
		workers.Wait()
	}
}

// sweep runs a pass now and at each interval, and again at once for as long as it reports more to do.
func (s *Service) sweep(ctx context.Context, job string, every time.Duration, pass func(now time.Time) (more bool, err error)) {
	for ctx.Err() == nil {
		more, err := pass(time.Now())
		if err != nil && ctx.Err() == nil {
			s.log.Error().Str("job", job).Err(err).Msg("background work failed, and will be tried again")
		} else if more {
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(every):
		}
	}
}
