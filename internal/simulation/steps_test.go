package simulation

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/orderref"
	"github.com/sekali/sekali/orderref/reconcile"
)

// A step is one request of a provider, the shop or an operator. One that fails is made again later, as they would.
type step func(*node) error

var errUnavailable = errors.New("a callback was answered 503")

// post signs a notice about a payment, and returns its outcome.
func (w *world) post(n *node, p *payment, secret string, notice fixtures.Notice) (db.Outcome, error) {
	account := w.accounts[p.source()]
	account.Secret = secret
	callback, err := fixtures.Senders[p.provider.kind](account, notice)
	if err != nil {
		return "", err
	}
	outcome, reply := n.pipeline.Receive(w.config.Sources[p.source()], &providers.Request{
		Path: account.Path + callback.Service, Service: callback.Service, Header: callback.Header, Body: callback.Body,
		ReceivedAt: time.Now(),
	})
	switch success := reply.Status == http.StatusOK; {
	case reply.Status == http.StatusServiceUnavailable:
		w.refused.Add(1)
		return "", errUnavailable
	case success != (secret == genuineSecret):
		w.broke(moneyIsKept, p.order, "%s signed with %s was answered %d, %s", notice.Status, secret, reply.Status, outcome)
	case success:
		w.acknowledged.Add(1)
	}
	return outcome, nil
}

// happen moves the payment on to the fact at its status API, unless it is further already.
func (w *world) happen(f *fact) error {
	p := f.payment
	p.mutex.Lock()
	defer p.mutex.Unlock()
	reached := slices.Index(p.facts, f) + 1
	if !p.provider.hasGateway() || reached <= p.happened {
		return nil
	}
	p.happened = reached
	return w.fakes.Load().gateways[p.source()].Set(f.notice())
}

// callback sends a fact. With witness, another connection looks for its payment as soon as it is acknowledged.
func (w *world) callback(f *fact, witness bool) step {
	p := f.payment
	return func(n *node) error {
		if err := w.happen(f); err != nil {
			return err
		}
		outcome, err := w.post(n, p, genuineSecret, f.notice())
		if err != nil {
			return err
		}
		p.mutex.Lock()
		f.outcomes = append(f.outcomes, string(outcome))
		p.mutex.Unlock()
		if witness && outcome != db.Held {
			stored, err := w.beside.store.Order(w.t.Context(), p.order.merchant, p.order.ref)
			if !slices.ContainsFunc(stored.Payments, func(shown view.Payment) bool { return shown.Source == p.source() }) {
				w.broke(durable, p.order, "%s of %s was answered %s, and its payment is not stored (%v)", f.status, p.id, outcome, err)
			}
		}
		return nil
	}
}

// repeat sends a fact that the ledger has settled.
func (w *world) repeat(f *fact) step {
	p, want := f.payment, db.Duplicate
	if f.status == refunded && p.model().status != paid {
		want = db.Held
	}
	return w.expect(idempotent, want, p, genuineSecret, f.notice())
}

// forgery claims the payment without the secret.
func (w *world) forgery(p *payment) step {
	return w.expect(moneyIsKept, db.Rejected, p, forgedSecret, (&fact{payment: p, status: paid}).notice())
}

// contradiction says that a settled payment was for another amount.
func (w *world) contradiction(f *fact) step {
	notice := f.notice()
	notice.Amount += 7 * rupiah
	return w.expect(moneyIsKept, db.Conflict, f.payment, genuineSecret, notice)
}

func (w *world) expect(promise string, want db.Outcome, p *payment, secret string, notice fixtures.Notice) step {
	return func(n *node) error {
		notice.At = time.Now()
		got, err := w.post(n, p, secret, notice)
		if err == nil && got != want {
			w.broke(promise, p.order, "a last %s of %s was answered %s, want %s", notice.Status, p.id, got, want)
		}
		return err
	}
}

func (w *world) register(o *order) step {
	terms := orderref.Registration{Currency: string(money.IDR), Open: o.open}
	if !o.open {
		terms.Amount = o.amount.Format(money.IDR)
	}
	if o.expiresLater {
		terms.ExpiresAt = time.Now().AddDate(0, 1, 0).Format(time.RFC3339)
	}
	return func(n *node) error {
		desk, by := orderref.Desk{Store: n.store, Config: w.config, Merchant: o.merchant}, db.Actor{Origin: db.FromShop}
		if _, err := desk.Register(o.ref, terms, by); err != nil || !o.cancelled {
			return err
		}
		return n.store.Cancel(o.merchant, o.ref, by)
	}
}

// lookUp is `sekali lookup`, after the fact has happened.
func (w *world) lookUp(f *fact) step {
	return func(*node) error {
		asker, err := reconcile.NewAsker(w.beside.store, w.config.Sources[f.payment.source()], zerolog.Nop())
		if err := errors.Join(err, w.happen(f)); err != nil {
			return err
		}
		found, err := asker.Order(w.t.Context(), f.payment.order.ref)
		if err == nil && found.Result != reconcile.LookupFound {
			return fmt.Errorf("look-up: %s: %s", found.Result, found.Detail)
		}
		if err == nil {
			w.lookups.Add(1)
		}
		return err
	}
}

// report is `sekali reconcile --apply` on a file that lists payments of one source, all made on one day.
func (w *world) report(source, day string, facts []*fact) step {
	var rows strings.Builder
	rows.WriteString("Order,Payment,Amount,Currency,Status,Time\n")
	for _, f := range facts {
		p := f.payment
		fmt.Fprintf(&rows, "%s,%s,%d,IDR,paid,%s 12:00:00\n", p.order.ref, p.id, p.amount/rupiah, day)
	}
	path := filepath.Join(w.reports, source+".csv")
	w.must(os.WriteFile(path, []byte(rows.String()), 0o600))
	return func(*node) error {
		for _, f := range facts {
			if err := w.happen(f); err != nil {
				return err
			}
		}
		run, err := reconcile.Reconcile(w.t.Context(), w.beside.store, reconcile.Request{
			Source: w.config.Sources[source], Files: []string{path}, Columns: "ref=Order,id=Payment,time=Time",
			From: day, To: day, Apply: true,
		})
		if err == nil {
			w.booked.Add(int64(run.Actions[reconcile.Booked]))
			run.Close()
		}
		return err
	}
}
