package midtrans

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/statemachine"
)

// Midtrans publishes no rate limit for its status API, so these are cautious guesses.
const (
	pace     = 100 * time.Millisecond
	slowDown = 30 * time.Second
)

func (*provider) CanLook() error { return nil }

func (*provider) Pace() time.Duration { return pace }

// Lookup asks by transaction id where there is one: an order can have several, and DANA's are found in no other way.
func (p *provider) Lookup(ctx context.Context, query providers.Query) (providers.Answer, error) {
	var id string
	if len(query.IDs) > 0 {
		id = query.IDs[0]
	}
	if id == "" && query.Ref == "" {
		return providers.Answer{}, errors.New("a look-up needs an order id or a transaction id")
	}
	call := providers.Call{
		Method: http.MethodGet, Base: p.apiURL, Target: "/v2/" + url.PathEscape(cmp.Or(id, query.Ref)) + "/status",
		Header: http.Header{"Authorization": {p.authorization}},
	}
	if strings.EqualFold(query.Channel, "dana") {
		call.Header.Set("Transaction-Source", "SNAP_API")
	}
	status, text, err := call.Do(ctx)
	if err != nil {
		return providers.Answer{}, err
	}
	body := providers.ParseJSON(text)
	if err := checkAnswer(status, body); err != nil {
		return providers.Answer{}, err
	}
	item, err := p.read(body)
	if err != nil {
		return providers.Answer{}, fmt.Errorf("read Midtrans's answer: %w", err)
	}
	if err := matchQuery(&item, query.Ref, id); err != nil {
		return providers.Answer{}, err
	}
	return providers.Answer{Observations: []statemachine.Observation{item.Observation}, Body: text}, nil
}

// checkAnswer passes an answer that describes a transaction. Errors can come inside HTTP 200, so the body's code decides.
func checkAnswer(status int, body *providers.Document) error {
	if err := body.Err(); err != nil {
		return fmt.Errorf("read Midtrans's HTTP %d answer: %w", status, err)
	}
	switch code := body.Detail("status_code"); {
	case code == "404":
		return providers.ErrNotFound
	case code == "401":
		return providers.ErrKeyRefused
	case code == "429":
		return &providers.SlowDown{Wait: slowDown}
	case code == "407": // found, and expired
		return nil
	case status/100 == 2 && (code == "200" || code == "201" || code == "202"):
		return nil
	default:
		return fmt.Errorf("the provider answered HTTP %d with status_code %.8q", status, code)
	}
}

// matchQuery refuses an answer about anything but what was asked, and gives the rest the reference asked about.
func matchQuery(item *providers.Item, ref, id string) error {
	switch answeredID := item.IDs[0]; {
	case item.Ignore != "":
		return fmt.Errorf("the answer does not count: %s", item.Ignore)
	case id != "" && answeredID != id:
		return fmt.Errorf("the answer is about another transaction: %q, not %q", answeredID, id)
	case item.Ref == answeredID: // some channels echo the transaction id in place of the order's
		item.Ref = ref
	case ref != "" && item.Ref != ref:
		return fmt.Errorf("the answer is about another order: %q, not %q", item.Ref, ref)
	}
	return nil
}
