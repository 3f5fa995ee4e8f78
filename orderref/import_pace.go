package orderref

import (
	"iter"
	"time"

	"github.com/sekali/sekali/db"
)

const (
	// The rows of one turn with the ledger's lock. With fewer, the time would all go on syncing.
	chunkRows, fewestRows = 1000, 125
	longestTurn           = 80 * time.Millisecond
	// turnPause lets a server in another process, which polls for the lock, take it.
	turnPause = 2 * time.Millisecond
)

// A pace keeps an import's turns short however slow the machine is, since callbacks wait for each.
type pace struct {
	rows     int
	released time.Time
}

// split yields the rows a turn at a time, and times what is done with each.
func (p *pace) split(rows []db.ImportRow) iter.Seq[[]db.ImportRow] {
	return func(yield func([]db.ImportRow) bool) {
		for len(rows) > 0 {
			time.Sleep(turnPause - time.Since(p.released))
			count, began := min(p.rows, len(rows)), time.Now()
			if !yield(rows[:count]) {
				return
			}
			rows, p.released = rows[count:], time.Now()
			if took := p.released.Sub(began); took > longestTurn {
				p.rows = max(p.rows/2, fewestRows)
			} else if took < longestTurn/2 {
				p.rows = min(p.rows*2, chunkRows)
			}
		}
	}
}
