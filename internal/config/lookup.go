package config

import (
	"slices"
	"time"
)

const defaultLookupAfter = 5 * time.Minute

// checkLookups has a source's silent orders scheduled for look-ups, if it can be asked. Without its secrets that cannot be
// told, so they are: a schedule that no server keeps does no harm.
func (r *reader) checkLookups(prefix string, s *Source) {
	if !slices.Contains(r.given, prefix+"lookup_after") {
		s.LookupAfter = defaultLookupAfter
	} else if s.LookupAfter <= 0 {
		r.fail(prefix+"lookup_after", `must be a time above zero, such as "5m"`)
	}
	if _, err := s.Looker(); err == nil || r.need == WithoutSecrets {
		s.Ledger.LookupAfter = s.LookupAfter
	}
}
