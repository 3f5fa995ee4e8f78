package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sekali/sekali/fixtures"
	sm "github.com/sekali/sekali/statemachine"
)

// liveMidtrans has one production source, which confirms at a status API of the test's own.
func liveMidtrans(t *testing.T, api http.Handler) string {
	merchants, _, _ := strings.Cut(baseConfig, "[sources.")
	return merchants + `
[sources.midtrans]
merchant = "shop"
provider = "midtrans"
environment = "production"
secrets = ["` + serverKey + `"]
api_url = "` + fake(t, api) + `"
`
}

func settle(t *testing.T, gateway *fixtures.MidtransGateway, said fixtures.Notice) fixtures.Notice {
	t.Helper()
	if err := gateway.Set(said); err != nil {
		t.Fatal(err)
	}
	return said
}

func (n *node) reaches(ref string, status sm.Status) {
	n.t.Helper()
	eventually(n.t, ref+" is "+string(status), func() bool { return n.status(ref) == status })
}

func TestInProductionMoneyMovesOnlyOnTheStatusAPIsWord(t *testing.T) {
	t.Parallel()
	gateway := fixtures.NewMidtransGateway(serverKey)
	n := serve(t, liveMidtrans(t, gateway))
	equal(t, "pending", n.send("midtrans", beat{"t1", sm.Pending, nil}.notice("A")), "applied")
	for _, step := range []struct {
		beat
		want sm.Status
	}{{beat{"t1", sm.Paid, nil}, sm.Paid}, {beat{"t1", sm.Refunded, []int{10}}, sm.PartiallyRefunded}} {
		said := settle(t, gateway, step.notice("A"))
		equal(t, "at first", n.send("midtrans", said), "held")
		n.reaches("A", step.want)
		equal(t, "resent", n.send("midtrans", said), "duplicate")
	}
	equal(t, "events", n.eventTypes("A"), "[order.pending order.paid order.partially_refunded]")

	n.send("midtrans", settle(t, gateway, notice("B", "t2", sm.Reversed, 100)))
	n.reaches("B", sm.Pending)
	n.send("midtrans", notice("B", "t2", sm.Paid, 100))
	n.reaches("B", sm.Reversed)
	equal(t, "a reversal that overtakes", n.eventTypes("B"), "[order.pending order.reversed]")
	if _, stderr, _ := n.try("send", "midtrans"); !strings.Contains(stderr, "production source") {
		t.Errorf("send was not refused: %s", stderr)
	}
}

func TestAForgedSettlementPaysNothing(t *testing.T) {
	t.Parallel()
	gateway := fixtures.NewMidtransGateway(serverKey)
	var unknownAsked, othersAsked atomic.Int32
	n := serve(t, liveMidtrans(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.Contains(req.URL.Path, "made-up") {
			unknownAsked.Add(1)
		} else if strings.Contains(req.URL.Path, "others") {
			othersAsked.Add(1)
		}
		gateway.ServeHTTP(w, req)
	})))
	pending := signed(t, "midtrans", notice("A", "t1", sm.Pending, 100))
	equal(t, "from pending", n.deliver("midtrans", reworded(t, pending, `"pending"`, `"settlement"`)), "401 rejected")

	settle(t, gateway, notice("B", "others", sm.Paid, 100))
	authorized := signed(t, "midtrans", settle(t, gateway, notice("A", "t1", sm.Authorized, 100)))
	for _, id := range []string{"t1", "made-up", "others"} {
		equal(t, "from authorize", n.deliver("midtrans", reworded(t, authorized, `"authorize"`, `"settlement"`, `"t1"`, `"`+id+`"`)), "200 held")
	}
	n.reaches("A", sm.Authorized)
	// A second question shows that the first answer has been weighed.
	eventually(t, "each is asked about again", func() bool { return unknownAsked.Load() > 1 && othersAsked.Load() > 1 })
	equal(t, "orders", []any{n.balance("A"), len(n.order("A").Payments), n.status("B")}, "[authorized 0.00-0.00 1 ]")

	for ref, id := range map[string]string{"A": "t1", "B": "others"} {
		n.send("midtrans", settle(t, gateway, notice(ref, id, sm.Paid, 100)))
		n.reaches(ref, sm.Paid)
	}
	equal(t, "events", n.eventTypes("A"), "[order.authorized order.paid]")
}

func TestAHeldCallbackOutlastsAnOutageAndAKill(t *testing.T) {
	t.Parallel()
	gateway := fixtures.NewMidtransGateway(serverKey)
	var up atomic.Bool
	n := serve(t, liveMidtrans(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if up.Load() {
			gateway.ServeHTTP(w, req)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	})))
	equal(t, "outcome", n.send("midtrans", settle(t, gateway, notice("A", "t1", sm.Paid, 100))), "held")
	eventually(t, "the failure is logged", func() bool { return strings.Contains(n.log.String(), "not confirmed yet") })
	equal(t, "while held", n.status("A"), "")
	n.kill()
	up.Store(true)
	n.start()
	n.reaches("A", sm.Paid)
	n.holdsNone(serverKey)
}

func TestAnAnswerThatEchoesTheTransactionIDGoesToTheOrderAskedAbout(t *testing.T) {
	t.Parallel()
	gateway := fixtures.NewMidtransGateway(serverKey)
	settle(t, gateway, notice("t1", "t1", sm.Paid, 100))
	n := serve(t, liveMidtrans(t, gateway))
	n.send("midtrans", notice("A", "t1", sm.Paid, 100))
	n.reaches("A", sm.Paid)
	equal(t, "an order named for the transaction", n.status("t1"), "")
}
