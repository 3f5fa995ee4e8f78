package db

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/sekali/sekali/statemachine"
)

const (
	// keyPause is how long routine look-ups rest after the provider refused the key.
	keyPause = time.Minute
	// headStart lets the confirmations that waited for a pause to end go first.
	headStart = time.Second
	// troubleGap outlasts any pause, so two failures further apart than this are not one outage.
	troubleGap = 20 * time.Minute
)

// A Standing is how a source's status API may be called, by every process on the ledger.
type Standing struct {
	// PausedUntil is the end of the provider's Retry-After, which holds for every call.
	PausedUntil time.Time
	// KeyRefusedAt is the last refusal of a key that has not been accepted since.
	KeyRefusedAt time.Time

	turnAt time.Time
	// troubledSince and troubledAt are the first and the last of the failures since the last answer.
	troubledSince, troubledAt time.Time
}

// Resting reports whether routine look-ups must wait.
func (s *Standing) Resting(now time.Time) bool {
	return now.Before(s.PausedUntil) || now.Before(s.KeyRefusedAt.Add(keyPause))
}

// Troubled reports whether a failure is on record that no answer has followed.
func (s *Standing) Troubled() bool { return !s.troubledAt.IsZero() || !s.KeyRefusedAt.IsZero() }

const standingQuery = `SELECT turn_at, paused_until, key_refused_at, troubled_since, troubled_at FROM lookup_sources WHERE source = $1`

func (s *Standing) scan(rows *sql.Rows) error {
	return rows.Scan(timeColumn(&s.turnAt), timeColumn(&s.PausedUntil), timeColumn(&s.KeyRefusedAt),
		timeColumn(&s.troubledSince), timeColumn(&s.troubledAt))
}

// Standing reads a source's standing.
func (s *Store) Standing(ctx context.Context, source string) (standing Standing, err error) {
	err = read(ctx, s.reads, standingQuery, []any{source}, standing.scan)
	return standing, err
}

func (t *tx) standing(source string) (standing Standing) {
	t.load(standingQuery, []any{source}, standing.scan)
	return standing
}

func (s *Store) changeStanding(source string, change func(*tx, *Standing)) error {
	return s.write(func(t *tx) error {
		before := t.standing(source)
		after := before
		if change(t, &after); after != before {
			t.run(`INSERT INTO lookup_sources (source, turn_at, paused_until, key_refused_at, troubled_since, troubled_at)
				VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (source) DO UPDATE SET turn_at = excluded.turn_at,
				paused_until = excluded.paused_until, key_refused_at = excluded.key_refused_at,
				troubled_since = excluded.troubled_since, troubled_at = excluded.troubled_at`,
				source, millis(after.turnAt), millis(after.PausedUntil), millis(after.KeyRefusedAt),
				millis(after.troubledSince), millis(after.troubledAt))
		}
		return nil
	})
}

// TakeTurn books the next moment at which a source may be asked at its pace. During a pause it books nothing.
func (s *Store) TakeTurn(source string, pace time.Duration) (turn time.Time, err error) {
	err = s.changeStanding(source, func(t *tx, standing *Standing) {
		if turn = t.now; !t.now.Before(standing.PausedUntil) {
			turn = latest(t.now, standing.turnAt)
			standing.turnAt = turn.Add(pace)
		}
	})
	return turn, err
}

// NoteAnswer records that the provider answered, and so takes the key.
func (s *Store) NoteAnswer(source *Source) error {
	return s.changeStanding(source.Name, func(t *tx, standing *Standing) {
		if !standing.KeyRefusedAt.IsZero() {
			t.settle(source.Merchant, keyCause(source))
		}
		*standing = Standing{PausedUntil: standing.PausedUntil, turnAt: standing.turnAt}
	})
}

// NoteFailure records that the provider gave no answer, and the Retry-After that it may have asked for.
func (s *Store) NoteFailure(source *Source, pause time.Duration) error {
	return s.changeStanding(source.Name, func(t *tx, standing *Standing) {
		standing.trouble(t.now)
		if pause > 0 {
			standing.PausedUntil = latest(standing.PausedUntil, t.now.Add(pause))
			standing.turnAt = latest(standing.turnAt, standing.PausedUntil.Add(headStart))
		}
	})
}

// NoteKeyRefused records that the provider refused the key. The first refusal since an answer opens an exception.
func (s *Store) NoteKeyRefused(source *Source, why string) (first bool, err error) {
	err = s.changeStanding(source.Name, func(t *tx, standing *Standing) {
		if first = standing.KeyRefusedAt.IsZero(); first {
			t.raise(exception{
				merchant: source.Merchant, kind: statemachine.KeyRefused, cause: keyCause(source),
				detail: fmt.Sprintf("%s cannot be asked about payments (%s), so one whose callback was lost goes unnoticed. Ask your "+
					"engineer to check the source's key, its permissions and its environment. This closes when the key is accepted.",
					source.Name, why),
			})
		}
		standing.KeyRefusedAt = t.now
		standing.trouble(t.now)
	})
	return first, err
}

// ResumeLookups readies a source for a server that is starting, perhaps with a new key. The provider gets a new chance
// to answer before any expiry goes ahead without it.
func (s *Store) ResumeLookups(source string) error {
	return s.changeStanding(source, func(t *tx, standing *Standing) {
		standing.troubledSince, standing.troubledAt = time.Time{}, time.Time{}
		if !standing.KeyRefusedAt.IsZero() {
			standing.KeyRefusedAt = t.now.Add(-keyPause)
		}
	})
}

func (s *Standing) trouble(now time.Time) {
	if now.Sub(s.troubledAt) > troubleGap {
		s.troubledSince = now
	}
	s.troubledAt = now
}

func keyCause(source *Source) string { return "key " + source.Name }

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
