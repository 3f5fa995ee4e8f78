package snap

import (
	"maps"

	"github.com/sekali/sekali/statemachine"
)

// A dialect is all that sets one provider's BI-SNAP apart.
type dialect struct {
	// rsa and hmac say how its notifications may be signed.
	rsa, hmac bool
	// services are those it notifies. The first is assumed where neither the path nor the body tells.
	services []*service
	statuses map[string]meaning
	// statesVAStatus is true where a virtual-account call need not be a payment, and so must carry a status.
	statesVAStatus bool
	// sharedKey is true where one key signs for every merchant, so that only merchantId shows whose payment it is.
	sharedKey bool
	// partialRefunds is true where the status "refunded" does not say that all was refunded.
	partialRefunds bool
	// reversingBanks are those at which a final failure takes a completed payment back.
	reversingBanks []string
	// buyerFee is the field for what the buyer paid on top of the amount.
	buyerFee string
	// numericExpiry is true where a token's expiresIn is a JSON number, not the standard's string.
	numericExpiry bool
	api           *statusAPI
}

// A meaning is what a status code says.
type meaning struct {
	status       statemachine.Status
	voids, final bool
}

// statusNotFound is the code for a payment that the provider does not know. It is no state of a payment.
const statusNotFound = "07"

var (
	expired = meaning{status: statemachine.Expired}

	standardStatuses = map[string]meaning{
		"00": {status: statemachine.Paid},
		"01": {status: statemachine.Pending},
		"02": {status: statemachine.Pending},
		"03": {status: statemachine.Pending},
		"04": {status: statemachine.Refunded},
		"05": {status: statemachine.Cancelled},
		"06": {status: statemachine.Failed},
	}

	allServices = []*service{debit, qris, virtualAccount}
)

var dialects = map[string]*dialect{
	"standard": {
		rsa: true, hmac: true, services: []*service{debit, qris, virtualAccount, qrisCPM}, statuses: standardStatuses,
	},
	"midtrans": {
		rsa: true, services: allServices, statesVAStatus: true, partialRefunds: true,
		reversingBanks: []string{"permata", "mandiri"},
		statuses:       standardWith(map[string]meaning{"08": expired, "09": {status: statemachine.Failed, final: true}}),
		api: &statusAPI{
			production: "https://merchants.midtrans.com", sandbox: "https://merchants.sbx.midtrans.com",
			tokenPath: "/v1.0/access-token/b2b", ownPartnerID: true,
			probes: []probe{
				{service: debit, path: "/v1.0/debit/status", serviceCode: "54", refAsExternalID: true},
				{service: qris, path: "/v1.0/qr/qr-mpm-query", serviceCode: "54"},
				{service: virtualAccount, path: "/v1.0/transfer-va/status"},
			},
		},
	},
	"dana": {
		rsa: true, services: []*service{debit}, sharedKey: true,
		statuses: standardWith(map[string]meaning{"05": expired}),
		api: &statusAPI{
			production: "https://api.saas.dana.id", sandbox: "https://api.sandbox.dana.id",
			probes: []probe{
				{service: debit, path: "/payment-gateway/v1.0/debit/status.htm", serviceCode: "54"},
				{service: qris, path: "/payment-gateway/v1.0/debit/status.htm", serviceCode: "47"},
			},
		},
	},
	"doku":   {hmac: true, services: allServices, statuses: standardStatuses, numericExpiry: true},
	"winpay": {rsa: true, services: allServices, statuses: standardStatuses},
	"durianpay": {
		rsa: true, services: allServices, statesVAStatus: true,
		// A rejected transfer is sent back to the payer.
		statuses: standardWith(map[string]meaning{
			"08": expired, "09": {status: statemachine.Failed, voids: true, final: true},
		}),
	},
	"bca": {
		hmac: true, services: []*service{qris}, partialRefunds: true, buyerFee: "additionalInfo.convenienceFee",
		statuses: standardWith(map[string]meaning{"06": expired}),
	},
}

func standardWith(own map[string]meaning) map[string]meaning {
	statuses := maps.Clone(standardStatuses)
	maps.Copy(statuses, own)
	return statuses
}
