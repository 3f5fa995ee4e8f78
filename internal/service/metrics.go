package service

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/metrics"
	"github.com/sekali/sekali/orderref/reconcile"
	"github.com/sekali/sekali/statemachine"
)

// scrapeWait leaves time to answer with the other figures when the database does not.
const scrapeWait = 3 * time.Second

// report gives the figures that are read at a scrape.
func (s *Service) report(report metrics.Report) {
	cfg := s.config.Load()
	report(metrics.Refusals, float64(s.handlers.Refused.Conflicts.Load()), "409")
	report(metrics.Refusals, float64(s.handlers.Refused.Mismatches.Load()), "422")
	for name := range cfg.Sources {
		for result, count := range reconcile.LookupCounts(name) {
			report(metrics.Lookups, float64(count), name, string(result))
		}
	}
	if free, known := s.freeDisk(); known {
		report(metrics.FreeDisk, float64(free))
		if log, err := os.Stat(cfg.Database + "-wal"); err == nil {
			report(metrics.LogSize, float64(log.Size()))
		}
	}
	if certificate := cfg.TLS.Certificate; certificate != nil {
		report(metrics.CertificateExpiry, float64(certificate.Leaf.NotAfter.Unix()))
	}

	ctx, cancel := context.WithTimeout(context.Background(), scrapeWait)
	defer cancel()
	err := errors.Join(s.reportLedger(ctx, cfg, report), s.reportDeliveries(ctx, cfg, report))
	if err != nil {
		s.log.Error().Err(err).Msg("the database could not be read for metrics")
	}
	report(metrics.DatabaseUp, oneIf(err == nil))
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (s *Service) reportDeliveries(ctx context.Context, cfg *config.Config, report metrics.Report) error {
	states, err := s.Store.DestinationStates(ctx, cfg.DestinationNames())
	if err != nil {
		return err
	}
	for _, d := range states {
		var age time.Duration
		if !d.Oldest.IsZero() {
			age = time.Since(d.Oldest)
		}
		report(metrics.Backlog, float64(d.Backlog), d.Name)
		report(metrics.BacklogAge, age.Seconds(), d.Name)
		report(metrics.DestinationUp, oneIf(d.State == db.DestinationUp), d.Name)
	}
	return nil
}

func (s *Service) reportLedger(ctx context.Context, cfg *config.Config, report metrics.Report) error {
	vitals, err := s.Store.Vitals(ctx, cfg.MerchantNames())
	if err != nil {
		return err
	}
	report(metrics.DatabaseSize, float64(vitals.Bytes))
	for merchant, open := range vitals.OpenExceptions {
		for _, kind := range statemachine.ExceptionKinds {
			report(metrics.Exceptions, float64(open[kind]), merchant, string(kind))
		}
	}
	activity, err := s.Store.SourceActivity(ctx)
	if err != nil {
		return err
	}
	for name := range cfg.Sources {
		report(metrics.Unconfirmed, float64(vitals.Unconfirmed[name]), name)
		if last := activity[name].LastCallback; !last.IsZero() {
			report(metrics.LastCallback, float64(last.Unix()), name)
		}
	}
	return nil
}
