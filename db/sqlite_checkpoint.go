package db

import (
	"database/sql"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// Pages in the log. A longer log lets more changes to one page share one copy, and costs disk and a slower first pass.
const (
	checkpointAt = 8000
	// checkpointBackstop is where SQLite makes the writer do all of it, if the checkpointer cannot keep up.
	checkpointBackstop = 15000
)

// A checkpointer copies SQLite's log into the main file beside the writer, which would otherwise stall for it. The log
// restarts only once it is copied whole, so the writer copies the last few pages itself, between two batches.
// A failed checkpoint loses nothing and is tried again, so its errors are dropped.
type checkpointer struct {
	path          string
	pool          *sql.DB
	committed     chan struct{}
	stopped       chan struct{}
	once          sync.Once
	almostThrough atomic.Bool
	lookedAt      time.Time // the writer's own
	// file is kept open until all connections are closed, as closing it can drop SQLite's locks.
	file *os.File
}

func startCheckpointer(path string) *checkpointer {
	c := &checkpointer{
		path: path, pool: sqlitePool(path, 1, url.Values{}), committed: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
	go func() {
		defer close(c.stopped)
		for range c.committed {
			if c.checkpoint("NOOP") >= checkpointAt && !c.almostThrough.Load() {
				// The second pass takes what was written during the first, and leaves less.
				c.copyAndSync()
				c.copyAndSync()
				c.almostThrough.Store(true)
			}
		}
	}()
	return c
}

// checkpoint returns the number of pages that are left to copy.
func (c *checkpointer) checkpoint(mode string) int {
	var busy, logged, copied int
	_ = c.pool.QueryRow("PRAGMA wal_checkpoint("+mode+")").Scan(&busy, &logged, &copied)
	return logged - copied
}

// copyAndSync syncs by hand, because SQLite leaves the sync to the checkpoint that reaches the end of the log.
func (c *checkpointer) copyAndSync() {
	c.checkpoint("PASSIVE")
	if c.file == nil {
		c.file, _ = os.OpenFile(c.path, os.O_RDWR, 0)
	}
	_ = c.file.Sync()
}

// afterBatch is called by the writer, outside any transaction.
func (c *checkpointer) afterBatch(writer link) {
	if c.almostThrough.Swap(false) {
		_ = writer.send("PRAGMA wal_checkpoint(PASSIVE)", nil)
	}
	if now := time.Now(); now.Sub(c.lookedAt) > 20*time.Millisecond {
		c.lookedAt = now
		select {
		case c.committed <- struct{}{}:
		default:
		}
	}
}

// stop is called once every other connection is closed.
func (c *checkpointer) stop() error {
	c.once.Do(func() { close(c.committed) })
	<-c.stopped
	defer c.file.Close()
	return c.pool.Close()
}
