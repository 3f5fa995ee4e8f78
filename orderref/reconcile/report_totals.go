package reconcile

import (
	"errors"
	"maps"
	"slices"

	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/orderref/reconcile/report"
	"github.com/sekali/sekali/statemachine"
)

// sums are Totals in the making.
type sums struct {
	gross, refunds, chargebacks, fees, tax, net, payouts money.Amount
	// uncosted counts payments with neither fee nor net, and unstated those of which an unknown part went back.
	uncosted, unstated int
	overflowed         bool
}

func (s *sums) add(total *money.Amount, amount money.Amount) {
	const most = 1 << 62
	*total += amount
	s.overflowed = s.overflowed || *total > most || *total < -most
}

func (m *matcher) sumsIn(currency money.Currency) *sums {
	if m.sums[currency] == nil {
		m.sums[currency] = &sums{}
	}
	return m.sums[currency]
}

// count adds a row to the totals, if it moved money.
func (m *matcher) count(row *fileRow) {
	if row.Status != statemachine.Paid && !row.pays() {
		return
	}
	s, gross := m.sumsIn(row.Currency), row.Gross.Amount
	var effect money.Amount
	switch row.Kind {
	case report.Payment:
		s.add(&s.gross, gross)
		effect = gross
		if !row.Fee.Known && !row.Net.Known {
			s.uncosted++
		}
	case report.Release:
		s.add(&s.gross, -gross)
		effect = -gross
	case report.Refund:
		s.add(&s.refunds, gross)
		effect = -gross
	case report.RefundUndone:
		s.add(&s.refunds, -gross)
		effect = gross
	case report.Dispute, report.Reversal:
		s.add(&s.chargebacks, gross)
		effect = -gross
	case report.DisputeUndone, report.ReversalUndone:
		s.add(&s.chargebacks, -gross)
		effect = gross
	case report.Payout:
		s = m.sumsIn(row.NetCurrency)
		if row.Net.Known {
			gross = -row.Net.Amount
		} else {
			gross = max(gross, -gross)
		}
		s.add(&s.payouts, gross)
		return
	case report.Other:
		return
	}
	s = m.sumsIn(row.NetCurrency)
	s.add(&s.fees, row.Fee.Amount)
	s.add(&s.tax, row.Tax.Amount)
	if row.Net.Known {
		s.add(&s.net, row.Net.Amount)
	} else if row.Currency == row.NetCurrency {
		s.add(&s.net, effect-row.Fee.Amount-row.Tax.Amount)
	}
}

// countCosts adds the fee and tax of a row that was counted before they were known.
func (m *matcher) countCosts(row *fileRow) {
	if !row.pays() {
		return
	}
	m.sumsIn(row.Currency).uncosted--
	s := m.sumsIn(row.NetCurrency)
	s.add(&s.fees, row.Fee.Amount)
	s.add(&s.tax, row.Tax.Amount)
	if row.Currency == row.NetCurrency {
		s.add(&s.net, -row.Fee.Amount-row.Tax.Amount)
	} else {
		s.add(&s.net, row.Net.Amount)
	}
}

// countReturned adds what a payment's status says went back, where no row of its own does.
func (m *matcher) countReturned(row *fileRow) {
	s := m.sumsIn(row.Currency)
	if row.Status != statemachine.Refunded {
		s.unstated++
		return
	}
	s.add(&s.refunds, row.Gross.Amount)
	if row.Currency == row.NetCurrency {
		s.add(&s.net, -row.Gross.Amount)
	}
}

func decimal(amount money.Amount, currency money.Currency) Decimal {
	return Decimal(amount.Format(currency))
}

// addUp writes the totals.
func (m *matcher) addUp() error {
	m.run.Totals = []Totals{}
	uncosted, unstated := 0, 0
	for _, currency := range slices.Sorted(maps.Keys(m.sums)) {
		s := m.sums[currency]
		if s.overflowed {
			return errors.New("the report holds more money than can be added up: check that its amount column is the right one")
		}
		uncosted, unstated = uncosted+s.uncosted, unstated+s.unstated
		if *s == (sums{}) {
			continue
		}
		m.run.Totals = append(m.run.Totals, Totals{
			Currency: currency, Gross: decimal(s.gross, currency), Refunds: decimal(s.refunds, currency),
			Chargebacks: decimal(s.chargebacks, currency), Fees: decimal(s.fees, currency), Tax: decimal(s.tax, currency),
			Net: decimal(s.net, currency), Payouts: decimal(s.payouts, currency),
		})
	}
	if uncosted > 0 {
		m.note("The report gives no fee for %d of its payments, so net is before their fees.", uncosted)
	}
	if unstated > 0 {
		m.note("The report shows %d of its payments partly refunded or charged back, with no amount. The totals leave that out.", unstated)
	}
	return nil
}
