package midtrans

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

const (
	dashboardTestPrefix = "payment_notif_test_"
	card                = "credit_card"
)

func (p *provider) Translate(req *providers.Request) ([]providers.Item, error) {
	body := req.JSON()
	if strings.HasPrefix(body.Detail("order_id"), dashboardTestPrefix) {
		return providers.Ignored("a test from the Midtrans dashboard"), nil
	}
	item, err := p.read(body)
	if err != nil {
		return nil, err
	}
	return []providers.Item{item}, nil
}

// read translates a notification or an answer of the status API, which have one shape.
func (p *provider) read(body *providers.Document) (providers.Item, error) {
	item := providers.Item{Observation: statemachine.Observation{
		Ref:      body.Need("order_id"),
		IDs:      []string{body.Need("transaction_id")},
		Currency: body.Currency("currency", money.IDR),
		Details:  readDetails(body),
	}}
	o := &item.Observation
	body.Need("gross_amount")
	gross := body.Amount("gross_amount", o.Currency)
	o.Fee = buyerFee(body, gross, o.Currency)
	o.Amount = gross - o.Fee
	readStatus(body, o)
	if o.Pays() {
		o.Captured = true
		o.PaidAt = body.Time(providers.Jakarta, "settlement_time")
		// Only a card is charged as its transaction begins. On other channels the buyer may pay days later.
		if o.PaidAt.IsZero() && o.Channel == card {
			o.PaidAt = body.Time(providers.Jakarta, "transaction_time")
		}
	}
	if p.merchantID != "" {
		if merchant := body.Text("merchant_id"); merchant != "" && merchant != p.merchantID {
			item.Ignore = fmt.Sprintf("it is for another Midtrans account, %.40q", merchant)
		}
	}
	return item, cmp.Or(body.Err(), checkCode(body), o.Check())
}

func readStatus(body *providers.Document, o *statemachine.Observation) {
	switch status := strings.ToLower(body.Need("transaction_status")); status {
	case "pending":
		o.Status = statemachine.Pending
	case "authorize":
		screen(body, o, statemachine.Authorized)
	case "capture", "settlement":
		screen(body, o, statemachine.Paid)
	case "deny":
		o.Status, o.Final, o.Voids = statemachine.Failed, true, reversible(o.Details)
	case "failure":
		o.Status = statemachine.Failed
	case "cancel":
		o.Status, o.Voids = statemachine.Cancelled, o.Channel == card
	case "expire":
		o.Status = statemachine.Expired
	case "refund", "partial_refund":
		o.Parts = readRefunds(body, o.Currency)
		o.RefundTotal = returned(body, o.Currency, status == "refund")
	case "chargeback", "partial_chargeback":
		// The list does not tell chargebacks from earlier refunds, so only the total is used.
		o.ChargebackTotal = returned(body, o.Currency, status == "chargeback")
	default:
		body.Fail("transaction_status %.40q is not known", status)
	}
}

// reversible reports whether the channel is one of the three that can take a settled payment back.
func reversible(details statemachine.Details) bool {
	switch details.Channel {
	case "echannel", "permata":
		return true
	case "bank_transfer":
		return details.Bank == "permata"
	case "cstore":
		return details.Bank == "indomaret"
	}
	return false
}

// screen gives the observation its status, if the fraud check accepted the payment.
func screen(body *providers.Document, o *statemachine.Observation, accepted statemachine.Status) {
	switch fraud := strings.ToLower(body.Text("fraud_status")); fraud {
	case "", "accept":
		o.Status = accepted
	case "challenge":
		o.Status = statemachine.Pending
	case "deny":
		o.Status, o.Final = statemachine.Failed, true
	default:
		body.Fail("fraud_status %.40q is not known", fraud)
	}
}

// readRefunds counts each refund from its first notice, so that the second, which adds the bank's confirmation, says
// nothing new. One with no id or amount is left to the running total.
func readRefunds(body *providers.Document, currency money.Currency) (parts []statemachine.Part) {
	for _, refund := range body.List("refunds") {
		part := statemachine.Part{
			Kind: statemachine.Refund, State: statemachine.PartSucceeded,
			ID:     refund.Text("refund_chargeback_id", "refund_chargeback_uuid", "refund_key"),
			Amount: refund.Amount("refund_amount", currency),
		}
		if part.ID != "" && part.Amount > 0 {
			parts = append(parts, part)
		}
	}
	return parts
}

// returned is all that has gone back to the buyer so far.
func returned(body *providers.Document, currency money.Currency, whole bool) money.Amount {
	total := body.Amount("refund_amount", currency)
	switch {
	case total > 0:
		return total
	case whole:
		return statemachine.Whole
	}
	for _, refund := range body.List("refunds") {
		total = min(total+refund.Amount("refund_amount", currency), money.Max)
	}
	if total == 0 {
		body.Fail("refund_amount is missing")
	}
	return total
}

// buyerFee is the part of the gross that the buyer paid as a fee. The breakdown is unsigned, so one that does not add up
// to the signed gross is passed over.
func buyerFee(body *providers.Document, gross money.Amount, currency money.Currency) money.Amount {
	for _, path := range [...]string{"metadata.extra_info.gross_amount_info", "extra_info.gross_amount_info"} {
		if !body.Has(path) {
			continue
		}
		original, badOriginal := money.Parse(body.Detail(path+".original_amount"), currency)
		fee, badFee := money.Parse(body.Detail(path+".customer_imposed_payment_fee"), currency)
		if badOriginal == nil && badFee == nil && original > 0 && original+fee == gross {
			return fee
		}
	}
	return 0
}

func readDetails(body *providers.Document) statemachine.Details {
	details := statemachine.Details{
		Channel:  strings.ToLower(body.Detail("payment_type")),
		Bank:     strings.ToLower(body.Detail("va_numbers.0.bank", "bank", "store", "issuer")),
		VANumber: body.Detail("va_numbers.0.va_number", "permata_va_number", "bill_key", "payment_code"),
	}
	switch {
	case details.Channel == "echannel":
		details.Bank = "mandiri"
	case details.Channel == "permata", body.Detail("permata_va_number") != "":
		details.Bank = "permata"
	}
	return details
}
