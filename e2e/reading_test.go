package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/view"
	sm "github.com/sekali/sekali/statemachine"
)

// pageLengths walks a list two items at a time.
func (n *node) pageLengths(path, name string) (lengths []int) {
	n.t.Helper()
	for after := ""; ; {
		page := get[map[string]any](n, path+"limit=2&after="+after)
		items, _ := page[name].([]any)
		lengths = append(lengths, len(items))
		next, more := page["next"].(string)
		if !more || next == after {
			return lengths
		}
		after = next
	}
}

func TestListsComeInPages(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	const ref = "INV/2027/01#7 b"
	for i := range 3 {
		n.send("midtrans", notice(ref, fmt.Sprint("a", i), sm.Paid, 100))
		n.send("midtrans", notice(fmt.Sprint("B", i), fmt.Sprint("b", i), sm.Pending, 100))
	}
	equal(t, "orders", n.pageLengths("/v1/orders?", "orders"), "[2 2]")
	equal(t, "pending orders", n.pageLengths("/v1/orders?status=pending&", "orders"), "[2 1]")
	equal(t, "payments", n.pageLengths(orderPath(ref)+"/payments?", "payments"), "[2 1]")
	equal(t, "timeline", n.pageLengths(orderPath(ref)+"/timeline?", "timeline"), "[2 2 2 1]")
	equal(t, "exceptions", n.pageLengths("/v1/exceptions?status=open&", "exceptions"), "[1]")
	equal(t, "the feed, whose empty page repeats the cursor", n.pageLengths("/v1/events?", "events"), "[2 2 2 0]")

	for path, want := range map[string]int{
		"/v1/orders?limit=1001": 400, "/v1/orders?limit=0": 400, "/v1/events?after=x": 400, "/v1/orders?status=done": 400,
		"/v1/exceptions?kind=odd": 400, "/v1/orders/none": 404, "/v1/orders/%00%ff": 404, "/v1/orders/none/timeline": 404, "/v1/none": 404,
	} {
		answer := n.call(http.MethodGet, path, "")
		equal(t, path, []any{answer.status, answer.header.Get("Content-Type")}, []any{want, "application/problem+json"})
	}
}

func TestATokenShowsOnlyItsOwnMerchant(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	n.send("midtrans", notice("1001", "t1", sm.Paid, 100))
	equal(t, "the same ids at another merchant", n.send("other-midtrans", notice("1001", "t1", sm.Paid, 7)), "applied")
	n.send("other-midtrans", notice("1002", "t2", sm.Paid, 7))
	n.send("other-midtrans", notice("1002", "t3", sm.Paid, 7))

	equal(t, "the shop's order", n.balance("1001"), "paid 100.00-0.00")
	equal(t, "what else it sees", []any{n.status("1002"), len(n.events()), n.openKinds()}, "[ 1 []]")
	others := decode[struct{ Events []event }](t, n.call(http.MethodGet, "/v1/events", "", "Authorization", "Bearer "+otherToken).body).Events
	equal(t, "the other's events", []any{len(others), others[0].Data.Change, others[0].ID == n.events()[0].ID}, "[3 7.00 false]")

	for _, authorization := range []string{"", "Bearer", "Bearer " + shopToken[1:], "Basic " + shopToken, shopToken, "Bearer " + xenditToken} {
		for path, want := range map[string]int{"/v1/orders/1001": 401, "/v1/events": 401, "/healthz": 200, "/readyz": 200} {
			equal(t, path+" with "+authorization, n.call(http.MethodGet, path, "", "Authorization", authorization).status, want)
		}
	}
}

func TestCommandsReadTheLedgerWhileItIsServed(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	const ref = "INV/2027/01#7 b"
	n.send("midtrans", notice(ref, "t1", sm.Paid, 100))
	n.send("midtrans", notice(ref, "t2", sm.Paid, 100))
	n.send("midtrans", notice("1001", "t3", sm.Pending, 100))
	n.send("other-midtrans", notice("1001", "t3", sm.Pending, 100))
	n.send("xendit", notice("turned\u202earound", "t4", sm.Pending, 100))

	contains(t, n.run("orders", "show", ref), "t1", "t2", "order.paid", "double_payment")
	contains(t, n.run("orders", "list"), ref, `turned\u202earound`)
	contains(t, n.run("exceptions", "list"), "double_payment", ref)
	contains(t, n.run("exceptions", "list", "--status", "resolved"), "No exceptions")
	contains(t, n.run("callbacks", "list", "--source", "xendit"), "applied")
	contains(t, n.run("version"), "sekali ")
	equal(t, "check", decode[map[string]any](t, n.run("check", "--json"))["ok"], true)
	equal(t, "show", decode[view.Order](t, n.run("orders", "show", "1001", "--merchant", "other", "--json")).Merchant, "other")
	equal(t, "callbacks", len(decode[struct{ Callbacks []db.Callback }](t, n.run("callbacks", "list", "--json")).Callbacks), 5)

	type page struct {
		Orders []view.Order
		Next   string
	}
	first := decode[page](t, n.run("orders", "list", "--status", "PENDING", "--limit", "2", "--json"))
	rest := decode[page](t, n.run("orders", "list", "--status", "pending", "--after", first.Next, "--json"))
	equal(t, "pages", []any{len(first.Orders), len(rest.Orders), rest.Next}, "[2 1 ]")

	n.writeFile("bad.toml", "listen = 1\ncolour = 2\n"+baseConfig)
	for command, want := range map[string]string{
		"orders show 1001": "--merchant", "orders show none": "no order", "orders list --merchant none": "no merchant",
		"orders lsit": "lsit", "callbacks reprocess 99999": "99999", "callbacks list x": "not the id", "init": "already there",
		"send none": "no source", "send midtrans --amount 1.234": "--amount",
		"check --config none.toml": "sekali init", "check --config bad.toml": "colour:", "serve --config bad.toml": "listen:",
	} {
		_, stderr, code := n.try(strings.Fields(command)...)
		equal(t, command+": exit code", code, 1)
		contains(t, stderr, want)
	}
}
