package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/statemachine"
)

// A moodyGateway is a status API that notes its calls, and can be made slow, limit its rate or fail.
type moodyGateway struct {
	*fixtures.MidtransGateway
	t   *testing.T
	url string

	mu    sync.Mutex
	calls []gatewayCall
	mood  mood
}

type gatewayCall struct {
	id string
	at time.Time
}

// A mood may answer a call in the gateway's place, and reports whether it did.
type mood func(w http.ResponseWriter, id string) (answered bool)

func failingWith(status int) mood {
	return func(w http.ResponseWriter, _ string) bool {
		w.WriteHeader(status)
		return true
	}
}

func newMoodyGateway(t *testing.T) *moodyGateway {
	g := &moodyGateway{MidtransGateway: fixtures.NewMidtransGateway(serverKey), t: t}
	g.url = fake(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		id := strings.TrimSuffix(strings.TrimPrefix(req.URL.Path, "/v2/"), "/status")
		g.mu.Lock()
		g.calls = append(g.calls, gatewayCall{id, time.Now()})
		mood := g.mood
		g.mu.Unlock()
		if mood == nil || !mood(w, id) {
			g.ServeHTTP(w, req)
		}
	}))
	return g
}

// config has one source, with the further keys given.
func (g *moodyGateway) config(keys ...string) string {
	return fmt.Sprintf(`
[merchants.shop]
api_tokens = [%q]

[sources.midtrans]
merchant = "shop"
provider = "midtrans"
environment = "sandbox"
secrets = [%q]
api_url = %q
%s
`, shopToken, serverKey, g.url, strings.Join(keys, "\n"))
}

func (g *moodyGateway) become(mood mood) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.mood = mood
}

// knows gives the gateway a payment of 10,000 rupiah, and sends no callback.
func (g *moodyGateway) knows(ref, payment string, status statemachine.Status) fixtures.Notice {
	g.t.Helper()
	known := notice(ref, payment, status, 10000)
	if err := g.Set(known); err != nil {
		g.t.Fatal(err)
	}
	return known
}

// asked lists the calls about the ids or, with none, all calls.
func (g *moodyGateway) asked(ids ...string) []gatewayCall {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(g.calls), func(call gatewayCall) bool { return len(ids) > 0 && !slices.Contains(ids, call.id) })
}

// expect registers an order of 10,000 rupiah at the source. It never expires if the time is zero.
func (n *node) expect(ref string, expires time.Time) {
	n.t.Helper()
	body := `{"amount": "10000", "currency": "IDR", "source": "midtrans"`
	if !expires.IsZero() {
		body += fmt.Sprintf(`, "expires_at": %q`, expires.Format(time.RFC3339Nano))
	}
	if answer := n.call(http.MethodPut, orderPath(ref), body+"}"); answer.status != http.StatusCreated {
		n.t.Fatalf("register %s: %d %s", ref, answer.status, answer.body)
	}
}

func (n *node) awaitOrderStatus(ref string, status statemachine.Status) {
	n.t.Helper()
	eventually(n.t, fmt.Sprintf("%s is %s", ref, status), func() bool { return n.status(ref) == status })
}

// lastAsked is the timeline's entry for an order's latest look-up, or the zero entry.
func (n *node) lastAsked(ref string) db.Moment {
	n.t.Helper()
	for _, moment := range get[struct{ Timeline []db.Moment }](n, orderPath(ref)+"/timeline").Timeline {
		if moment.What == "last asked" {
			return moment
		}
	}
	return db.Moment{}
}
