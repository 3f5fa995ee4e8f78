package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

// serveWithShortLeases starts a node that looks nothing up by the clock, and has one registered order, A.
func serveWithShortLeases(t *testing.T, g *moodyGateway) *node {
	n := serve(t, strings.Replace(g.config(`lookup_after = "1h"`), "[merchants.shop]", "[merchants.shop]\nattempt_lease = \"1s\"", 1))
	n.expect("A", neverExpires)
	return n
}

func (n *node) claimOnA(key, body string) reply {
	n.t.Helper()
	return n.call(http.MethodPost, orderPath("A")+"/attempts", body, "Idempotency-Key", key)
}

func TestAnUnknownAttemptIsLookedUpAndSettled(t *testing.T) {
	t.Parallel()
	g := newMoodyGateway(t)
	n := serveWithShortLeases(t, g)
	const claim = `{"source": "midtrans"}`
	first := decode[view.Attempt](t, n.claimOnA("k", claim).body)

	var again reply
	eventually(t, "a call that the provider never got may be made again", func() bool {
		again = n.claimOnA("k", claim)
		return again.status == http.StatusCreated
	})
	equal(t, "its reference", decode[view.Attempt](t, again.body).GatewayRef, first.GatewayRef)

	g.knows(first.GatewayRef, "t1", statemachine.Pending)
	eventually(t, "the payment is found", func() bool { return n.claimOnA("k", claim).status == http.StatusOK })
	equal(t, "payments", len(n.order("A").Payments), 1)
	equal(t, "calls with the shop's own reference", len(g.asked("A")), 0)
	equal(t, "exceptions", n.openKinds(), "[]")
}

func TestAReplacedAttemptIsStillLookedUpOnceTheOrderIsPaid(t *testing.T) {
	t.Parallel()
	g := newMoodyGateway(t)
	n := serveWithShortLeases(t, g)
	g.become(failingWith(http.StatusBadGateway))
	first := decode[view.Attempt](t, n.claimOnA("k1", `{"source": "midtrans"}`).body)
	second := decode[view.Attempt](t, n.claimOnA("k2", `{"source": "midtrans", "replace": true}`).body)
	n.send("midtrans", g.knows(second.GatewayRef, "t2", statemachine.Paid))
	g.knows(first.GatewayRef, "t1", statemachine.Paid)
	g.become(nil)
	eventually(t, "the second payment shows", func() bool { return len(n.openKinds()) > 0 })
	equal(t, "exceptions", n.openKinds(), "[double_payment]")
}
