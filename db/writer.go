package db

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	queueSize = 4096
	batchSize = 256
	// tallyDelay is how long counts of duplicates wait to be written, so that a duplicate costs no sync.
	tallyDelay = 200 * time.Millisecond
)

// ErrUnavailable wraps every failure to write that is not the fault of what was written. The write may be tried again.
var ErrUnavailable = errors.New("the database is unavailable")

// A job is one caller's change. It may be run more than once, so it has no effect outside the transaction other than to
// overwrite its own results.
type job struct {
	// want, if set, names what run will read, so that the whole batch reads it at once.
	want func(*tx)
	// run returns an error to refuse the change. Failures of the database stay in the transaction.
	run  func(*tx) error
	err  error
	done chan struct{}
}

// A Topic is a kind of work that a commit can leave for a background worker.
type Topic int

// The topics.
const (
	NewEvents Topic = 1 << iota
	NewConfirmations
)

type watcher struct {
	topic Topic
	wake  chan struct{}
}

type writer struct {
	pool    *sql.DB
	dialect *dialect
	queue   chan *job
	stopped chan struct{}
	// checkpoints is nil where the database makes its own.
	checkpoints *checkpointer
	timer       atomic.Pointer[func(time.Duration)]
	// submitted and answered count jobs, so that bulk work can tell how busy the writer is.
	submitted, answered atomic.Int64

	mu       sync.RWMutex
	closed   bool
	watchers []watcher
	// neighbours is nil where other processes send no signal.
	neighbours *postgresListener

	// These belong to the writer's goroutine.
	session *session
	failing bool
	tally   tally
}

func startWriter(pool *sql.DB, dialect *dialect, checkpoints *checkpointer) *writer {
	w := &writer{
		pool: pool, dialect: dialect, checkpoints: checkpoints, queue: make(chan *job, queueSize), stopped: make(chan struct{}),
	}
	go w.loop()
	return w
}

// Watch returns a channel that is signalled after this process, or another on PostgreSQL, commits work of the topic.
// Others' signals can be missed, so a worker also polls.
func (s *Store) Watch(topic Topic) (wake <-chan struct{}, stop func()) {
	w, added := s.writer, watcher{topic, make(chan struct{}, 1)}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watchers = append(w.watchers, added)
	if w.neighbours != nil {
		w.neighbours.start(w.wake)
	}
	return added.wake, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.watchers = slices.DeleteFunc(w.watchers, func(other watcher) bool { return other == added })
	}
}

// write runs a change in the next batch, and returns when that is synced.
func (s *Store) write(run func(*tx) error) error { return s.writer.submit(&job{run: run}) }

func (w *writer) submit(j *job) error {
	j.done = make(chan struct{})
	if err := w.enqueue(j); err != nil {
		return err
	}
	w.submitted.Add(1)
	<-j.done
	w.answered.Add(1)
	return j.err
}

func (w *writer) enqueue(j *job) error {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if w.closed {
		return fmt.Errorf("%w: it is closed", ErrUnavailable)
	}
	select {
	case w.queue <- j:
		return nil
	default:
		return fmt.Errorf("%w: too many writes are waiting", ErrUnavailable)
	}
}

func (w *writer) close() error {
	w.mu.Lock()
	if !w.closed {
		w.closed = true
		close(w.queue)
	}
	w.mu.Unlock()
	<-w.stopped
	if w.neighbours != nil {
		w.neighbours.stop()
	}
	err := w.pool.Close()
	if w.checkpoints != nil {
		err = errors.Join(err, w.checkpoints.stop())
	}
	return err
}

func (w *writer) loop() {
	defer close(w.stopped)
	defer w.hangUp()
	var tallyDue <-chan time.Time
	for {
		select {
		case first, open := <-w.queue:
			if !open {
				w.writeTally()
				return
			}
			w.serve(w.gather([]*job{first}, batchSize))
			if w.checkpoints != nil && w.session != nil {
				w.checkpoints.afterBatch(w.session)
			}
		case <-tallyDue:
			tallyDue = nil
			w.writeTally()
		}
		if tallyDue == nil && !w.tally.empty() {
			tallyDue = time.After(tallyDelay)
		}
	}
}

// gather adds whatever is waiting to a batch. It never waits for more.
func (w *writer) gather(batch []*job, most int) []*job {
	for len(batch) < most && len(w.queue) > 0 {
		batch = append(batch, <-w.queue)
	}
	return batch
}

// serve commits a batch and answers its jobs. One bad job does not fail the others: they are run again without it.
func (w *writer) serve(batch []*job) {
	spoiler, err := w.attempt(batch)
	if errors.Is(err, errCutOff) {
		spoiler, err = w.attempt(batch)
	}
	switch {
	case errors.As(err, new(outage)):
		// Those behind have waited as long, and would only wait as long again.
		answer(w.gather(batch, queueSize), err)
	case spoiler >= 0:
		answer(batch[spoiler:spoiler+1], nil)
		if rest := slices.Delete(batch, spoiler, spoiler+1); len(rest) > 0 {
			w.serve(slices.Clip(rest))
		}
	case err != nil && len(batch) > 1:
		w.serve(slices.Clip(batch[:len(batch)/2]))
		w.serve(batch[len(batch)/2:])
	default:
		answer(batch, err)
	}
}

func answer(batch []*job, failure error) {
	for _, j := range batch {
		if failure != nil {
			j.err = fmt.Errorf("%w: %w", ErrUnavailable, failure)
		}
		close(j.done)
	}
}

// attempt runs a batch in one transaction. It returns what commit does.
func (w *writer) attempt(batch []*job) (spoiler int, err error) {
	if w.session == nil {
		if w.session, err = newSession(w.pool, w.dialect); err != nil {
			return -1, outage{err}
		}
	}
	if err := w.session.begin(); err != nil {
		w.hangUp()
		return -1, outage{err}
	}
	return w.commit(newTx(w.session, w.dialect), batch)
}

// commit runs the jobs and ends the transaction. Spoiler is the job that was refused after it had made changes, or -1.
func (w *writer) commit(t *tx, batch []*job) (spoiler int, err error) {
	began := time.Now()
	spoiler = t.runAll(batch)
	if spoiler >= 0 && t.err == nil {
		if err := w.session.rollback(); err != nil {
			w.hangUp()
		}
		return spoiler, nil
	}
	t.commit()
	if t.err != nil {
		w.failing = true
		w.hangUp()
		return -1, t.err
	}
	if timer := w.timer.Load(); timer != nil && t.changes > 0 {
		(*timer)(time.Since(began))
	}
	w.tally.add(t.tally)
	w.wake(t.topics)
	return -1, nil
}

func (w *writer) hangUp() {
	if w.session != nil {
		w.session.close()
		w.session = nil
	}
}

func (w *writer) wake(topics Topic) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	for _, watcher := range w.watchers {
		if watcher.topic&topics != 0 {
			select {
			case watcher.wake <- struct{}{}:
			default:
			}
		}
	}
}

// writeTally stores the counts gathered so far. They decide nothing, so those that cannot be written are dropped.
func (w *writer) writeTally() {
	counts := w.tally
	w.tally = tally{}
	if !counts.empty() {
		w.serve([]*job{{run: counts.write, done: make(chan struct{})}})
	}
}
