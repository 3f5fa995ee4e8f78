package simulation

import (
	"database/sql"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/sekali/sekali/callbacks"
	"github.com/sekali/sekali/callbacks/providers/generic"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/service"
	"github.com/sekali/sekali/internal/testenv"
)

// patience bounds every wait. Only a run that has gone wrong reaches it.
const patience = time.Minute

// A world is one ledger with its service, and the fakes around them.
type world struct {
	t        *testing.T
	config   *config.Config
	accounts map[string]fixtures.Account
	service  *service.Service
	// server is the running service's way in. Beside is another process's: a command's, or on PostgreSQL a second node's.
	server atomic.Pointer[node]
	beside *node
	// raw is the connection through which faults are caused.
	raw   *sql.DB
	fakes atomic.Pointer[fakes]
	// reports is the folder for report files.
	reports string
	// cursors say how far each merchant's feed has been read.
	cursors map[string]int64

	acknowledged, refused, restarts, lookups, booked, repeats, complaints atomic.Int64
}

type node struct {
	store    *db.Store
	pipeline *callbacks.Pipeline
}

func newNode(store *db.Store) *node { return &node{store, callbacks.NewPipeline(store, zerolog.Nop())} }

// The fakes remember all that they see, so each round has new ones.
type fakes struct {
	gateways map[string]*fixtures.MidtransGateway
	shop     *shop
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, accounts: map[string]fixtures.Account{}, cursors: map[string]int64{}, reports: t.TempDir()}
	w.renewFakes()
	outside := httptest.NewServer(w)
	t.Cleanup(outside.Close)
	var err error
	w.config, err = config.Parse(configuration(testenv.Database(t), outside.URL), t.TempDir(), config.WithSecrets)
	w.must(err)
	for name, source := range w.config.Sources {
		account := fixtures.Account{Secret: genuineSecret, Path: source.Path(), Keys: source.Texts()}
		if source.ProviderName == generic.Kind.Name {
			account.Keys = generic.SampleKeys(source.Settings)
		}
		w.accounts[name] = account
	}
	store, err := db.Open(t.Context(), w.config.Database)
	w.must(err)
	w.beside = newNode(store)
	t.Cleanup(func() { w.must(store.Close()) })
	w.openRaw()
	w.start()
	t.Cleanup(w.stop)
	return w
}

func configuration(database, outside string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "listen = \"127.0.0.1:0\"\nadmin_listen = \"127.0.0.1:0\"\ndatabase = %q\n", database)
	for _, merchant := range merchants {
		fmt.Fprintf(&text, "[merchants.%s]\nrequire_orders = %t\n", merchant, merchant == strict)
		fmt.Fprintf(&text, "[destinations.%s]\nmerchant = %[1]q\nurl = \"%s/shop\"\nsecrets = [%q]\nretry_after = [%s\"1h\"]\n",
			merchant, outside, shopSecret, strings.Repeat(`"10ms", `, 30))
		for _, p := range simulated {
			fmt.Fprintf(&text, "[sources.%s]\nmerchant = %q\nprovider = %q\nenvironment = \"sandbox\"\nsecrets = [%q]\n"+
				"api_url = \"%s/%[1]s\"\n%[6]s\n", p.sourceOf(merchant), merchant, p.kind, genuineSecret, outside, p.keys)
		}
	}
	return text.String()
}

func (w *world) renewFakes() {
	shop, err := newShop()
	w.must(err)
	renewed := &fakes{gateways: map[string]*fixtures.MidtransGateway{}, shop: shop}
	for _, merchant := range merchants {
		for _, p := range simulated {
			if p.hasGateway() {
				renewed.gateways[p.sourceOf(merchant)] = fixtures.NewMidtransGateway(genuineSecret)
			}
		}
	}
	w.fakes.Store(renewed)
}

// ServeHTTP is all that the service can reach: the shop, and each source's status API under the source's name.
func (w *world) ServeHTTP(reply http.ResponseWriter, req *http.Request) {
	name, _, _ := strings.Cut(req.URL.Path[1:], "/")
	switch fakes := w.fakes.Load(); {
	case name == "shop":
		fakes.shop.ServeHTTP(reply, req)
	case fakes.gateways[name] != nil:
		http.StripPrefix("/"+name, fakes.gateways[name]).ServeHTTP(reply, req)
	default:
		http.NotFound(reply, req)
	}
}

func (w *world) start() {
	var err error
	w.service, err = service.Start(w.t.Context(), w.config, zerolog.Nop())
	w.must(err)
	w.server.Store(newNode(w.service.Store))
}

func (w *world) stop() {
	if running := w.service; running != nil {
		w.service = nil
		w.must(running.Stop())
	}
}

// must and await are for the test's own goroutine.
func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// await calls try until it succeeds.
func (w *world) await(what string, try func() error) {
	w.t.Helper()
	for giveUp := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(giveUp) {
			w.t.Fatalf("gave up waiting until %s: %v", what, err)
		}
	}
}

// The promises.
const (
	durable     = "acknowledged means on disk"
	idempotent  = "a duplicate is a no-op"
	anyOrder    = "arrival order does not matter"
	shopIsTold  = "the shop hears of every change, in sequence, and fulfils once"
	moneyIsKept = "no money is dropped or invented"
)

// broke reports a broken promise. One fault breaks it for many orders, so only the first few are told.
func (w *world) broke(promise string, o *order, format string, args ...any) {
	w.t.Helper()
	if w.complaints.Add(1) <= 5 {
		w.t.Errorf("%q is broken: %s\n%s", promise, fmt.Sprintf(format, args...), o)
	}
}
