// Package demo shows the whole product on a scratch ledger: the real service, between a fake gateway and a fake shop.
// Everything it starts listens on loopback, and it calls nothing else.
package demo

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/service"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/orderref"
	"github.com/sekali/sekali/statemachine"
)

const (
	merchant = "shop"
	midtrans = "midtrans"
	xendit   = "xendit"
)

// Operator is the name to sign in to the console with.
const Operator = "demo"

const configuration = `
listen       = "127.0.0.1:0"
admin_listen = %q

[operators.demo]
token = %[2]q

[merchants.shop]
api_tokens = [%[2]q]

[sources.midtrans]
merchant    = "shop"
provider    = "midtrans"
environment = "production"
secrets     = [%[3]q]
api_url     = %[4]q

[sources.xendit]
merchant    = "shop"
provider    = "xendit"
environment = "production"
secrets     = [%[3]q]
api_url     = %[4]q

[destinations.app]
merchant    = "shop"
url         = %[5]q
secrets     = [%[6]q]
retry_after = ["50ms", "50ms", "100ms", "100ms", "200ms", "500ms", "1s", "2s", "5s", "1m"]
`

// A Stage is a running sekali with its fakes around it.
type Stage struct {
	// Token opens the console and the API.
	Token string

	folder, secret string
	config         *config.Config
	service        *service.Service
	gateway        *fixtures.MidtransGateway
	shop           *fixtures.Shop
	fakes          []*httptest.Server
}

// Start sets the stage, with the API at the given loopback address.
func Start(ctx context.Context, adminListen string) (_ *Stage, err error) {
	s := &Stage{Token: rand.Text(), secret: rand.Text()}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	if s.folder, err = os.MkdirTemp("", "sekali-demo"); err != nil {
		return nil, err
	}
	shopSecret := "whsec_" + base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	if s.shop, err = fixtures.NewShop(shopSecret); err != nil {
		return nil, err
	}
	s.gateway = fixtures.NewMidtransGateway(s.secret)
	s.fakes = []*httptest.Server{httptest.NewServer(s.gateway), httptest.NewServer(s.shop)}
	text := fmt.Sprintf(configuration, adminListen, s.Token, s.secret, s.fakes[0].URL, s.fakes[1].URL, shopSecret)
	if s.config, err = config.Parse(text, s.folder, config.WithSecrets); err != nil {
		return nil, err
	}
	if s.service, err = service.Start(ctx, s.config, zerolog.Nop()); err != nil {
		return nil, err
	}
	return s, nil
}

// AdminURL is where the console and the API are.
func (s *Stage) AdminURL() string { return "http://" + s.service.AdminAddress }

// Close stops everything and removes the ledger.
func (s *Stage) Close() (err error) {
	if s.service != nil {
		err = s.service.Stop()
	}
	for _, fake := range s.fakes {
		fake.Close()
	}
	return errors.Join(err, os.RemoveAll(s.folder))
}

// A payment is one of a buyer's tries at an order.
type payment struct {
	source, ref, id, channel string
	rupiah                   money.Amount
	at                       time.Time
}

func (p payment) amount() money.Amount { return p.rupiah * 100 }

func (p payment) notice(status statemachine.Status) fixtures.Notice {
	return fixtures.Notice{
		Ref: p.ref, PaymentID: p.id, Status: status, Amount: p.amount(), Currency: money.IDR, Channel: p.channel, At: p.at,
	}
}

// register registers a payment's order, as the shop does at checkout.
func (s *Stage) register(p payment) error {
	desk := orderref.Desk{Store: s.service.Store, Config: s.config, Merchant: merchant}
	terms := orderref.Registration{Amount: p.amount().Format(money.IDR), Currency: string(money.IDR), Source: p.source}
	_, err := desk.Register(p.ref, terms, db.Actor{Origin: db.FromShop})
	return err
}

// happen makes a notice true at its provider.
func (s *Stage) happen(source string, notice fixtures.Notice) error {
	if source != midtrans {
		return nil
	}
	return s.gateway.Set(notice)
}

func (s *Stage) sign(source, secret string, notice fixtures.Notice) (fixtures.Callback, error) {
	return fixtures.Senders[source](fixtures.Account{Secret: secret, Production: true}, notice)
}

// await waits for background work to show.
func await(ctx context.Context, what string, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		if over, err := done(); over || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting until %s: %w", what, ctx.Err())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (s *Stage) awaitDeliveries(ctx context.Context) error {
	return await(ctx, "the shop has every event", func() (bool, error) {
		states, err := s.service.Store.DestinationStates(ctx, s.config.DestinationNames())
		return len(states) == 1 && states[0].Backlog == 0, err
	})
}
