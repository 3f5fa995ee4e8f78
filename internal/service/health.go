package service

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/statemachine"
)

const megabyte = 1 << 20

// freeDisk returns the bytes left beside the database. They are not known for one on another server.
func (s *Service) freeDisk() (free uint64, known bool) {
	location := s.config.Load().Database
	if db.IsPostgres(location) {
		return 0, false
	}
	free, err := freeSpace(filepath.Dir(location))
	return free, err == nil
}

// ready also looks at the disk, so that it fails before a callback has to.
func (s *Service) ready() error {
	if free, known := s.freeDisk(); known && free < megabyte/4 {
		return errors.New("the disk that holds the database is full")
	}
	return s.Store.Ready()
}

// reviewAlerts opens an exception for each trouble that has begun, and closes those that are over.
func (s *Service) reviewAlerts(ctx context.Context, cfg *config.Config, now time.Time) error {
	details, err := s.rejectionAlerts(ctx, cfg, now)
	if err != nil {
		return err
	}
	var lowDisk string
	if free, known := s.freeDisk(); known && free < uint64(cfg.Alerts.FreeDiskMB)*megabyte {
		lowDisk = fmt.Sprintf("The server's disk has only %d MB left. Once it is full, payments cannot be recorded and providers "+
			"are asked to send them again later. Ask your engineer to free some space.", free/megabyte)
	}
	for merchant := range cfg.Merchants {
		details[db.Alert{Merchant: merchant, Kind: statemachine.LowDisk}] = lowDisk
	}
	for alert, detail := range details {
		// Only a change is written, so an alert that a person resolved stays so while its trouble lasts.
		if was, known := s.alerting[alert]; known && was == (detail != "") {
			continue
		}
		if err := s.Store.SetAlert(alert, detail); err != nil {
			return err
		}
		s.alerting[alert] = detail != ""
	}
	return nil
}

// rejectionAlerts returns each source's alert, with an empty detail where all is well.
func (s *Service) rejectionAlerts(ctx context.Context, cfg *config.Config, now time.Time) (map[db.Alert]string, error) {
	since := now.Add(-time.Hour).Truncate(time.Hour)
	counts, err := s.Store.CallbackCounts(ctx, since)
	rejected := map[string]int{}
	for _, c := range counts {
		if c.Outcome == db.Rejected {
			rejected[c.Source] += c.Count
		}
	}
	details := map[db.Alert]string{}
	for name, source := range cfg.Sources {
		var detail string
		if cfg.Alerts.Rejections > 0 && rejected[name] >= cfg.Alerts.Rejections {
			detail = fmt.Sprintf("%d callbacks to %s have been rejected since %s UTC. If its key was changed, payments are being "+
				"missed: ask your engineer to set the new key and reprocess them. Otherwise they are forgeries, and booked nothing.",
				rejected[name], name, since.UTC().Format("2006-01-02 15:04"))
		}
		details[db.Alert{Merchant: source.Merchant, Kind: statemachine.Rejections, About: name}] = detail
	}
	return details, err
}
