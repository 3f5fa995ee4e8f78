package service

import "github.com/sekali/sekali/internal/config"

// Reload puts a checked configuration in force without dropping a request. Keys that need a restart keep their values.
func (s *Service) Reload(cfg *config.Config) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.stopWorkers == nil {
		return
	}
	if fixed := cfg.KeepFixed(s.config.Load()); len(fixed) > 0 {
		s.log.Warn().Strs("keys", fixed).Msg("these keys change only at a restart")
	}
	if err := s.Store.Enrol(cfg.LedgerDestinations()...); err != nil {
		s.log.Error().Err(err).Msg("reload refused; its destinations cannot be recorded")
		return
	}
	s.use(cfg)
	s.stopWorkers()
	s.stopWorkers = s.startWorkers(cfg)
	s.log.Info().Strs("sources", cfg.SourceNames()).Msg("configuration reloaded")
}

// use has new requests served by a configuration.
func (s *Service) use(cfg *config.Config) {
	for name, source := range cfg.Sources {
		source.Metrics = s.metrics.Source(name)
	}
	s.config.Store(cfg)
}
