package delivery

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/sekali/sekali/callbacks"
	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

func TestMain(m *testing.M) { os.Exit(testenv.OnEachDatabase(m)) }

const (
	secret      = "whsec_c2VrYWxpLXRlc3Qtc2VjcmV0LW51bWJlci1vbmU="
	nextSecret  = "whsec_c2VrYWxpLXRlc3Qtc2VjcmV0LW51bWJlci10d28="
	providerKey = "0123456789abcdef0123456789abcdef"
)

// A rig is a ledger with one source, and its destinations.
type rig struct {
	t        *testing.T
	location string
	store    *db.Store
	config   *config.Config
	provider string
}

func configText(provider, destinations string) string {
	return fmt.Sprintf("[merchants.shop]\n[sources.gateway]\nmerchant = 'shop'\nprovider = %q\nenvironment = 'sandbox'\n"+
		"secrets = [%q]\n%s", provider, providerKey, destinations)
}

// destination writes the table of a destination that is served by the handler.
func destination(t *testing.T, name string, shop http.Handler, keys ...string) string {
	server := httptest.NewServer(shop)
	t.Cleanup(server.Close)
	return destinationAt(name, server.URL+"/events?key=key-in-the-url", keys...)
}

func destinationAt(name, url string, keys ...string) string {
	return fmt.Sprintf("[destinations.%s]\nmerchant = 'shop'\nurl = %q\nsecrets = [%q, %q]\n%s\n",
		name, url, nextSecret, secret, strings.Join(keys, "\n"))
}

func newRig(t *testing.T, provider, destinations string) *rig {
	t.Helper()
	r := &rig{t: t, location: testenv.Database(t), provider: provider}
	r.store = r.open()
	r.configure(destinations)
	return r
}

func (r *rig) open() *db.Store {
	store, err := db.Open(r.t.Context(), r.location)
	r.must(err)
	r.t.Cleanup(func() { _ = store.Close() })
	return store
}

func (r *rig) configure(destinations string) {
	r.t.Helper()
	var err error
	r.config, err = config.Parse(configText(r.provider, destinations), ".", config.WithSecrets)
	r.must(err)
	r.must(r.store.Enrol(r.config.LedgerDestinations()...))
}

// running returns a Midtrans rig that is delivering.
func running(t *testing.T, destinations string) *rig {
	t.Helper()
	r := newRig(t, "midtrans", destinations)
	r.run(r.store)
	return r
}

func (r *rig) run(store *db.Store) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	for _, d := range r.config.Destinations {
		workers.Go(func() { Run(ctx, store, d, zerolog.Nop()) })
	}
	stop = func() {
		cancel()
		workers.Wait()
	}
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func notice(ref, payment string, status statemachine.Status) fixtures.Notice {
	n := fixtures.Notice{Ref: ref, PaymentID: payment, Status: status, Amount: 150000_00, Currency: money.IDR, At: time.Now()}
	if status == statemachine.Refunded {
		n.Refunds = []money.Amount{n.Amount}
	}
	return n
}

func (r *rig) sign(n fixtures.Notice) fixtures.Callback {
	callback, err := fixtures.Senders[r.provider](fixtures.Account{
		Secret: providerKey, Path: "/hooks/gateway", Keys: map[string]string{"client_id": "client", "merchant_id": "D1"},
	}, n)
	r.must(err)
	return callback
}

func (r *rig) receive(callback fixtures.Callback) {
	request := &providers.Request{Path: "/hooks/gateway", Header: callback.Header, Body: callback.Body, ReceivedAt: time.Now()}
	if outcome, reply := callbacks.NewPipeline(r.store, zerolog.Nop()).Receive(r.config.Sources["gateway"], request); reply.Status != 200 {
		r.t.Errorf("a callback was answered %d %s", reply.Status, outcome)
	}
}

// send takes an order's one payment through the statuses.
func (r *rig) send(ref string, statuses ...statemachine.Status) {
	for _, status := range statuses {
		r.receive(r.sign(notice(ref, "pay-"+ref, status)))
	}
}

// sendMany does so for many orders at once.
func (r *rig) sendMany(prefix string, orders int, statuses ...statemachine.Status) {
	var sending sync.WaitGroup
	for i := range orders {
		sending.Go(func() { r.send(fmt.Sprint(prefix, i), statuses...) })
	}
	sending.Wait()
}

func (r *rig) state(name string) db.DestinationState {
	r.t.Helper()
	states, err := r.store.DestinationStates(r.t.Context(), []string{name})
	r.must(err)
	return states[0]
}

func (r *rig) drained(name string) {
	r.t.Helper()
	r.until(name+" is owed nothing", func() bool { return r.state(name).Backlog == 0 })
}

func (r *rig) exceptions(status string) []view.Exception {
	r.t.Helper()
	list, err := r.store.Exceptions(r.t.Context(), db.ExceptionFilter{Merchants: []string{"shop"}, Status: status}, db.Page{Limit: db.MaxLimit})
	r.must(err)
	return list.Items
}

// tries lists an order's tries as its timeline shows them.
func (r *rig) tries(ref string) (tries []string) {
	r.t.Helper()
	timeline, err := r.store.Timeline(r.t.Context(), "shop", ref, db.Page{})
	r.must(err)
	for _, moment := range timeline.Items {
		if moment.Kind == "delivery" {
			tries = append(tries, moment.Outcome+" "+moment.Detail)
		}
	}
	return tries
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(40 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func newShop(t *testing.T) *fixtures.Shop {
	shop, err := fixtures.NewShop(secret)
	if err != nil {
		t.Fatal(err)
	}
	return shop
}

// fulfilledOnce checks that the shop has sent the goods of so many orders, once each, and saw nothing amiss.
func fulfilledOnce(t *testing.T, shop *fixtures.Shop, orders int) {
	t.Helper()
	tally := shop.Tally()
	equal(t, "orders fulfilled", len(tally.Fulfilments), orders)
	equal(t, "refused and out of order", []int{tally.Refused, tally.OutOfOrder}, []int{0, 0})
	for ref, times := range tally.Fulfilments {
		equal(t, "fulfilments of "+ref, times, 1)
	}
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
