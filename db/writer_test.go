package db

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/sekali/sekali/statemachine"
)

func TestABadJobDoesNotFailItsBatch(t *testing.T) {
	t.Parallel()
	refusal := errors.New("refused")
	for name, c := range map[string]struct {
		then func(*tx) error
		want error
	}{
		"it is refused after a change": {func(*tx) error { return refusal }, refusal},
		"it panics":                    {func(*tx) error { panic("a bug") }, ErrUnavailable},
		"its statement fails": {func(t *tx) error {
			t.exec(`UPDATE ledger SET last_id = NULL`)
			return nil
		}, ErrUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			bad := &job{run: func(t *tx) error {
				t.makeOrder("shop", "bad")
				return c.then(t)
			}}
			errs := d.inOneBatch(d.recordJob(paidFact("A", 100, "t1")), bad, d.recordJob(refundFact(30, "t1")))
			if errs[0] != nil || !errors.Is(errs[1], c.want) || errs[2] != nil {
				t.Errorf("got %v, want only the second to fail, with %v", errs, c.want)
			}
			d.expect("the bad job's order", d.state("bad"), "none")
			d.expect("the others' events", d.eventTypes("A"), "[order.paid order.partially_refunded]")
			d.must(d.Ready())
		})
	}
}

func TestAFullQueueRefusesAndLosesNothing(t *testing.T) {
	t.Parallel()
	location := newLocation(t)
	d := deskOn(t, openStoreAt(t, location))
	resume := d.stall()
	for range queueSize - 1 {
		d.must(d.queue(&job{run: func(*tx) error { return nil }}))
	}
	d.must(d.queue(d.recordJob(paidFact("last", 100, "t1"))))
	_, err := d.Record(d.message(paidFact("beyond", 100, "t2")))
	d.expect("unavailable when full", errors.Is(err, ErrUnavailable), true)
	resume()
	d.must(d.Close())
	d.expect("unavailable when closed", errors.Is(d.Ready(), ErrUnavailable), true)

	d = deskOn(t, openStoreAt(t, location))
	d.expect("the last accepted", d.state("last"), "paid 100-0 in 1")
	d.expect("the refused", d.state("beyond"), "none")
}

func TestTwoStoresOnOneLedgerApplyEachFactOnce(t *testing.T) {
	t.Parallel()
	const orders = 40
	location := newLocation(t)
	desks := []desk{deskOn(t, openStoreAt(t, location)), deskOn(t, openStoreAt(t, location))}
	var senders sync.WaitGroup
	for _, d := range desks {
		for n := range orders {
			ref := fmt.Sprint("A", n)
			m := d.message(paidFact(ref, 100, ref))
			senders.Go(func() {
				if _, err := d.Record(m); err != nil {
					t.Error(err)
				}
			})
		}
	}
	senders.Wait()
	desks[0].expect("callbacks stored", len(desks[0].stored()), orders)
	for n := range orders {
		desks[1].expect("events", desks[n%2].eventTypes(fmt.Sprint("A", n)), []statemachine.EventType{statemachine.OrderPaid})
	}
}

func TestDuplicatesAreCountedOnTheFirstCallback(t *testing.T) {
	t.Parallel()
	location, paid := newLocation(t), paidFact("A", 100, "t1")
	d := deskOn(t, openStoreAt(t, location))
	d.send(paid, paid, paid)
	d.must(d.Close())
	d = deskOn(t, openStoreAt(t, location))
	d.expect("repeats", d.stored()[0].Repeats, 2)
}

func TestALedgerFromANewerVersionIsRefused(t *testing.T) {
	t.Parallel()
	location := newLocation(t)
	d := deskOn(t, openStoreAt(t, location))
	d.must(d.write(func(t *tx) error {
		t.exec(`INSERT INTO schema_versions (version_id, is_applied) VALUES (999, TRUE)`)
		return nil
	}))
	_, err := Open(t.Context(), location)
	if text := fmt.Sprint(err); !strings.Contains(text, "newer version of sekali (format 999") {
		t.Errorf("got %s", text)
	}
}
