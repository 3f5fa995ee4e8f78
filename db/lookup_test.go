package db

import (
	"testing"
	"time"

	"github.com/sekali/sekali/statemachine"
)

// askingTimes plays an order's schedule to its end, and returns how long after registration each question came.
func askingTimes(t *testing.T, life time.Duration, asking Asking) (times []time.Duration) {
	t.Helper()
	const after = 5 * time.Minute
	start := time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	order := &statemachine.Order{Registered: true, Amount: 100}
	if life > 0 {
		order.ExpiresAt = start.Add(life)
	}
	for w := (watchRow{newsAt: start, dueAt: byExpiry(order, start.Add(after))}); !w.dueAt.IsZero(); {
		if times = append(times, w.dueAt.Sub(start)); len(times) > 200 {
			t.Fatalf("the schedule does not end: %v", times)
		}
		asking.At = w.dueAt
		w.advance(order, nil, after, asking, asking.At)
		order.Expired = life > 0 && !asking.At.Before(order.ExpiresAt)
	}
	return times
}

func TestAScheduleBacksOffMeetsTheExpiryAndEnds(t *testing.T) {
	const day = 24 * time.Hour
	for _, life := range []time.Duration{0, time.Minute, time.Hour, 30 * day} {
		for _, asking := range []Asking{{Answered: true}, {}} {
			times := askingTimes(t, life, asking)
			atExpiry, last := life == 0, times[len(times)-1]
			for i, at := range times {
				atExpiry = atExpiry || at == life
				if i > 0 && at-times[i-1] > longestWait {
					t.Errorf("life %v, %+v: a wait is too long in %v", life, asking, times)
				}
			}
			if !atExpiry || last < life+2*day || last > life+8*day {
				t.Errorf("life %v, %+v: asked at %v", life, asking, times)
			}
		}
	}
}

func TestARefusedKeyDoesNotEndASchedule(t *testing.T) {
	now := time.Now()
	w := watchRow{newsAt: now, dueAt: now}
	for range 100 {
		now = now.Add(24 * time.Hour)
		w.advance(&statemachine.Order{}, nil, time.Minute, Asking{At: now, Deferred: true}, now)
	}
	if w.dueAt.IsZero() || w.dueAt.After(now.Add(time.Hour)) {
		t.Errorf("at %v the order is due at %v", now, w.dueAt)
	}
}

func TestOnlyUnpaidOrdersAtSourcesThatCanBeAskedAreScheduled(t *testing.T) {
	store := openStore(t)
	asked, mute := &Source{Name: "asked", Merchant: "shop", LookupAfter: time.Nanosecond}, &Source{Name: "mute", Merchant: "shop"}
	tell := func(source *Source, ref string, statuses ...statemachine.Status) {
		t.Helper()
		m := &Message{Source: source, Origin: FromCallback, ReceivedAt: time.Now()}
		for i, status := range statuses {
			m.Items = append(m.Items, Item{Observation: statemachine.Observation{
				Ref: ref, IDs: []string{ref + string(rune('0'+i))}, Status: status, Amount: 100, Currency: "IDR",
			}})
		}
		if _, err := store.Record(m); err != nil {
			t.Fatal(err)
		}
	}
	tell(asked, "paid at once", statemachine.Paid)
	tell(mute, "cannot be asked", statemachine.Pending)
	tell(asked, "paid later", statemachine.Pending)
	tell(asked, "paid later", statemachine.Paid)
	tell(asked, "silent", statemachine.Pending, statemachine.Pending)
	if rows := textsOf(t, store, `SELECT source FROM lookups`); len(rows) != 2 {
		t.Errorf("scheduled at %v, want two orders", rows)
	}

	for _, want := range []string{"silent", ""} {
		if ref, _, err := store.ClaimLookup(asked, true); ref != want || err != nil {
			t.Errorf("claimed %q, %v; want %q", ref, err, want)
		}
	}
	if rows := textsOf(t, store, `SELECT source FROM lookups`); len(rows) != 1 {
		t.Errorf("scheduled at %v, want the silent order alone", rows)
	}
}
