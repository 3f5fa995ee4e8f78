package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

var client = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// fake serves a handler on loopback for the length of a test, and returns its URL.
func fake(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func refusingServer(t *testing.T) string {
	return fake(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
}

func rupiah(amount int) money.Amount { return money.Amount(amount) * 100 }

// notice says that a payment of so many rupiah has a status.
func notice(ref, payment string, status statemachine.Status, amount int) fixtures.Notice {
	return fixtures.Notice{Ref: ref, PaymentID: payment, Status: status, Amount: rupiah(amount), Currency: money.IDR, At: time.Now()}
}

// signed writes a notice as the provider of one of baseConfig's sources does.
func signed(t *testing.T, source string, notice fixtures.Notice) fixtures.Callback {
	t.Helper()
	sender, secret := fixtures.Midtrans, serverKey
	if strings.Contains(source, "xendit") {
		sender, secret = fixtures.Xendit, xenditToken
	}
	callback, err := sender(fixtures.Account{Secret: secret, Path: "/hooks/" + source}, notice)
	if err != nil {
		t.Fatal(err)
	}
	return callback
}

func (n *node) hookURL(source string) string { return "http://" + n.listen + "/hooks/" + source }

// post sends a callback, and returns the reply's status and outcome.
func (n *node) post(source string, callback fixtures.Callback) (status int, outcome string) {
	n.t.Helper()
	status, outcome, err := callback.Post(n.t.Context(), n.hookURL(source))
	if err != nil {
		n.t.Fatal(err)
	}
	return status, outcome
}

// send signs and posts a notice that must be acknowledged, and returns its outcome.
func (n *node) send(source string, notice fixtures.Notice) string {
	n.t.Helper()
	status, outcome := n.post(source, signed(n.t, source, notice))
	if status != http.StatusOK {
		n.t.Fatalf("%s for %s was answered %d %s", notice.Status, notice.Ref, status, outcome)
	}
	return outcome
}

// A reply is an answer of the API.
type reply struct {
	status int
	header http.Header
	body   string
}

// call calls the API as the merchant shop. Header is pairs of a name and a value, and may replace Authorization.
func (n *node) call(method, path, body string, header ...string) reply {
	n.t.Helper()
	req, err := http.NewRequestWithContext(n.t.Context(), method, "http://"+n.adminListen+path, strings.NewReader(body))
	if err != nil {
		n.t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+shopToken)
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := client.Do(req)
	if err != nil {
		n.t.Fatal(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		n.t.Fatal(err)
	}
	return reply{resp.StatusCode, resp.Header, string(text)}
}

func get[T any](n *node, path string) T {
	n.t.Helper()
	answer := n.call(http.MethodGet, path, "")
	if answer.status != http.StatusOK {
		n.t.Fatalf("GET %s: %d %s", path, answer.status, answer.body)
	}
	return decode[T](n.t, answer.body)
}

func orderPath(ref string) string { return "/v1/orders/" + url.PathEscape(ref) }

func (n *node) order(ref string) view.Order {
	n.t.Helper()
	return get[view.Order](n, orderPath(ref))
}

// status is an order's status, or empty where there is no such order.
func (n *node) status(ref string) statemachine.Status {
	n.t.Helper()
	if n.call(http.MethodGet, orderPath(ref), "").status == http.StatusNotFound {
		return ""
	}
	return n.order(ref).Status
}

type event = view.Event[view.OrderChange]

// events reads the whole feed.
func (n *node) events() (all []event) {
	n.t.Helper()
	for after := ""; ; {
		page := get[struct {
			Events []event
			Next   string
		}](n, "/v1/events?limit=1000&after="+after)
		if len(page.Events) == 0 {
			return all
		}
		all, after = append(all, page.Events...), page.Next
	}
}

// eventTypes lists the types of an order's events.
func (n *node) eventTypes(ref string) (types []statemachine.EventType) {
	n.t.Helper()
	for _, event := range n.events() {
		if event.Data.Order.Ref == ref {
			types = append(types, event.Type)
		}
	}
	return types
}

// exceptions lists the open exceptions.
func (n *node) exceptions() []view.Exception {
	n.t.Helper()
	return get[struct{ Exceptions []view.Exception }](n, "/v1/exceptions?limit=1000&status=open").Exceptions
}

func (n *node) openKinds() (kinds []statemachine.ExceptionKind) {
	n.t.Helper()
	for _, exception := range n.exceptions() {
		kinds = append(kinds, exception.Kind)
	}
	return kinds
}
