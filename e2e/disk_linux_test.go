package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/statemachine"
)

// outlastsAFullDisk sends callbacks until one is refused, frees space, and checks that none was lost or booked twice.
func outlastsAFullDisk(t *testing.T, n *node, free func()) {
	var sent int64
	for status := http.StatusOK; status != http.StatusServiceUnavailable; {
		sent++
		status, _ = n.post("midtrans", signed(t, "midtrans", notice(fmt.Sprint("INV-", sent), fmt.Sprint("t", sent), statemachine.Paid, 10000)))
		if (status != http.StatusOK && status != http.StatusServiceUnavailable) || sent > 5000 {
			t.Fatalf("callback %d was answered %d", sent, status)
		}
	}
	for range 3 {
		equal(t, "/readyz", n.call(http.MethodGet, "/readyz", "").status, http.StatusServiceUnavailable)
	}
	equal(t, "/healthz", n.call(http.MethodGet, "/healthz", "").status, http.StatusOK)
	equal(t, "events while it is full", len(n.events()), sent-1)

	free()
	eventually(t, "it is ready again", func() bool { return n.call(http.MethodGet, "/readyz", "").status == http.StatusOK })
	equal(t, "the refused callback, sent again", n.pay(sent), "applied")
	equal(t, "events", len(n.events()), sent)
	n.run("backup", "checked.db")
}

func TestAFullDiskIsRefusedAndOutlasted(t *testing.T) {
	testenv.OnlyOnSQLite(t)
	t.Parallel()
	disk := t.TempDir()
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size=12m"); err != nil {
		t.Skipf("needs leave to mount a small disk: %v", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(disk, unix.MNT_DETACH) })
	n := newNode(t, "")
	n.database = filepath.Join(disk, "sekali.db")
	n.configure("[alerts]\nfree_disk_mb = 4\n" + baseConfig)
	n.start()
	filler := filepath.Join(disk, "filler")
	if err := os.WriteFile(filler, make([]byte, 9<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the alert opens", func() bool { return slices.Contains(n.openKinds(), statemachine.LowDisk) })
	outlastsAFullDisk(t, n, func() { _ = os.Remove(filler) })
	eventually(t, "the alert closes", func() bool { return len(n.openKinds()) == 0 })
}

func TestAFileSizeLimitIsRefusedAndOutlasted(t *testing.T) {
	testenv.OnlyOnSQLite(t)
	t.Parallel()
	n := serve(t, baseConfig)
	limit := func(size uint64) {
		if err := unix.Prlimit(n.process.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	limit(2 << 20)
	outlastsAFullDisk(t, n, func() { limit(unix.RLIM_INFINITY) })
}
