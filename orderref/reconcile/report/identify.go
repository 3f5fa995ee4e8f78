package report

import (
	"slices"
	"strings"

	"github.com/sekali/sekali/statemachine"
)

// id returns a cell's id, or nothing if it is damaged or a placeholder, which many rows would share.
func (g *reading) id(key string) string {
	text, damaged := g.cells.ID(key)
	g.check(key, statemachine.CheckText(text))
	if damaged {
		g.DamagedID = text
	}
	if damaged || text == "-" || text == "0" || strings.EqualFold(text, "null") || strings.EqualFold(text, "n/a") {
		return ""
	}
	return text
}

func (g *reading) addIDs(ids ...string) {
	for _, id := range ids {
		if id != "" && !slices.Contains(g.IDs, id) {
			g.IDs = append(g.IDs, id)
		}
	}
}

// hasOwnID reports whether the row is of something that happens to a payment under an id of its own.
func (g *reading) hasOwnID() bool {
	return g.Kind == Refund || g.Kind == RefundUndone || g.Kind == Dispute || g.Kind == DisputeUndone
}

// xenditPrefixes begin the ids that reports and callbacks spell alike.
var xenditPrefixes = []string{"py-", "ewc_", "qrpy_", "ddpy-", "ddpy_"}

func identifyXendit(g *reading) {
	const objectIDLength = 24
	product := g.id(keyID)
	if g.hasOwnID() {
		g.PartID, product = product, g.id(keyParentID)
	}
	// An invoice's callback names the invoice. A session may hold several payments, so it names none.
	invoice := g.id(keyOtherID)
	if strings.HasPrefix(invoice, "ps-") {
		invoice = ""
	}
	g.addIDs(invoice)
	spelled := slices.ContainsFunc(xenditPrefixes, func(prefix string) bool { return strings.HasPrefix(product, prefix) })
	switch channel := g.word(keyChannel); {
	case product == "" || spelled:
	case strings.HasPrefix(channel, "ewallet"):
		g.addIDs("ewc_" + product)
		spelled = true
	case strings.HasPrefix(channel, "qr"):
		g.addIDs("qrpy_" + product)
		spelled = true
	case channel == "virtualaccount" || channel == "vapayment":
		spelled = len(product) == objectIDLength
	}
	g.addIDs(product)
	// With no invoice column, any payment might have been an invoice's.
	g.Certain = (invoice != "" || spelled && g.report.file.Has(keyOtherID)) &&
		(!g.hasOwnID() || strings.HasPrefix(g.PartID, "rfd-"))
}

func identifyMidtrans(g *reading) {
	g.addIDs(g.id(keyID))
	g.PartID = g.id(keyPartID)
	// That BI-SNAP callbacks use the dashboard's transaction id is not documented.
	g.Certain = g.report.options.Provider == midtrans
}

func identifyStripe(g *reading) {
	intent, source := g.id(keyID), g.id(keyPartID)
	g.addIDs(intent, g.id(keyOtherID))
	if g.hasOwnID() {
		g.PartID = source
	} else if g.Kind == Payment && len(g.IDs) == 0 {
		g.addIDs(source)
	}
	// Callbacks name a payment by its charge only if it has no intent, which takes an empty column to know.
	g.Certain = g.report.file.Has(keyID)
}

func identifyAdyen(g *reading) {
	g.addIDs(g.id(keyID))
	g.PartID = g.id(keyPartID)
	// That a chargeback's modification reference is the dispute's id in webhooks is not documented.
	g.Certain = g.Kind != Dispute && g.Kind != DisputeUndone
}

// identifyCustom takes the user's word that the id column holds the payment's id, unless payments have several.
func identifyCustom(g *reading) {
	id := g.id(keyID)
	g.addIDs(id, g.id(keyOtherID))
	g.PartID = g.id(keyPartID)
	provider := g.report.options.Provider
	g.Certain = id != "" && provider != xendit && (provider != stripe || strings.HasPrefix(id, "pi_"))
}
