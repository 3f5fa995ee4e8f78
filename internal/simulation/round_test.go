package simulation

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/money"
)

const (
	stepsAtOnce = 32
	// stepsInAFault is how long commits fail. Each failure costs the writer its connection, which is slow to replace.
	stepsInAFault = 48
	// lookupsPerSource keeps a round short, since look-ups keep to the provider's pace.
	lookupsPerSource = 2
)

// A round takes a batch of new orders from their first step to their last, and checks them.
type round struct {
	*world
	*inventor
	number int
	orders []*order
}

// play returns when all is checked. The old orders are from earlier rounds, and have their callbacks sent once more.
func (r *round) play(old []*order) {
	r.renewFakes()
	r.perform(r.registrations(first), nil)
	steps := r.traffic()
	r.perform(steps, r.faults(len(steps)))
	r.perform(r.registrations(last), nil)
	r.settle()
	r.checkLedger(r.orders)
	r.checkEvents(r.orders)
	if r.t.Failed() {
		return
	}
	again := slices.Concat(old, r.orders[:len(r.orders)/8])
	r.perform(r.afterthoughts(again), nil)
	r.checkLedger(again)
	r.checkSilence()
}

func (r *round) registrations(when registration) (steps []step) {
	for _, o := range r.orders {
		if o.registration == when {
			steps = append(steps, r.register(o))
		}
	}
	return steps
}

// traffic shuffles all that happens to the orders. Half of the steps stay beside the others of their order, so that they
// meet in one commit, and the rest land anywhere.
func (r *round) traffic() []step {
	type placed struct {
		step
		at float64
	}
	var all []placed
	for _, o := range r.orders {
		home := r.Float64()
		for _, s := range r.stepsOf(o) {
			all = append(all, placed{s, pick(r.inventor, home+r.Float64()/1e6, r.Float64())})
		}
	}
	for _, s := range slices.Concat(r.lookUps(), r.reportsOfTheDay()) {
		all = append(all, placed{s, r.Float64()})
	}
	slices.SortFunc(all, func(a, b placed) int { return cmp.Compare(a.at, b.at) })
	steps := make([]step, len(all))
	for i := range all {
		steps[i] = all[i].step
	}
	return steps
}

func (r *round) stepsOf(o *order) (steps []step) {
	if o.registration == meanwhile {
		steps = append(steps, r.register(o), r.register(o))
	}
	for _, p := range o.payments {
		if r.oneIn(20) {
			steps = append(steps, r.forgery(p))
		}
		for _, f := range p.facts {
			for range f.copies {
				steps = append(steps, r.callback(f, r.oneIn(8)))
			}
		}
	}
	return steps
}

// lookUps asks about some of the payments whose last callback is lost.
func (r *round) lookUps() (steps []step) {
	asked := map[string]int{}
	for _, o := range r.orders {
		for _, p := range o.payments {
			if f := p.latest(); p.provider.hasGateway() && f.copies == 0 && asked[p.source()] < lookupsPerSource {
				asked[p.source()]++
				f.lookedUp = true
				steps = append(steps, r.lookUp(f))
			}
		}
	}
	return steps
}

// reportsOfTheDay list half of the payments that a report can prove, whether their callbacks are lost or not. Each round
// has a day of its own, long past, so that no other payment is missed in its reports.
func (r *round) reportsOfTheDay() (steps []step) {
	rows := map[string][]*fact{}
	for _, o := range r.orders {
		for _, p := range o.payments {
			f := p.latest()
			if p.provider.reports && f.status == paid && p.currency == money.IDR && p.amount <= o.amount && r.oneIn(2) {
				f.reported = true
				rows[p.source()] = append(rows[p.source()], f)
			}
		}
	}
	day := time.Date(2015, 1, 1+r.number, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	for _, source := range slices.Sorted(maps.Keys(rows)) {
		steps = append(steps, r.report(source, day, rows[source]))
	}
	return steps
}

// afterthoughts repeat the callbacks of settled orders, send those that a report went ahead of, and contradict a few.
func (r *round) afterthoughts(orders []*order) (steps []step) {
	for _, o := range orders {
		for _, p := range o.payments {
			for _, f := range p.facts {
				if f.known() {
					steps = append(steps, r.repeat(f))
				}
			}
			if f := p.latest(); f.status == paid && f.known() && r.oneIn(8) {
				o.contradicted = true
				steps = append(steps, r.contradiction(f))
			}
		}
	}
	return steps
}

// faults places each kind of fault in a stretch of its own, and returns what to do before which step.
func (r *round) faults(steps int) map[int]func() {
	kinds := [][]func(){
		{func() { r.failCommits(1) }, r.allowCommits},
		{func() { r.failCommits(3) }, r.allowCommits},
		{r.restart},
		{r.crash},
	}
	faults, stretch := map[int]func(){}, steps/len(kinds)
	for place, kind := range r.Perm(len(kinds)) {
		begins := place*stretch + r.IntN(stretch/2)
		for i, act := range kinds[kind] {
			faults[begins+i*stepsInAFault] = act
		}
	}
	return faults
}

// perform runs the steps, with the faults among them, and then those that failed until none is left.
func (r *round) perform(steps []step, faults map[int]func()) {
	steps, _ = r.pass(steps, faults)
	r.await("every request has succeeded", func() (err error) {
		steps, err = r.pass(steps, nil)
		return err
	})
}

// pass returns the steps that failed, and the last failure.
func (r *round) pass(steps []step, faults map[int]func()) (undone []step, failure error) {
	var running sync.WaitGroup
	var mutex sync.Mutex
	queue := make(chan step)
	for i := range stepsAtOnce {
		running.Go(func() {
			for s := range queue {
				through := r.server.Load()
				if testenv.OnPostgres() && i%4 == 0 {
					through = r.beside
				}
				if err := s(through); err != nil {
					mutex.Lock()
					undone, failure = append(undone, s), err
					mutex.Unlock()
				}
			}
		})
	}
	func() {
		// A fault that cannot be caused ends the test here.
		defer running.Wait()
		defer close(queue)
		for i, s := range steps {
			if fault := faults[i]; fault != nil {
				fault()
			}
			queue <- s
		}
	}()
	return undone, failure
}
