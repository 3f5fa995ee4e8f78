package catalog_test

import "github.com/sekali/sekali/callbacks/providers"

// subjects holds what the suite needs to know of each provider. One with dialects may have several entries.
var subjects = map[string]subject{
	"xendit": {tokenOnly: true},
	"midtrans": {
		settings:   providers.Settings{MerchantID: "G000000001"},
		keys:       map[string]string{"merchant_id": "G000000001"},
		proofField: "signature_key",
	},
}
