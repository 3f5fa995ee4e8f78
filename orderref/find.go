package orderref

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// A Query is a search for payments, as it was typed: Text, or else Amount and Date.
type Query struct {
	// Text is a reference, a provider's id, a virtual account number, an RRN, or an amount, a space and a date.
	Text                   string
	Amount, Currency, Date string
}

// A Finder searches the payments of some merchants.
type Finder struct {
	Store     *db.Store
	Config    *config.Config
	Merchants []string
}

var amountAndDate = regexp.MustCompile(`^([\d.,]+)\s+(\d{4}-\d\d-\d\d\S*)$`)

// Find lists the payments that a query picks.
func (f Finder) Find(ctx context.Context, q Query, page db.Page) (found db.List[view.FoundPayment], err error) {
	text := strings.TrimSpace(q.Text)
	switch {
	case text == "" && q.Amount == "" && q.Date == "":
		return found, statemachine.BadField("q", "is required, unless amount and date are given.")
	case text == "":
		return f.byAmount(ctx, q, page)
	case q.Amount != "" || q.Date != "":
		return found, statemachine.BadField("q", "cannot be combined with amount and date.")
	}
	if err := optional("q", text); err != nil {
		return found, err
	}
	search := db.Search{Merchants: f.Merchants, Text: text}
	for _, source := range f.Config.Sources {
		if slices.Contains(f.Merchants, source.Merchant) {
			search.Sources = append(search.Sources, source.Ledger)
		}
	}
	found, err = f.Store.FindPayments(ctx, search, page)
	if match := amountAndDate.FindStringSubmatch(text); match != nil && err == nil && len(found.Items) == 0 {
		return f.byAmount(ctx, Query{Amount: match[1], Currency: q.Currency, Date: match[2]}, page)
	}
	return found, err
}

func (f Finder) byAmount(ctx context.Context, q Query, page db.Page) (found db.List[view.FoundPayment], err error) {
	search := db.Search{Merchants: f.Merchants}
	if search.From, search.Until, err = parseDay(q.Date); err != nil {
		return found, err
	}
	// With no currency, one stands for all those with as many decimals, and the commonest kind is tried first.
	kinds := []money.Currency{money.IDR, "JPY", "KWD"}
	if q.Currency != "" {
		currency, err := parseCurrency(q.Currency)
		if err != nil {
			return found, err
		}
		kinds = []money.Currency{currency}
	}
	for i, kind := range kinds {
		amount, unfit := parseAmount(q.Amount, kind)
		if unfit != nil && i == 0 {
			return found, unfit
		} else if unfit != nil {
			continue
		}
		search.Amount = amount
		search.Counts = func(c money.Currency) bool { return c == kind || q.Currency == "" && c.Exponent() == kind.Exponent() }
		if found, err = f.Store.FindPayments(ctx, search, page); err != nil || len(found.Items) > 0 {
			break
		}
	}
	return found, err
}

// parseDay reads a date. With no offset it spans that day both in Jakarta, as a receipt shows it, and in UTC, as sekali does.
func parseDay(text string) (from, until time.Time, err error) {
	if from, err = time.Parse(time.DateOnly+"Z07:00", text); err == nil {
		return from, from.Add(24 * time.Hour), nil
	}
	if until, err = time.Parse(time.DateOnly, text); err != nil {
		return from, until, statemachine.BadField("date", "must be a day, such as 2027-01-02 or 2027-01-02+07:00.")
	}
	return time.Date(until.Year(), until.Month(), until.Day(), 0, 0, 0, 0, providers.Jakarta), until.Add(24 * time.Hour), nil
}
