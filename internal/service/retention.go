package service

import (
	"context"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/config"
)

// retain prunes what has outlived its time, until ctx ends.
func (s *Service) retain(ctx context.Context, cfg *config.Config) {
	keep := cfg.Retention
	relays := slices.DeleteFunc(cfg.DestinationNames(), func(name string) bool { return !cfg.Destinations[name].Relays() })
	every := max(time.Second, min(time.Hour, keep.Bodies, keep.DeliveryTries, keep.Rejected))
	s.sweep(ctx, "prune", every, func(now time.Time) (bool, error) {
		if more, err := s.Store.PruneQuarantine(now.Add(-keep.Rejected)); more || err != nil {
			return more, err
		}
		if more, err := s.Store.PruneTries(now.Add(-keep.DeliveryTries)); more || err != nil {
			return more, err
		}
		return false, s.Store.PruneBodies(ctx, now.Add(-keep.Bodies), relays...)
	})
}
