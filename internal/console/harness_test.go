package console_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/service"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/orderref"
	"github.com/sekali/sekali/statemachine"
)

func TestMain(m *testing.M) { os.Exit(testenv.OnEachDatabase(m)) }

const (
	serverKey = "made-up-server-key"
	markup    = `<img src=x onerror=alert(1)>"/#7 &b`
	operators = "[operators.ana]\ntoken = 'ana-token'\n[operators.budi]\ntoken = 'budi-token'\nread_only = true\n"
	report    = "Transaction ID;Order ID;Amount;Transaction status\nt1;A;150.000,00;settlement\nt9;LOST;75.000,00;settlement\n"
)

// A site is a running service with a fake gateway and a fake shop.
type site struct {
	*service.Service
	t       *testing.T
	cfg     *config.Config
	base    string
	gateway *fixtures.MidtransGateway
	shop    *fixtures.Shop
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSite(t *testing.T, more string) *site {
	t.Helper()
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte("a made-up key of thirty-two bytes"))
	s := &site{t: t, gateway: fixtures.NewMidtransGateway(serverKey), shop: must(fixtures.NewShop(secret))}
	gateway, shop := httptest.NewServer(s.gateway), httptest.NewServer(s.shop)
	t.Cleanup(gateway.Close)
	t.Cleanup(shop.Close)
	s.base = fmt.Sprintf(`listen = "127.0.0.1:0"
		admin_listen = "127.0.0.1:0"
		database = %q
		[merchants.shop]
		[sources.midtrans]
		merchant = "shop"
		provider = "midtrans"
		environment = "sandbox"
		secrets = [%q]
		api_url = %q
		[destinations.app]
		merchant = "shop"
		url = %q
		secrets = [%q]
		events = ["order.paid"]
		retry_after = ["1h"]
		`, testenv.Database(t), serverKey, gateway.URL, shop.URL, secret)
	s.start(more)
	t.Cleanup(s.stop)
	return s
}

func (s *site) start(more string) {
	s.cfg = must(config.Parse(s.base+more, s.t.TempDir(), config.WithSecrets))
	s.Service = must(service.Start(s.t.Context(), s.cfg, zerolog.Nop()))
}

func (s *site) stop() {
	if err := s.Stop(); err != nil {
		s.t.Error(err)
	}
}

func (s *site) url(path string) string { return "http://" + s.AdminAddress + path }

func orderPath(action, ref string) string {
	return "/order" + action + "?merchant=shop&ref=" + url.QueryEscape(ref)
}

func paid(ref, id string, rupiah money.Amount) fixtures.Notice {
	return fixtures.Notice{
		Ref: ref, PaymentID: id, Status: statemachine.Paid, Amount: 100 * rupiah, Currency: money.IDR, Channel: fixtures.QRIS, At: time.Now(),
	}
}

func (s *site) send(notice fixtures.Notice) {
	s.t.Helper()
	callback := must(fixtures.Midtrans(fixtures.Account{Secret: serverKey}, notice))
	if status, _, err := callback.Post(s.t.Context(), "http://"+s.HooksAddress+"/hooks/midtrans"); status != http.StatusOK {
		s.t.Fatalf("a callback got %d, %v", status, err)
	}
}

func (s *site) register(ref, amount string) {
	desk := orderref.Desk{Store: s.Store, Config: s.cfg, Merchant: "shop"}
	must(desk.Register(ref, orderref.Registration{Amount: amount, Currency: "IDR", Source: "midtrans"}, db.Actor{Origin: db.FromShop}))
}

func (s *site) order(ref string) view.Order { return must(s.Store.Order(s.t.Context(), "shop", ref)) }

func (s *site) exceptions(status string) []view.Exception {
	return must(s.Store.Exceptions(s.t.Context(), db.ExceptionFilter{Merchants: []string{"shop"}, Status: status}, db.Page{})).Items
}

// awaitDeliveries waits until so many deliveries have a status.
func (s *site) awaitDeliveries(status db.DeliveryStatus, count int) {
	s.t.Helper()
	filter := db.DeliveryFilter{Destinations: s.cfg.LedgerDestinations()}
	for giveUp := time.Now().Add(time.Minute); len(must(s.Store.Deliveries(s.t.Context(), filter, status, db.Page{})).Items) != count; {
		if time.Sleep(20 * time.Millisecond); time.Now().After(giveUp) {
			s.t.Fatalf("there are never %d deliveries that are %s", count, status)
		}
	}
}

// A client is a visitor without a browser. It follows no redirect.
type client struct {
	*site
	header http.Header
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

func (s *site) stranger() client { return client{s, http.Header{}} }

func (s *site) as(name string) client {
	s.t.Helper()
	c := s.stranger()
	cookie, _, _ := strings.Cut(c.post("/sign-in", "name", name, "token", name+"-token").is(http.StatusSeeOther).header.Get("Set-Cookie"), ";")
	return c.with("Cookie", cookie)
}

func (c client) with(name, value string) client {
	c.header = c.header.Clone()
	c.header.Set(name, value)
	return c
}

func (c client) do(method, path string, body io.Reader) reply {
	request := must(http.NewRequestWithContext(c.t.Context(), method, c.url(path), body))
	request.Header, request.Close = c.header, true
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	return reply{c.t, response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (c client) get(path string) reply { return c.do(http.MethodGet, path, nil) }

func (c client) post(path string, pairs ...string) reply {
	form := url.Values{}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		form.Set(pairs[0], pairs[1])
	}
	return c.with("Content-Type", "application/x-www-form-urlencoded").do(http.MethodPost, path, strings.NewReader(form.Encode()))
}

func (c client) upload(name, content string) reply {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	must(io.WriteString(must(form.CreateFormField("source")), "midtrans"))
	must(io.WriteString(must(form.CreateFormFile("report", name)), content))
	must(0, form.Close())
	return c.with("Content-Type", form.FormDataContentType()).do(http.MethodPost, "/reports", &body)
}

// follow returns the page that an action leads to.
func (c client) follow(r reply) reply {
	c.t.Helper()
	return c.get(r.is(http.StatusSeeOther).header.Get("Location"))
}

func (r reply) is(status int, texts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("status %d, want %d: %s", r.status, status, r.body)
	}
	holds(r.t, html.UnescapeString(r.body), texts...)
	return r
}

func holds(t *testing.T, page string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(strings.ReplaceAll(page, "\u00a0", " "), text) {
			t.Fatalf("no %q in: %s", text, page)
		}
	}
}
