// Package delivery sends the ledger's events to the destinations: signed, in sequence within an order, and until they
// are taken.
//
// One node at a time holds a destination, by a lease. It works in rounds: each is one write to the ledger, which records
// the tries that have ended and claims more events. The senders never wait for a round, nor a round for a sender.
package delivery

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
)

const (
	// window bounds the events in memory for one destination, and so those that are sent again after a crash.
	window = 512
	// pollEvery finds retries that have come due, and the events of other processes.
	pollEvery = 100 * time.Millisecond
	// standbyEvery is how often a node asks for a destination that it does not hold.
	standbyEvery = time.Second
	// After a round that claimed busyLoad events or more, the next waits for linger, so that it has more to share its cost.
	busyLoad = 8
	linger   = 3 * time.Millisecond
	// stopWait is how long the requests in flight get to finish.
	stopWait = 3 * time.Second
	// leaseMargin is how long before its lease ends a node stops sending, which allows for clocks that differ.
	leaseMargin = 3 * time.Second
)

type dispatcher struct {
	store       *db.Store
	destination *config.Destination
	sender      *sender
	health      *health
	holder      string
	// noisy is for what goes wrong with every event at once.
	log, noisy zerolog.Logger

	// back holds the parcels that the next round returns, and returned signals that it has grown.
	mu       sync.Mutex
	back     []*db.Parcel
	returned chan struct{}
}

// Run delivers to one destination, which has been enrolled, until ctx ends.
func Run(ctx context.Context, store *db.Store, destination *config.Destination, log zerolog.Logger) {
	log = log.With().Str("destination", destination.Ledger.Name).Logger()
	d := &dispatcher{
		store: store, destination: destination, sender: newSender(store, destination), health: newHealth(destination, log),
		holder: rand.Text(), log: log, noisy: log.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Minute}),
		returned: make(chan struct{}, 1),
	}
	defer d.sender.transport.CloseIdleConnections()
	for ctx.Err() == nil {
		err := d.hold(ctx)
		if err != nil && !errors.Is(err, db.ErrNotHolder) {
			d.noisy.Error().Err(err).Msg("delivery is held up, and will go on by itself")
		}
		select {
		case <-ctx.Done():
		case <-time.After(standbyEvery):
		}
	}
	if _, err := d.exchange(&db.Round{Last: true}); err != nil && !errors.Is(err, db.ErrNotHolder) {
		log.Warn().Err(err).Msg("the last tries are not recorded, so their events will be sent again")
	}
}

// exchange runs a round with the parcels that have come back. If the database fails they are kept for the next.
func (d *dispatcher) exchange(round *db.Round) (db.Load, error) {
	round.Destination, round.Holder = d.destination.Ledger, d.holder
	d.mu.Lock()
	round.Back, d.back = d.back, nil
	d.mu.Unlock()
	load, err := d.store.Exchange(round)
	if errors.Is(err, db.ErrUnavailable) {
		d.giveBack(round.Back...)
	}
	return load, err
}

func (d *dispatcher) giveBack(parcels ...*db.Parcel) {
	d.mu.Lock()
	d.back = append(d.back, parcels...)
	d.mu.Unlock()
	select {
	case d.returned <- struct{}{}:
	default:
	}
}

// A term is one unbroken spell of holding the destination.
type term struct {
	*dispatcher
	queue chan *db.Parcel
	// out counts the parcels that are queued or in flight, and retries those of them that have failed before.
	out, retries atomic.Int64
	ending       atomic.Bool
}

// hold takes the destination if it is free, and sends to it until ctx ends or a round fails.
func (d *dispatcher) hold(ctx context.Context) error {
	t := &term{dispatcher: d, queue: make(chan *db.Parcel, window+d.health.mostNew+1)} // probes come on top
	leased, cut := context.WithCancel(context.Background())
	defer cut()
	fence := time.AfterFunc(db.DeliveryLease, cut)
	defer fence.Stop()
	var senders sync.WaitGroup
	for range d.destination.Concurrency {
		senders.Go(func() { t.work(leased) })
	}
	err := t.rounds(ctx, leased, fence)
	t.ending.Store(true)
	close(t.queue)
	if errors.Is(err, db.ErrNotHolder) {
		cut()
	}
	defer time.AfterFunc(stopWait, cut).Stop()
	senders.Wait()
	return err
}

// rounds keeps the queue full. The fence cuts every request short unless a round has pushed it back in time.
func (t *term) rounds(ctx, leased context.Context, fence *time.Timer) error {
	wake, stop := t.store.Watch(db.NewEvents)
	defer stop()
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	var writes int64
	for first := true; ctx.Err() == nil && leased.Err() == nil; first = false {
		began := time.Now()
		// Orders that keep failing may fill only half of the senders.
		round := &db.Round{
			First: first, Room: window - int(t.out.Load()), RetryRoom: (t.destination.Concurrency+1)/2 - int(t.retries.Load()),
			Patience: span(t.destination.RetryAfter), Writes: writes,
		}
		t.health.ask(round, began)
		load, err := t.exchange(round)
		if err != nil {
			return err
		}
		writes = load.Writes
		fence.Reset(time.Until(began.Add(load.LeaseLeft - leaseMargin)))
		t.health.learn(round, load, began)
		for _, p := range load.Parcels {
			t.count(p, 1)
			t.queue <- p
		}
		if len(load.Parcels) >= busyLoad {
			time.Sleep(linger)
		}
		if !load.More {
			select {
			case <-ctx.Done():
			case <-wake:
			case <-t.returned:
			case <-poll.C:
			}
		}
	}
	return nil
}

func (t *term) count(p *db.Parcel, change int64) {
	t.out.Add(change)
	if p.Tries > 0 || p.Overdue {
		t.retries.Add(change)
	}
}

func (t *term) work(leased context.Context) {
	for p := range t.queue {
		if !t.ending.Load() && leased.Err() == nil && t.health.admits(p) {
			t.try(leased, p)
		}
		t.count(p, -1)
		t.health.release(p)
		t.giveBack(p)
	}
}

func (t *term) try(leased context.Context, p *db.Parcel) {
	result, err := t.sender.send(leased, p)
	if result.Outcome != db.Delivered && leased.Err() != nil {
		return // cut short here, which is no fault of the shop's
	}
	if err != nil {
		t.noisy.Error().Err(err).Msg("an event's callback cannot be read")
		p.DueAt = time.Now().Add(standbyEvery)
		return
	}
	t.health.observe(p, result)
	schedule(p, result, t.destination.RetryAfter)
	if result.Outcome == db.Failed && !p.Probe {
		t.noisy.Warn().Str("event", eventID(p)).Str("status", string(p.Status)).Str("detail", result.cause()).Msg("delivery failed")
	}
}
