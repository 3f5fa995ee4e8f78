package xendit

import (
	"strings"

	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// This file reads the products that each have an API of their own. Those that name no currency are Indonesian.

var (
	invoiceStatuses = statuses{
		"PENDING": statemachine.Pending, "PAID": statemachine.Paid, "SETTLED": statemachine.Paid, "EXPIRED": statemachine.Expired,
	}
	// SETTLING is money that the buyer has handed over and that is on its way to the balance.
	transferStatuses = statuses{"COMPLETED": statemachine.Paid, "SETTLING": statemachine.Paid, "PENDING": statemachine.Pending}
	qrStatuses       = statuses{
		"COMPLETED": statemachine.Paid, "SUCCEEDED": statemachine.Paid, "PENDING": statemachine.Pending, "FAILED": statemachine.Failed,
	}
	chargeStatuses = statuses{
		"PENDING": statemachine.Pending, "SUCCEEDED": statemachine.Paid, "FAILED": statemachine.Failed,
		"VOIDED": statemachine.Cancelled, "REFUNDED": statemachine.Paid,
	}
	wallet2019Statuses = statuses{
		"PAID": statemachine.Paid, "COMPLETED": statemachine.Paid, "SUCCESS_COMPLETED": statemachine.Paid,
		"PENDING": statemachine.Pending, "FAILED": statemachine.Failed, "EXPIRED": statemachine.Expired,
	}
)

func readInvoice(d *document) observation {
	o := observation{
		Ref: d.Need("external_id"), IDs: []string{d.Need("id")},
		Status: translate(d, invoiceStatuses, "status"), Currency: d.Currency("currency", money.IDR),
	}
	code := d.Detail("bank_code", "payment_channel", "ewallet_type", "retail_outlet_name")
	o.Details = describe(d.Detail("payment_method"), code)
	if o.Status == statemachine.Paid {
		// The channel's own callback, and a refund, may name the payment by one of these.
		o.IDs = d.IDs("id", "payment_id", "credit_card_charge_id")
	}
	if o.Channel == "va" {
		o.VANumber = d.Detail("payment_destination")
	}
	o.RRN = d.Detail("payment_details.receipt_id")
	setAmount(&o, d, "paid_amount", "amount")
	setPaidAt(&o, d, "paid_at", "updated")
	return o
}

// readTransfer reads money paid into a virtual account or a retail code, either of which can be paid many times.
func readTransfer(d *document, parent string, details statemachine.Details) observation {
	o := observation{
		Ref: d.Need("external_id"), IDs: needIDs(d, "payment_id", "id", "fixed_payment_code_payment_id"),
		Parents: d.IDs(parent), Status: statemachine.Paid, Currency: d.Currency("currency", money.IDR), Details: details,
	}
	if d.Has("status") {
		o.Status = translate(d, transferStatuses, "status")
	}
	setAmount(&o, d, "amount", "amount")
	setPaidAt(&o, d, "transaction_timestamp", "created")
	return o
}

func readVirtualAccount(d *document) observation {
	details := describe("virtual_account", d.Detail("bank_code"))
	details.VANumber = d.Detail("account_number")
	return readTransfer(d, "callback_virtual_account_id", details)
}

func readRetail(d *document) observation {
	details := describe("retail_outlet", d.Detail("retail_outlet_name"))
	details.VANumber = d.Detail("payment_code")
	return readTransfer(d, "fixed_payment_code_id", details)
}

// readQR reads both the 2020 and the 2022 shape.
func readQR(d *document) observation {
	o := observation{
		Ref: d.Need("reference_id", "qr_code.external_id"), IDs: []string{d.Need("id")}, Parents: d.IDs("qr_id", "qr_code.id"),
		Status: translate(d, qrStatuses, "status"), Currency: d.Currency("currency", money.IDR),
	}
	o.Details = describeQR(o.Currency, d.Detail("channel_code"))
	o.RRN = d.Detail("payment_detail.receipt_id", "payment_details.receipt_id")
	setAmount(&o, d, "amount", "amount")
	setPaidAt(&o, d, "created")
	return o
}

// readCharge reads an e-wallet charge. Its event is also sent for failures, so only the status counts.
func readCharge(d *document) observation {
	o := observation{
		Ref: d.Need("reference_id"), IDs: []string{d.Need("id")},
		Status: translate(d, chargeStatuses, "status"), Currency: needCurrency(d),
		Details: describe("ewallet", d.Detail("channel_code")),
	}
	if o.Status == statemachine.Cancelled || d.Text("void_status") == "SUCCEEDED" {
		o.Status, o.Voids = statemachine.Cancelled, true
	}
	if o.Status == statemachine.Paid {
		o.RefundTotal = d.Amount("refunded_amount", o.Currency)
	}
	if d.Text("status") == "REFUNDED" && o.RefundTotal == 0 {
		d.Fail("the charge is refunded, and refunded_amount does not say by how much")
	}
	setAmount(&o, d, "capture_amount", "charge_amount")
	if o.RefundTotal == 0 { // after a refund, updated is the time of the refund
		setPaidAt(&o, d, "updated")
	}
	return o
}

// readChargeRefund reads either the refund itself or the charge with its running total.
func readChargeRefund(d *document) observation {
	if d.Has("charge_id") || d.Has("payment_id") {
		return readRefund(d)
	}
	d.Need("refunded_amount")
	return readCharge(d)
}

// wallet2019Prefix starts the id made up for a 2019 e-wallet payment that has none. That API takes a reference only once.
const wallet2019Prefix = "ewallet:"

func readWallet2019(d *document) observation {
	wallet := d.Need("ewallet_type")
	o := observation{
		Ref: d.Need("external_id"), IDs: d.IDs("id"),
		Status: translate(d, wallet2019Statuses, "payment_status", "status"), Currency: d.Currency("currency", money.IDR),
		Details: describe("ewallet", wallet),
	}
	if len(o.IDs) == 0 {
		o.IDs = []string{wallet2019Prefix + strings.ToLower(wallet) + ":" + o.Ref}
	}
	setAmount(&o, d, "amount", "amount")
	setPaidAt(&o, d, "transaction_date", "created")
	return o
}
