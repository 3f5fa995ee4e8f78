package service

import (
	"context"
	"os"
	"time"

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
	up := 1.0
	if err := s.reportLedger(ctx, cfg, report); err != nil {
		s.log.Error().Err(err).Msg("the database could not be read for metrics")
		up = 0
	}
	report(metrics.DatabaseUp, up)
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
