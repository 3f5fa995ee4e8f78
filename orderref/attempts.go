package orderref

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

// gateways says what each provider does with a repeated call. One that is not listed promises nothing.
var gateways = map[string]statemachine.Gateway{
	"midtrans": {RefusesRepeats: true},
	"stripe":   {KeyLasts: 24 * time.Hour},
	"adyen":    {KeyLasts: 7 * 24 * time.Hour},
}

// A Claim is the shop's request to make one call to a gateway.
type Claim struct {
	// Key is the Idempotency-Key, quoted or bare.
	Key             string
	Source, Channel string
	Replace         bool
}

// Claim rules on a claim. The ruling may name an attempt even beside an error.
func (d Desk) Claim(ref string, c Claim) (db.Ruling, error) {
	key, err := parseKey(c.Key)
	if err := cmp.Or(err, required("ref", ref), optional("channel", c.Channel)); err != nil {
		return db.Ruling{}, err
	}
	source, err := d.source(c.Source)
	if err != nil {
		return db.Ruling{}, err
	}
	gateway := gateways[source.ProviderName]
	if _, err := source.Looker(); err == nil {
		gateway.Patience = db.HeldTooLong
	}
	return d.Store.Claim(db.Claim{
		Merchant: d.Merchant, Ref: ref, Key: key, Source: c.Source, Channel: c.Channel, Replace: c.Replace,
		Lease: d.Config.Merchants[d.Merchant].Lease(), Gateway: gateway, LookupAfter: source.Ledger.LookupAfter,
	})
}

var (
	printableKey = regexp.MustCompile(`^[ -~]{1,255}$`)
	// quotedKey is a Structured Field String, whose parameters mean nothing here.
	quotedKey = regexp.MustCompile(`^"((?:[^"\\]|\\["\\])*)"(?:;.*)?$`)
	unescaper = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)

// parseKey reads an Idempotency-Key. The standard quotes it and most clients do not; both forms are one key.
func parseKey(header string) (string, error) {
	const field = "Idempotency-Key"
	key := strings.TrimSpace(header)
	if match := quotedKey.FindStringSubmatch(key); match != nil {
		key = unescaper.Replace(match[1])
	} else if strings.HasPrefix(key, `"`) {
		return "", statemachine.BadField(field, "opens a quoted string that it does not close properly.")
	}
	switch {
	case key == "":
		return "", statemachine.BadField(field, "is required. Send the same one with every retry of this request.")
	case !printableKey.MatchString(key):
		return "", statemachine.BadField(field, "must be at most 255 printable ASCII characters.")
	}
	return key, nil
}

// StoreResult keeps the gateway's answer to an attempt. Response is any JSON, or empty.
func (d Desk) StoreResult(ref string, id int64, outcome statemachine.AttemptState, response json.RawMessage) (view.Attempt, error) {
	if outcome != statemachine.AttemptAccepted && outcome != statemachine.AttemptRejected {
		return view.Attempt{}, statemachine.BadField("outcome", "must be accepted or rejected.")
	}
	if len(response) == 0 {
		response = json.RawMessage("null")
	}
	return d.Store.StoreResult(d.Merchant, ref, id, outcome, response, func(stored json.RawMessage) bool {
		return bytes.Equal(stored, response) || reflect.DeepEqual(meaning(stored), meaning(response))
	})
}

// meaning is what valid JSON says, whatever its spacing and the order of its members.
func meaning(text json.RawMessage) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}
