package generic

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// A meaning is what one of the provider's words says: a payment's status, a refund's state or, with neither, nothing.
type meaning struct {
	status statemachine.Status
	refund statemachine.PartState
}

var meanings = map[string]meaning{
	"pending":        {status: statemachine.Pending},
	"failed":         {status: statemachine.Failed},
	"authorized":     {status: statemachine.Authorized},
	"expired":        {status: statemachine.Expired},
	"cancelled":      {status: statemachine.Cancelled},
	"paid":           {status: statemachine.Paid},
	"reversed":       {status: statemachine.Reversed},
	"refund_pending": {refund: statemachine.PartPending},
	"refunded":       {refund: statemachine.PartSucceeded},
	"refund_failed":  {refund: statemachine.PartFailed},
	"ignore":         {},
}

// units gives the power of ten by which each amount_unit divides the major unit.
var units = map[string]func(money.Currency) int{
	"major":      func(money.Currency) int { return 0 },
	"minor":      money.Currency.Exponent,
	"hundredths": func(money.Currency) int { return 2 },
}

// plainPath matches keys joined by dots. It leaves out gjson's wildcards and queries, which could match the wrong field.
var plainPath = regexp.MustCompile(`^(?:[\pL\pN_$:/-]|\\\.)+(?:\.(?:[\pL\pN_$:/-]|\\\.)+)*$`)

// A mapping is how a source's bodies are read.
type mapping struct {
	fields providers.FieldSettings
	// words holds the keys of statuses in lower case, but for those that end in "*", which are in ignoredPrefixes.
	words           map[string]meaning
	ignoredPrefixes []string
	exponent        func(money.Currency) int
	currency        money.Currency
	zone            *time.Location
	// liveModes is empty unless test mode is to be ignored.
	liveModes []string
}

func newMapping(settings providers.Settings) (*mapping, error) {
	var bad problems
	m := &mapping{fields: settings.Fields, words: map[string]meaning{}, zone: time.UTC}
	checkFields(&bad, settings)
	m.readStatuses(&bad, settings.Statuses)
	m.exponent, _ = choose(&bad, "amount_unit", settings.AmountUnit, units)
	if settings.Currency != "" {
		var err error
		if m.currency, err = money.ParseCurrency(settings.Currency); err != nil {
			bad.add("currency", "%v", err)
		}
	}
	if settings.UTCOffset != "" {
		moment, err := time.Parse("Z07:00", settings.UTCOffset)
		if err != nil {
			bad.add("utc_offset", `must be like "+03:00"`)
		}
		_, offset := moment.Zone()
		m.zone = time.FixedZone(settings.UTCOffset, offset)
	}
	if settings.Production() {
		m.liveModes = settings.LiveModes
	}
	return m, bad.err()
}

func pathsByKey(f providers.FieldSettings) map[string][]string {
	return map[string][]string{
		"fields.ref": f.Ref, "fields.id": f.ID, "fields.event": f.Event, "fields.status": f.Status,
		"fields.amount": f.Amount, "fields.total": f.Total, "fields.currency": f.Currency,
		"fields.channel": f.Channel, "fields.paid_at": f.PaidAt, "fields.mode": f.Mode,
		"fields.refund_id": f.RefundID, "fields.refund_amount": f.RefundAmount, "fields.refund_total": f.RefundTotal,
	}
}

func checkFields(bad *problems, settings providers.Settings) {
	f, byKey := settings.Fields, pathsByKey(settings.Fields)
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		if at := slices.IndexFunc(byKey[key], func(path string) bool { return !plainPath.MatchString(path) }); at >= 0 {
			bad.add(key, "%q is not a path, such as data.items.0.id", byKey[key][at])
		}
	}
	for _, rule := range []struct {
		broken       bool
		key, problem string
	}{
		{len(f.Ref) == 0, "fields.ref", "is required: where the order reference is"},
		{len(f.ID) == 0, "fields.id", "is required: where the payment's own id is"},
		{len(f.Amount) == 0, "fields.amount", "is required: where the amount is"},
		{len(f.Event)+len(f.Status) == 0, "fields.status", "is required, unless fields.event is set"},
		{len(f.Currency) == 0 && settings.Currency == "", "currency", "is required, unless fields.currency is set"},
		{len(f.Mode) > 0 && len(settings.LiveModes) == 0, "live_modes", "is required with fields.mode"},
		{len(f.Mode) == 0 && len(settings.LiveModes) > 0, "fields.mode", "is required with live_modes"},
		{len(f.RefundID) > 0 && len(f.RefundAmount) == 0, "fields.refund_amount", "is required with fields.refund_id"},
		{len(f.RefundID) == 0 && len(f.RefundAmount) > 0, "fields.refund_id", "is required with fields.refund_amount"},
	} {
		if rule.broken {
			bad.add(rule.key, "%s", rule.problem)
		}
	}
}

func (m *mapping) readStatuses(bad *problems, statuses map[string]string) {
	for _, written := range slices.Sorted(maps.Keys(statuses)) {
		key, word := "statuses."+written, strings.ToLower(written)
		meant, known := choose(bad, key, statuses[written], meanings)
		prefix, isPrefix := strings.CutSuffix(word, "*")
		_, repeated := m.words[word]
		switch {
		case !known:
		case word == "" || strings.Contains(prefix, "*") || isPrefix && meant != meaning{}:
			bad.add(key, `must be a whole word, or end in * and mean "ignore"`)
		case repeated:
			bad.add(key, "is given twice: letter case does not count")
		case meant.refund != "" && len(m.fields.RefundID) == 0 &&
			(meant.refund != statemachine.PartSucceeded || len(m.fields.RefundTotal) == 0):
			bad.add(key, `needs fields.refund_id and fields.refund_amount or, for "refunded", fields.refund_total`)
		case isPrefix:
			m.ignoredPrefixes = append(m.ignoredPrefixes, prefix)
		default:
			m.words[word] = meant
		}
	}
	if !slices.Contains(slices.Collect(maps.Values(statuses)), "paid") {
		bad.add("statuses", `needs an entry that means "paid"`)
	}
}

// SampleKeys describes a generic source to the sender of sample callbacks, as dotted keys. Of several paths or modes it
// gives the first. It holds no secret.
func SampleKeys(settings providers.Settings) map[string]string {
	proof := settings.Proof
	keys := map[string]string{
		"proof.type": proof.Type, "proof.header": proof.Header, "proof.prefix": proof.Prefix, "proof.hash": proof.Hash,
		"proof.encoding": proof.Encoding, "amount_unit": settings.AmountUnit, "currency": settings.Currency,
	}
	lists := pathsByKey(settings.Fields)
	lists["live_modes"] = settings.LiveModes
	for key, list := range lists {
		if len(list) > 0 {
			keys[key] = list[0]
		}
	}
	for word, meant := range settings.Statuses {
		keys["statuses."+word] = meant
	}
	return keys
}
