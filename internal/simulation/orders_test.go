package simulation

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

const rupiah money.Amount = 100

// A registration says when the shop registers an order.
type registration string

const (
	never     registration = "never"
	first     registration = "first"
	meanwhile registration = "among its callbacks"
	last      registration = "last"
)

// An order is invented whole, with all that will happen to it.
type order struct {
	merchant, ref      string
	amount             money.Amount
	registration       registration
	open, expiresLater bool
	// cancelled orders are cancelled as soon as they are registered.
	cancelled bool
	// contradicted is set once a callback has given one of its payments another amount.
	contradicted bool
	// payments has at most one for each source.
	payments []*payment
}

type payment struct {
	order       *order
	provider    *provider
	id, channel string
	amount      money.Amount
	currency    money.Currency
	// facts are in the order in which they happen at the provider.
	facts []*fact

	// mutex guards happened, and the outcomes of its facts.
	mutex    sync.Mutex
	happened int
}

// A fact is one thing that a provider says of a payment.
type fact struct {
	payment *payment
	status  string
	// refunds are those so far, where the status is refunded.
	refunds []money.Amount
	// copies is how often its callback arrives, and 0 where it is lost.
	copies             int
	lookedUp, reported bool
	// outcomes are those that it was acknowledged with.
	outcomes []string
}

func (f *fact) known() bool { return f.copies > 0 || f.lookedUp || f.reported }

func (f *fact) notice() fixtures.Notice {
	p := f.payment
	return fixtures.Notice{
		Ref: p.order.ref, PaymentID: p.id, Status: statemachine.Status(f.status), Amount: p.amount, Currency: p.currency,
		Channel: p.channel, Refunds: f.refunds, At: time.Now(),
	}
}

func (p *payment) source() string { return p.provider.sourceOf(p.order.merchant) }

func (p *payment) latest() *fact { return p.facts[len(p.facts)-1] }

// String tells the order's story, for a failure.
func (o *order) String() string {
	var story strings.Builder
	fmt.Fprintf(&story, "order %q of %s for %s: registered %s, open %t, expires later %t, cancelled %t",
		o.ref, o.merchant, o.amount.Label(money.IDR), o.registration, o.open, o.expiresLater, o.cancelled)
	for _, p := range o.payments {
		fmt.Fprintf(&story, "\n  %s %s %s %s", p.source(), p.id, p.channel, p.amount.Label(p.currency))
		p.mutex.Lock()
		for _, f := range p.facts {
			fmt.Fprintf(&story, "\n    %s %v: %d copies, looked up %t, reported %t, answered %v",
				f.status, f.refunds, f.copies, f.lookedUp, f.reported, f.outcomes)
		}
		p.mutex.Unlock()
	}
	return story.String()
}

// An inventor makes every random choice of a run, from one goroutine.
type inventor struct {
	*rand.Rand
	accounts map[string]fixtures.Account
	made     int
}

func (i *inventor) oneIn(n int) bool { return i.IntN(n) == 0 }

func pick[T any](i *inventor, choices ...T) T { return choices[i.IntN(len(choices))] }

// orders invents orders until they have so many callbacks between them.
func (i *inventor) orders(callbacks int) (orders []*order) {
	for callbacks > 0 {
		o := i.order()
		orders = append(orders, o)
		for _, p := range o.payments {
			for _, f := range p.facts {
				callbacks -= f.copies
			}
		}
	}
	return orders
}

func (i *inventor) order() *order {
	i.made++
	o := &order{
		merchant: pick(i, merchants...), ref: fmt.Sprintf("INV-%08x-%d", i.Uint32(), i.made),
		amount: money.Amount(1+i.IntN(500)) * 1000 * rupiah, registration: pick(i, never, first, first, meanwhile, last),
	}
	if o.registration == first {
		o.open = i.oneIn(12)
		o.cancelled = !o.open && i.oneIn(10)
	}
	o.expiresLater = o.registration != never && !o.open && i.oneIn(6)
	for _, at := range i.Perm(len(simulated))[:pick(i, 1, 1, 1, 2, 2, 3)] {
		if p := i.payment(o, simulated[at]); len(p.facts) > 0 {
			o.payments = append(o.payments, p)
		}
	}
	return o
}

func (i *inventor) payment(o *order, at *provider) *payment {
	p := &payment{
		order: o, provider: at, id: fmt.Sprintf("pi_%016x", i.Uint64()), channel: pick(i, at.channels...),
		amount: pick(i, o.amount, o.amount, o.amount, o.amount/2, o.amount/2, o.amount+500*rupiah), currency: money.IDR,
	}
	// An order that is not registered yet takes the currency of its first payment.
	if at.dollars && o.registration == first && !o.open && i.oneIn(10) {
		p.currency = "USD"
		i.add(p, paid)
		return p
	}
	pays := !i.oneIn(3)
	for _, status := range ranks[:slices.Index(ranks, paid)] {
		if voids := status == cancelled && at.voidingCancels && pays; !voids && (i.oneIn(4) || !pays && i.oneIn(3)) {
			i.add(p, status)
		}
	}
	if pays {
		i.add(p, paid)
		i.takeBack(p)
	}
	return p
}

// takeBack sometimes refunds or reverses a payment that has just been paid.
func (i *inventor) takeBack(p *payment) {
	switch i.IntN(8) {
	case 0:
		// Providers differ in what a void with no payment is, so the payment is never lost.
		p.latest().copies = max(p.latest().copies, 1)
		i.add(p, reversed)
	case 1:
		i.add(p, refunded, p.amount)
	case 2, 3:
		quarter := p.amount / 4
		refunds := []money.Amount{quarter, quarter, 2 * quarter}
		for n := range 1 + i.IntN(len(refunds)) {
			if !i.add(p, refunded, refunds[:n+1]...) {
				return
			}
		}
	}
}

// add gives the payment one more fact, if its provider has a callback for it.
func (i *inventor) add(p *payment, status string, refunds ...money.Amount) bool {
	f := &fact{payment: p, status: status, refunds: refunds, copies: pick(i, 0, 1, 1, 1, 1, 2, 2, 4)}
	if _, err := fixtures.Senders[p.provider.kind](i.accounts[p.source()], f.notice()); errors.Is(err, fixtures.ErrUnsupported) {
		return false
	}
	p.facts = append(p.facts, f)
	return true
}
