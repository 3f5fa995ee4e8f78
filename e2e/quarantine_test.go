package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/statemachine"
)

// reload rewrites the configuration, sends SIGHUP, and waits until the log has a line once more.
func (n *node) reload(config, line string) {
	n.t.Helper()
	before := strings.Count(n.log.String(), line)
	n.configure(config)
	if err := n.process.Process.Signal(syscall.SIGHUP); err != nil {
		n.t.Fatal(err)
	}
	eventually(n.t, "the log says "+line, func() bool { return strings.Count(n.log.String(), line) > before })
}

func (n *node) rejected(source string) []db.Callback {
	n.t.Helper()
	listed := n.run("callbacks", "list", "--outcome", "rejected", "--source", source, "--limit", "0", "--json")
	return decode[struct{ Callbacks []db.Callback }](n.t, listed).Callbacks
}

func (n *node) awaitRejected(source string, count int) {
	n.t.Helper()
	eventually(n.t, "the rejections are listed", func() bool { return len(n.rejected(source)) == count })
}

// holdsNone fails if the database's files or the log hold any of the texts.
func (n *node) holdsNone(secrets ...string) {
	n.t.Helper()
	written := []byte(n.log.String())
	for _, ending := range []string{"", "-wal"} {
		content, _ := os.ReadFile(filepath.Join(n.dir, n.database+ending))
		written = append(written, content...)
	}
	for _, secret := range secrets {
		if bytes.Contains(written, []byte(secret)) {
			n.t.Errorf("%q was written down", secret)
		}
	}
}

func TestCallbacksRefusedInALateRotationAreReprocessed(t *testing.T) {
	t.Parallel()
	n := serve(t, strings.NewReplacer(serverKey, "the-old-server-key", xenditToken, "the-old-callback-token").Replace(baseConfig))
	for _, source := range []string{"midtrans", "xendit"} {
		status, outcome := n.post(source, signed(t, source, notice("INV-"+source, "t1", statemachine.Paid, 10000)))
		equal(t, "reply", fmt.Sprint(status, outcome), "401rejected")
	}
	forged := signed(t, "xendit", notice("FORGED", "t2", statemachine.Paid, 10000))
	forged.Header.Set("X-Callback-Token", "a-guess-at-the-token")
	n.post("xendit", forged)
	// Another provider's callback, at the wrong URL, with secrets in its body.
	n.post("midtrans", fixtures.Callback{Body: []byte(`{"callback_authentication_token":"` + xenditToken + `","x":"` + shopToken + `"}`)})
	n.awaitRejected("xendit", 2)
	n.awaitRejected("midtrans", 2)

	n.run("callbacks", "reprocess")
	equal(t, "events before the key is set", len(n.events()), 0)

	n.reload(baseConfig, "configuration reloaded")
	n.run("callbacks", "reprocess")
	equal(t, "midtrans", n.eventTypes("INV-midtrans"), "[order.paid]")
	equal(t, "xendit", n.eventTypes("INV-xendit"), "[order.paid]")
	equal(t, "the forgery", n.status("FORGED"), "")
	equal(t, "left in quarantine", len(n.rejected("xendit")), 1)
	equal(t, "the provider's own retry", n.send("xendit", notice("INV-xendit", "t1", statemachine.Paid, 10000)), "duplicate")
	n.holdsNone(xenditToken, serverKey, shopToken, "a-guess-at-the-token")
}

func TestAFloodIsBoundedAndRaisesOneAlert(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	n.post("midtrans", fixtures.Callback{Body: []byte("another source's")})
	flood := fixtures.Callback{Header: http.Header{"X-Callback-Token": {"wrong"}}, Body: bytes.Repeat([]byte("x"), 200<<10)}
	for range 300 {
		n.post("xendit", flood)
	}
	equal(t, "a real callback", n.send("xendit", notice("INV-1", "t1", statemachine.Paid, 10000)), "applied")
	eventually(t, "the alert opens", func() bool { return len(n.openKinds()) > 0 })
	equal(t, "exceptions", n.openKinds(), "[rejections]")
	n.stop()
	equal(t, "the other source's", len(n.rejected("midtrans")), 1)
	if kept := len(n.rejected("xendit")); kept == 0 || kept > 82 {
		t.Errorf("%d requests of 200 KiB are kept", kept)
	}
}

func TestTheAllowListJudgesTheAddressBehindTrustedProxies(t *testing.T) {
	t.Parallel()
	listing := func(network string) string {
		return strings.Replace(baseConfig, "[sources.xendit]", "[sources.xendit]\nallow_from = [\""+network+"\"]", 1)
	}
	const trusting = "trusted_proxies = [\"127.0.0.1\", \"10.0.0.0/8\"]\n"
	n := serve(t, listing("203.0.113.0/24"))
	from := func(ref string, lines ...string) string {
		callback := signed(t, "xendit", notice(ref, ref, statemachine.Paid, 10000))
		callback.Header["X-Forwarded-For"] = lines
		_, outcome := n.post("xendit", callback)
		return outcome
	}
	equal(t, "from a peer that is no proxy", from("A", "203.0.113.7"), "rejected")

	n.reload(trusting+listing("203.0.113.0/24"), "configuration reloaded")
	equal(t, "through two proxies", from("B", "198.51.100.1, 203.0.113.7:443, 10.1.2.3"), "applied")
	equal(t, "with a made-up first hop", from("C", "203.0.113.7, 198.51.100.1"), "rejected")
	equal(t, "with a made-up first line", from("D", "203.0.113.7", "192.0.2.1"), "rejected")
	equal(t, "with an unreadable hop", from("E", "203.0.113.7, unknown"), "rejected")

	callback := signed(t, "xendit", notice("F", "F", statemachine.Paid, 10000))
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, n.hookURL("xendit"), bytes.NewReader(callback.Body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header, req.ContentLength, req.Trailer = callback.Header, -1, http.Header{"X-Forwarded-For": {"203.0.113.7"}}
	req.Header.Set("X-Forwarded-For", "192.0.2.1")
	resp, err := client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	equal(t, "with a made-up trailer", resp.StatusCode, http.StatusUnauthorized)

	n.awaitRejected("xendit", 5)
	n.run("callbacks", "reprocess")
	equal(t, "events while the list stands", len(n.events()), 1)
	n.configure(trusting + listing("198.51.100.1"))
	n.run("callbacks", "reprocess")
	equal(t, "once its address is listed", n.status("C"), "paid")
	equal(t, "events", len(n.events()), 2)
}

func TestABadReloadKeepsTheOldConfiguration(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	n.reload(strings.Replace(baseConfig, xenditToken, "file:missing", 1), "reload refused")
	equal(t, "outcome", n.send("xendit", notice("INV-1", "t1", statemachine.Paid, 10000)), "applied")

	n.reload("log_level = \"error\"\n"+strings.Replace(baseConfig, "[sources.xendit]", "[sources.new-xendit]", 1), "configuration reloaded")
	contains(t, n.log.String(), `"keys":["log_level"]`)
	equal(t, "the new source", n.send("new-xendit", notice("INV-2", "t2", statemachine.Paid, 10000)), "applied")
	status, _ := n.post("xendit", fixtures.Callback{})
	equal(t, "the removed source", status, http.StatusNotFound)
	n.stop()
}
