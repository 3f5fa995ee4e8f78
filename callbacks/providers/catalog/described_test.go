package catalog_test

import (
	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/generic"
)

// described is a generic source that can say every status, under one type of proof.
func described(proof providers.ProofSettings) subject {
	settings := providers.Settings{
		Proof: proof, AmountUnit: "hundredths",
		Fields: providers.FieldSettings{
			Ref: []string{`data.shop\.ref`}, ID: []string{"data.id"}, Event: []string{"type"}, Status: []string{"data.state"},
			Amount: []string{"data.amount"}, Currency: []string{"data.currency"},
			RefundID: []string{"data.refunds.0.id"}, RefundAmount: []string{"data.refunds.0.amount"},
		},
		Statuses: map[string]string{
			"charge:new": "pending", "charge:declined": "failed", "charge:held": "authorized", "charge:lapsed": "expired",
			"charge:void": "cancelled", "charge:ok": "paid", "reversal": "reversed", "refund": "refunded",
		},
	}
	return subject{
		kind: "generic", settings: settings, keys: generic.SampleKeys(settings),
		tokenOnly: proof.Type == "token" || proof.Type == "url",
	}
}
