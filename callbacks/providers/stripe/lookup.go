package stripe

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/statemachine"
)

var quoteForSearch = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (p *provider) CanLook() error {
	if p.APIKey == "" {
		return errors.New("api_key is not set: look-ups need a restricted or secret key")
	}
	return nil
}

// Pace allows for three calls a look-up, under the 20 searches a second that an account has in all.
func (p *provider) Pace() time.Duration { return 200 * time.Millisecond }

// Lookup gives one observation for each payment, with its refunds and disputes in it, so that a payment that has been
// refunded since is never taken for one to fulfil.
func (p *provider) Lookup(ctx context.Context, query providers.Query) (providers.Answer, error) {
	l := &lookup{provider: p, ref: query.Ref}
	found, err := l.find(ctx, slices.Concat(query.IDs, query.Parents))
	if err != nil {
		return providers.Answer{}, err
	}
	answer := providers.Answer{Body: slices.Concat([]byte("["), bytes.Join(l.bodies, []byte(",")), []byte("]"))}
	for _, item := range found {
		if item.Ref != "" && query.Ref != "" && item.Ref != query.Ref {
			return providers.Answer{}, fmt.Errorf("the provider has this payment under another order, %.80q", item.Ref)
		}
		if item.Ignore == "" {
			item.Ref = cmp.Or(query.Ref, item.Ref)
			answer.Observations = append(answer.Observations, item.Observation)
		}
	}
	if len(answer.Observations) == 0 {
		return providers.Answer{}, providers.ErrNotFound
	}
	return answer, nil
}

// A lookup is the calls that answer one query.
type lookup struct {
	*provider
	ref    string
	bodies [][]byte
}

func (l *lookup) find(ctx context.Context, ids []string) ([]providers.Item, error) {
	for _, way := range []struct {
		prefix string
		fetch  func(context.Context, string) (providers.Item, error)
	}{{"pi_", l.intent}, {"cs_", l.session}, {"ch_", l.charge}, {"py_", l.charge}} {
		if at := slices.IndexFunc(ids, func(id string) bool { return strings.HasPrefix(id, way.prefix) }); at >= 0 {
			item, err := way.fetch(ctx, ids[at])
			return []providers.Item{item}, err
		}
	}
	return l.search(ctx)
}

func (l *lookup) search(ctx context.Context) (found []providers.Item, err error) {
	if l.ref == "" {
		return nil, nil
	}
	query := fmt.Sprintf(`metadata["%s"]:"%s"`, quoteForSearch.Replace(l.RefMetadata), quoteForSearch.Replace(l.ref))
	intents, err := l.list(ctx, "/v1/payment_intents/search", url.Values{"query": {query}, "expand[]": {"data.latest_charge"}})
	if err != nil {
		return nil, err
	}
	for _, intent := range intents {
		// Stripe's search ignores letter case.
		if intent.ref() != l.ref {
			continue
		}
		item, err := l.readIntent(ctx, intent)
		if err != nil {
			return nil, err
		}
		found = append(found, item)
	}
	return found, nil
}

func (l *lookup) intent(ctx context.Context, id string) (providers.Item, error) {
	intent, err := l.object(ctx, "/v1/payment_intents/", id, url.Values{"expand[]": {"latest_charge"}})
	if err != nil {
		return providers.Item{}, err
	}
	return l.readIntent(ctx, intent)
}

func (l *lookup) readIntent(ctx context.Context, intent snapshot) (providers.Item, error) {
	item := intent.intent()
	if err := l.check(intent); err != nil || item.Status != statemachine.Paid {
		return item, err
	}
	charge := intent.with(providers.ParseJSON([]byte("{}")))
	if intent.Get("latest_charge").IsObject() {
		charge = intent.with(intent.Object("latest_charge"))
	}
	return l.addReturns(ctx, item, intent, charge, "payment_intent")
}

func (l *lookup) session(ctx context.Context, id string) (providers.Item, error) {
	session, err := l.object(ctx, "/v1/checkout/sessions/", id, nil)
	if err != nil {
		return providers.Item{}, err
	}
	item, intentIDs := session.session(), session.ids("payment_intent")
	if err := l.check(session); err != nil || len(intentIDs) == 0 {
		return item, err
	}
	// The intent knows more than its session, unless the session has run out.
	fuller, err := l.intent(ctx, intentIDs[0])
	fuller.Ref, fuller.IDs = cmp.Or(item.Ref, fuller.Ref), append(fuller.IDs, id)
	if item.Status == statemachine.Expired && (fuller.Status == statemachine.Pending || fuller.Status == statemachine.Failed) {
		fuller.Status = statemachine.Expired
	}
	return fuller, err
}

func (l *lookup) charge(ctx context.Context, id string) (providers.Item, error) {
	charge, err := l.object(ctx, "/v1/charges/", id, nil)
	if err != nil {
		return providers.Item{}, err
	}
	if intentIDs := charge.ids("payment_intent"); len(intentIDs) > 0 {
		item, err := l.intent(ctx, intentIDs[0])
		if !slices.Contains(item.IDs, id) {
			item.IDs = append(item.IDs, id)
		}
		return item, err
	}
	item := charge.charge()
	if err := l.check(charge); err != nil || item.Status != statemachine.Paid {
		return item, err
	}
	return l.addReturns(ctx, item, charge, charge, "charge")
}

// addReturns completes a paid payment with its refunds and disputes, which are listed by the filter that names it.
func (l *lookup) addReturns(ctx context.Context, item providers.Item, paid, charge snapshot, filter string) (providers.Item, error) {
	params := url.Values{filter: {paid.Text("id")}}
	if paid.amount("amount") > item.Amount {
		// Only its balance transaction tells a refund from the remainder of a partial capture.
		params.Set("expand[]", "data.balance_transaction")
	}
	refunds, err := l.list(ctx, "/v1/refunds", params)
	if err != nil {
		return item, err
	}
	disputes, err := l.list(ctx, "/v1/disputes", url.Values{filter: {paid.Text("id")}})
	if err != nil {
		return item, err
	}
	item.Parts = nil
	add := func(object snapshot, part providers.Item) {
		if slices.Contains(part.IDs, item.IDs[0]) {
			item.Parts = append(item.Parts, part.Parts...)
		}
		err = cmp.Or(err, l.check(object))
	}
	for _, refund := range refunds {
		if refund.Detail("balance_transaction.reporting_category") == "partial_capture_reversal" {
			item.Released = refund.amount("amount")
		}
		add(refund, refund.refund())
	}
	for _, dispute := range disputes {
		add(dispute, dispute.dispute())
	}
	item.RefundTotal = charge.refundTotal(item.Released)
	item.Channel, item.PaidAt = charge.Detail("payment_method_details.type"), charge.Time(time.UTC, "created")
	return item, cmp.Or(err, l.check(charge))
}

// check returns what was wrong with an object that has been read.
func (l *lookup) check(object snapshot) error {
	if l.Production() && object.Get("livemode").Type == gjson.False {
		return fmt.Errorf("%w: api_key is a test-mode key, and the source is in production", providers.ErrKeyRefused)
	}
	if err := object.Err(); err != nil {
		return fmt.Errorf("read the provider's answer: %w", err)
	}
	return nil
}
