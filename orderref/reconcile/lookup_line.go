package reconcile

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
)

// A line is a source's status API, with what every call to it needs: it counts results, keeps to a Retry-After, and tells
// the other processes on the ledger of pauses and refused keys. While all is well it does not touch the database.
type line struct {
	providers.Looker
	store    *db.Store
	source   *db.Source
	log      zerolog.Logger
	counters *lookupCounters

	// pausedUntil is the Unix millisecond before which the provider has asked not to be called.
	pausedUntil atomic.Int64
	// sound says that the ledger holds no trouble for the next answer to clear.
	sound atomic.Bool
}

// Lookup asks at once, whatever the routine pace.
func (l *line) Lookup(ctx context.Context, query providers.Query) (providers.Answer, error) {
	if wait := time.Until(time.UnixMilli(l.pausedUntil.Load())); wait > 0 {
		return providers.Answer{}, &providers.SlowDown{Wait: wait}
	}
	answer, err := l.Looker.Lookup(ctx, query)
	if err != nil && ctx.Err() != nil {
		return answer, ctx.Err()
	}
	result := resultOf(err)
	l.counters[result.rank()].Add(1)
	if failure := l.note(result, err); failure != nil {
		l.sound.Store(false)
		l.log.Error().Err(failure).Msg("the state of the provider's status API was not stored")
	}
	return answer, err
}

func (l *line) note(result LookupResult, cause error) error {
	if result.Answered() {
		if l.sound.Swap(true) {
			return nil
		}
		return l.store.NoteAnswer(l.source)
	}
	defer l.sound.Store(false)
	if result == LookupKeyRefused {
		first, err := l.store.NoteKeyRefused(l.source, cause.Error())
		if first {
			l.log.Error().Str("detail", cause.Error()).Msg("look-ups are paused: check the source's key and environment")
		}
		return err
	}
	var pause time.Duration
	if slow, ok := errors.AsType[*providers.SlowDown](cause); ok {
		pause = max(slow.Wait, time.Second)
		l.pausedUntil.Store(time.Now().Add(pause).UnixMilli())
	}
	return l.store.NoteFailure(l.source, pause)
}
