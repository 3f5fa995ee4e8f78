package adyen

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// exponent is the number of decimals that Adyen counts a currency in. It is not ISO's for IDR, CVE, CLP, ISK and BIF.
func exponent(currency money.Currency) int {
	switch currency {
	case "CVE", "DJF", "GNF", "IDR", "JPY", "KMF", "KRW", "PYG", "RWF", "UGX", "VND", "VUV", "XAF", "XOF", "XPF":
		return 0
	case "BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND":
		return 3
	}
	return 2
}

// statuses holds the event codes that report on a payment itself.
var statuses = map[string]statemachine.Status{
	"AUTHORISATION": statemachine.Authorized,
	"PENDING":       statemachine.Pending,
	"OFFER_CLOSED":  statemachine.Expired,
	// Only what was not captured lapses, so it voids nothing.
	"EXPIRE": statemachine.Expired,
}

// parts holds the event codes that report on a capture, a refund or a dispute.
var parts = map[string]statemachine.Part{
	"CAPTURE":        {Kind: statemachine.Capture, State: statemachine.PartSucceeded},
	"CAPTURE_FAILED": {Kind: statemachine.Capture, State: statemachine.PartFailed},

	"REFUND":            {Kind: statemachine.Refund, State: statemachine.PartSucceeded},
	"REFUND_FAILED":     {Kind: statemachine.Refund, State: statemachine.PartFailed},
	"REFUNDED_REVERSED": {Kind: statemachine.Refund, State: statemachine.PartFailed},

	"NOTIFICATION_OF_CHARGEBACK":        {Kind: statemachine.Dispute, State: statemachine.DisputeOpen},
	"CHARGEBACK":                        {Kind: statemachine.Dispute, State: statemachine.DisputeLost},
	"CHARGEBACK_REVERSED":               {Kind: statemachine.Dispute, State: statemachine.DisputeWon},
	"PREARBITRATION_WON":                {Kind: statemachine.Dispute, State: statemachine.DisputeWon},
	"SCHEME_ARBITRATION_WON":            {Kind: statemachine.Dispute, State: statemachine.DisputeWon},
	"ISSUER_RESPONSE_TIMEFRAME_EXPIRED": {Kind: statemachine.Dispute, State: statemachine.DisputeWon},
	"SECOND_CHARGEBACK":                 {Kind: statemachine.Dispute, State: statemachine.DisputeFinallyLost},
	"PREARBITRATION_LOST":               {Kind: statemachine.Dispute, State: statemachine.DisputeFinallyLost},
	"SCHEME_ARBITRATION_LOST":           {Kind: statemachine.Dispute, State: statemachine.DisputeFinallyLost},
	"DISPUTE_DEFENSE_PERIOD_ENDED":      {Kind: statemachine.Dispute, State: statemachine.DisputeFinallyLost},
}

var cancellations = []string{"CANCELLATION", "TECHNICAL_CANCEL", "CANCEL_OR_REFUND"}

// inert lists the event codes that change no payment. Where money follows one, it comes in an event of its own: each
// part of a split payment (ORDER_CLOSED) has its AUTHORISATION, and an adjusted amount has its CAPTURE.
var inert = strings.Fields(`
	AUTHORISATION_ADJUSTMENT AUTHENTICATION AUTORESCUE CANCEL_AUTORESCUE HANDLED_EXTERNALLY RECURRING_CONTRACT
	ORDER_OPENED ORDER_CLOSED MANUAL_REVIEW_ACCEPT MANUAL_REVIEW_REJECT REPORT_AVAILABLE
	POSTPONED_REFUND REFUND_WITH_DATA VOID_PENDING_REFUND
	NOTIFICATION_OF_FRAUD REQUEST_FOR_INFORMATION INFORMATION_SUPPLIED ISSUER_COMMENTS SCHEME_ARBITRATION
	PREARBITRATION_OPEN PREARBITRATION_ACCEPTED PREARBITRATION_DECLINED PREARBITRATION_ISSUER_WITHDRAWN
	PAYOUT_THIRDPARTY PAYOUT_DECLINE PAYOUT_EXPIRE PAIDOUT_REVERSED
	ACH_NOTIFICATION_OF_CHANGE DIRECT_DEBIT_NOTICE_OF_CHANGE_NOTIFICATION`)

func (p *provider) Translate(req *providers.Request) ([]providers.Item, error) {
	notices, err := readNotices(req.JSON())
	if err != nil {
		return nil, err
	}
	var items []providers.Item
	for i, n := range notices {
		foreign := p.foreign(n, req.JSON().Detail("live"))
		item, problem := p.read(n)
		if problem != nil && foreign == "" {
			err = cmp.Or(err, fmt.Errorf("item %d: %w", i+1, problem))
			continue
		}
		item.Ignore = cmp.Or(foreign, item.Ignore)
		items = append(items, item)
	}
	return items, err
}

// foreign says why a notice is not this source's to book, or is empty. Live is unsigned, so it can only keep a notice out.
func (p *provider) foreign(n notice, live string) string {
	switch id := strings.ToLower(n.id); {
	case p.MerchantID != "" && n.account != p.MerchantID:
		return fmt.Sprintf("it is for the merchant account %.80q, which merchant_id does not name", n.account)
	case strings.Contains(id, "test_") || strings.Contains(id, "testwebhook_"):
		return "it is a test from the Customer Area"
	case p.Production() && strings.EqualFold(live, "false"):
		return "it is a test-mode event at a production source"
	}
	return ""
}

func (p *provider) read(n notice) (item providers.Item, err error) {
	status, isStatus := statuses[n.code]
	part, isPart := parts[n.code]
	switch {
	case slices.Contains(inert, n.code):
		return providers.Item{Ignore: n.code + " changes no payment"}, nil
	case !isStatus && !isPart && !slices.Contains(cancellations, n.code):
		return item, fmt.Errorf("%.80q is not a known eventCode", n.code)
	case n.success != "true" && n.success != "false":
		return item, fmt.Errorf("success is %.20q, not true or false", n.success)
	case n.success == "false" && n.code != "AUTHORISATION":
		// The named event did not happen. A refund that did, and failed later, is REFUND_FAILED with success true.
		return providers.Item{Ignore: n.code + " was refused, so nothing changed"}, nil
	case n.id == "":
		return item, errors.New("pspReference is missing")
	}
	currency, amount, err := n.amount()
	if err != nil {
		return item, err
	}
	// A modification's merchantReference may be its own, so only a report on the payment itself names the order.
	item.IDs, item.Currency = []string{cmp.Or(n.original, n.id)}, currency
	switch {
	case n.code == "AUTHORISATION" && amount == 0:
		return providers.Item{Ignore: "an authorisation of nothing only checks a card"}, nil
	case isStatus:
		p.addStatus(&item, n, status, amount)
	case isPart:
		addPart(&item, n, part, amount)
	case n.code == "CANCEL_OR_REFUND" && n.fields.Detail(`additionalData.modification\.action`) == "refund":
		// The action is unsigned, but either one takes the whole payment back. As a refund, it can still fail.
		addPart(&item, n, parts["REFUND"], cmp.Or(amount, statemachine.Whole))
	default:
		// Under manual capture a cancellation releases only what was not captured, and a partial capture stands.
		item.Status, item.Voids = statemachine.Cancelled, p.Capture == "automatic" || n.code == "CANCEL_OR_REFUND"
	}
	item.Channel = n.fields.Detail("paymentMethod")
	if item.Pays() && n.code != "CAPTURE_FAILED" {
		item.PaidAt = n.fields.Time(time.UTC, "eventDate")
	}
	return item, nil
}

func (n notice) amount() (money.Currency, money.Amount, error) {
	if n.value == "" && n.code != "AUTHORISATION" {
		return "", 0, nil
	}
	currency, err := money.ParseCurrency(n.currency)
	if err != nil {
		return "", 0, fmt.Errorf("amount.currency: %w", err)
	}
	amount, err := money.ParseMinor(n.value, exponent(currency), currency)
	if err != nil {
		return "", 0, fmt.Errorf("amount.value: %w", err)
	}
	return currency, amount, nil
}

func (p *provider) addStatus(item *providers.Item, n notice, status statemachine.Status, amount money.Amount) {
	item.Status, item.Amount = status, amount
	if n.original == "" || n.code == "AUTHORISATION" {
		item.Ref = n.ref
	}
	switch {
	case n.success == "false":
		// It is not final: the same pspReference can be authorised moments later.
		item.Status = statemachine.Failed
	case status == statemachine.Authorized && p.Capture == "automatic":
		item.Status, item.Captured = statemachine.Paid, true
	}
}

func addPart(item *providers.Item, n notice, part statemachine.Part, amount money.Amount) {
	part.ID, part.Amount = n.id, amount
	if part.Kind == statemachine.Dispute {
		part.Amount = cmp.Or(amount, statemachine.Whole)
		// Later steps of a dispute may come without originalReference, and find the payment by the dispute's id.
		if item.IDs[0] != n.id {
			item.IDs = append(item.IDs, n.id)
		}
	}
	item.Parts = []statemachine.Part{part}
}
