package simulation

import (
	"fmt"
	"slices"

	"github.com/sekali/sekali/money"
)

// The model works out an order's end from the set of facts that reached sekali, where the fold goes step by step.
// It is written from the documented rules and takes nothing from statemachine, not even the words.

const (
	pending    = "pending"
	failed     = "failed"
	authorized = "authorized"
	expired    = "expired"
	cancelled  = "cancelled"
	paid       = "paid"
	reversed   = "reversed"
	refunded   = "refunded"
)

var ranks = []string{pending, failed, authorized, expired, cancelled, paid, reversed}

// A balance is where a payment or an order ends. An empty status means that the ledger has never heard of it.
type balance struct {
	status           string
	amount, refunded money.Amount
}

func (b balance) label(currency money.Currency) string {
	return fmt.Sprintf("%s %s-%s", b.status, b.amount.Format(currency), b.refunded.Format(currency))
}

func (p *payment) model() balance {
	end, said := balance{amount: p.amount}, map[string]bool{}
	for _, f := range p.facts {
		switch {
		case !f.known():
		case f.status != refunded:
			said[f.status] = true
		case p.provider.bareRefunds:
			end.refunded += f.refunds[len(f.refunds)-1]
		default:
			said[paid] = true
			end.refunded = max(end.refunded, sum(f.refunds))
		}
	}
	if said[failed] && p.provider.finalFailures {
		said[authorized] = false
	}
	for _, status := range ranks {
		if said[status] {
			end.status = status
		}
	}
	if end.status != paid {
		end.refunded = 0
	}
	return end
}

func sum(amounts []money.Amount) (total money.Amount) {
	for _, amount := range amounts {
		total += amount
	}
	return total
}

// A verdict is what the model says of an order. Its balance's amount is what was paid.
type verdict struct {
	balance
	// mustFulfil and mayFulfil differ where money that has gone back could have covered the order for a while.
	mustFulfil, mayFulfil bool
	exceptions            []string
}

// totals are an order's payments added up.
type totals struct {
	has                                     map[string]bool
	paid, refunded, everPaid, standing, due money.Amount
	smallestStanding                        money.Amount
	foreign                                 bool
}

func (t totals) net() money.Amount { return t.paid - t.refunded }

func (t totals) covered() bool { return t.standing > 0 && t.standing >= t.due }

func (o *order) totals() totals {
	t := totals{has: map[string]bool{}, smallestStanding: money.Max}
	for _, p := range o.payments {
		end := p.model()
		if p.currency != money.IDR {
			t.foreign = t.foreign || end.status == paid
			continue
		}
		if end.status != "" {
			t.has[end.status] = true
		}
		if end.status == paid || end.status == reversed {
			t.everPaid, t.due = t.everPaid+end.amount, max(t.due, end.amount)
		}
		if end.status == paid {
			t.paid, t.refunded = t.paid+end.amount, t.refunded+end.refunded
		}
		if end.status == paid && end.refunded < end.amount {
			t.standing, t.smallestStanding = t.standing+end.amount, min(t.smallestStanding, end.amount)
		}
	}
	if o.registration != never {
		t.due = o.amount
	}
	return t
}

func (o *order) model() verdict {
	t := o.totals()
	v := verdict{balance: balance{o.status(t), t.paid, t.refunded}}
	if o.contradicted {
		v.exceptions = []string{"conflict"}
	}
	if o.open {
		return v
	}
	unknown := o.merchant == strict && o.registration == never
	// Until a lenient merchant registers an order, any payment covers it.
	anyPaymentCovers := o.merchant == lenient && o.registration != first
	v.mustFulfil = t.covered() && !unknown
	v.mayFulfil = t.everPaid > 0 && !unknown && (t.everPaid >= t.due || anyPaymentCovers)

	overpaid, underpaid := t.net() > t.due, t.standing > 0 && !t.covered()
	double := overpaid && t.standing-t.smallestStanding >= t.due
	for kind, open := range map[string]bool{
		"double_payment":    double,
		"amount_mismatch":   o.registration != never && !double && (overpaid || underpaid),
		"unknown_order":     unknown && t.standing > 0,
		"currency_mismatch": t.foreign,
	} {
		if open {
			v.exceptions = append(v.exceptions, kind)
		}
	}
	slices.Sort(v.exceptions)
	return v
}

func (o *order) status(t totals) string {
	switch {
	case o.registration == never && len(t.has) == 0:
		return ""
	case o.open:
		return "open"
	case t.covered() && t.net() >= t.due:
		return paid
	case t.covered():
		return "partially_refunded"
	case t.standing > 0:
		return "partially_paid"
	case t.paid > 0:
		return refunded
	case t.has[authorized]:
		return authorized
	case t.has[reversed]:
		return reversed
	case o.cancelled:
		return cancelled
	case o.expiresLater, t.has[pending], !t.has[expired] && !t.has[cancelled]:
		return pending
	case t.has[cancelled]:
		return cancelled
	}
	return expired
}
