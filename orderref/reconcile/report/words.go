package report

import (
	"strings"

	"github.com/sekali/sekali/statemachine"
)

// The words below are folded: lower case, with no spaces or underscores.

var kinds = byWord(map[Kind]string{
	Payment:        "payment pembayaran charge sale capture settlement settled settledexternally",
	Refund:         "refund partialrefund refunded refundedexternally pengembalian pengembaliandana",
	RefundUndone:   "refundfailure refundreversal refundedreversed",
	Dispute:        "dispute chargeback partialchargeback secondchargeback chargebackexternally",
	DisputeUndone:  "disputereversal chargebackreversal chargebackreversed",
	Reversal:       "reversal void chargefailure settledreversed",
	ReversalUndone: "reversalreversal",
	Release:        "partialcapturereversal",
	Fee: "fee feereversal biaya mdr platformfee processingfeededuction networkcost paymentcost misccosts " +
		"invoicededuction",
	Tax: "tax vat vatreversal ppn pajak",
	Payout: "payout payoutreversal merchantpayout withdrawal disbursement batchdisbursement remittance pencairan " +
		"penarikan",
	Other: "other topup transfer adjustment",
})

// undoing gives the kind of a line that takes back another.
var undoing = map[Kind]Kind{Payment: Reversal, Refund: RefundUndone, Dispute: DisputeUndone, Reversal: ReversalUndone}

var statuses = byWord(map[statemachine.Status]string{
	statemachine.Paid: "paid success successful succeeded settlement settled capture captured completed complete " +
		"berhasil sukses lunas dibayar terbayar",
	statemachine.Pending:           "pending unpaid challenge processing waiting menunggu tertunda belumdibayar",
	statemachine.Authorized:        "authorize authorized authorised",
	statemachine.Failed:            "failed failure deny denied declined refused rejected gagal ditolak",
	statemachine.Expired:           "expire expired kedaluwarsa kadaluarsa kadaluwarsa",
	statemachine.Cancelled:         "cancel cancelled canceled void voided batal dibatalkan",
	statemachine.Reversed:          "reversed reversal",
	statemachine.Refunded:          "refund refunded dikembalikan",
	statemachine.PartiallyRefunded: "partialrefund partiallyrefunded partialrefunded",
	statemachine.ChargedBack:       "chargeback chargedback partialchargeback",
})

var debits = map[string]bool{"debit": true, "debet": true, "db": true, "dr": true, "d": true}

func byWord[T comparable](lists map[T]string) map[string]T {
	meanings := map[string]T{}
	for meaning, list := range lists {
		for word := range strings.FieldsSeq(list) {
			meanings[word] = meaning
		}
	}
	return meanings
}

// kindOf also knows words that name a channel first, such as QR_CODE_PAYMENT and EWALLET_REFUND.
func kindOf(word string) Kind {
	if kind, known := kinds[word]; known {
		return kind
	}
	for _, ending := range [...]string{"refund", "chargeback", "payment", "fee"} {
		if strings.HasSuffix(word, ending) && !strings.HasSuffix(word, "billpayment") { // which the merchant pays
			return kinds[ending]
		}
	}
	return ""
}
