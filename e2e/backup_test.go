package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/statemachine"
)

func (n *node) pay(number int64) (outcome string) {
	return n.send("midtrans", notice(fmt.Sprint("INV-", number), fmt.Sprint("t", number), statemachine.Paid, 10000))
}

func (n *node) eventIDs() map[string]string {
	ids := map[string]string{}
	for _, event := range n.events() {
		ids[event.Data.Order.Ref] = event.ID
	}
	return ids
}

func (n *node) feedEnd() string {
	for after := ""; ; {
		next := get[struct{ Next string }](n, "/v1/events?limit=1000&after="+after).Next
		if next == after {
			return next
		}
		after = next
	}
}

func TestABackupTakenUnderLoadIsRestoredAndCaughtUp(t *testing.T) {
	testenv.OnlyOnSQLite(t)
	t.Parallel()
	n := serve(t, baseConfig)
	var sent, acknowledged atomic.Int64
	var backedUp atomic.Bool
	var load sync.WaitGroup
	for range 4 {
		load.Go(func() {
			for !backedUp.Load() {
				n.pay(sent.Add(1))
				acknowledged.Add(1)
			}
		})
	}
	eventually(t, "there is load", func() bool { return acknowledged.Load() > 50 })
	before := acknowledged.Load()
	stdout, stderr, code := n.try("backup", "copy.db", "--json")
	backedUp.Store(true)
	load.Wait()
	if code != 0 {
		t.Fatal(stderr)
	}
	made := decode[db.Copy](t, stdout)
	if made.Orders < before || made.Events != made.Orders {
		t.Fatalf("%+v, after %d were acknowledged", made, before)
	}
	n.pay(sent.Add(1))
	ids, lostCursor := n.eventIDs(), n.feedEnd()

	for _, args := range [][]string{{"restore", "copy.db"}, {"serve"}} {
		_, stderr, _ = n.try(args...)
		contains(t, stderr, "in use by a running")
	}
	n.kill()
	restored := decode[db.Restored](t, n.run("restore", "copy.db", "--json"))
	n.start()
	equal(t, "events", len(n.events()), made.Events)

	for number := range sent.Load() {
		n.pay(number + 1)
	}
	equal(t, "event ids after the resends", n.eventIDs(), ids)
	equal(t, "events after the resends", len(n.events()), sent.Load())
	gone := n.call(http.MethodGet, "/v1/events?after="+lostCursor, "")
	equal(t, "a cursor from the lost span", gone.status, http.StatusGone)
	resumed := get[struct{ Events []event }](n, "/v1/events?limit=1000&after="+decode[struct{ Next string }](t, gone.body).Next)
	equal(t, "events from the cursor given", len(resumed.Events), min(sent.Load()-made.Events, 1000))

	// The replaced file still holds what only its log had, and can itself be restored.
	n.stop()
	equal(t, "orders in the replaced file", decode[db.Restored](t, n.run("restore", restored.Replaced, "--json")).Orders, sent.Load())
}

func TestBackupAndRestoreDestroyNothing(t *testing.T) {
	testenv.OnlyOnSQLite(t)
	t.Parallel()
	n := serve(t, baseConfig)
	n.pay(1)
	n.run("backup", "copy.db")
	n.pay(2)
	lostCursor := n.feedEnd()
	n.stop()
	whole, err := os.ReadFile(filepath.Join(n.dir, "copy.db"))
	if err != nil {
		t.Fatal(err)
	}
	n.writeFile("cut.db", string(whole[:len(whole)/2]))
	n.writeFile("empty.db", "")
	for _, args := range [][]string{
		{"backup", "copy.db"}, {"backup", "sekali.db"}, {"backup", "no/such/folder.db"},
		{"restore", "cut.db"}, {"restore", "empty.db"}, {"restore", "sekali.toml"}, {"restore", "missing.db"},
	} {
		_, _, code := n.try(args...)
		equal(t, fmt.Sprint(args), code, 1)
	}
	contains(t, n.run("orders", "list"), "INV-1", "INV-2")
	left, _ := filepath.Glob(filepath.Join(n.dir, "*partial*"))
	equal(t, "temporary files", left, "[]")

	n.writeFile("sekali.db", "what a failing disk left")
	n.run("restore", "copy.db")
	n.start()
	equal(t, "events", len(n.events()), 1)
	equal(t, "a cursor from the lost span", n.call(http.MethodGet, "/v1/events?after="+lostCursor, "").status, http.StatusGone)
}

func TestADatabasePutBackByOtherMeansCanBeMarked(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	n.pay(1)
	kept := n.feedEnd()
	n.stop()
	n.run("restore", "--mark")
	n.start()
	n.pay(2)
	equal(t, "events past a cursor that was kept", len(get[struct{ Events []event }](n, "/v1/events?after="+kept).Events), 1)
	equal(t, "a cursor that was not", n.call(http.MethodGet, "/v1/events?after="+kept+"000", "").status, http.StatusGone)
}

func TestDeliveriesGoOnAfterARestore(t *testing.T) {
	t.Parallel()
	testenv.OnlyOnSQLite(t)
	ids := make(chan string, 100)
	shop := fake(t, http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { ids <- req.Header.Get("Webhook-Id") }))
	n := serve(t, baseConfig+destinationAt(shop))
	delivered := func(number int64) string {
		n.pay(number)
		want := n.eventIDs()[fmt.Sprint("INV-", number)]
		eventually(t, "the event is delivered", func() bool { return len(ids) > 0 && <-ids == want })
		return want
	}
	delivered(1)
	n.run("backup", "copy.db")
	lost := delivered(2)
	n.stop()
	n.run("restore", "copy.db")
	n.start()
	equal(t, "the recovered event's id", delivered(2), lost)
}
