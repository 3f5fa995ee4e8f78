package console

import (
	"hash/maphash"
	"net/netip"
	"sync"
	"time"
)

const (
	freeFailures = 5
	failureCost  = 30 * time.Second
)

// A throttle slows the guessing of tokens. Addresses share a fixed number of slots, which bounds both its memory and the
// guesses that any number of addresses can make. It stands only before the sign-in form, never before a session.
type throttle struct {
	seed maphash.Seed
	lock sync.Mutex
	// clearAt is when each slot's failures will all have been paid for.
	clearAt [4096]time.Time
}

func newThrottle() *throttle { return &throttle{seed: maphash.MakeSeed()} }

// try runs the check, unless the address must first wait.
func (t *throttle) try(from netip.Addr, now time.Time, check func() bool) (passed bool, wait time.Duration) {
	if from.Is6() {
		from = netip.PrefixFrom(from, 64).Masked().Addr() // one subscriber holds all of these
	}
	t.lock.Lock()
	defer t.lock.Unlock()
	clearAt := &t.clearAt[maphash.Comparable(t.seed, from)%uint64(len(t.clearAt))]
	owed := max(clearAt.Sub(now), 0)
	if wait = owed - (freeFailures-1)*failureCost; wait > 0 {
		return false, wait
	}
	if passed = check(); !passed {
		*clearAt = now.Add(owed + failureCost)
	}
	return passed, 0
}
