package tripay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

const (
	pageSize = 50
	maxPages = 40
)

func (p *provider) CanLook() error {
	if p.apiKey == "" {
		return errors.New("look-ups need api_key")
	}
	return nil
}

func (p *provider) Pace() time.Duration { return 200 * time.Millisecond }

func (p *provider) Lookup(ctx context.Context, query providers.Query) (providers.Answer, error) {
	if len(query.IDs) > 0 {
		return p.detail(ctx, query.Ref, query.IDs[0])
	}
	return p.list(ctx, query.Ref)
}

func (p *provider) detail(ctx context.Context, ref, id string) (providers.Answer, error) {
	doc, body, err := p.get(ctx, "/transaction/detail", url.Values{"reference": {id}})
	if err != nil {
		return providers.Answer{}, err
	}
	o := observeRow(doc.Object("data"))
	switch {
	case doc.Err() != nil:
		return providers.Answer{}, fmt.Errorf("read Tripay's answer: %w", doc.Err())
	case o.Ref != ref:
		return providers.Answer{}, providers.OtherOrder(o.Ref)
	case o.IDs[0] != id:
		return providers.Answer{}, fmt.Errorf("the provider's answer is about another payment, %.60q", o.IDs[0])
	}
	return providers.Answer{Observations: []statemachine.Observation{o}, Body: body}, nil
}

// list finds every transaction under an order reference. Its Body is the pages, one a line.
func (p *provider) list(ctx context.Context, ref string) (providers.Answer, error) {
	var found []statemachine.Observation
	var pages [][]byte
	absent := providers.ErrNotFound
	for page := 1; page <= maxPages; page++ {
		doc, body, err := p.get(ctx, "/merchant/transactions",
			url.Values{"merchant_ref": {ref}, "page": {strconv.Itoa(page)}, "per_page": {strconv.Itoa(pageSize)}})
		if err != nil {
			return providers.Answer{}, err
		}
		rows := doc.List("data")
		for _, row := range rows {
			// The filter is not known to be exact.
			if named := row.Text("merchant_ref"); named != ref {
				absent = providers.OtherOrder(named)
				continue
			}
			found = append(found, observeRow(row))
		}
		pages = append(pages, body)
		switch {
		case doc.Err() != nil:
			return providers.Answer{}, fmt.Errorf("read Tripay's answer: %w", doc.Err())
		case morePages(doc, page, len(rows)):
			continue
		case len(found) == 0:
			return providers.Answer{}, absent
		}
		return providers.Answer{Observations: found, Body: bytes.Join(pages, []byte("\n"))}, nil
	}
	return providers.Answer{}, fmt.Errorf("the provider lists more than %d pages for this order", maxPages)
}

func morePages(doc *providers.Document, page, rows int) bool {
	if last, err := strconv.Atoi(doc.Detail("pagination.last_page")); err == nil {
		return page < last
	}
	return rows == pageSize
}

func (p *provider) get(ctx context.Context, path string, query url.Values) (*providers.Document, []byte, error) {
	status, body, err := providers.Call{
		Method: http.MethodGet, Base: p.base, Target: path + "?" + query.Encode(),
		Header: http.Header{"Authorization": {"Bearer " + p.apiKey}},
	}.Do(ctx)
	if err != nil {
		return nil, nil, err
	}
	doc := providers.ParseJSON(body)
	if status != http.StatusOK || doc.Detail("success") != "true" {
		return nil, nil, providers.Refusal(status, doc.Detail("message"), "api key", "authoriz", "credential")
	}
	return doc, body, nil
}

// observeRow reads a transaction as the API gives it. Its amount is taken to include the buyer's fee, as a callback's
// total does, unless the merchant's share and fee alone add up to it.
func observeRow(row *providers.Document) statemachine.Observation {
	gross := row.Amount("amount", money.IDR)
	if gross == row.Amount("amount_received", money.IDR)+row.Amount("fee_merchant", money.IDR) {
		gross += buyersFee(row)
	}
	return observe(row, gross)
}
