package e2e

import (
	"database/sql"
	"flag"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/testenv"
	sm "github.com/sekali/sekali/statemachine"
)

var killRounds = flag.Int("kill-rounds", 3, "how many times the server is killed under load")

// interruptedLoad sends new payments until the server stops answering, which interrupt causes once so many have been
// acknowledged. It returns the orders that were acknowledged, and those that were not.
func (n *node) interruptedLoad(prefix string, after int, interrupt func()) (acknowledged, cutOff []string) {
	var mutex sync.Mutex
	var senders sync.WaitGroup
	var sent atomic.Int64
	enough := make(chan struct{})
	signal := sync.OnceFunc(func() { close(enough) })
	for range 32 {
		senders.Go(func() {
			defer signal()
			for answered := true; answered; {
				ref := fmt.Sprint(prefix, sent.Add(1))
				callback, _ := fixtures.Midtrans(fixtures.Account{Secret: serverKey}, notice(ref, ref, sm.Paid, 100))
				status, _, _ := callback.Post(n.t.Context(), n.hookURL("midtrans"))
				mutex.Lock()
				if answered = status == http.StatusOK; !answered {
					cutOff = append(cutOff, ref)
				} else if acknowledged = append(acknowledged, ref); len(acknowledged) >= after {
					signal()
				}
				mutex.Unlock()
			}
		})
	}
	<-enough
	interrupt()
	senders.Wait()
	if len(acknowledged) < after {
		n.t.Fatalf("a callback failed after only %d were acknowledged", len(acknowledged))
	}
	return acknowledged, cutOff
}

// fulfilledOnce fails unless the feed holds one order.paid for each order, and nothing else.
func (n *node) fulfilledOnce(refs []string) {
	n.t.Helper()
	events, fulfilments := n.events(), map[string]int{}
	for _, event := range events {
		if event.Type == sm.OrderPaid {
			fulfilments[event.Data.Order.Ref]++
		}
	}
	for _, ref := range refs {
		if fulfilments[ref] != 1 {
			n.t.Fatalf("%s was acknowledged, and has %d order.paid", ref, fulfilments[ref])
		}
	}
	equal(n.t, "events", len(events), len(refs))
}

func TestNothingAcknowledgedIsLostToAKillOrAStop(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	var all []string
	for round := range *killRounds + 1 {
		interrupt := n.kill
		if round == *killRounds {
			interrupt = n.stop
		}
		acknowledged, cutOff := n.interruptedLoad(fmt.Sprint("R", round, "-"), 150+round*37%200, interrupt)
		n.start()
		// Like a provider, this resends only what got no answer.
		for _, ref := range cutOff {
			n.send("midtrans", notice(ref, ref, sm.Paid, 100))
		}
		last := acknowledged[len(acknowledged)-1]
		equal(t, "the last acknowledged", n.send("midtrans", notice(last, last, sm.Paid, 100)), "duplicate")
		all = append(append(all, acknowledged...), cutOff...)
	}
	n.fulfilledOnce(all)
}

func TestSIGTERMFinishesARequestThatHasBegun(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	finish := n.beginPost("midtrans", signed(t, "midtrans", notice("A", "t1", sm.Paid, 100)))
	n.send("midtrans", notice("B", "t2", sm.Paid, 100)) // connections are accepted in turn, so the first now is
	if err := n.process.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	eventually(t, "it takes no more connections", func() bool {
		conn, err := net.Dial("tcp", n.listen)
		return err != nil || conn.Close() != nil
	})
	contains(t, finish(), "200 OK", "applied")
	equal(t, "exit", n.process.Wait(), nil)
	n.start()
	equal(t, "order", n.status("A"), sm.Paid)
}

func TestALockedDatabaseIsAnswered503AndOutlasted(t *testing.T) {
	t.Parallel()
	testenv.OnlyOnSQLite(t)
	n, paid := serve(t, baseConfig), signed(t, "midtrans", notice("A", "t1", sm.Paid, 100))
	other, err := sql.Open("sqlite", "file:"+filepath.Join(n.dir, n.database)+"?_txlock=immediate&_busy_timeout=30000")
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	lock, err := other.BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	answer := n.knock(http.MethodPost, "/hooks/midtrans", paid)
	equal(t, "while locked", []any{answer.status, answer.header.Get("Retry-After"), answer.header.Get("Sekali-Outcome")}, "[503 5 ]")
	equal(t, "a read", n.status("A"), "")
	equal(t, "unlock", lock.Rollback(), nil)
	equal(t, "sent again", n.deliver("midtrans", paid), "200 applied")
	equal(t, "ready", n.call(http.MethodGet, "/readyz", "").status, 200)
}
