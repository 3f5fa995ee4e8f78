package e2e

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/statemachine"
)

var siegeSize = flag.Int("siege", 400, "slow connections, and a tenth of the forged requests, in the siege")

// peakMegabytes is the most memory that the server has held.
func (n *node) peakMegabytes() int {
	n.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.process.Process.Pid))
	if err != nil {
		n.t.Fatal(err)
	}
	kilobytes, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	if err != nil {
		n.t.Fatal(err)
	}
	return kilobytes >> 10
}

// stall opens a connection, declares a body and sends only the start of it.
func (n *node) stall(declared, sent int) net.Conn {
	n.t.Helper()
	conn, err := net.Dial("tcp", n.listen)
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() { _ = conn.Close() })
	// The server may have refused it before all is written.
	_, _ = fmt.Fprintf(conn, "POST /hooks/midtrans HTTP/1.1\r\nHost: sekali\r\nContent-Length: %d\r\n\r\n%s", declared, strings.Repeat(" ", sent))
	return conn
}

func TestRealCallbacksAreAnsweredUnderSiegeInBoundedMemory(t *testing.T) {
	n := serve(t, baseConfig)
	forged := signed(t, "midtrans", notice("FORGED", "t0", statemachine.Paid, 1))
	forged.Body = []byte(strings.Replace(string(forged.Body), "FORGED", "OTHER", 1))
	oversized := forged
	oversized.Body = make([]byte, 2<<20)

	var flood sync.WaitGroup
	for range 8 {
		flood.Go(func() {
			for i := range *siegeSize * 10 / 8 {
				request := forged
				if i%100 == 0 {
					request = oversized
				}
				if status, _, _ := request.Post(context.Background(), n.hookURL("midtrans")); status == http.StatusOK {
					t.Error("a forged request was acknowledged")
				}
			}
		})
	}
	var refs []string
	for i := range *siegeSize {
		n.stall(900, 100)
		if i < 400 { // each is a connection too, and a process may hold only so many
			n.stall(1<<20, 600<<10)
		}
		if i%20 == 0 {
			refs = append(refs, fmt.Sprint("REAL-", i))
			equal(t, "outcome", n.send("midtrans", notice(refs[len(refs)-1], fmt.Sprint("t", i+1), statemachine.Paid, 10000)), "applied")
		}
	}
	flood.Wait()

	peak, bound := n.peakMegabytes(), 130+*siegeSize/15
	if t.Logf("%d slow connections and %d forged requests: %d MB at most", *siegeSize, *siegeSize*10, peak); peak > bound {
		t.Errorf("that is more than %d MB", bound)
	}
	equal(t, "events", len(n.events()), len(refs))
}

func TestALargeBodyIsAskedToComeBackWhileOthersFillTheRoom(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	large := signed(t, "midtrans", notice("LARGE", "t1", statemachine.Paid, 10000))
	large.Body = append(large.Body, strings.Repeat(" ", 500<<10)...)
	var others []net.Conn
	eventually(t, "there is no room", func() bool {
		others = append(others, n.stall(1<<20, 1))
		status, _ := n.post("midtrans", large)
		return status == http.StatusServiceUnavailable
	})
	for _, conn := range others {
		_ = conn.Close()
	}
	eventually(t, "there is room again", func() bool {
		status, _ := n.post("midtrans", large)
		return status == http.StatusOK
	})
}

// A kill cannot imitate a power cut, so this watches the system calls instead.
func TestTheLogIsSyncedBeforeEachReply(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	if testenv.OnPostgres() {
		return // PostgreSQL does its own syncing
	}
	if _, err := exec.LookPath("strace"); err != nil {
		testenv.Lack(t, "strace")
	}
	n.stop()
	trace := filepath.Join(n.dir, "trace")
	n.under = []string{"strace", "-D", "-f", "-y", "-s", "4200", "-e", "trace=pwrite64,write,fsync,fdatasync", "-o", trace}
	n.start()
	const callbacks = 20
	for i := range callbacks {
		n.send("midtrans", notice(fmt.Sprintf("TRACED-%d.", i), fmt.Sprint("t", i), statemachine.Paid, 10000))
	}
	n.stop()

	file, err := os.Open(trace)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	replies, written, syncing, synced := 0, false, "", false
	for lines := bufio.NewScanner(file); lines.Scan(); {
		line := lines.Text()
		thread, _, _ := strings.Cut(line, " ")
		toLog := strings.Contains(line, "sekali.db-wal>")
		switch {
		case toLog && strings.Contains(line, fmt.Sprintf("TRACED-%d.", replies)):
			written = true
		case toLog && written && strings.Contains(line, "sync("):
			syncing = thread
		case strings.Contains(line, "Sekali-Outcome: applied"):
			if !synced {
				t.Fatalf("reply %d was written before its order was synced", replies)
			}
			replies, written, syncing, synced = replies+1, false, "", false
		}
		synced = synced || thread == syncing && strings.Contains(line, "sync") && strings.HasSuffix(line, "= 0")
	}
	equal(t, "replies traced", replies, callbacks)
}
