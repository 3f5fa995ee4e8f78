package snap

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// Where providers put what the standard leaves to additionalInfo. No two use one name for different things.
var (
	merchantFields = []string{"merchantId", "additionalInfo.merchantId", "additionalInfo.merchantInfo.merchantId"}
	rrnFields      = []string{"additionalInfo.rrn", "additionalInfo.issuerReferenceNumber"}
	bankFields     = []string{"additionalInfo.bank", "additionalInfo.bankCode", "additionalInfo.channel"}
	channelFields  = []string{
		"additionalInfo.paymentInfo.payOptionInfos.0.payOption", "additionalInfo.paymentInfo.payOptionInfos.0.payMethod",
		"additionalInfo.channelId", "additionalInfo.paymentType", "additionalInfo.channel",
	}
	timeFields = []string{
		"paidTime", "additionalInfo.paidTime", "finishedTime", "trxDateTime",
		"additionalInfo.transactionDate", "additionalInfo.paymentTime",
	}
)

var refundStates = map[string]statemachine.PartState{
	"00": statemachine.PartSucceeded,
	"01": statemachine.PartPending, "02": statemachine.PartPending, "03": statemachine.PartPending,
	"05": statemachine.PartFailed, "06": statemachine.PartFailed,
}

func (p *provider) Translate(req *providers.Request) ([]providers.Item, error) {
	s, body := p.serviceOf(req), req.JSON()
	code := body.Text(s.statuses...)
	if code == "" && s == virtualAccount && !p.dialect.statesVAStatus {
		code = "00" // in the standard, the call itself is the news of a payment
	}
	if code == statusNotFound && body.Err() == nil {
		return providers.Ignored("its status is 07, not found, which is no state of a payment"), nil
	}
	item := providers.Item{Observation: p.observe(body, s, code), Ignore: p.foreign(body)}
	if item.Ref == "" && p.settings.RefField != "" {
		item.Ref = strings.TrimSpace(body.Text(p.settings.RefField))
	}
	item.Ref = cmp.Or(item.Ref, p.settings.OpenOrder)
	switch {
	case body.Err() != nil:
		return nil, body.Err()
	case item.Ref != "" || item.Ignore != "" || item.Returns(): // a refund finds its order by its payment's id
	case item.Pays():
		return nil, fmt.Errorf("%s is missing: set ref_field or open_order to say which order such a payment is for", s.ref)
	case !item.MovesMoney():
		item.Ignore = "it names no order and reports no money"
	}
	return []providers.Item{item}, nil
}

// foreign says why an authentic notification is not this source's to book, or is empty.
func (p *provider) foreign(body *providers.Document) string {
	own, named := p.settings.MerchantID, strings.TrimSpace(body.Text(merchantFields...))
	switch {
	case own != "" && named != own && (named != "" || p.dialect.sharedKey):
		return fmt.Sprintf("it is for merchant %.64q, which is not this source's merchant_id", named)
	case p.settings.Production() && body.Detail("additionalInfo.isLive") == "false":
		return "it is in test mode, and this source is in production"
	}
	return ""
}

// observe reads a notification or a status answer, which name their fields alike. What is wrong goes to body.Err.
func (p *provider) observe(body *providers.Document, s *service, code string) statemachine.Observation {
	says, known := p.dialect.statuses[code]
	if code == "" {
		body.Fail("%s is missing", s.statuses[0])
	} else if !known {
		body.Fail("the status %.20q is not one of this dialect's", code)
	}
	o := statemachine.Observation{
		Ref: strings.TrimSpace(body.Text(s.ref)), IDs: []string{strings.TrimSpace(body.Text(s.id))},
		Status: says.status, Final: says.final, Details: describe(body, s),
	}
	if o.IDs[0] == "" {
		body.Fail("%s is missing", s.id)
	}
	reverses := func(bank string) bool { return strings.Contains(o.Bank, bank) }
	o.Voids = says.voids || says.final && slices.ContainsFunc(p.dialect.reversingBanks, reverses)
	if s == virtualAccount && p.dialect.api != nil {
		o.Parents = paddedAccount(body)
	}
	o.Amount, o.Currency = readMoney(body, money.IDR, s.amounts...)
	if says.status == statemachine.Paid && o.Amount == 0 {
		body.Fail("it says paid, and %s is missing or zero", s.amounts[0])
	}
	if says.status == statemachine.Paid || says.status == statemachine.Refunded {
		p.addPayment(&o, body)
	}
	return o
}

// addPayment fills in what is known only of a payment that was made: its time, its fee and its refunds.
func (p *provider) addPayment(o *statemachine.Observation, body *providers.Document) {
	o.Captured = o.Amount > 0
	if p.dialect.buyerFee != "" && o.Captured {
		o.Fee, _ = readMoney(body, o.Currency, p.dialect.buyerFee)
	}
	for _, refund := range append(body.List("refundHistory"), body.List("additionalInfo.refundHistory")...) {
		o.Parts = append(o.Parts, readRefund(refund, o.Currency))
	}
	if o.Status == statemachine.Paid {
		o.PaidAt = body.Time(providers.Jakarta, timeFields...)
		return
	}
	o.Status = "" // refunded is a status of orders; of a payment, the refunds themselves are told
	if len(o.Parts) > 0 {
		return
	}
	total, _ := readMoney(body, o.Currency, "additionalInfo.totalRefundAmount")
	if total == 0 && p.dialect.partialRefunds {
		body.Fail("it reports a refund, which may be partial, and not its amount: book it as an adjustment")
	}
	o.RefundTotal = cmp.Or(total, statemachine.Whole)
}

func readRefund(refund *providers.Document, currency money.Currency) statemachine.Part {
	id, code := refund.Need("refundNo", "partnerRefundNo"), refund.Need("refundStatus")
	amount, refundCurrency := readMoney(refund, currency, "refundAmount")
	switch state := refundStates[code]; {
	case state == "":
		refund.Fail("the refundStatus %.20q is not known", code)
	case refundCurrency != currency:
		refund.Fail("refund %.64q is in %s, and its payment in %s", id, refundCurrency, currency)
	case state == statemachine.PartSucceeded && amount == 0:
		refund.Fail("refund %.64q has no refundAmount", id)
	}
	return statemachine.Part{Kind: statemachine.Refund, ID: id, State: refundStates[code], Amount: amount}
}

// readMoney reads the first of the fields that is there: a value with its currency, or a bare value.
func readMoney(body *providers.Document, fallback money.Currency, fields ...string) (money.Amount, money.Currency) {
	for _, field := range fields {
		if body.Get(field).IsObject() {
			currency := body.Currency(field+".currency", fallback)
			return body.Amount(field+".value", currency), currency
		}
		if body.Has(field) {
			return body.Amount(field, fallback), fallback
		}
	}
	return 0, fallback
}

func describe(body *providers.Document, s *service) statemachine.Details {
	details := statemachine.Details{Channel: s.channel, RRN: body.Detail(rrnFields...)}
	if details.Channel == "" {
		details.Channel = strings.ToLower(body.Detail(channelFields...))
	}
	if s == virtualAccount {
		details.Bank = strings.TrimPrefix(strings.ToLower(body.Detail(bankFields...)), "virtual_account_")
		details.VANumber = strings.TrimSpace(body.Detail("virtualAccountNo"))
	}
	return details
}

// prefixWidth is the width to which partnerServiceId, the start of an account's number, is padded with spaces.
const prefixWidth = 8

// paddedAccount is the number as a look-up must give it. Only the padding shows where its two parts meet.
func paddedAccount(body *providers.Document) []string {
	prefix, customer := strings.TrimSpace(body.Detail("partnerServiceId")), strings.TrimSpace(body.Detail("customerNo"))
	if prefix == "" || len(prefix) > prefixWidth || customer == "" {
		return nil
	}
	return []string{fmt.Sprintf("%*s%s", prefixWidth, prefix, customer)}
}
