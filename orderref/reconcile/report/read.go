package report

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/table"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// A reading is one row on its way from cells to a Row. It keeps the first error and carries on.
type reading struct {
	Row
	report  *Report
	cells   table.Row
	guessed bool // the kind is not stated in a known word
	err     error
}

func (r *Report) read(cells table.Row) Row {
	g := reading{Row: Row{Line: cells.Line}, report: r, cells: cells, err: cells.Check()}
	g.readKind()
	g.readStatus()
	g.readAmounts()
	g.readTime()
	g.Ref, g.RefDamaged = cells.ID(keyRef)
	if g.Kind.OfPayment() {
		g.check(keyRef, statemachine.CheckText(g.Ref))
		r.layout.identify(&g)
		if g.Ref == "" && len(g.IDs) == 0 && g.PartID == "" && g.DamagedID == "" {
			g.fail(keyID, "the row has neither an order reference nor a payment id")
		}
	}
	hasPart := g.PartID != "" || g.Kind == Payment || g.Kind == Reversal
	g.Certain = g.Certain && len(g.IDs) > 0 && hasPart && g.DamagedID == "" && !g.guessed && g.err == nil
	if g.err != nil {
		g.Problem = g.err.Error()
		_, g.Doubt = errors.AsType[table.Doubt](g.err)
	}
	return g.Row
}

func (g *reading) fail(key, format string, args ...any) {
	if g.err == nil {
		g.err = g.cells.Errorf(key, format, args...)
	}
}

func (g *reading) check(key string, err error) {
	if err != nil {
		g.fail(key, "%w", err)
	}
}

func (g *reading) word(key string) string { return table.Fold(g.cells.Text(key)) }

func (g *reading) readKind() {
	g.Type = g.cells.Text(keyKind)
	g.Kind = kindOf(table.Fold(g.Type))
	switch {
	case g.Kind != "":
	case g.report.layout.looseKinds:
		g.Kind, g.guessed = Payment, g.Type != ""
	case g.Type == "":
		g.fail(keyKind, "it is empty")
	default:
		g.Kind = Other
	}
	// A balance report gives the fee and tax lines of a payment the payment's own type.
	switch line := g.word(keyLine); line {
	case "", "transaction":
	case "transactionreversal":
		g.Kind = cmp.Or(undoing[g.Kind], g.Kind)
	default:
		if g.Kind = kinds[line]; g.Kind != Fee && g.Kind != Tax {
			g.Kind, g.Type = Other, g.cells.Text(keyLine)
		}
	}
}

func (g *reading) readStatus() {
	g.Status = statemachine.Paid
	if !g.report.file.Has(keyStatus) {
		return
	}
	switch status, known := statuses[g.word(keyStatus)]; {
	case !known && g.Kind.OfPayment():
		g.fail(keyStatus, "%.40q is not a known status", g.cells.Text(keyStatus))
	case !known:
	// On a refund's or chargeback's own row, these words say that it took effect.
	case g.Kind != Payment && (status == statemachine.Refunded || status == statemachine.PartiallyRefunded ||
		status == statemachine.ChargedBack), g.Kind == Reversal && status == statemachine.Reversed:
	default:
		g.Status = status
	}
}

func (g *reading) currency(key string, otherwise money.Currency) money.Currency {
	text := g.cells.Text(key)
	if text == "" {
		return otherwise
	}
	if strings.EqualFold(strings.TrimSuffix(text, "."), "Rp") {
		return money.IDR
	}
	currency, err := money.ParseCurrency(text)
	g.check(key, err)
	return cmp.Or(currency, otherwise)
}

// sum adds the filled cells among the keys.
func (g *reading) sum(currency money.Currency, keys ...string) (total Figure) {
	for _, key := range keys {
		amount, present, err := g.cells.Amount(key, currency)
		g.err = cmp.Or(g.err, err)
		total = Figure{total.Amount + amount, total.Known || present}
	}
	return total
}

// flow reads an amount with money out as negative, whether a sign, a debit column or a direction says so.
func (g *reading) flow(currency money.Currency, key, debitKey string) Figure {
	credit, debit := g.sum(currency, key), g.sum(currency, debitKey)
	if debits[g.word(keyDirection)] {
		credit.Amount = -abs(credit.Amount)
	}
	return Figure{credit.Amount - abs(debit.Amount), credit.Known || debit.Known}
}

func (g *reading) readAmounts() {
	g.Currency = g.currency(keyCurrency, "")
	g.NetCurrency = g.currency(keyNetCurrency, cmp.Or(g.Currency, g.report.options.Currency))
	g.Currency = cmp.Or(g.Currency, g.NetCurrency)
	g.Gross, g.Net = g.flow(g.Currency, keyAmount, keyDebit), g.flow(g.NetCurrency, keyNet, keyNetDebit)
	g.Fee, g.Tax = g.sum(g.NetCurrency, feeKeys...), g.sum(g.NetCurrency, taxKeys...)
	if g.report.layout.settledOnly {
		g.Net = g.Gross
	}
	if g.Kind == Fee || g.Kind == Tax {
		g.moveCost()
	}
	if !g.Kind.OfPayment() {
		return
	}
	outgoing := g.Gross.Amount < 0
	if g.cells.Text(keyBuyerCurrency) != "" {
		currency := g.currency(keyBuyerCurrency, g.Currency)
		if gross := g.sum(currency, keyBuyerAmount); gross.Known {
			g.Currency, g.Gross = currency, gross
		}
	}
	g.Gross.Amount = abs(g.Gross.Amount)
	switch {
	case !g.Gross.Known:
		g.fail(keyAmount, "it is empty")
	case outgoing && g.Kind == Payment && g.Type == "":
		g.Kind, g.guessed = Refund, true
	case outgoing && g.Kind == Payment:
		g.fail(keyAmount, "money goes out on a row of type %.40q", g.Type)
	}
}

// moveCost makes the amount of a fee or tax row its Fee or Tax.
func (g *reading) moveCost() {
	cost := Figure{-g.Net.Amount, g.Net.Known}
	if !cost.Known {
		cost, g.NetCurrency = Figure{abs(g.Gross.Amount), g.Gross.Known}, g.Currency
	}
	if g.Gross = (Figure{}); g.Kind == Fee {
		g.Fee = Figure{cost.Amount - g.Tax.Amount, cost.Known}
	} else {
		g.Tax = Figure{cost.Amount - g.Fee.Amount, cost.Known}
	}
}

func (g *reading) readTime() {
	zone := g.report.Zone
	if name := g.cells.Text(keyZone); name != "" {
		if named, err := table.ParseZone(name); err == nil {
			zone = named
		} else if g.report.options.Zone == nil {
			g.fail(keyZone, "%w: give --timezone", err)
		}
	}
	for _, key := range timeKeys {
		in := zone
		if key == keyUTC {
			in = time.UTC
		}
		moment, err := g.cells.Time(key, in)
		if g.Time, g.err = moment, cmp.Or(g.err, err); !moment.IsZero() {
			return
		}
	}
}

func abs(amount money.Amount) money.Amount { return max(amount, -amount) }
