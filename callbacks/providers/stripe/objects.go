package stripe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// exponent is the number of decimals that Stripe counts a currency in. It is not ISO's for ISK, UGX, MGA, IQD and LYD.
func exponent(currency money.Currency) int {
	switch currency {
	case "BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF":
		return 0
	case "BHD", "JOD", "KWD", "OMR", "TND":
		return 3
	}
	return 2
}

// A snapshot is one of Stripe's objects, from an event or from the API. What is wrong with it is left in its Err.
type snapshot struct {
	*providers.Document
	refKey string
	// event is the type of the event that carried it, if one did.
	event string
	// refundsRemainder is true where what a partial capture left over is reported as a refund.
	refundsRemainder bool
}

func (p *provider) snapshot(object *providers.Document) snapshot {
	return snapshot{Document: object, refKey: p.RefMetadata}
}

func (s snapshot) with(object *providers.Document) snapshot {
	s.Document = object
	return s
}

func (s snapshot) ref() string {
	return s.Object("metadata").Text(strings.ReplaceAll(s.refKey, ".", `\.`))
}

func (s snapshot) currency() money.Currency { return s.Currency("currency", "") }

func (s snapshot) amount(path string) money.Amount {
	currency := s.currency()
	s.Need("currency")
	s.Need(path)
	return s.MinorAmount(path, exponent(currency), currency)
}

func (s snapshot) is(path string) bool { return s.Get(path).Type == gjson.True }

// ids returns the ids at the paths, each of which may hold an id or the whole object.
func (s snapshot) ids(paths ...string) []string {
	paths = slices.Clone(paths)
	for i, path := range paths {
		if s.Get(path).IsObject() {
			paths[i] += ".id"
		}
	}
	return s.IDs(paths...)
}

// payment starts the observation of an intent, a charge or a session.
func (s snapshot) payment(amountPath string, idPaths ...string) (item providers.Item) {
	s.Need("id")
	item.Ref, item.IDs, item.Currency, item.Amount = s.ref(), s.ids(idPaths...), s.currency(), s.amount(amountPath)
	return item
}

// capture makes an observation paid and, where the amount taken is stated, puts that in place of the one asked for.
func (s snapshot) capture(item *providers.Item, takenPath string) {
	asked := item.Amount
	if item.Status = statemachine.Paid; s.Has(takenPath) {
		item.Amount, item.Captured = s.amount(takenPath), true
	}
	if s.refundsRemainder {
		item.Released = max(asked-item.Amount, 0)
	}
}

func (s snapshot) unknown(path string) {
	s.Fail("%.40q is not a known %s of a Stripe %.40s", s.Need(path), path, s.Detail("object"))
}

func (s snapshot) intent() providers.Item {
	// Before API version 2022-11-15 an intent listed its charges, the latest first.
	item := s.payment("amount", "id", "latest_charge", "charges.data.0")
	switch s.Text("status") {
	case "requires_payment_method":
		item.Status = statemachine.Pending
		if s.event == "payment_intent.payment_failed" || s.Has("last_payment_error") {
			item.Status = statemachine.Failed
		}
	case "requires_confirmation", "requires_action", "processing":
		item.Status = statemachine.Pending
	case "requires_capture":
		item.Status = statemachine.Authorized
	case "canceled":
		item.Status = statemachine.Cancelled
	case "succeeded":
		s.capture(&item, "amount_received")
	default:
		s.unknown("status")
	}
	return item
}

func (s snapshot) session() providers.Item {
	paymentStatus := s.Text("payment_status")
	if s.Text("mode") == "setup" || paymentStatus == "no_payment_required" || s.Text("amount_total") == "0" {
		return providers.Item{Ignore: "the Checkout session asks for no money"}
	}
	item := s.payment("amount_total", "payment_intent", "id")
	// Metadata is the shop's own, while client_reference_id often names the customer.
	item.Ref = cmp.Or(item.Ref, s.Text("client_reference_id"))
	switch status := s.Text("status"); {
	case paymentStatus == "paid":
		item.Status = statemachine.Paid
	case paymentStatus != "unpaid":
		s.unknown("payment_status")
	case s.event == "checkout.session.async_payment_failed":
		item.Status = statemachine.Failed
	case status == "expired", s.event == "checkout.session.expired":
		item.Status = statemachine.Expired
	case status == "open", status == "complete", s.event == "checkout.session.completed":
		item.Status = statemachine.Pending
	default:
		s.unknown("status")
	}
	return item
}

func (s snapshot) charge() providers.Item {
	item := s.payment("amount", "payment_intent", "id")
	item.Channel = s.Detail("payment_method_details.type")
	switch status := s.Text("status"); {
	case status != "succeeded" && status != "pending" && status != "failed":
		s.unknown("status")
	case s.event == "charge.expired":
		item.Status = statemachine.Expired
	case status == "pending":
		item.Status = statemachine.Pending
	case status == "failed":
		item.Status = statemachine.Failed
	case s.is("captured"), s.Get("amount_captured").Int() > 0 && !s.Has("captured"):
		s.capture(&item, "amount_captured")
		item.RefundTotal = s.refundTotal(item.Released)
		// Older API versions list the charge's refunds in it.
		for _, refund := range s.List("refunds.data") {
			item.Parts = append(item.Parts, s.with(refund).refund().Parts...)
		}
	case !s.Has("captured") && s.event == "charge.refunded":
		// With no sign of a capture, the refund waits for the payment to be known as paid.
		item.Amount, item.RefundTotal = 0, s.amount("amount_refunded")
	case !s.Has("captured"):
		s.Need("captured")
	case s.event == "charge.refunded" || s.is("refunded"):
		// Older API versions call a cancelled authorisation refunded.
		item.Status = statemachine.Cancelled
	default:
		item.Status = statemachine.Authorized
	}
	return item
}

// refundTotal is a charge's running total of refunds, less a released remainder that it includes.
func (s snapshot) refundTotal(released money.Amount) money.Amount {
	if !s.Has("amount_refunded") {
		return 0
	}
	total := s.amount("amount_refunded")
	if total >= released {
		total -= released
	}
	return total
}

// part is the observation of a refund or dispute. Its metadata is its own, so it names no order.
func (s snapshot) part(kind statemachine.PartKind, state statemachine.PartState) (item providers.Item) {
	item.IDs, item.Currency = s.ids("payment_intent", "charge"), s.currency()
	if len(item.IDs) == 0 {
		return providers.Item{Ignore: "the " + string(kind) + " belongs to no payment"}
	}
	item.Parts = []statemachine.Part{{Kind: kind, ID: s.Need("id"), State: state, Amount: s.amount("amount")}}
	return item
}

func (s snapshot) refund() providers.Item {
	if s.Text("reason") == "expired_uncaptured_charge" {
		return providers.Item{Ignore: "the refund only releases an authorisation that lapsed"}
	}
	var state statemachine.PartState
	switch s.Text("status") {
	case "pending", "requires_action":
		state = statemachine.PartPending
	case "succeeded":
		state = statemachine.PartSucceeded
	case "failed", "canceled":
		state = statemachine.PartFailed
	default:
		s.unknown("status")
	}
	return s.part(statemachine.Refund, state)
}

func (s snapshot) dispute() providers.Item {
	var state statemachine.PartState
	switch s.Text("status") {
	case "warning_needs_response", "warning_under_review", "warning_closed":
		return providers.Item{Ignore: "an inquiry moves no money until it becomes a dispute"}
	case "needs_response", "under_review":
		state = statemachine.DisputeOpen
	case "lost":
		state = statemachine.DisputeLost
	case "won":
		state = statemachine.DisputeWon
	case "prevented":
		// A dispute is prevented by blocking it, or by paying the buyer back.
		state = statemachine.DisputeWon
		if s.withdrawn() {
			state = statemachine.DisputeLost
		}
	default:
		s.unknown("status")
	}
	return s.part(statemachine.Dispute, state)
}

// withdrawn reports whether a dispute has taken money from the balance and not given it back.
func (s snapshot) withdrawn() bool {
	var moved int64
	for _, movement := range s.List("balance_transactions") {
		moved += movement.Get("amount").Int()
	}
	return moved < 0
}
