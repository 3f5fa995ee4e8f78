package xendit

import (
	"regexp"
	"strings"
	"time"

	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// statuses maps one product's words.
type statuses map[string]statemachine.Status

// translate returns what a status word means among those that a product is known to use.
func translate[T any](d *document, known map[string]T, paths ...string) T {
	word := d.Need(paths...)
	meaning, found := known[word]
	if !found {
		d.Fail("the status %.40q is not known", word)
	}
	return meaning
}

func needIDs(d *document, paths ...string) []string {
	d.Need(paths...)
	return d.IDs(paths...)
}

// needCurrency is for the products that are sold in several countries and always name the currency.
func needCurrency(d *document) money.Currency {
	d.Need("currency")
	return d.Currency("currency", "")
}

// setAmount gives a paid observation the amount taken, where that is stated, and any other the amount asked for.
func setAmount(o *observation, d *document, taken, asked string) {
	if o.Status == statemachine.Paid && d.Has(taken) {
		o.Amount, o.Captured = d.Amount(taken, o.Currency), true
		return
	}
	o.Amount = d.Amount(asked, o.Currency)
}

func setPaidAt(o *observation, d *document, paths ...string) {
	if o.Status == statemachine.Paid {
		o.PaidAt = d.Time(time.UTC, paths...)
	}
}

var countryPrefix = regexp.MustCompile(`^(id|ph|th|vn|my|sg)_`)

// describe names a channel the same way whichever product reports it. Either the kind of method or the code may be empty.
func describe(method, code string) statemachine.Details {
	method, code = strings.ToLower(method), countryPrefix.ReplaceAllString(strings.ToLower(code), "")
	bank, isAccount := strings.CutSuffix(code, "_virtual_account")
	switch {
	case isAccount, method == "bank_transfer", method == "pool", strings.HasSuffix(method, "virtual_account"):
		return statemachine.Details{Channel: "va", Bank: bank}
	case code == "cards", method == "card", method == "cards", method == "credit_card":
		return statemachine.Details{Channel: "card"}
	case code == "":
		return statemachine.Details{Channel: method}
	}
	return statemachine.Details{Channel: code}
}

// describeQR is describe for a QR code. Every one in rupiah is QRIS, whichever company issued it.
func describeQR(currency money.Currency, code string) statemachine.Details {
	if currency == money.IDR {
		code = "qris"
	}
	return describe("qr_code", code)
}
