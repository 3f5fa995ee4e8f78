package stripe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/callbacks/providers"
)

// basil is the first API version that does not report the uncaptured part of an authorisation as a refund.
const basil = "2025-03-31"

// readers holds the reader of each event type that is about a payment.
var readers = map[string]func(snapshot) providers.Item{
	"payment_intent.created":                   snapshot.intent,
	"payment_intent.requires_action":           snapshot.intent,
	"payment_intent.processing":                snapshot.intent,
	"payment_intent.partially_funded":          snapshot.intent,
	"payment_intent.amount_capturable_updated": snapshot.intent,
	"payment_intent.succeeded":                 snapshot.intent,
	"payment_intent.payment_failed":            snapshot.intent,
	"payment_intent.canceled":                  snapshot.intent,

	"checkout.session.completed":               snapshot.session,
	"checkout.session.async_payment_succeeded": snapshot.session,
	"checkout.session.async_payment_failed":    snapshot.session,
	"checkout.session.expired":                 snapshot.session,

	"charge.pending":   snapshot.charge,
	"charge.succeeded": snapshot.charge,
	"charge.captured":  snapshot.charge,
	"charge.failed":    snapshot.charge,
	"charge.expired":   snapshot.charge,
	"charge.refunded":  snapshot.charge,
	"charge.updated":   func(snapshot) providers.Item { return providers.Item{Ignore: "charge.updated moves no money"} },

	"refund.created":        snapshot.refund,
	"refund.updated":        snapshot.refund,
	"refund.failed":         snapshot.refund,
	"charge.refund.updated": snapshot.refund,

	"charge.dispute.created":          snapshot.dispute,
	"charge.dispute.updated":          snapshot.dispute,
	"charge.dispute.funds_withdrawn":  snapshot.dispute,
	"charge.dispute.funds_reinstated": snapshot.dispute,
	"charge.dispute.closed":           snapshot.dispute,
}

// aboutPayment reports whether an event type, known or not, is of a family that can move an order's money.
func aboutPayment(eventType string) bool {
	// A thin event's type is that of the snapshot event, behind "v1.".
	eventType = strings.TrimPrefix(eventType, "v1.")
	return slices.ContainsFunc([]string{"payment_intent.", "checkout.session.", "charge.", "refund."},
		func(family string) bool { return strings.HasPrefix(eventType, family) })
}

func (p *provider) Translate(req *providers.Request) ([]providers.Item, error) {
	event := req.JSON()
	eventType := event.Need("type")
	if err := event.Err(); err != nil {
		return nil, err
	}
	if !aboutPayment(eventType) {
		return providers.Ignored(fmt.Sprintf("%.80q is not about a payment", eventType)), nil
	}
	foreign, item := p.foreign(event), p.read(event, eventType)
	switch err := event.Err(); {
	case err == nil:
		item.Ignore = cmp.Or(foreign, item.Ignore)
		return []providers.Item{item}, nil
	case foreign != "":
		return providers.Ignored(foreign), nil
	default:
		return nil, err
	}
}

// foreign says why the event is not this source's to book, or is empty.
func (p *provider) foreign(event *providers.Document) string {
	account, live := event.Text("account"), event.Get("livemode")
	switch {
	case account != "" && account != p.MerchantID:
		return fmt.Sprintf("it is for the connected account %.40q, which merchant_id does not name", account)
	case p.Production() && live.Type == gjson.False:
		return "it is a test-mode event at a production source"
	case p.Production() && live.Type != gjson.True:
		event.Fail("livemode is neither true nor false")
	}
	return ""
}

func (p *provider) read(event *providers.Document, eventType string) (item providers.Item) {
	reader, known := readers[eventType]
	switch {
	case !event.Has("data.object"):
		event.Fail("data.object is missing: set the endpoint to snapshot payloads, not thin ones")
	case !known:
		event.Fail("%.80q is not a known event type", eventType)
	default:
		object := p.snapshot(event.Object("data.object"))
		object.event, object.refundsRemainder = eventType, event.Text("api_version") < basil
		item = reader(object)
		if item.Pays() && eventType != "charge.refunded" {
			item.PaidAt = event.Time(time.UTC, "created")
		}
	}
	return item
}
