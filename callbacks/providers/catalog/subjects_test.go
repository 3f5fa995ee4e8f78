package catalog_test

import "github.com/sekali/sekali/callbacks/providers"

// subjects holds what the suite needs to know of each provider. One with dialects may have several entries.
var subjects = map[string]subject{
	"snap":           snapWithSecret("standard"),
	"snap-doku":      snapWithSecret("doku"),
	"snap-bca":       snapWithSecret("bca"),
	"snap-rsa":       snapWithRSA("standard"),
	"snap-midtrans":  snapWithRSA("midtrans"),
	"snap-dana":      snapWithRSA("dana"),
	"snap-winpay":    snapWithRSA("winpay"),
	"snap-durianpay": snapWithRSA("durianpay"),

	"xendit": {tokenOnly: true},
	"midtrans": {
		settings:   providers.Settings{MerchantID: "G000000001"},
		keys:       map[string]string{"merchant_id": "G000000001"},
		proofField: "signature_key",
	},
	"stripe": {
		settings: providers.Settings{RefMetadata: "shop.order"},
		keys:     map[string]string{"ref_metadata": "shop.order"},
	},
	"adyen": {
		settings:   providers.Settings{Capture: "automatic", MerchantID: "ShopECOM"},
		keys:       map[string]string{"capture": "automatic", "merchant_id": "ShopECOM"},
		proofField: "hmacSignature",
	},
	"adyen with manual capture": {
		kind:       "adyen",
		settings:   providers.Settings{Capture: "manual", BasicUser: "adyen", BasicPassword: "pass:word"},
		keys:       map[string]string{"capture": "manual", "basic_user": "adyen", "basic_password": "pass:word"},
		proofField: "hmacSignature",
	},
	"doku": {settings: providers.Settings{ClientID: "BRN-1"}, keys: map[string]string{"client_id": "BRN-1"}},
	"duitku": {
		settings:   providers.Settings{MerchantID: "D0001"},
		keys:       map[string]string{"merchant_id": "D0001"},
		proofField: "signature",
	},
	"tripay": {},
	"generic-hmac": described(providers.ProofSettings{
		Type: "hmac", Header: "X-Signature", Prefix: "sha512=", Hash: "sha512", Encoding: "base64",
	}),
	"generic-token":    described(providers.ProofSettings{Type: "token", Header: "Authorization", Prefix: "Bearer "}),
	"generic-standard": described(providers.ProofSettings{Type: "standard_webhooks"}),
	"generic-url":      described(providers.ProofSettings{Type: "url"}),
}
