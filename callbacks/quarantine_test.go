package callbacks

import (
	"context"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/generic"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

const (
	keyBefore = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	keyAfter  = "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"
	described = `provider = "generic"
		amount_unit = "minor"
		currency = "IDR"
		fields = { ref = ["ref"], id = ["id"], status = ["status"], amount = ["amount"] }
		statuses = { ok = "paid" }
		`
)

func keyedWith(t *testing.T, keys, secret string) *config.Config {
	t.Helper()
	text := "[merchants.shop]\n[sources.s]\nmerchant = 'shop'\nenvironment = 'sandbox'\nsecrets = ['SECRET']\n" + keys
	cfg, err := config.Parse(strings.ReplaceAll(text, "SECRET", secret), t.TempDir(), config.WithSecrets)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// sentAnHourAgo is a callback that the source would have accepted then.
func sentAnHourAgo(t *testing.T, source *config.Source) *providers.Request {
	t.Helper()
	account := fixtures.Account{Secret: keyAfter, Path: source.Path(), Keys: source.Texts()}
	if source.ProviderName == generic.Kind.Name {
		account.Keys = generic.SampleKeys(source.Settings)
	}
	then := time.Now().Add(-time.Hour)
	sent, err := fixtures.Senders[source.ProviderName](account, fixtures.Notice{
		Ref: "INV-1", PaymentID: "p1", Status: statemachine.Paid, Amount: 1000000, Currency: money.IDR, At: then,
	})
	if err != nil {
		t.Fatal(err)
	}
	return &providers.Request{Path: source.Path() + sent.Service, Service: sent.Service, Header: sent.Header, Body: sent.Body, ReceivedAt: then}
}

func TestARejectedCallbackIsJudgedAgainAsOfItsReceipt(t *testing.T) {
	for name, c := range map[string]struct {
		keys string
		want db.Outcome
	}{
		"midtrans":          {`provider = "midtrans"`, db.Applied},
		"xendit":            {`provider = "xendit"`, db.Applied},
		"doku":              {`provider = "doku"`, db.Applied},
		"tripay":            {`provider = "tripay"`, db.Applied},
		"duitku":            {"provider = 'duitku'\nmerchant_id = 'D1'", db.Applied},
		"adyen":             {"provider = 'adyen'\ncapture = 'automatic'\nbasic_user = 'adyen'\nbasic_password = 'SECRET'", db.Applied},
		"token":             {described + `proof = { type = "token", header = "Authorization", prefix = "Bearer " }`, db.Applied},
		"url":               {described + `proof = { type = "url" }`, db.Applied},
		"a timed signature": {described + `proof = { type = "standard_webhooks" }`, db.Applied},
		"a redacted body":   {`provider = "stripe"`, db.Rejected},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store, err := db.Open(t.Context(), filepath.Join(t.TempDir(), "sekali.db"))
			if err != nil {
				t.Fatal(err)
			}
			defer store.Close()
			pipeline, before, after := NewPipeline(store, zerolog.Nop()), keyedWith(t, c.keys, keyBefore), keyedWith(t, c.keys, keyAfter)
			pipeline.Receive(before.Sources["s"], sentAnHourAgo(t, after.Sources["s"]))
			stopped, stop := context.WithCancel(t.Context())
			stop()
			pipeline.StoreRejections(stopped, before)

			kept, err := store.Quarantined(t.Context(), db.CallbackFilter{}, db.Page{})
			if err != nil || len(kept.Items) != 1 {
				t.Fatalf("quarantined: %v, %v", kept, err)
			}
			written := fmt.Sprintf("%+v %s", kept.Items[0], kept.Items[0].Body)
			for _, secret := range []string{keyAfter, base64.StdEncoding.EncodeToString([]byte("adyen:" + keyAfter)), "_secret_sample"} {
				if strings.Contains(written, secret) {
					t.Errorf("%s is in %s", secret, written)
				}
			}
			for _, step := range []struct {
				cfg  *config.Config
				want db.Outcome
			}{{before, db.Rejected}, {after, c.want}} {
				done, err := pipeline.Reprocess(t.Context(), step.cfg, db.CallbackFilter{})
				if err != nil || len(done) != 1 || done[0].Outcome != step.want {
					t.Fatalf("got %+v, %v; want %s", done, err, step.want)
				}
			}
		})
	}
}
