// Package money holds exact amounts and their currencies. No value passes through a float.
package money

import (
	"fmt"
	"strconv"
	"strings"
)

// Amount counts the ISO 4217 minor units of a currency: Rp 150,000 is 15000000.
type Amount int64

// Max is the largest amount accepted. It leaves an int64 room for sums.
const Max Amount = 999_999_999_999_999

const (
	maxDigits = 15 // of Max
	maxText   = 64
)

// Parse reads a decimal number of major units, such as "150000.00" or JSON's 1.5e5. It refuses a negative amount,
// one above Max, and one finer than the currency's minor unit.
func Parse(text string, currency Currency) (Amount, error) {
	return ParseMinor(text, 0, currency)
}

// ParseMinor reads a number of a provider's own units, each of which is 10^-exponent of a major unit.
func ParseMinor(text string, exponent int, currency Currency) (Amount, error) {
	digits, power, ok := splitDecimal(strings.TrimPrefix(text, "-"))
	power += currency.Exponent() - exponent
	switch {
	case !ok:
		return 0, fmt.Errorf("%.40q is not a decimal number", text)
	case digits == "":
		return 0, nil
	case text[0] == '-':
		return 0, fmt.Errorf("%s is negative", text)
	case power < 0:
		return 0, fmt.Errorf("%s is finer than the smallest unit of %s", text, currency)
	case len(digits)+power > maxDigits:
		return 0, fmt.Errorf("%s is too large", text)
	}
	var amount Amount
	for _, digit := range digits {
		amount = amount*10 + Amount(digit-'0')
	}
	for range power {
		amount *= 10
	}
	return amount, nil
}

// splitDecimal rewrites a number as digits times 10^power, with no zero at either end of digits.
func splitDecimal(text string) (digits string, power int, ok bool) {
	if len(text) > maxText {
		return "", 0, false
	}
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		exponent, err := strconv.ParseInt(text[at+1:], 10, 16)
		if err != nil {
			return "", 0, false
		}
		text, power = text[:at], int(exponent)
	}
	whole, fraction, hasPoint := strings.Cut(text, ".")
	if !allDigits(whole) || hasPoint && !allDigits(fraction) {
		return "", 0, false
	}
	padded := whole + fraction
	digits = strings.TrimRight(padded, "0")
	return strings.TrimLeft(digits, "0"), power - len(fraction) + len(padded) - len(digits), true
}

func allDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// Format writes the amount in major units with all of the currency's decimals, such as "150000.00".
func (a Amount) Format(currency Currency) string {
	if a < 0 {
		return "-" + (-a).Format(currency)
	}
	digits, exponent := strconv.FormatInt(int64(a), 10), currency.Exponent()
	if exponent == 0 {
		return digits
	}
	if short := exponent + 1 - len(digits); short > 0 {
		digits = strings.Repeat("0", short) + digits
	}
	point := len(digits) - exponent
	return digits[:point] + "." + digits[point:]
}

// Label writes the amount for a sentence, such as "IDR 150000.00".
func (a Amount) Label(currency Currency) string {
	return string(currency) + " " + a.Format(currency)
}
