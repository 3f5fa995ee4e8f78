package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sekali/sekali/statemachine"
)

func TestFromInitToAPaidOrder(t *testing.T) {
	t.Parallel()
	n := newNode(t, "")
	n.run("init", "--config", "made.toml")
	made, err := os.ReadFile(filepath.Join(n.dir, "made.toml"))
	if err != nil {
		t.Fatal(err)
	}
	_, tables, _ := strings.Cut(string(made), "\n[")
	n.configure("[" + strings.ReplaceAll(tables, "\nprovider ", "\napi_url = \"{{nowhere}}\"\nprovider "))

	contains(t, n.run("check"), n.hookURL("midtrans"), n.hookURL("xendit"))
	n.start()
	contains(t, n.run("send", "midtrans", "--ref", "INV-1", "--status", "pending"), "applied")
	contains(t, n.run("send", "midtrans", "--ref", "INV-1"), "applied")
	contains(t, n.run("send", "midtrans", "--ref", "INV-1"), "duplicate")
	contains(t, n.run("send", "xendit", "--ref", "INV-2", "--amount", "75000"), "applied")
	contains(t, n.run("orders", "list"), "INV-1", "INV-2", "150000.00", "75000.00")
	contains(t, n.run("orders", "show", "INV-1"), "order.pending", "order.paid")
	n.stop()
}

func TestAnOrderIsReadBackAfterARestart(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	const ref = "INV/2027/01#7 b"
	equal(t, "outcome", n.send("midtrans", notice(ref, "t1", statemachine.Paid, 10000)), "applied")
	n.stop()
	n.start()
	equal(t, "outcome", n.send("midtrans", notice(ref, "t1", statemachine.Paid, 10000)), "duplicate")
	equal(t, "status", n.status(ref), "paid")
	equal(t, "events", n.eventTypes(ref), "[order.paid]")
	equal(t, "exceptions", n.openKinds(), "[]")
}

func TestACommandSaysThatTheDatabaseIsNotThere(t *testing.T) {
	t.Parallel()
	n := newNode(t, "")
	n.database = "missing.db"
	n.configure(baseConfig)
	for _, args := range [][]string{{"orders", "list"}, {"exceptions", "list"}, {"deliveries", "status"}, {"restore", "--mark"}} {
		_, stderr, code := n.try(args...)
		equal(t, "exit code", code, 1)
		contains(t, stderr, "there is no database at")
	}
	n.run("check")
	n.run("orders", "list")
}
