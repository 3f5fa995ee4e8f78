package db

import (
	"strings"

	"github.com/sekali/sekali/statemachine"
)

// A stand-in is the payment of an order that was imported as paid, with no payment id. The first payment that a provider
// reports as made on that order is taken to be the same money, and takes its place.
const (
	standInMark = "imported_"
	// unknownSource is the source of a stand-in that any provider may claim. No configured source has such a name.
	unknownSource = "(imported)"
)

func standInID(merchant, ref string) string { return standInMark + digest(merchant, ref) }

func isStandIn(p *statemachine.Payment) bool { return strings.HasPrefix(p.ID, standInMark) }

// standInFor returns the order's stand-in, if an observation from the source shows the payment behind it.
func (t *tx) standInFor(order *orderRow, source string, o *statemachine.Observation) *paymentRow {
	if order == nil || order.StandIn == "" || order.StandIn != source && (order.StandIn != unknownSource || source == ManualSource) {
		return nil
	}
	if len(o.IDs) == 0 || !o.Pays() && !o.Returns() || o.Currency != "" && o.Currency != order.Currency {
		return nil
	}
	if p := t.paymentByName(order.StandIn, standInID(order.Merchant, order.Ref)); p != nil && p.orderID == order.id {
		return p
	}
	return nil
}

// awaits reports whether an observation returns money that neither its payment nor a stand-in shows as paid.
// P is nil for a payment that is not known.
func (t *tx) awaits(source *Source, p *paymentRow, o *statemachine.Observation) bool {
	if !o.Returns() || o.Pays() || p != nil && p.WasPaid {
		return false
	}
	if p != nil {
		return t.standInFor(t.orderByID(p.orderID), source.Name, o) == nil
	}
	_, order := t.orderFor(source, o)
	return t.standInFor(order, source.Name, o) == nil
}

// absorbStandIn makes the step one from the order's stand-in to its payment, which inherits all that was known.
func (s *step) absorbStandIn(o *statemachine.Observation) {
	p := s.payment
	standIn := s.standInFor(s.order, p.Source, o)
	if standIn == nil || p.WasPaid {
		return
	}
	// Until now the payment was counted as a try that had not been paid.
	s.order.Replace(&p.Payment, &statemachine.Payment{}, s.paymentsOf(s.order))
	known := &statemachine.Observation{
		IDs: o.IDs, Status: statemachine.Paid, Amount: standIn.Amount(), Currency: standIn.Currency, Parts: standIn.Parts,
		RefundTotal: standIn.RefundTotal, ChargebackTotal: standIn.ChargebackTotal,
	}
	if o.PaidAt.IsZero() {
		known.PaidAt = standIn.PaidAt
	}
	p.Fold(known)
	p.RefundedOutside = standIn.RefundedOutside
	s.order.StandIn, s.change.PaymentBefore, s.change.Quiet = "", &standIn.Payment, true
	s.applied = p.Status() != statemachine.Paid // it was voided before it was known to be this money

	s.exec(`DELETE FROM payment_names WHERE source = $1 AND name = $2`, standIn.Source, standIn.ID)
	s.exec(`DELETE FROM payments WHERE id = $1`, standIn.id)
	s.paymentsByName.put(standIn.Source, standIn.ID, nil)
}
