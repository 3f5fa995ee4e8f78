package duitku

import (
	"net/url"
	"slices"
	"strings"
)

const (
	merchantField  = "merchantCode"
	amountField    = "amount"
	orderField     = "merchantOrderId"
	signatureField = "signature"
	referenceField = "reference"
	resultField    = "resultCode"
	channelField   = "paymentCode"
)

var fieldNames = []string{merchantField, amountField, orderField, signatureField, referenceField, resultField, channelField}

type form map[string]field

type field struct {
	text  string
	count int
}

// parseForm picks the fields that are used out of a body. Unlike url.ParseQuery, it does not refuse a payment for a
// stray ";" or "%" in a product's name, and it still counts a repeat whose value cannot be decoded.
func parseForm(body []byte) form {
	fields := make(form, len(fieldNames))
	for pair := range strings.SplitSeq(strings.TrimRight(string(body), "\r\n"), "&") {
		escapedName, escapedText, _ := strings.Cut(pair, "=")
		if name, _ := url.QueryUnescape(escapedName); slices.Contains(fieldNames, name) {
			text, _ := url.QueryUnescape(escapedText) // empty, and so missing, if it is broken
			fields[name] = field{text, fields[name].count + 1}
		}
	}
	return fields
}

// repeated returns the first of the names that is given more than once, or "".
func (f form) repeated(names ...string) string {
	return f.first(names, func(value field) bool { return value.count > 1 })
}

// missing returns the first of the names that has no text, or "".
func (f form) missing(names ...string) string {
	return f.first(names, func(value field) bool { return value.text == "" })
}

func (f form) first(names []string, matches func(field) bool) string {
	for _, name := range names {
		if matches(f[name]) {
			return name
		}
	}
	return ""
}
