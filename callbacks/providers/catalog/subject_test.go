package catalog_test

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/catalog"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

const (
	sourcePath = "/hooks/source"
	orderRef   = "INV-1001"
	price      = money.Amount(150_000_00)
)

var sentAt = time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)

// A subject is one provider under test.
type subject struct {
	// kind is the provider's name, where that is not the entry's.
	kind string
	// settings are the source's keys, less environment and secrets.
	settings providers.Settings
	// keys become fixtures.Account.Keys.
	keys map[string]string
	// secrets are two that the sender can sign with. The default pair is hex, which suits most.
	secrets [2]string
	// secretAs, if set, is the key of the account under which the sender wants its secret.
	secretAs string
	// trust, if set, makes the settings accept the sender's secrets, where listing them in Secrets does not.
	trust func(settings *providers.Settings, secrets []string)
	// proofField names the field that holds the proof, where it travels in the body.
	proofField string
	// tokenOnly says that the proof covers nothing of the body.
	tokenOnly bool
}

// named returns an entry of subjects with its defaults filled in.
func named(name string) subject {
	s := subjects[name]
	s.kind = cmp.Or(s.kind, name)
	s.secrets = cmp.Or(s.secrets, [2]string{
		"5ec2e7a15ec2e7a15ec2e7a15ec2e7a15ec2e7a15ec2e7a15ec2e7a15ec2e7a1",
		"07be2b0207be2b0207be2b0207be2b0207be2b0207be2b0207be2b0207be2b02",
	})
	return s
}

func forEach(t *testing.T, test func(t *testing.T, s subject, provider providers.Provider)) {
	for _, name := range slices.Sorted(maps.Keys(subjects)) {
		t.Run(name, func(t *testing.T) {
			s := named(name)
			test(t, s, s.open(t, s.secrets[0]))
		})
	}
}

// open builds the provider for a sandbox source that trusts the secrets.
func (s subject) open(t testing.TB, secrets ...string) providers.Provider {
	t.Helper()
	kind, found := catalog.Find(s.kind)
	if !found {
		t.Fatalf("%s is not in the catalog", s.kind)
	}
	settings := s.settings
	settings.Environment, settings.APIURL = "sandbox", "http://127.0.0.1:0" // the suite makes no call
	if s.trust != nil {
		s.trust(&settings, secrets)
	} else {
		settings.Secrets = secrets
	}
	provider, err := kind.New(settings)
	if err != nil {
		t.Fatal(err)
	}
	return provider
}

func notice(status statemachine.Status, refunds ...money.Amount) fixtures.Notice {
	return fixtures.Notice{
		Ref: orderRef, PaymentID: "pay-0001", Status: status, Amount: price, Currency: money.IDR, Refunds: refunds, At: sentAt,
	}
}

// send returns the request that the provider would make, or nil if it has none for the notice.
func (s subject) send(t testing.TB, secret string, n fixtures.Notice) *providers.Request {
	t.Helper()
	keys := map[string]string{s.secretAs: secret}
	maps.Copy(keys, s.keys)
	callback, err := fixtures.Senders[s.kind](fixtures.Account{Secret: secret, Path: sourcePath, Keys: keys}, n)
	if errors.Is(err, fixtures.ErrUnsupported) {
		return nil
	}
	if err != nil {
		t.Fatal(err)
	}
	return &providers.Request{
		Path: sourcePath + callback.Service, Service: callback.Service,
		Header: callback.Header, Body: callback.Body, ReceivedAt: sentAt.Add(time.Second),
	}
}

// paid returns the one callback that every provider must have.
func (s subject) paid(t testing.TB, secret string) *providers.Request {
	t.Helper()
	req := s.send(t, secret, notice(statemachine.Paid))
	if req == nil {
		t.Fatal("the sender cannot say paid")
	}
	return req
}

// everything returns a callback for each status and channel that the provider has.
func (s subject) everything(t testing.TB) (requests []*providers.Request) {
	t.Helper()
	notices := []fixtures.Notice{notice(statemachine.Reversed), notice(statemachine.Refunded, price/3, price/5)}
	for _, status := range plainStatuses {
		notices = append(notices, notice(status))
	}
	for _, n := range notices {
		for _, n.Channel = range channels {
			if req := s.send(t, s.secrets[0], n); req != nil {
				requests = append(requests, req)
			}
		}
	}
	return requests
}

var (
	channels      = []string{"", fixtures.QRIS, fixtures.VirtualAccount, fixtures.Card}
	plainStatuses = []statemachine.Status{
		statemachine.Pending, statemachine.Failed, statemachine.Authorized,
		statemachine.Expired, statemachine.Cancelled, statemachine.Paid,
	}
)

// withBody returns a fresh request, since one keeps the body that it has parsed.
func withBody(req *providers.Request, body []byte) *providers.Request {
	return &providers.Request{
		Path: req.Path, Service: req.Service, Header: req.Header.Clone(), Body: body, ReceivedAt: req.ReceivedAt,
	}
}

// observe takes a request through the provider, and fails unless all of it can be booked.
func observe(t *testing.T, provider providers.Provider, req *providers.Request) (observations []statemachine.Observation) {
	t.Helper()
	if err := provider.Verify(req); err != nil {
		t.Fatalf("Verify: %v\n%s", err, req.Body)
	}
	items, err := provider.Translate(req)
	if err != nil || len(items) == 0 {
		t.Fatalf("Translate gave %d items, %v\n%s", len(items), err, req.Body)
	}
	for _, item := range items {
		if err := item.Check(); err != nil || item.Ignore != "" {
			t.Fatalf("Check: %v; ignored: %q\n%s", err, item.Ignore, req.Body)
		}
		observations = append(observations, item.Observation)
	}
	return observations
}

// An outcome is what must not depend on the order of arrival.
type outcome struct {
	Status                      statemachine.Status
	Paid, Refunded, ChargedBack money.Amount
}

// fold books observations on one payment as the ledger does, holding those that must wait.
func fold(t *testing.T, observations []statemachine.Observation) outcome {
	t.Helper()
	var payment statemachine.Payment
	var held []statemachine.Observation
	for _, next := range observations {
		waiting := append([]statemachine.Observation{next}, held...)
		held = nil
		for _, o := range waiting {
			if payment.Awaits(&o) {
				held = append(held, o)
				continue
			}
			if conflict := payment.Conflict(&o); conflict != "" {
				t.Fatalf("conflict: %s", conflict)
			}
			payment.Fold(&o)
		}
	}
	if !payment.WasPaid {
		return outcome{Status: payment.Status()}
	}
	return outcome{payment.Status(), payment.Amount(), payment.Refunded(), payment.ChargedBack()}
}
