package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

const (
	// lockWait is how long a write waits for another process, well inside every provider's time-out.
	lockWait = 4 * time.Second
	readers  = 4
)

var sqliteDialect = &dialect{
	placeholder: func(int) string { return "?" },
	link:        newSQLiteLink,
}

func isBusy(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code()&0xff == codes.SQLITE_BUSY
}

func openSQLite(ctx context.Context, path string) (*Store, error) {
	// SQLite gives its -wal and -shm files the mode of the main one.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		err = file.Close()
	} else if errors.Is(err, fs.ErrExist) {
		err = keepPrivate(path)
	}
	if err != nil {
		return nil, err
	}
	_, _ = sqlite.Fdatasync(true) // as durable as fsync and faster; where it is unavailable, fsync stays

	setup := sqlitePool(path, 1, url.Values{"_journal_mode": {"WAL"}, "_txlock": {"immediate"}})
	if err := errors.Join(migrate(ctx, setup, goose.DialectSQLite3, "sqlite"), setup.Close()); err != nil {
		return nil, err
	}
	// A larger cache is slower: SQLite walks all of it at each commit that split a page.
	writes := sqlitePool(path, 1, url.Values{"_busy_timeout": {"1"}, "_pragma": {
		"cache_size(-4000)", "temp_store(MEMORY)", "journal_size_limit(67108864)",
		fmt.Sprintf("wal_autocheckpoint(%d)", checkpointBackstop),
	}})
	if err := checkDurable(ctx, writes); err != nil {
		return nil, errors.Join(err, writes.Close())
	}
	reads := sqlitePool(path, readers, url.Values{"_query_only": {"1"}})
	return &Store{reads: reads, writer: startWriter(writes, sqliteDialect, startCheckpointer(path))}, nil
}

// keepPrivate takes others' access from a file that was made by hand or copied.
func keepPrivate(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a file")
	case info.Mode().Perm()&0o077 != 0:
		return os.Chmod(path, 0o600)
	}
	return nil
}

func sqlitePool(path string, size int, options url.Values) *sql.DB {
	if !options.Has("_busy_timeout") {
		options.Set("_busy_timeout", fmt.Sprint(lockWait.Milliseconds()))
	}
	options.Set("_synchronous", "FULL")
	options.Set("_dqs", "0")
	options.Add("_pragma", "fullfsync(1)") // on macOS a plain sync stops at the drive's cache
	name := strings.NewReplacer("%", "%25", "?", "%3F", "#", "%23").Replace(filepath.ToSlash(filepath.Clean(path)))
	pool, _ := sql.Open("sqlite", "file:"+name+"?"+options.Encode()) // fails only for a driver that is not linked in
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return pool
}

// checkDurable reads back the settings that an acknowledgement rests on, since the driver ignores those it does not know.
func checkDurable(ctx context.Context, pool *sql.DB) error {
	const full = 2
	var journal string
	var synchronous int
	err := pool.QueryRowContext(ctx, `SELECT * FROM pragma_journal_mode, pragma_synchronous`).Scan(&journal, &synchronous)
	if err == nil && (journal != "wal" || synchronous != full) {
		err = fmt.Errorf("commits would not be synced: journal_mode is %s and synchronous is %d", journal, synchronous)
	}
	return err
}
