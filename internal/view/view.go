// Package view holds orders, payments and events in the shape that users see: in the API, in deliveries and in --json.
package view

import (
	"time"

	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// An Order is an order as users see it.
type Order struct {
	Merchant string              `json:"merchant"`
	Ref      string              `json:"ref"`
	Status   statemachine.Status `json:"status"`
	Currency *money.Currency     `json:"currency"`
	// Amount is null until the order is registered, and for an open order.
	Amount            *string   `json:"amount"`
	AmountPaid        string    `json:"amount_paid"`
	AmountRefunded    string    `json:"amount_refunded"`
	AmountChargedBack string    `json:"amount_charged_back"`
	AmountForgiven    string    `json:"amount_forgiven,omitempty"`
	Source            string    `json:"source,omitempty"`
	ExpiresAt         time.Time `json:"expires_at,omitzero"`
	CreatedAt         time.Time `json:"created_at"`
	UpdatedAt         time.Time `json:"updated_at"`
	// Payments is left out of lists and events.
	Payments []Payment `json:"payments,omitzero"`
}

// NewOrder returns the order without its payments.
func NewOrder(o *statemachine.Order, createdAt, updatedAt time.Time) Order {
	order := Order{
		Merchant: o.Merchant, Ref: o.Ref, Status: o.Status(), Currency: OrNull(o.Currency),
		AmountPaid:        o.Totals.Paid.Format(o.Currency),
		AmountRefunded:    o.Totals.Refunded.Format(o.Currency),
		AmountChargedBack: o.Totals.ChargedBack.Format(o.Currency),
		Source:            o.Source, ExpiresAt: Time(o.ExpiresAt), CreatedAt: Time(createdAt), UpdatedAt: Time(updatedAt),
	}
	if o.Registered && !o.Open {
		order.Amount = new(o.Amount.Format(o.Currency))
	}
	if o.Forgiven > 0 {
		order.AmountForgiven = o.Forgiven.Format(o.Currency)
	}
	return order
}

// A Payment is a payment as users see it.
type Payment struct {
	Source            string              `json:"source"`
	ID                string              `json:"id"`
	OtherIDs          []string            `json:"other_ids,omitempty"`
	Status            statemachine.Status `json:"status"`
	Channel           *string             `json:"channel"`
	Currency          *money.Currency     `json:"currency"`
	Amount            string              `json:"amount"`
	Fee               string              `json:"fee"`
	AmountRefunded    string              `json:"amount_refunded"`
	AmountChargedBack string              `json:"amount_charged_back"`
	PaidAt            *time.Time          `json:"paid_at"`
	GatewayRef        *string             `json:"gateway_ref"`
	Bank              *string             `json:"bank"`
	VANumber          *string             `json:"va_number"`
	RRN               *string             `json:"rrn"`
	Refunds           []Part              `json:"refunds"`
	Captures          []Part              `json:"captures,omitempty"`
	Disputes          []Part              `json:"disputes,omitempty"`
}

// A Part is a capture, a refund or a dispute.
type Part struct {
	ID     string                 `json:"id"`
	Status statemachine.PartState `json:"status"`
	Amount string                 `json:"amount"`
}

// NewPayment returns the payment as users see it.
func NewPayment(p *statemachine.Payment) Payment {
	payment := Payment{
		Source: p.Source, ID: p.ID, OtherIDs: p.Aliases, Status: p.Status(), Channel: OrNull(p.Channel),
		Currency: OrNull(p.Currency), Amount: p.Amount().Format(p.Currency), Fee: p.Fee.Format(p.Currency),
		AmountRefunded: p.Refunded().Format(p.Currency), AmountChargedBack: p.ChargedBack().Format(p.Currency),
		PaidAt: OrNull(Time(p.PaidAt)), GatewayRef: OrNull(p.GatewayRef),
		Bank: OrNull(p.Bank), VANumber: OrNull(p.VANumber), RRN: OrNull(p.RRN), Refunds: []Part{},
	}
	for _, part := range p.Counted() {
		if part.Amount == statemachine.Whole {
			part.Amount = p.Amount()
		}
		shown := Part{part.ID, part.State, part.Amount.Format(p.Currency)}
		switch part.Kind {
		case statemachine.Refund:
			payment.Refunds = append(payment.Refunds, shown)
		case statemachine.Capture:
			payment.Captures = append(payment.Captures, shown)
		case statemachine.Dispute:
			payment.Disputes = append(payment.Disputes, shown)
		}
	}
	return payment
}

// An Event is a message to the shop. Its data is an OrderChange or an ExceptionOpened.
type Event[Data any] struct {
	ID        string                 `json:"id"`
	Type      statemachine.EventType `json:"type"`
	Timestamp time.Time              `json:"timestamp"`
	Data      Data                   `json:"data"`
}

// An OrderChange is the data of an order's event.
type OrderChange struct {
	Sequence       int                  `json:"sequence"`
	PreviousStatus *statemachine.Status `json:"previous_status"`
	Change         string               `json:"change"`
	Late           bool                 `json:"late"`
	Order          Order                `json:"order"`
	Payment        *Payment             `json:"payment"`
}

// ExceptionOpened is the data of the event of that name.
type ExceptionOpened struct {
	Exception Exception `json:"exception"`
}

// An Exception is something that a person must look at.
type Exception struct {
	ID       int64                      `json:"id,string"`
	Kind     statemachine.ExceptionKind `json:"kind"`
	Status   string                     `json:"status"`
	OrderRef *string                    `json:"order_ref"`
	Detail   string                     `json:"detail"`
	Merchant string                     `json:"merchant"`
	// CallbackID names the stored callback behind it, if there is one.
	CallbackID int64     `json:"callback_id,string,omitempty"`
	OpenedAt   time.Time `json:"opened_at"`
	ResolvedAt time.Time `json:"resolved_at,omitzero"`
	// ResolvedBy is empty where it closed by itself.
	ResolvedBy string `json:"resolved_by,omitempty"`
	Note       string `json:"note,omitempty"`
}

// Time is a moment as users see it: in UTC, to the second.
func Time(moment time.Time) time.Time { return moment.UTC().Truncate(time.Second) }

// OrNull turns a zero value into JSON's null.
func OrNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
