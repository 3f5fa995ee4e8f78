package statemachine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sekali/sekali/money"
)

// Limits on one observation and one payment.
const (
	MaxText  = 255 // characters in a reference, an id or a detail
	MaxIDs   = 8
	MaxParts = 1000
)

// Whole stands for "all of the payment" where a provider reports a refund or dispute with no amount.
const Whole = money.Max

// An Observation is what one callback, look-up, report row or operator says about one payment.
type Observation struct {
	// Ref is the order reference as the provider has it. It is empty where the provider names no order,
	// or names something else, such as a refund's own reference.
	Ref string `json:"ref,omitempty"`
	// BaseRef is Ref without a suffix that the provider may have added.
	BaseRef string `json:"base_ref,omitempty"`
	// IDs name this payment and no other, the best known first.
	IDs []string `json:"ids,omitempty"`
	// Parents name what the payment was made under, such as a session, which other payments may share.
	// A refund or dispute with no IDs goes to the one paid payment under its first parent.
	Parents []string `json:"parents,omitempty"`
	// Transfer is set where the provider may give the one entry of IDs to several payments.
	Transfer Transfer `json:"transfer,omitzero"`

	// Status is empty where only parts or running totals are reported.
	Status Status `json:"status,omitempty"`
	// Voids marks a failure or cancellation that takes a completed payment back.
	Voids bool `json:"voids,omitempty"`
	// Final marks a failure that also ends an authorisation.
	Final bool `json:"final,omitempty"`

	Currency money.Currency `json:"currency,omitempty"`
	// Amount is the payment's own total less Fee, or 0 if not stated. Beside a refund or dispute it implies paid.
	Amount money.Amount `json:"amount,omitempty"`
	// Fee is what the buyer paid on top of Amount.
	Fee money.Amount `json:"fee,omitempty"`
	// Captured says that Amount was really taken, and not merely asked for.
	Captured bool `json:"captured,omitempty"`

	Parts []Part `json:"parts,omitempty"`
	// RefundTotal is the provider's running total of refunds.
	RefundTotal money.Amount `json:"refund_total,omitempty"`
	// ChargebackTotal is the running total returned to the buyer as of a chargeback, earlier refunds included.
	ChargebackTotal money.Amount `json:"chargeback_total,omitempty"`
	// Released is what a partial capture left over, where the provider also reports that as a refund. It is no part
	// of Amount or RefundTotal.
	Released money.Amount `json:"released,omitempty"`

	Details
}

// A Part is one capture, refund or dispute.
type Part struct {
	Kind   PartKind     `json:"kind"`
	ID     string       `json:"id"`
	State  PartState    `json:"state"`
	Amount money.Amount `json:"amount,omitempty"`
}

// Details describe a payment without deciding anything. Any may be empty.
type Details struct {
	Channel  string    `json:"channel,omitempty"`
	Bank     string    `json:"bank,omitempty"`
	VANumber string    `json:"va_number,omitempty"`
	RRN      string    `json:"rrn,omitempty"`
	PaidAt   time.Time `json:"paid_at,omitzero"`
}

func (p Part) rank() int { return slices.Index(partRanks[p.Kind], p.State) }

// Keys lists what the observation says, one entry for each fact. With the order and the payment, each is a unique key.
func (o *Observation) Keys() []string {
	keys := make([]string, 0, 1+len(o.Parts))
	if o.Status != "" {
		key := string(o.Status)
		if o.Voids {
			key += ":voids"
		}
		if o.Final {
			key += ":final"
		}
		keys = append(keys, key)
	}
	if o.RefundTotal > 0 {
		keys = append(keys, "refund_total:"+strconv.FormatInt(int64(o.RefundTotal), 10))
	}
	if o.ChargebackTotal > 0 {
		keys = append(keys, "chargeback_total:"+strconv.FormatInt(int64(o.ChargebackTotal), 10))
	}
	for _, part := range o.Parts {
		keys = append(keys, string(part.Kind)+":"+string(part.State)+":"+part.ID)
	}
	return keys
}

// Gross is all that the buyer paid, or was asked to.
func (o *Observation) Gross() money.Amount { return o.Amount + o.Fee }

// Returns reports whether the observation is about money going back to the buyer.
func (o *Observation) Returns() bool {
	return o.RefundTotal > 0 || o.ChargebackTotal > 0 ||
		slices.ContainsFunc(o.Parts, func(p Part) bool { return p.Kind != Capture })
}

// Pays reports whether the observation says, or implies, that the payment was made.
func (o *Observation) Pays() bool {
	return o.Status == Paid || o.Amount > 0 && o.Returns() ||
		slices.ContainsFunc(o.Parts, func(p Part) bool { return p.Kind == Capture && p.State != PartPending })
}

// MovesMoney reports whether the observation could change what an order holds.
func (o *Observation) MovesMoney() bool {
	return o.Pays() || o.Returns() || o.Voids || o.Status == Reversed
}

// Check reports why the observation cannot be folded, if it cannot.
func (o *Observation) Check() error {
	switch {
	case len(o.IDs) == 0 && (len(o.Parents) == 0 || o.Status != "" || o.Pays()):
		return errors.New("it names no payment")
	case len(o.IDs) > MaxIDs || len(o.Parents) > MaxIDs || len(o.Parts) > MaxParts:
		return errors.New("it names too many ids or refunds")
	case o.Status != "" && o.Status.rank() < 0:
		return fmt.Errorf("%q is not a payment status", o.Status)
	case o.Status == "" && len(o.Parts) == 0 && !o.Returns():
		return errors.New("it says nothing about the payment")
	case o.Status == Paid && o.Amount == 0:
		return errors.New("it says paid, with no amount")
	case o.PaidAt.Year() < 0 || o.PaidAt.Year() > 9000:
		return errors.New("its time is out of range")
	}
	amounts := []money.Amount{o.Amount, o.Fee, o.RefundTotal, o.ChargebackTotal, o.Released}
	ids := slices.Concat(o.IDs, o.Parents)
	for _, part := range o.Parts {
		if part.rank() < 0 {
			return fmt.Errorf("%q is not a state of a %s", part.State, part.Kind)
		}
		if part.Amount == 0 && part.State == PartSucceeded {
			return fmt.Errorf("its %s has no amount", part.Kind)
		}
		amounts, ids = append(amounts, part.Amount), append(ids, part.ID)
	}
	for _, amount := range amounts {
		if amount < 0 || amount > money.Max {
			return errors.New("an amount is out of range")
		}
		if amount > 0 && amount != Whole && o.Currency == "" {
			return errors.New("it has an amount with no currency")
		}
	}
	if slices.Contains(ids, "") {
		return errors.New("an id is empty")
	}
	for _, text := range append(ids, o.Ref, o.BaseRef, o.Channel, o.Bank, o.VANumber, o.RRN, o.Transfer.Receipt) {
		if err := CheckText(text); err != nil {
			return err
		}
	}
	return nil
}

// CheckText refuses a reference or id that is too long, or that a database or a terminal would not keep as it is.
func CheckText(text string) error {
	if len(text) > MaxText && utf8.RuneCountInString(text) > MaxText {
		return fmt.Errorf("%.40q… is longer than %d characters", text, MaxText)
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%q holds a control character or is not UTF-8", text)
	}
	return nil
}
