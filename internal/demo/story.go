package demo

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/orderref/reconcile"
	"github.com/sekali/sekali/statemachine"
)

// A Story is what happened when the demo was played. Every figure in it was read back from the service or the shop.
type Story struct {
	Steps      []Step           `json:"steps"`
	Orders     []Order          `json:"orders"`
	Exceptions []view.Exception `json:"exceptions"`
	Shop       Shop             `json:"shop"`
	// Findings are the differences between Midtrans's report and the ledger.
	Findings []reconcile.Finding `json:"findings"`
}

// A Step is one thing done to sekali, and what it made of it.
type Step struct {
	Ref     string `json:"order_ref"`
	Source  string `json:"source"`
	What    string `json:"what"`
	Outcome string `json:"outcome"`
}

// An Order is an order at the end, with how often the shop sent its goods.
type Order struct {
	view.Order
	Fulfilled int `json:"fulfilled"`
}

// Shop counts the deliveries that the shop saw.
type Shop struct {
	Requests int `json:"requests"`
	Failed   int `json:"failed"`
	Events   int `json:"events"`
	Repeats  int `json:"repeats"`
}

// A play is a story being played. Its first error sticks, and ends it.
type play struct {
	*Stage
	ctx context.Context
	Story
	err error
}

// Play sends duplicated, reordered, forged and lost callbacks, with a shop that fails now and then.
func (s *Stage) Play(ctx context.Context) (Story, error) {
	const pending, paid, expired = statemachine.Pending, statemachine.Paid, statemachine.Expired
	p, now := &play{Stage: s, ctx: ctx}, time.Now()
	s.shop.FailEvery(4)

	twice := p.checkout(payment{midtrans, "INV-1001", "qris-1001", fixtures.QRIS, 150_000, now})
	p.send(twice, pending, "QRIS pending")
	p.send(twice, paid, "QRIS paid")
	p.resend(twice.notice(paid), "the same again")

	overtaken := p.checkout(payment{midtrans, "INV-1002", "va-1002", fixtures.VirtualAccount, 275_000, now})
	p.send(overtaken, paid, "virtual account paid")
	p.resend(overtaken.notice(pending), "its pending, overtaken")

	abandoned := p.checkout(payment{midtrans, "INV-1003", "qris-1003", fixtures.QRIS, 89_000, now})
	p.send(abandoned, pending, "QRIS pending, then abandoned")
	p.send(payment{xendit, abandoned.ref, "va-1003", fixtures.VirtualAccount, abandoned.rupiah, now}, paid, "paid by virtual account instead")
	p.send(abandoned, expired, "the abandoned QRIS expires")

	forged := p.checkout(payment{midtrans, "INV-1004", "qris-1004", fixtures.QRIS, 1_200_000, now})
	p.send(forged, pending, "QRIS pending")
	p.forge(forged)

	late := p.checkout(payment{midtrans, "INV-1005", "qris-1005", fixtures.QRIS, 64_000, now})
	p.send(late, expired, "QRIS expired")
	p.send(late, paid, "the saved QR image is paid anyway")

	lost := p.checkout(payment{midtrans, "INV-1006", "va-1006", fixtures.VirtualAccount, 499_000, now})
	p.lookUp(lost)

	p.reconcile([]payment{twice, overtaken, late, lost})
	p.do(p.conclude)
	return p.Story, p.err
}

func (p *play) do(action func() error) {
	if p.err == nil {
		p.err = action()
	}
}

func (p *play) checkout(paying payment) payment {
	p.do(func() error { return p.register(paying) })
	return paying
}

// send makes a status true at the provider, and sends its callback.
func (p *play) send(paying payment, status statemachine.Status, what string) {
	p.do(func() error { return p.happen(paying.source, paying.notice(status)) })
	p.post(paying.source, p.secret, paying.notice(status), what, nil)
}

func (p *play) resend(notice fixtures.Notice, what string) {
	p.post(midtrans, p.secret, notice, what, nil)
}

func (p *play) forge(unpaid payment) {
	p.post(midtrans, "a guess", unpaid.notice(statemachine.Paid), "forged: paid, under a guessed key", nil)
	p.post(midtrans, p.secret, unpaid.notice(statemachine.Pending), "forged: a real pending, edited to paid", func(body []byte) []byte {
		return bytes.ReplaceAll(body, []byte(`"pending"`), []byte(`"settlement"`))
	})
}

func (p *play) post(source, secret string, notice fixtures.Notice, what string, edit func([]byte) []byte) {
	p.do(func() error {
		callback, err := p.sign(source, secret, notice)
		if err != nil {
			return err
		}
		if edit != nil {
			callback.Body = edit(callback.Body)
		}
		status, outcome, err := callback.Post(p.ctx, "http://"+p.service.HooksAddress+"/hooks/"+source)
		if err == nil && db.Outcome(outcome) == db.Held {
			outcome, err = p.confirmation()
		}
		p.Steps = append(p.Steps, Step{notice.Ref, source, what, fmt.Sprintf("%d %s", status, outcome)})
		return err
	})
}

// confirmation waits for the status API's word on the latest callback.
func (p *play) confirmation() (outcome string, err error) {
	err = await(p.ctx, "the callback is confirmed", func() (bool, error) {
		latest, err := p.service.Store.Callbacks(p.ctx, db.CallbackFilter{}, db.Page{Limit: 1, Newest: true})
		if err != nil {
			return false, err
		}
		outcome = fmt.Sprintf("%s, confirmed, %s", db.Held, latest.Items[0].Outcome)
		return latest.Items[0].Outcome != db.Held, nil
	})
	return outcome, err
}

// lookUp asks about a payment whose callback never came, as the service does by itself after lookup_after.
func (p *play) lookUp(lost payment) {
	p.do(func() error { return p.happen(lost.source, lost.notice(statemachine.Paid)) })
	p.do(func() error {
		lookups, err := reconcile.LookUpOrder(p.ctx, p.service.Store, p.config, merchant, lost.ref)
		for _, lookup := range lookups {
			p.Steps = append(p.Steps, Step{lost.ref, lookup.Source, "paid, but no callback ever comes",
				fmt.Sprintf("looked up: %s, %s", lookup.Result, lookup.Status)})
		}
		return err
	})
}

// reconcile holds a report of the payments against the ledger. The first is in it with a wrong amount.
func (p *play) reconcile(paid []payment) {
	paid[0].rupiah -= 45_000
	text := "Order ID,Channel,Transaction type,Amount,Transaction status,Transaction ID,Transaction time\n"
	for _, row := range paid {
		text += fmt.Sprintf("%s,%s,Payment,%d,settlement,%s,%s\n",
			row.ref, row.channel, row.rupiah, row.id, row.at.In(providers.Jakarta).Format(time.DateTime))
	}
	path := filepath.Join(p.folder, "midtrans-transactions.csv")
	p.do(func() error { return os.WriteFile(path, []byte(text), 0o600) })
	p.do(func() error {
		run, err := reconcile.Reconcile(p.ctx, p.service.Store, reconcile.Request{
			Source: p.config.Sources[midtrans], Files: []string{path}, By: "demo",
		})
		if err != nil {
			return err
		}
		defer run.Close()
		p.Findings = run.Kept
		return nil
	})
}

func (p *play) conclude() error {
	if err := p.awaitDeliveries(p.ctx); err != nil {
		return err
	}
	tally, store := p.shop.Tally(), p.service.Store
	p.Shop = Shop{tally.Requests, tally.Failed, tally.Taken, tally.Repeats}
	orders, err := store.Orders(p.ctx, []string{merchant}, "", db.Page{})
	if err != nil {
		return err
	}
	for _, order := range orders.Items {
		p.Orders = append(p.Orders, Order{order, tally.Fulfilments[order.Ref]})
	}
	exceptions, err := store.Exceptions(p.ctx, db.ExceptionFilter{Merchants: []string{merchant}, Status: db.ExceptionOpen}, db.Page{})
	p.Exceptions = exceptions.Items
	return err
}
