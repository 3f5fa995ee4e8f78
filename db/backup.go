package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

var errNotAFile = errors.New("this is for SQLite; PostgreSQL has pg_dump and pg_restore, to be followed by `sekali restore --mark`")

// Reserve keeps any other server or restore away from an SQLite file until release is called or the process dies.
func Reserve(ctx context.Context, location string) (release func() error, err error) {
	if IsPostgres(location) {
		return func() error { return nil }, nil
	}
	lock := flock.New(realPath(location) + ".lock")
	// A process that was just told to stop may need a moment.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if _, err = lock.TryLockContext(ctx, 50*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("the database %s is in use by a running `sekali serve` or `restore`: stop that first", location)
	} else if err != nil {
		return nil, fmt.Errorf("lock the database %s: %w", location, err)
	}
	return lock.Unlock, nil
}

// realPath follows links as SQLite does, so that two names for one file share its lock.
func realPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// A Copy describes a checked copy of the ledger.
type Copy struct {
	Path   string `json:"path"`
	Bytes  int64  `json:"bytes"`
	Orders int64  `json:"orders"`
	Events int64  `json:"events"`
	// LastEventAt is when its newest event was written.
	LastEventAt time.Time `json:"last_event_at,omitzero"`
}

// Backup writes one state of the ledger to a new file, while others go on writing to it. The file appears only once it
// is checked and synced.
func Backup(ctx context.Context, location, path string) (Copy, error) {
	if IsPostgres(location) {
		return Copy{}, errNotAFile
	}
	if _, err := os.Lstat(path); err == nil {
		return Copy{}, fmt.Errorf("%s already exists, and a backup replaces nothing: name a new file", path)
	}
	made, err := checkedCopy(ctx, location, path)
	if err != nil {
		return Copy{}, err
	}
	defer removeDatabase(made.Path)
	err = renameDurably(made.Path, path)
	made.Path = path
	return made, err
}

// checkedCopy copies a ledger to a temporary file beside another path, and checks every page and index of the copy.
func checkedCopy(ctx context.Context, from, beside string) (made Copy, err error) {
	if _, err := os.Stat(from); err != nil {
		return made, err
	}
	source := readOnly(from)
	defer source.Close()
	if _, err := lastID(ctx, source); err != nil {
		return made, fmt.Errorf("%s is damaged, or is not a sekali database: %w", from, err)
	}
	file, err := os.CreateTemp(filepath.Dir(beside), filepath.Base(beside)+".partial-")
	if err != nil {
		return made, err
	}
	made.Path = file.Name()
	defer func() {
		if err != nil {
			removeDatabase(file.Name())
		}
	}()
	if err := file.Close(); err != nil {
		return made, err
	}
	if _, err := source.ExecContext(ctx, `VACUUM INTO $1`, made.Path); err != nil {
		return made, fmt.Errorf("copy %s: %w", from, err)
	}
	if err := made.check(ctx); err != nil {
		return made, fmt.Errorf("%s is damaged: %w", from, err)
	}
	return made, nil
}

func (c *Copy) check(ctx context.Context) error {
	pool := readOnly(c.Path)
	defer pool.Close()
	var verdict string
	if err := pool.QueryRowContext(ctx, `PRAGMA integrity_check(1)`).Scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return errors.New(verdict)
	}
	return pool.QueryRowContext(ctx, `SELECT page_count * page_size, (SELECT COUNT(*) FROM orders), (SELECT COUNT(*) FROM events),
		(SELECT created_at FROM events ORDER BY id DESC LIMIT 1) FROM pragma_page_count, pragma_page_size`).
		Scan(&c.Bytes, &c.Orders, &c.Events, timeColumn(&c.LastEventAt))
}

func readOnly(path string) *sql.DB { return sqlitePool(path, 1, url.Values{"mode": {"ro"}}) }

func lastID(ctx context.Context, pool *sql.DB) (id int64, err error) {
	err = pool.QueryRowContext(ctx, `SELECT last_id FROM ledger`).Scan(&id)
	return id, err
}

// companions are the endings of the files that make up an SQLite database.
var companions = []string{"", "-wal", "-shm", "-journal"}

func removeDatabase(path string) {
	for _, ending := range companions {
		_ = os.Remove(path + ending) // most are not there
	}
}

func renameDurably(from, to string) error {
	file, err := os.OpenFile(from, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(to)); err == nil {
		_, _ = folder.Sync(), folder.Close() // Windows and some network file systems cannot sync a folder
	}
	return nil
}
