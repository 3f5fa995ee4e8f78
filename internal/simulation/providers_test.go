package simulation

import (
	"strings"

	"github.com/sekali/sekali/fixtures"
)

// The merchants. Each has a source for every provider, and the strict one requires its orders to be registered.
const (
	lenient = "lenient"
	strict  = "strict"
)

var merchants = []string{lenient, strict}

// The secrets are hexadecimal, as Adyen's must be.
var (
	genuineSecret = strings.Repeat("5e", 32)
	forgedSecret  = strings.Repeat("f0", 32)
)

// A provider is one way to set a source up, with what its page in docs/providers says of it.
type provider struct {
	name, kind, keys string
	channels         []string
	// bareRefunds name only their own amount, so they wait for their payment. Others carry its total, and all its refunds.
	bareRefunds bool
	// finalFailures end an authorisation.
	finalFailures bool
	// voidingCancels would reverse a payment, so none is sent for one that is paid later.
	voidingCancels bool
	// reports says that a row with the payment's id proves it, and dollars that it takes a second currency.
	reports, dollars bool
}

var (
	usualChannel = []string{""}
	allChannels  = []string{fixtures.QRIS, fixtures.VirtualAccount, fixtures.Card}
)

var simulated = []*provider{
	{name: "midtrans", kind: "midtrans", channels: allChannels, finalFailures: true, voidingCancels: true, reports: true},
	{
		name: "confirmed", kind: "midtrans", keys: `confirm = true`, channels: allChannels,
		finalFailures: true, voidingCancels: true, reports: true,
	},
	{name: "xendit", kind: "xendit", channels: allChannels, bareRefunds: true},
	{name: "snap", kind: "snap", keys: `dialect = "standard"` + "\n" + `client_id = "C1"`, channels: allChannels},
	{name: "doku", kind: "doku", keys: `client_id = "BRN-1"`, channels: allChannels},
	{name: "duitku", kind: "duitku", keys: `merchant_id = "D1"`, channels: allChannels, reports: true},
	{name: "tripay", kind: "tripay", channels: usualChannel},
	{name: "stripe", kind: "stripe", channels: usualChannel, reports: true, dollars: true},
	{
		name: "adyen", kind: "adyen", keys: `capture = "automatic"`, channels: usualChannel,
		bareRefunds: true, voidingCancels: true, reports: true, dollars: true,
	},
	{name: "manual", kind: "adyen", keys: `capture = "manual"`, channels: usualChannel, bareRefunds: true},
	{name: "generic", kind: "generic", keys: genericKeys, channels: usualChannel, reports: true, dollars: true},
}

const genericKeys = `amount_unit = "major"
proof = { type = "hmac", header = "x-signature", hash = "sha256", encoding = "hex" }
fields.ref = ["order"]
fields.id = ["id"]
fields.status = ["state"]
fields.amount = ["sum"]
fields.currency = ["currency"]
fields.refund_total = ["returned"]
statuses.new = "pending"
statuses.declined = "failed"
statuses.reserved = "authorized"
statuses.lapsed = "expired"
statuses.dropped = "cancelled"
statuses.done = "paid"
statuses.undone = "reversed"
statuses.returned = "refunded"`

func (p *provider) sourceOf(merchant string) string { return merchant + "-" + p.name }

// hasGateway reports whether its status API is faked. Every other provider's answers 404.
func (p *provider) hasGateway() bool { return p.kind == "midtrans" }
