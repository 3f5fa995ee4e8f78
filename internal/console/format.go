package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"net/http"
	"regexp"
	"strings"
	"unicode"

	"github.com/sekali/sekali/internal/table"
	"github.com/sekali/sekali/money"
)

// A notation is how a currency is written at home.
type notation struct {
	sign, thousands, point string
	// whole leaves out decimals that are all zero.
	whole bool
}

const hardSpace = "\u00a0"

var notations = map[money.Currency]notation{
	money.IDR: {"Rp" + hardSpace, ".", ",", true},
	"USD":     {"US$", ",", ".", false},
	"SGD":     {"S$", ",", ".", false},
	"AUD":     {"A$", ",", ".", false},
	"MYR":     {"RM", ",", ".", false},
	"PHP":     {"₱", ",", ".", false},
	"THB":     {"฿", ",", ".", false},
	"VND":     {"₫", ".", ",", false},
	"EUR":     {"€", ",", ".", false},
	"GBP":     {"£", ",", ".", false},
	"JPY":     {"¥", ",", ".", false},
}

// writeDecimal writes a decimal such as "150000.00" as its currency is written.
func writeDecimal(decimal string, currency *money.Currency) string {
	if currency == nil {
		return "—"
	}
	n, known := notations[*currency]
	if !known {
		n = notation{string(*currency) + hardSpace, ",", ".", false}
	}
	unsigned, negative := strings.CutPrefix(decimal, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	text := n.sign + group(whole, n.thousands)
	if fraction != "" && (!n.whole || nonzero(fraction)) {
		text += n.point + fraction
	}
	if negative {
		return "−" + text
	}
	return text
}

// writeSum writes a sum of minor units, which may be too large for an Amount.
func writeSum(minor *big.Int, currency money.Currency) string {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(currency.Exponent())), nil)
	return writeDecimal(new(big.Rat).SetFrac(minor, unit).FloatString(currency.Exponent()), &currency)
}

var amountInProse = regexp.MustCompile(`(^|[ (])([A-Z]{3}) (\d+\.\d+)\b`)

// prose rewrites the amounts in one of the ledger's sentences, such as "IDR 150000.00", as their currencies are written.
func prose(text string) string {
	return amountInProse.ReplaceAllStringFunc(text, func(found string) string {
		parts := amountInProse.FindStringSubmatch(found)
		currency, unknown := money.ParseCurrency(parts[2])
		if amount, err := money.Parse(parts[3], currency); unknown != nil || err != nil || amount.Format(currency) != parts[3] {
			return found
		}
		return parts[1] + writeDecimal(parts[3], &currency)
	})
}

// inFormWords names the upload form's fields where a sentence names the command's flags.
var inFormWords = strings.NewReplacer(
	"--from", "“First day”", "--to", "“Last day”", "--lag", "“Days to settle”", "--number-format", "“Numbers”",
	"--date-format", "“Dates”", "--timezone", "“Time zone”", "--currency", "“Currency”", "--sheet", "“Sheet”", "--apply", "“Apply it”",
	"--columns", "“Columns”", "--orders-columns", "“The list's columns”", "--orders", "“The shop's list of orders”",
).Replace

// readAmount reads an amount as it is typed or as the console writes it, and returns it as a plain decimal.
func readAmount(text string, currency money.Currency) (string, error) {
	amount, err := table.ParseAmount(text, currency)
	if err != nil || amount <= 0 {
		return "", refuse(http.StatusUnprocessableEntity, "%.40q is not a clear amount above zero in %s. Write it like %s.",
			text, currency, writeSum(big.NewInt(15000000), currency))
	}
	return amount.Format(currency), nil
}

func nonzero(decimal string) bool { return strings.ContainsAny(decimal, "123456789") }

func group(digits, mark string) string {
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + mark + digits[at:]
	}
	return digits
}

// number writes a count. Its groups are parted by spaces, which neither kind of reader takes for a decimal mark.
func number(count any) string { return group(fmt.Sprint(count), "\u202f") }

func plural(count any, noun string) string {
	if number(count) != "1" {
		noun += "s"
	}
	return number(count) + " " + noun
}

var spellings = map[string]string{
	"": "Not stated", "qris": "QRIS", "va": "Virtual account", "ewallet": "E-wallet", "lookup": "Look-up",
}

// words turns a name such as partially_paid into a label.
func words(name any) string {
	text := fmt.Sprint(name)
	if pointer, ok := name.(*string); ok {
		text = *cmp.Or(pointer, new(string))
	}
	if spelling, known := spellings[text]; known {
		return spelling
	}
	letters := []rune(strings.ReplaceAll(text, "_", " "))
	letters[0] = unicode.ToUpper(letters[0])
	return string(letters)
}

// tone is the class that colours a status or an outcome.
func tone(status any) string {
	switch fmt.Sprint(status) {
	case "paid", "applied", "delivered", "up", "resolved", "succeeded", "won", "found", "booked", "confirmed":
		return "good"
	case "partially_paid", "disputed", "held", "retrying", "paused", "authorized", "rate_limited", "exception":
		return "warn"
	case "failed", "reversed", "charged_back", "conflict", "unreadable", "rejected", "undelivered", "down", "lost", "key_refused":
		return "bad"
	}
	return "plain"
}

// readable indents a JSON body, unless it has so many brackets that indenting could swell it.
func readable(body string) string {
	var indented bytes.Buffer
	if len(body) < 16<<10 && strings.Count(body, "{")+strings.Count(body, "[") < 200 && json.Indent(&indented, []byte(body), "", "  ") == nil {
		body = indented.String()
	}
	return strings.ToValidUTF8(body, "\uFFFD")
}
