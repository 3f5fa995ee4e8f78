package table

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/sekali/sekali/money"
)

const maxValueBytes = 64 // of an amount or a date

// symbols lists the currencies that each sign can stand for.
var symbols = map[string]string{
	"RP": "IDR", "RM": "MYR", "€": "EUR", "£": "GBP", "¥": "JPY CNY", "₱": "PHP", "฿": "THB", "₫": "VND", "₹": "INR",
	"US$": "USD", "S$": "SGD", "A$": "AUD", "R$": "BRL", "$": "USD SGD AUD CAD NZD HKD TWD MXN BND ARS CLP COP",
}

// numberFormat is what is known of a file's decimal mark.
type numberFormat struct {
	stated       byte // '.', ',' or 0
	point, comma bool // some amount can be read only with this decimal mark
	fine         bool // some amount has three decimals or more for certain
}

func (f *numberFormat) state(option string) error {
	switch strings.ToLower(option) {
	case "", "auto":
	case "point", "dot", "en":
		f.stated = '.'
	case "comma", "id":
		f.stated = ','
	default:
		return fmt.Errorf("--number-format %.40q is not known: give point for 1,500.00 or comma for 1.500,00", option)
	}
	return nil
}

func (f *numberFormat) observe(text string) {
	if !strings.ContainsAny(text, ".,") {
		return
	}
	n := splitNumber(text)
	withPoint, point := n.decimal('.')
	withComma, comma := n.decimal(',')
	if point != comma {
		f.point, f.comma = f.point || point, f.comma || comma
		_, fraction, _ := strings.Cut(withPoint+withComma, ".")
		f.fine = f.fine || len(fraction) > 2
	}
}

func (f *numberFormat) parse(text string, currency money.Currency) (money.Amount, error) {
	n := splitNumber(text)
	withPoint, point := n.decimal('.')
	withComma, comma := n.decimal(',')
	mark := f.stated
	switch {
	case !point && !comma:
		return 0, fmt.Errorf("%.40q is not an amount", text)
	case n.unit != "" && n.unit != string(currency) && !strings.Contains(symbols[n.unit], string(currency)):
		return 0, fmt.Errorf("%q is not an amount in %s", text, currency)
	case mark == '.' && !point, mark == ',' && !comma:
		return 0, Doubt{fmt.Errorf("%q does not follow --number-format", text)}
	case mark != 0:
	case !comma || withPoint == withComma:
		mark = '.'
	case !point:
		mark = ','
	default:
		if mark = f.decimalMark(n.digits, currency); mark == 0 {
			return 0, Doubt{fmt.Errorf("%q could be %s or %s: give --number-format point for the first or comma for the second",
				text, withPoint, withComma)}
		}
	}
	if mark == ',' {
		return signed(withComma, n.negative, currency)
	}
	return signed(withPoint, n.negative, currency)
}

// ParseAmount reads one amount as a person types it, such as "Rp 150.000" or "1,500.50".
func ParseAmount(text string, currency money.Currency) (money.Amount, error) {
	return (&numberFormat{point: currency.Exponent() == 3}).parse(text, currency)
}

// decimalMark decides for digits such as 150.000, whose one mark may part thousands or decimals. It is 0 if in doubt.
func (f *numberFormat) decimalMark(digits string, currency money.Currency) byte {
	own, other := byte('.'), byte(',')
	ownSeen, otherSeen := f.point, f.comma
	if strings.Contains(digits, ",") {
		own, other, ownSeen, otherSeen = other, own, otherSeen, ownSeen
	}
	switch exponent := currency.Exponent(); {
	case ownSeen && otherSeen:
		return 0
	case otherSeen:
		return other
	case ownSeen && (f.fine || exponent == 3):
		return own
	case ownSeen: // among amounts such as 99.50, it is likelier typed by hand than given a third decimal
		return 0
	// Rupiah are priced in whole units, whatever ISO 4217 says.
	case exponent == 0, currency == money.IDR, exponent == 2 && !strings.HasSuffix(digits, "0"):
		return other
	}
	return 0
}

// A number is an amount with its sign and currency taken off.
type number struct {
	digits   string // with their marks; empty if the text is no amount
	unit     string
	negative bool
}

var plainMarks = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "’", "'", "−", "-", "–", "-")

func splitNumber(text string) number {
	if len(text) > maxValueBytes {
		return number{}
	}
	if text != "" && isDigit(text[0]) && isDigit(text[len(text)-1]) && strings.Trim(text, "0123456789.,") == "" {
		return number{digits: text}
	}
	text = plainMarks.Replace(text)
	first, last := strings.IndexAny(text, "0123456789"), strings.LastIndexAny(text, "0123456789")
	if first < 0 {
		return number{}
	}
	before, digits, after := strings.ToUpper(text[:first]), text[first:last+1], strings.ToUpper(text[last+1:])
	before = strings.Replace(strings.Replace(before, "RP.", "RP", 1), "IDR.", "IDR", 1)
	if end := len(before) - 1; end >= 0 && (before[end] == '.' || before[end] == ',') {
		before, digits = before[:end], "0"+before[end:]+digits
	}
	if strings.HasPrefix(after, ",-") || strings.HasPrefix(after, ".-") { // 150.000,- has no cents
		after = strings.TrimLeft(after[1:], "-")
	}
	around := strings.ReplaceAll(strings.TrimPrefix(before, "'")+after, " ", "")
	n := number{digits: digits, unit: strings.Map(keepUnit, around)}
	signs := strings.Replace(around, n.unit, "", 1)
	switch n.unit {
	case "DB", "DR":
		n.unit, signs = "", signs+"-"
	case "CR":
		n.unit, signs = "", signs+"+"
	}
	n.negative = signs == "-" || signs == "()"
	if !n.negative && signs != "" && signs != "+" {
		return number{}
	}
	return n
}

func keepUnit(r rune) rune {
	if unicode.IsLetter(r) || unicode.Is(unicode.Sc, r) {
		return r
	}
	return -1
}

// decimal rewrites the digits as a plain decimal number, if they can be read with that decimal mark.
func (n number) decimal(mark byte) (string, bool) {
	whole, fraction, hasMark := strings.Cut(n.digits, string(mark))
	if hasMark && !allDigits(fraction) {
		return "", false
	}
	if at := strings.IndexAny(whole, ".,' "); at >= 0 {
		groups := strings.Split(whole, whole[at:at+1])
		for i, group := range groups {
			lakh := len(group) == 2 && i < len(groups)-1 && whole[at] == ',' // 1,50,000
			if i == 0 && (len(group) > 3 || group == "" || group[0] == '0') || i > 0 && len(group) != 3 && !lakh {
				return "", false
			}
		}
		whole = strings.Join(groups, "")
	}
	switch {
	case !allDigits(whole):
		return "", false
	case hasMark:
		return whole + "." + fraction, true
	}
	return whole, true
}

// numericAmount reads a workbook's number as the spreadsheet shows it: 19.989999999999998 is how it stores 19.99.
func numericAmount(text string, currency money.Currency) (money.Amount, error) {
	text, negative := strings.CutPrefix(text, "-")
	if stored, err := strconv.ParseFloat(text, 64); err == nil && len(text) > sheetDigits {
		text = strconv.FormatFloat(stored, 'g', sheetDigits, 64)
	}
	return signed(text, negative, currency)
}

func signed(decimal string, negative bool, currency money.Currency) (money.Amount, error) {
	amount, err := money.Parse(decimal, currency)
	if negative {
		amount = -amount
	}
	return amount, err
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func leadingDigits(text string) (digits, rest string) {
	end := 0
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	return text[:end], text[end:]
}

func allDigits(text string) bool {
	digits, rest := leadingDigits(text)
	return digits != "" && rest == ""
}
