package xendit

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/callbacks/providers"
)

const (
	apiURL    = "https://api.xendit.co"
	v3Version = "2024-11-11"
	pageSize  = 50
	maxPages  = 100
)

// A record is one object of an API's answer.
type record struct {
	*document
	text string
}

func newRecord(value gjson.Result) record {
	return record{providers.ParseJSON([]byte(value.Raw)), value.Raw}
}

// get calls the API. After a 404 the answer does not exist.
func (p *provider) get(ctx context.Context, target, version string) (gjson.Result, error) {
	header := http.Header{"Authorization": {providers.BasicAuth(p.settings.APIKey)}}
	if version != "" {
		header.Set("Api-Version", version)
	}
	call := providers.Call{Method: http.MethodGet, Base: p.settings.BaseURL(apiURL, apiURL), Target: target, Header: header}
	status, body, err := call.Do(ctx)
	if err != nil || status == http.StatusNotFound {
		return gjson.Result{}, err
	}
	// Some answers are bare arrays, and only an object is parsed strictly.
	wrapped := providers.ParseJSON(fmt.Appendf(nil, `{"answer":%s}`, p.redactor.redact(body)))
	if code := wrapped.Detail("answer.error_code"); code != "" || status != http.StatusOK {
		return gjson.Result{}, &refusal{status, code}
	}
	if err := wrapped.Err(); err != nil {
		return gjson.Result{}, fmt.Errorf("read Xendit's answer: %w", err)
	}
	return wrapped.Get("answer"), nil
}

// A refusal is an error that the API itself reports.
type refusal struct {
	status int
	code   string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("Xendit answered HTTP %d %.60q", r.status, r.code)
}

// list returns the records whose field is exactly ref, from every page: Xendit's own filter may match in part.
// The next page is asked for by the cursors, never by a link in the answer, which could lead the key elsewhere.
func (p *provider) list(
	ctx context.Context, path string, filter url.Values, field, ref string, cursors ...string,
) ([]record, error) {
	filter.Set(field, ref)
	filter.Set("limit", strconv.Itoa(pageSize))
	var records []record
	seen := map[string]bool{}
	for range maxPages {
		answer, err := p.get(ctx, path+"?"+filter.Encode(), "")
		if err != nil || !answer.Exists() && len(seen) == 0 {
			return nil, err
		}
		page, more := answer.Get("data"), answer.Get("has_more").Bool()
		if answer.IsArray() {
			page, more = answer, len(answer.Array()) >= pageSize
		}
		if !page.IsArray() {
			return nil, fmt.Errorf("the answer to %s holds no list", path)
		}
		last := ""
		for _, value := range page.Array() {
			r := newRecord(value)
			id := r.Need("id")
			if err := r.Err(); err != nil {
				return nil, fmt.Errorf("read the answer to %s: %w", path, err)
			}
			if seen[id] {
				continue
			}
			if seen[id], last = true, id; r.Detail(field) == ref {
				records = append(records, r)
			}
		}
		if !more {
			return records, nil
		}
		if last == "" {
			return nil, fmt.Errorf("the pages of %s do not advance", path)
		}
		for _, cursor := range cursors {
			filter.Set(cursor, last)
		}
	}
	return nil, fmt.Errorf("%s has more than %d pages for this reference: use a report", path, maxPages)
}
