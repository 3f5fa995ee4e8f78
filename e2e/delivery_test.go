package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/statemachine"
)

const appSecret = "whsec_c2VrYWxpLXRlc3Qtc2VjcmV0LW51bWJlci1vbmU="

// shopBehind returns a fake shop, and the table of a destination that reaches it whenever admit lets a request by.
func shopBehind(t *testing.T, admit func(http.ResponseWriter, *http.Request) bool) (*fixtures.Shop, string) {
	t.Helper()
	shop, err := fixtures.NewShop(appSecret)
	if err != nil {
		t.Fatal(err)
	}
	url := fake(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if admit(w, r) {
			shop.ServeHTTP(w, r)
		}
	}))
	return shop, fmt.Sprintf("[destinations.app]\nmerchant = 'shop'\nurl = '%s/key-in-the-url'\nsecrets = [%q]\n", url, appSecret)
}

func (n *node) deliveriesOwed() int64 {
	n.t.Helper()
	return decode[struct{ Destinations []db.DestinationState }](n.t, n.run("deliveries", "status", "--json")).Destinations[0].Backlog
}

func TestDeliveryOfABacklogSurvivesAKill(t *testing.T) {
	const orders = 100
	var requests atomic.Int64
	killed := make(chan struct{})
	shop, destination := shopBehind(t, func(http.ResponseWriter, *http.Request) bool {
		if requests.Add(1) > orders/2 {
			<-killed
		}
		return true
	})
	n := serve(t, baseConfig+destination)
	for i := range orders {
		for _, status := range []statemachine.Status{statemachine.Pending, statemachine.Paid} {
			n.send("midtrans", notice(fmt.Sprint("INV-", i), fmt.Sprint("pay-", i), status, 1000))
		}
	}
	n.send("other-midtrans", notice("THEIRS", "theirs", statemachine.Paid, 1000))
	eventually(t, "the shop stalls", func() bool { return requests.Load() > orders/2 })
	n.kill()
	close(killed)
	n.start()
	eventually(t, "the backlog is gone", func() bool { return n.deliveriesOwed() == 0 })

	tally := shop.Tally()
	equal(t, "taken, fulfilled, out of order", []int{tally.Taken, len(tally.Fulfilments), tally.OutOfOrder}, []int{2 * orders, orders, 0})
	equal(t, "those in flight were sent again", tally.Repeats > 0, true)
}

func TestDeliveryCommands(t *testing.T) {
	var mended atomic.Bool
	shop, destination := shopBehind(t, func(w http.ResponseWriter, r *http.Request) bool {
		if !mended.Load() {
			http.Error(w, "Cannot POST "+r.URL.Path+"\x1b[2J", http.StatusNotFound)
		}
		return mended.Load()
	})
	n := serve(t, baseConfig+destination+"retry_after = ['10ms']\n")
	n.send("midtrans", notice("INV-1", "pay-1", statemachine.Paid, 1000))
	eventually(t, "the tries run out", func() bool { return len(n.openKinds()) == 1 })
	equal(t, "exceptions", n.openKinds(), "[undelivered]")
	shown := n.run("deliveries", "list", "--status", "undelivered", "--since", "1h") + n.run("orders", "show", "INV-1")
	contains(t, shown, `HTTP 404: Cannot POST [redacted]\x1b`, "order.paid to app")
	equal(t, "the URL is shown or logged", strings.Contains(shown+n.log.String(), "key-in"), false)

	mended.Store(true)
	n.run("deliveries", "retry", "--order", "INV-1")
	eventually(t, "the exception closes", func() bool { return len(n.openKinds()) == 0 })
	n.run("deliveries", "replay", "--destination", "app", "--all")
	eventually(t, "the shop skips the replay", func() bool { return shop.Tally().Repeats == 1 })
	equal(t, "fulfilments", shop.Tally().Fulfilments, "map[INV-1:1]")

	for flags, want := range map[string]string{
		"":                         "say which events",
		"--order NOPE":             `there is no order "NOPE"`,
		"--all --destination nope": `there is no destination "nope"; there are app`,
		"--until tomorrow":         `--until "tomorrow" is not a time`,
		"--since 1h --until 2h":    "--since must be before --until",
		"--all --merchant other":   "there is no destination",
	} {
		_, stderr, code := n.try(append([]string{"deliveries", "replay"}, strings.Fields(flags)...)...)
		contains(t, stderr, want)
		equal(t, "exit code", code, 1)
	}
}
