// Package orderref takes what the shop and its operators say about orders: registrations, claims on gateway calls, and
// adjustments. It checks each request as it was typed, and hands the ledger exact values. The API, the commands and the
// console all come through it. A request that changes nothing returns a *statemachine.Refusal or db.ErrNotFound.
package orderref

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// A Desk serves one merchant's requests.
type Desk struct {
	Store    *db.Store
	Config   *config.Config
	Merchant string
}

// source returns one of the merchant's sources. Another merchant's is as unknown as any other name.
func (d Desk) source(name string) (*config.Source, error) {
	if source := d.Config.Sources[name]; source != nil && source.Merchant == d.Merchant {
		return source, nil
	}
	return nil, statemachine.BadField("source", "must be one of this merchant's sources: %s.", strings.Join(d.sourceNames(), ", "))
}

func (d Desk) sourceNames() []string {
	return slices.DeleteFunc(d.Config.SourceNames(), func(name string) bool { return d.Config.Sources[name].Merchant != d.Merchant })
}

// lookupAfter is when a silent order is first looked up at a source, or 0 for never.
func (d Desk) lookupAfter(name string) time.Duration {
	if source := d.Config.Sources[name]; source != nil {
		return source.Ledger.LookupAfter
	}
	return 0
}

// required checks a reference, an id or a name that must be given.
func required(field, text string) error {
	if strings.TrimSpace(text) == "" {
		return statemachine.BadField(field, "is required.")
	}
	return optional(field, text)
}

func optional(field, text string) error {
	if err := statemachine.CheckText(text); err != nil {
		return statemachine.BadField(field, "cannot be used: %v.", err)
	}
	return nil
}

// grouped matches a number such as 150.000, which is a hundred and fifty thousand to an Indonesian.
var grouped = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)

func parseAmount(text string, currency money.Currency) (money.Amount, error) {
	amount, err := money.Parse(text, currency)
	switch {
	case text == "":
		return 0, statemachine.BadField("amount", "is required.")
	case grouped.MatchString(text) && currency.Exponent() < 3:
		return 0, statemachine.BadField("amount", "%s has more decimals than %s: write it with no thousands separator.", text, currency)
	case err != nil:
		return 0, statemachine.BadField("amount", "cannot be used: %v.", err)
	case amount == 0:
		return 0, statemachine.BadField("amount", "must be above 0.")
	}
	return amount, nil
}

func parseCurrency(code string) (money.Currency, error) {
	if code == "" {
		return "", statemachine.BadField("currency", "is required.")
	}
	currency, err := money.ParseCurrency(code)
	if err != nil {
		return "", statemachine.BadField("currency", "cannot be used: %v.", err)
	}
	return currency, nil
}

// parseTime reads a moment to the millisecond, as the ledger keeps it. An empty text is the zero time.
func parseTime(field, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	moment, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	if err != nil || moment.Year() < 1970 || moment.UTC().Year() > 9999 {
		return time.Time{}, statemachine.BadField(field, "must be an RFC 3339 time with its offset, such as 2027-01-02T15:04:05+07:00.")
	}
	return moment.UTC().Truncate(time.Millisecond), nil
}
