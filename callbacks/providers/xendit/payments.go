package xendit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// This file reads the Payments API, versions 2 and 3, with its sessions and refunds.

var (
	paymentStatuses = statuses{
		"PENDING": statemachine.Pending, "REQUIRES_ACTION": statemachine.Pending,
		"AUTHORIZED": statemachine.Authorized, "AWAITING_CAPTURE": statemachine.Authorized,
		"SUCCEEDED": statemachine.Paid, "FAILED": statemachine.Failed, "EXPIRED": statemachine.Expired,
		"CANCELED": statemachine.Cancelled, "VOIDED": statemachine.Cancelled,
	}
	captureStatuses = statuses{"SUCCEEDED": statemachine.Paid, "FAILED": statemachine.Failed}
	sessionStatuses = statuses{"COMPLETED": statemachine.Paid, "EXPIRED": statemachine.Expired, "CANCELED": statemachine.Cancelled}
	refundStates    = map[string]statemachine.PartState{
		"PENDING": statemachine.PartPending, "SUCCEEDED": statemachine.PartSucceeded,
		"FAILED": statemachine.PartFailed, "CANCELLED": statemachine.PartFailed,
	}

	sessionSuffix = regexp.MustCompile(`^(.+)_[\w-]{10}$`)
)

// BaseRef returns a reference without the suffix that a session adds for each try, or "" if it has none.
func BaseRef(ref string) string {
	if match := sessionSuffix.FindStringSubmatch(ref); match != nil {
		return match[1]
	}
	return ""
}

func readPaymentV2(d *document, refField string) observation {
	o := observation{
		Ref: d.Need(refField), IDs: []string{d.Need("id")}, Parents: d.IDs("payment_request_id"),
		Status: translate(d, paymentStatuses, "status"), Voids: d.Text("status") == "VOIDED", Currency: needCurrency(d),
	}
	kind := strings.ToLower(d.Detail("payment_method.type"))
	method := "payment_method." + kind
	o.Details = describe(kind, d.Detail(method+".channel_code"))
	if kind == "qr_code" {
		o.Details = describeQR(o.Currency, o.Channel)
	}
	o.VANumber = d.Detail(method+".channel_properties.virtual_account_number", method+".channel_properties.payment_code")
	o.RRN = d.Detail("payment_detail.receipt_id")
	setAmount(&o, d, "amount", "amount")
	setPaidAt(&o, d, "updated")
	return o
}

// readCaptureV2 leaves the reference out, since it may be the capture's own.
func readCaptureV2(d *document) observation {
	o := observation{
		IDs: []string{d.Need("payment_id")}, Parents: d.IDs("payment_request_id"),
		Status: translate(d, captureStatuses, "status"), Currency: needCurrency(d),
	}
	if o.Status == statemachine.Paid {
		o.Amount = d.Amount("captured_amount", o.Currency)
		o.Parts = []statemachine.Part{capture(d.Need("id"), o.Amount)}
	}
	setPaidAt(&o, d, "updated")
	return o
}

func capture(id string, amount money.Amount) statemachine.Part {
	return statemachine.Part{Kind: statemachine.Capture, ID: id, State: statemachine.PartSucceeded, Amount: amount}
}

func readPaymentV3(d *document) observation {
	o := observation{
		Ref: d.Need("reference_id"), Status: translate(d, paymentStatuses, "status"), Voids: d.Text("status") == "VOIDED",
		Details: describe("", d.Detail("channel_code")),
	}
	o.BaseRef = BaseRef(o.Ref)
	o.VANumber = d.Detail("channel_properties.virtual_account_number", "channel_properties.payment_code")
	o.RRN = d.Detail("payment_details.authorization_data.retrieval_reference_number", "payment_details.receipt_id")
	identify(&o, d, "payment_request_id")
	setAsked(&o, d, "request_amount")
	if o.Status == statemachine.Paid {
		addCaptures(&o, d)
	}
	setPaidAt(&o, d, "captures.0.capture_timestamp", "updated")
	return o
}

// identify names the payment. Only a request or session that lapsed with no payment is named by its own id, standIn:
// that id can be shared by several real payments.
func identify(o *observation, d *document, standIn string) {
	own := "payment_id"
	if d.Text(own) == "" && (o.Status == statemachine.Expired || o.Status == statemachine.Cancelled) {
		own = standIn
	}
	o.IDs = []string{d.Need(own)}
	parents := d.IDs("payment_request_id", "payment_session_id")
	o.Parents = slices.DeleteFunc(parents, func(id string) bool { return id == o.IDs[0] })
}

// setAsked reads the amount asked for, which an expiry or an open-amount code may lack.
func setAsked(o *observation, d *document, path string) {
	if o.Status == statemachine.Paid || d.Has(path) {
		o.Currency = needCurrency(d)
		o.Amount = d.Amount(path, o.Currency)
	}
}

// addCaptures books captures by their ids. The list can grow, so its sum is then not marked as the captured amount,
// which a later sum would contradict. The lone capture of an automatic payment is simply its amount: as a part it
// would be news after the session or a look-up had already reported the payment.
func addCaptures(o *observation, d *document) {
	captures := d.List("captures")
	if len(captures) == 0 {
		return
	}
	o.Amount = 0
	for _, c := range captures {
		c.Need("capture_amount")
		part := capture(c.Text("capture_id"), c.Amount("capture_amount", o.Currency))
		if len(o.Parts) == statemachine.MaxParts {
			d.Fail("there are more than %d captures", statemachine.MaxParts)
			return
		}
		if part.ID != "" && slices.ContainsFunc(o.Parts, func(p statemachine.Part) bool { return p.ID == part.ID }) {
			d.Fail("the capture %.60q is listed twice", part.ID)
		}
		o.Parts, o.Amount = append(o.Parts, part), o.Amount+part.Amount
	}
	automatic := len(captures) == 1 && d.Text("capture_method") != "MANUAL"
	if automatic || slices.ContainsFunc(o.Parts, func(p statemachine.Part) bool { return p.ID == "" }) {
		o.Parts, o.Captured = nil, true
	}
}

func readSession(d *document) providers.Item {
	kind := d.Need("session_type")
	switch kind {
	case "PAY", "AUTHORIZATION":
	case "SAVE", "SUBSCRIPTION":
		return providers.Item{Ignore: "a " + kind + " session is not a payment"}
	default:
		d.Fail("the session type %.40q is not known", kind)
	}
	o := observation{Ref: d.Need("reference_id"), Status: translate(d, sessionStatuses, "status")}
	if o.Status == statemachine.Paid && (kind == "AUTHORIZATION" || d.Text("capture_method") == "MANUAL") {
		o.Status = statemachine.Authorized
	}
	identify(&o, d, "payment_session_id")
	setAsked(&o, d, "amount")
	setPaidAt(&o, d, "updated")
	return providers.Item{Observation: o}
}

// readRefund leaves the reference out: it is the refund's own, and not the order's.
func readRefund(d *document) observation {
	o := observation{
		IDs:     d.IDs("payment_id", "invoice_id", "charge_id", "qrpy_id"),
		Parents: d.IDs("payment_request_id"), Currency: needCurrency(d),
	}
	amount := "amount"
	if d.Has("refund_amount") {
		amount = "refund_amount"
	}
	o.Parts = []statemachine.Part{{
		Kind: statemachine.Refund, ID: d.Need("id"), State: translate(d, refundStates, "status"),
		Amount: d.Amount(amount, o.Currency),
	}}
	return o
}
