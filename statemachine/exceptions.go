package statemachine

import (
	"fmt"
	"slices"
)

// ExceptionKind says what a person must look at.
type ExceptionKind string

// The kinds of exception.
const (
	DoublePayment    ExceptionKind = "double_payment"
	AmountMismatch   ExceptionKind = "amount_mismatch"
	UnknownOrder     ExceptionKind = "unknown_order"
	Reversal         ExceptionKind = "reversal"
	LatePayment      ExceptionKind = "late_payment"
	CurrencyMismatch ExceptionKind = "currency_mismatch"
	Conflict         ExceptionKind = "conflict"
	IgnoredPayment   ExceptionKind = "ignored_payment"
	Unreadable       ExceptionKind = "unreadable"
	Unconfirmed      ExceptionKind = "unconfirmed"
	UnknownOutcome   ExceptionKind = "unknown_outcome"
	Undelivered      ExceptionKind = "undelivered"
	ReportMismatch   ExceptionKind = "report_mismatch"
	Rejections       ExceptionKind = "rejections"
	LowDisk          ExceptionKind = "low_disk"
	KeyRefused       ExceptionKind = "key_refused"
)

// ExceptionKinds lists them all.
var ExceptionKinds = []ExceptionKind{
	DoublePayment, AmountMismatch, UnknownOrder, Reversal, LatePayment, CurrencyMismatch, Conflict, IgnoredPayment,
	Unreadable, Unconfirmed, UnknownOutcome, Undelivered, ReportMismatch, Rejections, LowDisk, KeyRefused,
}

// A Concern is the cause of an exception about an order.
type Concern struct {
	Kind ExceptionKind
	// About names the payment, where the concern is about one and not about the order as a whole.
	About string
	// Detail tells a non-engineer what happened and what to do.
	Detail string
}

// Review returns the concerns that a change raises or alters, and those it ends. Call it after Announce.
func (o *Order) Review(change Change) (raised, ended []Concern) {
	var before []Concern
	if change.Before != nil {
		before = change.Before.concerns(change.PaymentBefore)
	}
	after := o.concerns(change.Payment)
	for _, concern := range after {
		// An expiry that trails its payment is no late payment: the shop never heard that the order was over.
		trailing := concern.Kind == LatePayment && change.PaymentBefore.Stands()
		if !slices.Contains(before, concern) && !trailing {
			raised = append(raised, concern)
		}
	}
	for _, concern := range before {
		if !slices.ContainsFunc(after, func(c Concern) bool { return c.Kind == concern.Kind && c.About == concern.About }) {
			ended = append(ended, concern)
		}
	}
	return raised, ended
}

// concerns lists what is wrong with the order, and with one of its payments.
func (o *Order) concerns(p *Payment) (concerns []Concern) {
	add := func(kind ExceptionKind, about, format string, args ...any) {
		concerns = append(concerns, Concern{kind, about, fmt.Sprintf(format, args...)})
	}
	t, due, net, currency := &o.Totals, o.Due(), o.Net(), o.Currency
	switch overpaid := !o.Open && net > due; {
	case overpaid && t.Smallest.Members > 1 && t.Standing+t.Smallest.Amount >= due:
		add(DoublePayment, "", "The order was paid more than once: it holds %s and asks for %s. Refund the extra payment, "+
			"or move it to the order it was meant for.", net.Label(currency), due.Label(currency))
	case overpaid && o.Registered:
		add(AmountMismatch, "", "The order holds %s, which is %s more than it asks for. Refund the difference, "+
			"or resolve this to keep it.", net.Label(currency), (net - due).Label(currency))
	case o.Registered && t.Standing > 0 && t.Standing < due:
		add(AmountMismatch, "", "The order has received %s, which is %s less than it asks for. Ask the buyer for the rest, "+
			"refund the payment, or accept the shortfall.", t.Standing.Label(currency), (due - t.Standing).Label(currency))
	}
	if o.Awaited && !o.Fulfilled && t.Standing > 0 {
		add(UnknownOrder, "", "%s arrived for an order that the shop has not registered, so the shop has not been told to "+
			"fulfil it. Register the order, move the payment to the right one, or refund it.", net.Label(currency))
	}
	if o.Uncovered {
		add(Reversal, "", "The provider took back a payment after the shop was told to fulfil the order. "+
			"Stop the shipment if you can, and ask the buyer to pay again.")
	}
	if t.Foreign > 0 {
		add(CurrencyMismatch, "", "The order is in %s, and %d of its payments came in another currency and count for nothing. "+
			"Refund them, or move them to the right order.", currency, t.Foreign)
	}
	if p == nil {
		return concerns
	}
	if p.Stands() && p.Late() {
		add(LatePayment, p.Source+" "+p.ID, "Payment %s came after the order or the payment had expired or been cancelled. "+
			"Check that the goods can still be sent, or refund it.", p.ID)
	}
	if o.Open && p.WasPaid && p.Status() == Reversed {
		add(Reversal, p.Source+" "+p.ID, "The provider took back payment %s of %s. Check that the buyer has not been "+
			"credited for it.", p.ID, p.Amount().Label(p.Currency))
	}
	return concerns
}
