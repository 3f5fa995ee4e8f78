package generic

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

func (m *mapping) Translate(req *providers.Request) ([]providers.Item, error) {
	doc := req.JSON()
	if err := doc.Err(); err != nil {
		return nil, err
	}
	var item providers.Item
	if mode := doc.Detail(m.fields.Mode...); mode != "" && len(m.liveModes) > 0 &&
		!slices.ContainsFunc(m.liveModes, func(live string) bool { return strings.EqualFold(live, mode) }) {
		item.Ignore = fmt.Sprintf("mode %.40q at a production source", mode)
	}
	meant, said := m.interpret(doc)
	if meant != (meaning{}) {
		item.Observation = m.observe(doc, meant)
	}
	switch err := doc.Err(); {
	case err != nil && item.Ignore != "":
		return providers.Ignored(item.Ignore), nil
	case err != nil:
		return nil, err
	case meant == meaning{}:
		return providers.Ignored(fmt.Sprintf("%.80q is ignored in statuses", said)), nil
	}
	return []providers.Item{item}, nil
}

// interpret finds what a callback says in statuses. Where there are events, a status alone decides nothing: "success"
// may be a payout's.
func (m *mapping) interpret(doc *providers.Document) (meant meaning, said string) {
	event, status := doc.Detail(m.fields.Event...), doc.Detail(m.fields.Status...)
	switch {
	case len(m.fields.Event) == 0:
		said = status
	case status == "":
		said = event
	default:
		said = event + ":" + status
	}
	word := strings.ToLower(said)
	meant, known := m.words[word]
	if !known {
		meant, known = m.words[strings.ToLower(event)]
	}
	if !known && !slices.ContainsFunc(m.ignoredPrefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) }) {
		doc.Fail("the event or status %.80q is not in statuses", said)
	}
	return meant, said
}

func (m *mapping) observe(doc *providers.Document, meant meaning) statemachine.Observation {
	f := &m.fields
	o := statemachine.Observation{
		Ref: doc.Text(found(doc, f.Ref)...), IDs: []string{doc.Text(needed(doc, f.ID)...)},
		Status: meant.status, Currency: m.currency,
		Details: statemachine.Details{Channel: doc.Detail(f.Channel...)},
	}
	for _, path := range found(doc, f.Currency) {
		o.Currency = doc.Currency(path, m.currency)
	}
	amountAt := found(doc, f.Amount)
	switch {
	case meant.refund != "":
		if !m.readRefund(doc, &o, meant.refund) {
			amountAt = nil
		}
	case meant.status == statemachine.Paid:
		amountAt, o.Captured, o.PaidAt = needed(doc, f.Amount), true, doc.Time(m.zone, f.PaidAt...)
	}
	o.Amount = m.amount(doc, amountAt, o.Currency)
	if totalAt := found(doc, f.Total); totalAt != nil && amountAt != nil {
		total := m.amount(doc, totalAt, o.Currency)
		o.Amount = min(o.Amount, total)
		o.Fee = total - o.Amount
	}
	return o
}

// readRefund fills in a refund. It reports whether fields.amount is the payment's own total there, which implies paid.
// If that is in doubt, or there is no order to book it on, the refund waits for its payment.
func (m *mapping) readRefund(doc *providers.Document, o *statemachine.Observation, state statemachine.PartState) bool {
	f := &m.fields
	var totalAt, partAt []string
	if state == statemachine.PartSucceeded {
		totalAt = found(doc, f.RefundTotal)
	}
	if len(f.RefundID) == 0 {
		totalAt = needed(doc, f.RefundTotal)
	} else if totalAt == nil || found(doc, f.RefundID) != nil {
		partAt = needed(doc, f.RefundAmount)
		o.Parts = []statemachine.Part{{
			Kind: statemachine.Refund, ID: doc.Text(needed(doc, f.RefundID)...), State: state,
			Amount: m.amount(doc, partAt, o.Currency),
		}}
	}
	o.RefundTotal = m.amount(doc, totalAt, o.Currency)
	amountAt := found(doc, f.Amount)
	return o.Ref != "" && !slices.Equal(amountAt, partAt) && !slices.Equal(amountAt, totalAt)
}

// amount reads the amount at a path that was found, or gives 0.
func (m *mapping) amount(doc *providers.Document, at []string, currency money.Currency) money.Amount {
	switch {
	case at == nil:
		return 0
	case currency == "":
		doc.Fail("%s is missing", m.fields.Currency[0])
	}
	return doc.MinorAmount(at[0], m.exponent(currency), currency)
}

// found narrows paths to the first that holds text or a number, or to none. A value of another type is passed over:
// providers write an empty object as [], 0 or false.
func found(doc *providers.Document, paths []string) []string {
	for i, path := range paths {
		value := doc.Get(path)
		if text, _ := providers.Scalar(value); text != "" && !value.IsBool() {
			return paths[i : i+1]
		}
	}
	return nil
}

// needed is found for a field that must be there.
func needed(doc *providers.Document, paths []string) []string {
	at := found(doc, paths)
	if at == nil {
		doc.Fail("there is no text or number at %s", strings.Join(paths, " or "))
	}
	return at
}
