package doku

import (
	"strings"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

var statuses = map[string]statemachine.Status{
	"PENDING":  statemachine.Pending,
	"REDIRECT": statemachine.Pending,
	"TIMEOUT":  statemachine.Pending, // the channel has not answered, and still may
	"FAILED":   statemachine.Failed,
	"EXPIRED":  statemachine.Expired,
	"SUCCESS":  statemachine.Paid,
	"REFUNDED": statemachine.Refunded,
}

// A name is what stands in for the payment id that DOKU lacks. The merchant chooses the request id, so it needs the
// invoice beside it, and one checkout can be paid through two channels.
type name struct {
	request, channel, invoice string
}

func nameIn(doc *providers.Document) name {
	return name{doc.Text("transaction.original_request_id"), doc.Text("channel.id"), doc.Need("order.invoice_number")}
}

func (n name) id() string { return n.request + "/" + n.channel + "/" + n.invoice }

func (n name) whole() bool { return n.request != "" && n.channel != "" }

// observe reads a notification, or a status answer of the same form.
func observe(doc *providers.Document) (statemachine.Observation, error) {
	named, word := nameIn(doc), doc.Need("transaction.status")
	o := statemachine.Observation{
		Ref: named.invoice, IDs: []string{named.id()},
		Parents:  doc.IDs("order.invoice_number", "transaction.original_request_id"),
		Transfer: statemachine.Transfer{Receipt: receipt(doc)}, // a reusable account takes many under one name
		Status:   statuses[word],
		Currency: doc.Currency("order.currency", money.IDR),
		Details:  details(doc),
	}
	o.Amount = doc.Amount("order.amount", o.Currency)
	switch o.Status {
	case "":
		doc.Fail("transaction.status %.40q is not known", word)
	case statemachine.Paid:
		o.Captured, o.PaidAt = true, doc.Time(time.UTC, "transaction.date")
		o.Transfer.At = o.PaidAt
	case statemachine.Refunded:
		o.Status, o.RefundTotal = "", o.Amount
		if o.Amount == 0 {
			o.RefundTotal = statemachine.Whole
		}
		if !named.whole() {
			o.IDs, o.Amount = nil, 0 // it goes to the invoice's one paid payment
		}
	}
	return o, doc.Err()
}

// receipt returns the bank's or wallet's own number for a transfer, if there is one.
func receipt(doc *providers.Document) string {
	return doc.Detail(
		"emoney_payment.approval_code",
		"virtual_account_payment.reference_number",
		`virtual_account_payment.identifier.#(name%"*REFERENCE").value`,
		`virtual_account_payment.identifer.#(name%"*REFERENCE").value`, // as DOKU's examples spell it
	)
}

func details(doc *providers.Document) statemachine.Details {
	details := statemachine.Details{
		Channel:  strings.ToLower(doc.Detail("channel.id", "service.id")),
		VANumber: doc.Detail("virtual_account_info.virtual_account_number"),
	}
	if doc.Detail("service.id") == "VIRTUAL_ACCOUNT" {
		details.Bank = strings.ToLower(doc.Detail("acquirer.id"))
	}
	return details
}
