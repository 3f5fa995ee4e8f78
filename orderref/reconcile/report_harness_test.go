package reconcile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/orderref"
	sm "github.com/sekali/sekali/statemachine"
)

func TestMain(m *testing.M) { os.Exit(testenv.OnEachDatabase(m)) }

// books is a ledger with one source, which has no keys and so cannot be asked.
type books struct {
	*testing.T
	store  *db.Store
	config *config.Config
	source *config.Source
}

func newBooks(t *testing.T, provider string, keys ...string) *books {
	t.Helper()
	b := &books{T: t}
	var err error
	b.config, err = config.Load(b.file("sekali.toml", fmt.Sprintf(`[merchants.shop]
api_tokens = ["shop-api-token-0123456789"]
[sources.gateway]
merchant = "shop"
provider = %q
environment = "sandbox"
secrets = ["env:UNUSED"]
%s`, provider, strings.Join(keys, "\n"))), config.WithoutSecrets)
	b.must(err)
	b.source = b.config.Sources["gateway"]
	b.store, err = db.Open(t.Context(), testenv.Database(t))
	b.must(err)
	t.Cleanup(func() { b.store.Close() })
	return b
}

func (b *books) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *books) file(name, content string) string {
	path := filepath.Join(b.TempDir(), name)
	b.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// paid is a payment made in September 2026, at a day and time in Jakarta such as "02 10:00".
func paid(ref, id string, rupiah money.Amount, at string) sm.Observation {
	moment, _ := time.Parse(time.RFC3339, "2026-09-"+strings.Replace(at, " ", "T", 1)+":00+07:00")
	return sm.Observation{
		Ref: ref, IDs: []string{id}, Status: sm.Paid, Currency: money.IDR, Amount: rupiah * 100, Captured: true,
		Details: sm.Details{PaidAt: moment},
	}
}

func refunded(id, refund string, rupiah money.Amount) sm.Observation {
	return sm.Observation{
		IDs: []string{id}, Currency: money.IDR, Parts: []sm.Part{{Kind: sm.Refund, ID: refund, State: sm.PartSucceeded, Amount: rupiah * 100}},
	}
}

func (b *books) hear(observations ...sm.Observation) (last db.Outcome) {
	b.Helper()
	for _, o := range observations {
		result, err := b.store.Record(&db.Message{
			Source: b.source.Ledger, Origin: db.FromCallback, ReceivedAt: time.Now(), Body: []byte("{}"), Items: []db.Item{{Observation: o}},
		})
		b.must(err)
		last = result.Outcome
	}
	return last
}

// register registers an order of 100 rupiah.
func (b *books) register(ref string) {
	b.Helper()
	desk := orderref.Desk{Store: b.store, Config: b.config, Merchant: "shop"}
	_, err := desk.Register(ref, orderref.Registration{Amount: "100", Currency: "IDR"}, db.Actor{Origin: db.FromShop})
	b.must(err)
}

func (b *books) try(request Request, contents ...string) (*Run, error) {
	request.Source = b.source
	for i, content := range contents {
		request.Files = append(request.Files, b.file(fmt.Sprintf("report%d.csv", i+1), content))
	}
	run, err := Reconcile(b.Context(), b.store, request)
	if err == nil {
		b.Cleanup(run.Close)
	}
	return run, err
}

// expect reconciles, and compares the count of matched rows and each finding's kind, order and action.
func (b *books) expect(want string, request Request, contents ...string) *Run {
	b.Helper()
	run, err := b.try(request, contents...)
	b.must(err)
	got := fmt.Sprintf("%d/%d", run.Matched, run.Rows)
	for _, f := range run.Kept {
		got += strings.TrimRight(fmt.Sprintf(", %s %s %s", f.Kind, f.OrderRef, f.Action), " ")
	}
	if got != want {
		b.Errorf("got  %s\nwant %s\n%+v", got, want, run.Kept)
	}
	return run
}

func (b *books) expectOpen(want int) {
	b.Helper()
	open, err := b.store.Exceptions(b.Context(), db.ExceptionFilter{
		Merchants: []string{"shop"}, Status: db.ExceptionOpen, Kind: sm.ReportMismatch,
	}, db.Page{})
	if b.must(err); len(open.Items) != want {
		b.Errorf("%d mismatches are open, want %d: %+v", len(open.Items), want, open.Items)
	}
}

func (b *books) order(ref string) *sm.Order {
	orders, err := b.store.OrdersNamed(b.Context(), "shop", []string{ref})
	b.must(err)
	return orders[ref]
}

// midtransReport writes rows of reference, type, amount, status, id, and day and time.
func midtransReport(rows ...string) string {
	text := "Order ID,Transaction type,Amount,Transaction status,Transaction ID,Settlement time\n"
	for _, row := range rows {
		at := strings.LastIndex(row, ",") + 1
		text += row[:at] + "2026-09-" + row[at:] + ":00\n"
	}
	return text
}

const (
	stripeHeader = "reporting_category,gross,fee,net,currency,payment_intent_id,source_id,payment_metadata[order_id]\n"
	xenditHeader = "Status,Type,Channel,Reference,Amount,Total Fee,Product ID,Invoice ID\n"
	adyenHeader  = "Psp Reference,Merchant Reference,Type,Modification Reference,Gross Currency,Gross Debit (GC),Gross Credit (GC)\n"
)

var applying = Request{Apply: true}
