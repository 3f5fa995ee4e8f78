package xendit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/statemachine"
)

type (
	document    = providers.Document
	observation = statemachine.Observation
)

// dashboardTests holds the reference that goes with each id in the bodies that "Test and save" sends. Nothing else
// marks them, and a real order may have such a reference, so both must match.
var dashboardTests = map[string]string{
	"579c8d61f23fa4ca35e52da4":                    "invoice_123124123",
	"qrpy_8182837te-87st-49ing-8696-1239bd4d759c": "testing_id_123",
	"ewc_95d47d3a-db03-4b4b-9b6c-71077157cbc8":    "test-payload",
	"58a435201b6ce2a355f46070":                    "fixed-va-1487156410",
}

// otherTopics are the first words of the events that plainly report no payment.
var otherTopics = []string{
	"payout", "v3_payout", "disbursement", "batch_disbursement", "payment_token", "payment_method", "linked_account_token",
	"account", "account_holder", "account_verification", "customer", "reports", "report", "conversion", "transfer", "split",
}

// Translate reads the body as it is stored, so that no secret can reach an order or an error by way of a field.
func (p *provider) Translate(req *providers.Request) ([]providers.Item, error) {
	body := providers.ParseJSON(p.redactor.redact(req.Body))
	if err := body.Err(); err != nil {
		return nil, err
	}
	item, business := p.read(body)
	err := body.Err()
	if err == nil && item.Ignore == "" {
		err = item.Check()
	}
	switch {
	case err == nil && isDashboardTest(&item.Observation):
		item.Ignore = "a test from Xendit's dashboard"
	case p.isForeign(business):
		if err != nil {
			item = providers.Item{}
		}
		item.Ignore = fmt.Sprintf("business %.40q is not in business_ids", business)
	case err != nil:
		return nil, err
	}
	return []providers.Item{item}, nil
}

func isDashboardTest(o *observation) bool {
	return o.Ref != "" && slices.ContainsFunc(o.IDs, func(id string) bool { return dashboardTests[id] == o.Ref })
}

// read tells the products apart, and also returns the account that the body is about.
func (p *provider) read(body *document) (item providers.Item, business string) {
	event := body.Text("event")
	topic, _, _ := strings.Cut(event, ".")
	switch {
	case slices.Contains(otherTopics, topic), strings.HasPrefix(event, "recurring.plan."):
		return providers.Item{Ignore: fmt.Sprintf("the event %.60q is not about a payment", event)}, ""
	case event == "" || !body.Has("data"):
		return readFlat(body, event), body.Detail("owner_id", "user_id", "business_id")
	}
	data := body.Object("data")
	if data.Has("event") && data.Has("data") {
		data = data.Object("data") // Xendit's reference shows refunds in two envelopes
	}
	outer, inner := body.Detail("business_id"), data.Detail("business_id")
	if topic == "qr" || topic == "payment" {
		return p.readEvent(event, data), cmp.Or(inner, outer)
	}
	return p.readEvent(event, data), cmp.Or(outer, inner)
}

func (p *provider) readEvent(event string, data *document) (item providers.Item) {
	switch event {
	case "payment.capture", "payment.authorization", "payment.failure", "payment.expiry",
		"payment.succeeded", "payment.failed", "payment.pending", "payment.awaiting_capture":
		// Xendit's own guides mix up the two versions' event names, so the fields decide.
		if data.Has("id") && !data.Has("payment_id") {
			item.Observation = readPaymentV2(data, p.refField)
		} else {
			item.Observation = readPaymentV3(data)
		}
	case "payment_request.expiry":
		item.Observation = readPaymentV3(data)
	case "capture.succeeded", "capture.failed":
		item.Observation = readCaptureV2(data)
	case "payment_session.completed", "payment_session.expired":
		return readSession(data)
	case "qr.payment":
		item.Observation = readQR(data)
	case "ewallet.capture", "ewallet.void":
		item.Observation = readCharge(data)
	case "ewallet.refund":
		item.Observation = readChargeRefund(data)
	case "refund.succeeded", "refund.failed", "refund.pending", "qr.refund":
		item.Observation = readRefund(data)
	default:
		data.Fail("the event %.60q is not known", event)
	}
	return item
}

// readFlat reads the products that have no envelope. They share many fields, so the order of the tests matters.
func readFlat(body *document, event string) (item providers.Item) {
	switch {
	case event == "qr.payment" && body.Has("qr_code"):
		item.Observation = readQR(body)
	case event == "ewallet.payment":
		item.Observation = readWallet2019(body)
	case event != "":
		body.Fail("the event %.60q is not known, or has no data", event)
	case body.Has("fixed_payment_code_id"):
		item.Observation = readRetail(body)
	case body.Has("callback_virtual_account_id"):
		item.Observation = readVirtualAccount(body)
	case (body.Has("is_closed") || body.Has("is_single_use")) && body.Has("status"):
		item.Ignore = "a virtual account or payment code was created or updated"
	case body.Has("disbursement_description"), body.Has("account_holder_name"), body.Has("disbursements"):
		item.Ignore = "a payout"
	case body.Has("merchant_name"), body.Has("user_id"), body.Has("paid_amount"):
		item.Observation = readInvoice(body)
	case body.Has("ewallet_type"):
		item.Observation = readWallet2019(body)
	case slices.Contains([]string{"PAID", "SETTLED", "EXPIRED"}, body.Detail("status")): // no other flat product says these
		item.Observation = readInvoice(body)
	default:
		body.Fail("the body is that of no known Xendit product")
	}
	return item
}
