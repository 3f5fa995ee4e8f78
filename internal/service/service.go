// Package service runs sekali: its two listeners and its background work, on one ledger.
package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/rs/zerolog"

	"github.com/sekali/sekali/callbacks"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/console"
	"github.com/sekali/sekali/internal/metrics"
	"github.com/sekali/sekali/internal/server"
)

// stopWait is how long requests in flight get to finish. It outlasts the wait for a locked database.
const stopWait = 8 * time.Second

// A Service is a running sekali.
type Service struct {
	Store *db.Store
	// HooksAddress and AdminAddress are where it listens.
	HooksAddress, AdminAddress string

	config    atomic.Pointer[config.Config]
	log       zerolog.Logger
	pipeline  *callbacks.Pipeline
	handlers  *server.Server
	metrics   *metrics.Metrics
	listeners []listener
	failed    chan error
	release   func() error
	// alerting says which alerts were last set on. It belongs to the worker that reviews them.
	alerting map[db.Alert]bool

	changing sync.Mutex
	// stopWorkers is nil while the service is not running.
	stopWorkers func()
}

type listener struct {
	net.Listener
	app *fiber.App
}

// Start opens the ledger and serves.
func Start(ctx context.Context, cfg *config.Config, log zerolog.Logger) (*Service, error) {
	release, err := db.Reserve(ctx, cfg.Database)
	if err != nil {
		return nil, err
	}
	store, err := db.Open(ctx, cfg.Database)
	if err != nil {
		return nil, errors.Join(err, release())
	}
	s := &Service{
		Store: store, log: log, pipeline: callbacks.NewPipeline(store, log), failed: make(chan error, 2),
		release: release, alerting: map[db.Alert]bool{},
	}
	s.metrics = metrics.New(s.report)
	store.TimeCommits(s.metrics.Committed)
	s.use(cfg)
	if warning := store.Warning(ctx); warning != "" {
		log.Warn().Msg(warning)
	}
	if err := s.open(cfg); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	log.Info().Str("listen", s.HooksAddress).Str("admin_listen", s.AdminAddress).Strs("sources", cfg.SourceNames()).Msg("serving")
	return s, nil
}

func (s *Service) open(cfg *config.Config) (err error) {
	if err := s.Store.Resume(); err != nil {
		return err
	}
	// Before the first callback, so that a new destination misses none.
	if err := s.Store.Enrol(cfg.LedgerDestinations()...); err != nil {
		return err
	}
	s.handlers = &server.Server{
		Config: s.config.Load, Store: s.Store, Pipeline: s.pipeline, Log: s.log, Ready: s.ready, Metrics: s.metrics.Handler(),
	}
	s.stopWorkers = s.startWorkers(cfg)
	secure := s.tlsConfig(&cfg.TLS)
	if s.HooksAddress, err = s.listen(cfg.Listen, s.handlers.Hooks(), secure); err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	admin := s.handlers.Admin(console.New(s.config.Load, s.Store, s.log))
	if s.AdminAddress, err = s.listen(cfg.AdminListen, admin, nil); err != nil {
		return fmt.Errorf("admin_listen: %w", err)
	}
	orderCertificates(secure, cfg.TLS.Domains)
	return nil
}

func (s *Service) listen(address string, app *fiber.App, secure *tls.Config) (string, error) {
	socket, err := net.Listen("tcp", address)
	if err != nil {
		return "", err
	}
	if secure != nil {
		socket = tls.NewListener(socket, secure)
	}
	s.listeners = append(s.listeners, listener{socket, app})
	go func() { s.failed <- app.Listener(socket) }()
	return socket.Addr().String(), nil
}

// Run serves until ctx ends or a listener fails, and then stops.
func (s *Service) Run(ctx context.Context) (err error) {
	select {
	case <-ctx.Done():
	case err = <-s.failed:
	}
	return errors.Join(err, s.Stop())
}

// Stop takes no more requests, finishes those it has accepted, and closes the ledger.
func (s *Service) Stop() error {
	var closing sync.WaitGroup
	for _, l := range s.listeners {
		closing.Go(func() {
			// A request still unfinished by then was never acknowledged, so its sender will try again.
			_ = l.app.ShutdownWithTimeout(stopWait)
			_ = l.Close() // in case serving had not begun
		})
	}
	closing.Wait()
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.stopWorkers != nil {
		s.stopWorkers()
		s.stopWorkers = nil
	}
	return errors.Join(s.Store.Close(), s.release())
}
