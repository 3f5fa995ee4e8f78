package statemachine

import "github.com/sekali/sekali/money"

// Totals sum up an order's payments, so that one payment can change without the others being read.
type Totals struct {
	Paid        money.Amount `json:"paid,omitempty"`
	Refunded    money.Amount `json:"refunded,omitempty"`
	ChargedBack money.Amount `json:"charged_back,omitempty"`
	// Standing is the sum of the paid payments not wholly refunded or charged back.
	Standing money.Amount `json:"standing,omitempty"`

	Largest  extreme `json:"largest,omitzero"`  // of the paid and reversed payments
	Smallest extreme `json:"smallest,omitzero"` // of the standing payments, negated

	// Each of these counts payments.
	Pending      int `json:"pending,omitempty"`
	Authorized   int `json:"authorized,omitempty"`
	Expired      int `json:"expired,omitempty"`
	Cancelled    int `json:"cancelled,omitempty"`
	Reversed     int `json:"reversed,omitempty"`
	OpenDisputes int `json:"open_disputes,omitempty"`
	LostDisputes int `json:"lost_disputes,omitempty"`
	Late         int `json:"late,omitempty"`
	Foreign      int `json:"foreign,omitempty"` // standing, but in another currency than the order's
}

// extreme tracks the greatest of a changing set of amounts. Once its ties are all gone, only a recount finds the next.
type extreme struct {
	Amount  money.Amount `json:"amount,omitempty"`
	Ties    int          `json:"ties,omitempty"`
	Members int          `json:"of,omitempty"`
}

func (e *extreme) count(amount money.Amount, sign int) {
	e.Members += sign
	switch {
	case e.Members == 0:
		*e = extreme{}
	case sign > 0 && (e.Members == 1 || amount > e.Amount):
		e.Amount, e.Ties = amount, 1
	case amount == e.Amount:
		e.Ties += sign
	}
}

func (e *extreme) lost() bool { return e.Members > 0 && e.Ties == 0 }

// count adds a payment to the totals, or with sign -1 takes it out.
func (t *Totals) count(p *Payment, currency money.Currency, sign int) {
	if p.Currency != "" && p.Currency != currency {
		if p.Stands() {
			t.Foreign += sign
		}
		return
	}
	amount, factor := p.Amount(), money.Amount(sign)
	switch p.Status() {
	case Pending:
		t.Pending += sign
	case Authorized:
		t.Authorized += sign
	case Expired:
		t.Expired += sign
	case Cancelled:
		t.Cancelled += sign
	case Reversed:
		t.Reversed += sign
		t.Largest.count(amount, sign)
	case Paid:
		t.Paid += factor * amount
		t.Refunded += factor * p.Refunded()
		t.ChargedBack += factor * p.ChargedBack()
		t.Largest.count(amount, sign)
	default:
	}
	if p.Stands() {
		t.Standing += factor * amount
		t.Smallest.count(-amount, sign)
		if p.Late() {
			t.Late += sign
		}
	}
	if p.has(Dispute, DisputeOpen) {
		t.OpenDisputes += sign
	}
	if p.ChargebackTotal > 0 || p.has(Dispute, DisputeLost) || p.has(Dispute, DisputeFinallyLost) {
		t.LostDisputes += sign
	}
}
