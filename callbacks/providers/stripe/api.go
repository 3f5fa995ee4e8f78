package stripe

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/sekali/sekali/callbacks/providers"
)

const (
	apiURL = "https://api.stripe.com"
	// An intent with its charge holds hundreds of values, and a page must stay within providers.MaxValues.
	pageSize = "25"
	maxPages = 40
)

// errMissing is Stripe's answer for an id that it does not have. Only for the payment itself does it mean not found.
var errMissing = errors.New("the provider answered resource_missing")

// object fetches one object of a collection by its id.
func (l *lookup) object(ctx context.Context, collection, id string, params url.Values) (snapshot, error) {
	object, err := l.get(ctx, collection+url.PathEscape(id), params)
	switch {
	case errors.Is(err, errMissing):
		return snapshot{}, providers.ErrNotFound
	case err == nil && object.Text("id") != id:
		return snapshot{}, fmt.Errorf("the provider was asked for %.80q and answered with %.80q", id, object.Text("id"))
	}
	return object, err
}

// list fetches every page of a list or a search.
func (l *lookup) list(ctx context.Context, path string, params url.Values) (objects []snapshot, err error) {
	params.Set("limit", pageSize)
	for range maxPages {
		page, err := l.get(ctx, path, params)
		if err != nil {
			return nil, err
		}
		if !page.Has("data") {
			page.Fail("data is missing")
		}
		for _, object := range page.List("data") {
			objects = append(objects, page.with(object))
			params.Set("starting_after", object.Need("id"))
		}
		if next := page.Text("next_page"); next != "" {
			params.Del("starting_after")
			params.Set("page", next)
		}
		if err := l.check(page); err != nil || !page.is("has_more") {
			return objects, err
		}
	}
	return nil, fmt.Errorf("the provider's answer for %s runs past %d pages", path, maxPages)
}

func (l *lookup) get(ctx context.Context, path string, params url.Values) (snapshot, error) {
	call := providers.Call{
		Method: http.MethodGet, Base: l.BaseURL(apiURL, apiURL), Target: path,
		// The version fixes the shape of the answers, whatever the account's default is.
		Header: http.Header{"Authorization": {"Bearer " + l.APIKey}, "Stripe-Version": {basil + ".basil"}},
	}
	if len(params) > 0 {
		call.Target += "?" + params.Encode()
	}
	if l.MerchantID != "" {
		call.Header.Set("Stripe-Account", l.MerchantID)
	}
	status, body, err := call.Do(ctx)
	if err != nil {
		return snapshot{}, err
	}
	body = redact(body)
	answer := l.snapshot(providers.ParseJSON(body))
	switch {
	case answer.Detail("error.code") == "resource_missing":
		return snapshot{}, errMissing
	case status != http.StatusOK || answer.Has("error"):
		return snapshot{}, fmt.Errorf("the provider answered HTTP %d: %.200q", status, answer.Detail("error.message"))
	}
	l.bodies = append(l.bodies, body)
	return answer, l.check(answer)
}
