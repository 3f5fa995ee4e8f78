package db

import (
	"fmt"
	"testing"
	"time"

	"github.com/sekali/sekali/statemachine"
)

var upkeepSource = &Source{Name: "gateway", Merchant: "shop"}

func mustKeep(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func storeIgnored(t *testing.T, store *Store, at time.Time) {
	t.Helper()
	_, err := store.Record(&Message{
		Source: upkeepSource, Origin: FromCallback, ReceivedAt: at, Body: []byte("body"), Items: []Item{{Ignore: "a test"}},
	})
	mustKeep(t, err)
}

func TestABodyIsPrunedOnlyOnceItIsOldAndNotNeeded(t *testing.T) {
	t.Parallel()
	store, now := openStore(t), time.Now()
	old := now.Add(-48 * time.Hour)
	for _, at := range []time.Time{old, now.AddDate(10, 0, 0), old, now} {
		storeIgnored(t, store, at)
	}
	pruned := func(want string) {
		t.Helper()
		mustKeep(t, store.PruneBodies(t.Context(), now.Add(-time.Hour)))
		list, err := store.Callbacks(t.Context(), CallbackFilter{}, Page{})
		mustKeep(t, err)
		var got []bool
		for _, c := range list.Items {
			got = append(got, c.Pruned)
		}
		if fmt.Sprint(got) != want {
			t.Fatalf("pruned: got %v, want %s", got, want)
		}
	}
	first, err := store.Callbacks(t.Context(), CallbackFilter{}, Page{Limit: 1})
	mustKeep(t, err)
	mustKeep(t, store.write(func(t *tx) error {
		t.raise(exception{merchant: "shop", kind: statemachine.IgnoredPayment, cause: "why", callbackID: first.Next, detail: "look"})
		return nil
	}))
	pruned("[false false true false]")
	pruned("[false false true false]")
	mustKeep(t, store.write(func(t *tx) error { t.settle("shop", "why"); return nil }))
	pruned("[true false true false]")
}

func TestAFullLaneDropsOnlyItsOwnOldest(t *testing.T) {
	t.Parallel()
	store, small := openStore(t), Lane{Name: "small", Size: 10 << 10}
	add := func(source string, lane Lane, detail string) {
		mustKeep(t, store.Quarantine([]*Quarantined{{Source: source, Lane: lane, ReceivedAt: time.Now(), Detail: detail}}))
	}
	add("other", small, "other-source")
	add("gateway", Lane{Name: "other", Size: small.Size}, "other-lane")
	for i := range 20 {
		add("gateway", small, fmt.Sprint(i))
	}
	list, err := store.Callbacks(t.Context(), CallbackFilter{Outcome: Rejected}, Page{})
	mustKeep(t, err)
	var kept []string
	for _, c := range list.Items {
		kept = append(kept, c.Detail)
	}
	if want := "[other-source other-lane 15 16 17 18 19]"; fmt.Sprint(kept) != want {
		t.Errorf("got %v, want %s", kept, want)
	}
	if more, err := store.PruneQuarantine(time.Now().Add(time.Minute)); !more || err != nil {
		t.Errorf("pruning them all: %t, %v", more, err)
	}
}

func TestCountsAndActivityOutliveTheProcess(t *testing.T) {
	t.Parallel()
	location, hour := newLocation(t), time.Date(2027, time.March, 1, 9, 0, 0, 0, time.UTC)
	first, err := Open(t.Context(), location)
	mustKeep(t, err)
	for _, minute := range []int{70, 5, 10} {
		storeIgnored(t, first, hour.Add(time.Duration(minute)*time.Minute))
	}
	last := Rejection{At: hour, Cause: "wrong_key", Detail: "no match"}
	mustKeep(t, first.CountRejections("gateway", 3, last))
	mustKeep(t, first.CountRejections("gateway", 4, last))
	mustKeep(t, first.Close())

	store := openStoreAt(t, location)
	counts, err := store.CallbackCounts(t.Context(), hour.Add(time.Minute))
	mustKeep(t, err)
	want := []CallbackCount{{hour, "gateway", Ignored, 2}, {hour, "gateway", Rejected, 7}, {hour.Add(time.Hour), "gateway", Ignored, 1}}
	if fmt.Sprint(counts) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", counts, want)
	}
	activity, err := store.SourceActivity(t.Context())
	mustKeep(t, err)
	if got := activity["gateway"]; got != (Activity{hour.Add(70 * time.Minute), last}) {
		t.Errorf("activity: %v", got)
	}
	if vitals, err := store.Vitals(t.Context(), []string{"shop"}); err != nil || vitals.Bytes == 0 {
		t.Errorf("vitals: %v, %v", vitals, err)
	}
}
