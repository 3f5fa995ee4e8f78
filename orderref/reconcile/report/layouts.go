package report

import (
	"slices"
	"time"

	"github.com/sekali/sekali/internal/table"
)

const xendit, midtrans, stripe, adyen = "xendit", "midtrans", "stripe", "adyen"

// The keys of a report's columns, as --columns takes them.
const (
	keyRef, keyID, keyOtherID, keyPartID = "ref", "id", "other_id", "part_id"
	keyParentID                          = "parent_id"
	keyKind, keyLine, keyStatus          = "type", "line_type", "status"
	keyChannel, keyDirection             = "channel", "direction"
	keyCurrency, keyAmount, keyDebit     = "currency", "amount", "debit"
	keyBuyerCurrency, keyBuyerAmount     = "buyer_currency", "buyer_amount"
	keyNetCurrency, keyNet, keyNetDebit  = "net_currency", "net", "net_debit"
	keyFee, keyMarkup, keySchemeFee      = "fee", "markup", "scheme_fee"
	keyInterchange, keyTax, keyWithheld  = "interchange", "tax", "withheld_tax"
	keyTime, keyCreated, keyUTC, keyZone = "time", "created", "time_utc", "timezone"
)

var (
	textKeys = []string{
		keyRef, keyID, keyStatus, keyKind, keyCurrency, keyPartID, keyOtherID, keyParentID, keyLine, keyChannel,
		keyDirection, keyBuyerCurrency, keyNetCurrency, keyZone,
	}
	feeKeys    = []string{keyFee, keyMarkup, keySchemeFee, keyInterchange}
	taxKeys    = []string{keyTax, keyWithheld}
	amountKeys = slices.Concat([]string{keyAmount, keyDebit, keyBuyerAmount, keyNet, keyNetDebit}, feeKeys, taxKeys)
	timeKeys   = []string{keyUTC, keyTime, keyCreated} // the first that is filled counts
)

// settlementLag covers five working days.
const settlementLag = 7 * 24 * time.Hour

type headings map[string][]string

type layout struct {
	name      string
	providers []string
	headings  headings
	// required are the keys by whose headings the layout is recognised.
	required []string
	// identifiers names the columns to export when a file has none to match by.
	identifiers string
	lag         time.Duration
	// looseKinds says that the layout's words for kinds are not all known, so an unknown one may be a payment.
	looseKinds bool
	// settledOnly says that an amount with no net beside it is itself the effect on the balance.
	settledOnly bool
	// identify sets a row's IDs, PartID and Certain.
	identify func(*reading)
}

// builtIn lists the known layouts. Of one provider's, a later one is tried first.
func builtIn(stripeMetadata string) []layout {
	return []layout{{
		name: "Xendit transactions", providers: []string{xendit}, identify: identifyXendit,
		required: []string{keyStatus, keyKind, keyRef, keyAmount, keyID},
		// Where two headings differ by age, that of July 2026 comes first.
		headings: headings{
			keyStatus: {"Status"}, keyKind: {"Type"}, keyRef: {"Reference"}, keyID: {"Product ID", "Payment ID"},
			keyOtherID: {"Payment Link ID", "Invoice ID"}, keyParentID: {"Parent Payment ID"},
			keyChannel: {"Channel Category", "Channel"}, keyDirection: {"Debit/Credit", "Debit or Credit"},
			keyCurrency: {"Currency"}, keyAmount: {"Amount"},
			keyNetCurrency: {"Net Amount Currency", "Settlement Currency"}, keyNet: {"Net Amount"},
			keyFee: {"Transaction Fee Amount", "Total Fee", "Fee"}, keyTax: {"Transaction VAT Amount", "Total VAT", "VAT"},
			keyWithheld: {"Xendit Withholding Tax", "Withholding Tax Amount"},
			keyTime:     {"Payment Date"}, keyCreated: {"Created", "Timestamp - Created"}, keyZone: {"Timezone"},
		},
	}, {
		name: "Xendit balance", providers: []string{xendit}, identify: identifyXendit,
		lag: settlementLag, settledOnly: true,
		required: []string{keyKind, keyLine, keyRef, keyAmount, keyDirection},
		headings: headings{
			keyKind: {"Transaction Type"}, keyLine: {"Line Type"}, keyRef: {"Reference"}, keyID: {"Product ID"},
			keyOtherID: {"Invoice ID", "Payment Link ID"}, keyChannel: {"Transaction Type"},
			keyDirection: {"Debit or Credit", "Debit/Credit"}, keyCurrency: {"Currency"}, keyAmount: {"Amount"},
			keyTime: {"Payment Date"}, keyCreated: {"Created Date ISO", "Created Date"}, keyZone: {"Time Zone"},
		},
	}, {
		name: "Midtrans transactions", providers: []string{midtrans, "snap"}, identify: identifyMidtrans, looseKinds: true,
		required: []string{keyRef, keyAmount, keyStatus},
		headings: headings{
			keyRef: {"Order ID"}, keyID: {"Transaction ID"}, keyKind: {"Transaction type"},
			keyStatus: {"Transaction status"}, keyCurrency: {"Currency"}, keyAmount: {"Amount", "Gross amount"},
			keyFee: {"Mdr amount"}, keyTime: {"Settlement time"}, keyCreated: {"Transaction time", "Date & time"},
		},
	}, {
		name: "Stripe itemized", providers: []string{stripe}, identify: identifyStripe, lag: settlementLag,
		required:    []string{keyKind, keyAmount, keyCurrency},
		identifiers: "payment_intent_id, charge_id, source_id and payment_metadata[" + stripeMetadata + "]",
		headings: headings{
			keyKind: {"reporting_category"}, keyRef: {"payment_metadata[" + stripeMetadata + "]"},
			keyID: {"payment_intent_id"}, keyOtherID: {"charge_id"}, keyPartID: {"source_id"},
			keyCurrency: {"currency"}, keyAmount: {"gross"}, keyFee: {"fee"}, keyNet: {"net"},
			keyBuyerCurrency: {"customer_facing_currency"}, keyBuyerAmount: {"customer_facing_amount"},
			keyUTC: {"created_utc"}, keyTime: {"created"},
		},
	}, {
		name: "Adyen settlement details", providers: []string{adyen}, identify: identifyAdyen, lag: settlementLag,
		required: []string{keyID, keyKind, keyCurrency, keyAmount, keyDebit},
		headings: headings{
			keyID: {"Psp Reference"}, keyRef: {"Merchant Reference"}, keyPartID: {"Modification Reference"},
			keyKind: {"Type"}, keyCurrency: {"Gross Currency"},
			keyAmount: {"Gross Credit (GC)"}, keyDebit: {"Gross Debit (GC)"},
			keyNetCurrency: {"Net Currency"}, keyNet: {"Net Credit (NC)"}, keyNetDebit: {"Net Debit (NC)"},
			keyFee: {"Commission (NC)"}, keyMarkup: {"Markup (NC)"}, keySchemeFee: {"Scheme Fees (NC)"},
			keyInterchange: {"Interchange (NC)"}, keyTime: {"Creation Date"}, keyZone: {"TimeZone"},
		},
	}}
}

// custom is the layout that --columns fills in. Columns that change a row's meaning are found even when the user does
// not name them, so that a failed payment or a refund is not taken for money received.
func custom(provider string) layout {
	return layout{
		name: "the given columns", providers: []string{provider}, identify: identifyCustom, looseKinds: true,
		required: []string{keyAmount},
		headings: headings{
			keyAmount: {"Amount"}, keyCurrency: {"Currency", "Mata Uang"},
			keyStatus: {"Status", "Transaction Status", "Payment Status", "Status Transaksi", "Status Pembayaran", "State"},
			keyKind:   {"Transaction Type", "Jenis Transaksi", "Tipe Transaksi", "Type"},
		},
	}
}

// table returns the layout's columns, changed by the user's spec.
func (l layout) table(spec string) (table.Layout, error) {
	columns := table.Layout{Name: l.name}
	add := func(keys []string, kind table.ColumnType) {
		for _, key := range keys {
			columns.Columns = append(columns.Columns,
				table.Column{Key: key, Names: l.headings[key], Type: kind, Required: slices.Contains(l.required, key)})
		}
	}
	add(textKeys, table.TextColumn)
	add(amountKeys, table.AmountColumn)
	add(timeKeys, table.TimeColumn)
	columns, err := columns.With(spec)
	// A built-in layout is still recognised by its own headings, or any spec would turn a file into one.
	if spec != "" && len(l.required) > 1 {
		for _, key := range l.required {
			columns.Columns = append(columns.Columns, table.Column{Key: "own " + key, Names: l.headings[key], Required: true})
		}
	}
	return columns, err
}
