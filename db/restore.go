package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// A ledger gives out far fewer than a million ids a second, so none can have reached the number of microseconds since
// idEpoch, even one that an earlier restore set to that number. idMargin is for a clock that is wrong.
var idEpoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

const idMargin = 1_000_000_000

// A Restored describes a ledger that was put back.
type Restored struct {
	Copy
	// Replaced is where the file that stood there now is, if there was one.
	Replaced string `json:"replaced,omitempty"`
	// FeedCursor is where a reader goes on, whose place in the event feed the backup does not know.
	FeedCursor int64 `json:"feed_cursor,string"`
}

// Restore puts a checked copy of a backup in the ledger's place. New ids start past any that the lost ledger gave out.
func Restore(ctx context.Context, location, backup string) (done Restored, err error) {
	if IsPostgres(location) {
		return done, errNotAFile
	}
	location = realPath(location)
	release, err := Reserve(ctx, location)
	if err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, release()) }()

	if done.Copy, err = checkedCopy(ctx, backup, location); err != nil {
		return done, err
	}
	fresh := done.Path
	defer removeDatabase(fresh)
	if done.FeedCursor, err = skipIDs(ctx, fresh, historyOf(ctx, location)); err != nil {
		return done, err
	}
	// Only the main file is moved into place, and SQLite does not report a last checkpoint that failed.
	if _, err := os.Stat(fresh + "-wal"); err == nil {
		return done, errors.New("the restored copy could not be completed: is the disk full?")
	}
	if done.Replaced, err = setAside(location); err != nil {
		return done, err
	}
	done.Path = location
	return done, renameDurably(fresh, location)
}

// MarkRestored does to the ids of a ledger that was put back by other means what Restore does, and returns the last
// place in the feed that it knows.
func MarkRestored(ctx context.Context, location string) (feedCursor int64, err error) {
	release, err := Reserve(ctx, location)
	if err != nil {
		return 0, err
	}
	feedCursor, err = skipIDs(ctx, location, idHistory{})
	return feedCursor, errors.Join(err, release())
}

// An idHistory says which ids a ledger has given out.
type idHistory struct {
	reached int64
	// restores gives, for each id at which it resumed after a restore, where readers of its feed went on.
	restores map[int64]int64
}

// historyOf reads what it can: the file may be lost or damaged, which is why there is a restore.
func historyOf(ctx context.Context, path string) idHistory {
	pool := readOnly(path)
	defer pool.Close()
	h := idHistory{restores: map[int64]int64{}}
	h.reached, _ = lastID(ctx, pool)
	_ = read(ctx, pool, `SELECT resumed_at, read_from FROM lost_spans`, nil, func(rows *sql.Rows) error {
		var resumedAt, readFrom int64
		err := rows.Scan(&resumedAt, &readFrom)
		h.restores[resumedAt] = readFrom
		return err
	})
	return h
}

// lastShared returns the last id up to which the ledger holds the same as a backup that ends at lastKept. That is
// earlier where the ledger itself came from an older backup: its readers have never seen what lies between the two.
func (h idHistory) lastShared(lastKept int64) int64 {
	shared := lastKept
	for resumedAt, readFrom := range h.restores {
		if resumedAt > lastKept {
			shared = min(shared, readFrom)
		}
	}
	return shared
}

// skipIDs moves a ledger's counter far past that of the one it replaces, and returns where that one's readers go on.
func skipIDs(ctx context.Context, location string, replaced idHistory) (feedCursor int64, err error) {
	store, err := OpenExisting(ctx, location)
	if err != nil {
		return 0, err
	}
	err = store.write(func(t *tx) error {
		lastKept := t.lastID
		feedCursor = replaced.lastShared(lastKept)
		t.lastID = max(t.now.Sub(idEpoch).Microseconds(), lastKept+idMargin, replaced.reached+idMargin)
		t.exec(`INSERT INTO lost_spans (last_kept, resumed_at, read_from) VALUES ($1, $2, $3)`, lastKept, t.lastID, feedCursor)
		return nil
	})
	return feedCursor, errors.Join(err, store.Close())
}

// setAside renames a database together with its write-ahead log, which may hold its last commits.
func setAside(path string) (kept string, err error) {
	name := path + ".replaced-" + time.Now().UTC().Format("20060102T150405.000Z")
	for _, ending := range companions {
		if err := os.Rename(path+ending, name+ending); err == nil {
			kept = name
		} else if !errors.Is(err, fs.ErrNotExist) {
			return kept, fmt.Errorf("move the replaced database to %s: %w", name, err)
		}
	}
	return kept, nil
}

// A LostCursor is the error for a place in the feed that was given out after the backup that has since been restored.
type LostCursor struct {
	// Resume is the place from which to read on.
	Resume int64
}

func (e *LostCursor) Error() string { return "the cursor lies in a span that was lost in a restore" }

func (s *Store) checkCursor(ctx context.Context, cursor int64) error {
	return read(ctx, s.reads, `SELECT read_from FROM lost_spans WHERE last_kept < $1 AND resumed_at > $1`, []any{cursor},
		func(rows *sql.Rows) error {
			lost := &LostCursor{}
			if err := rows.Scan(&lost.Resume); err != nil {
				return err
			}
			return lost
		})
}
