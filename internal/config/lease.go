package config

import "time"

// Lease is how long the shop has, after a claim, to call the gateway and store its answer.
func (m *Merchant) Lease() time.Duration {
	if m.AttemptLease == nil {
		return 30 * time.Second
	}
	return *m.AttemptLease
}
