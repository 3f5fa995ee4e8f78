package xendit_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/callbacks/providers"
)

const apiKey = "xnd_development_madeup"

// fakeAPI answers as Xendit's API does, with partial matches on references and two transactions to a page.
type fakeAPI struct {
	rows, invoices []string
	objects        map[string]string
	// fault, if set, answers the call with this number, counting from 1.
	faultAt int32
	fault   http.HandlerFunc
	calls   atomic.Int32
}

func (f *fakeAPI) start(t *testing.T, businessIDs ...string) providers.Looker {
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	return open(t, providers.Settings{APIURL: server.URL, APIKey: apiKey, BusinessIDs: businessIDs}).(providers.Looker)
}

func (f *fakeAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	key, password, _ := r.BasicAuth()
	switch path := r.URL.Path; {
	case f.calls.Add(1) == f.faultAt:
		f.fault(w, r)
	case key != apiKey || password != "":
		http.Error(w, `{"error_code":"INVALID_API_KEY"}`, http.StatusUnauthorized)
	case path == "/transactions" && query.Has("currency"):
		page, more := pageOf(f.rows, query.Get("after_id"), 2, func(row gjson.Result) bool {
			return strings.Contains(row.Get("reference_id").Str, query.Get("reference_id")) &&
				row.Get("currency").Str == query.Get("currency") &&
				(!query.Has("statuses") || slices.Contains(query["statuses"], row.Get("status").Str))
		})
		fmt.Fprintf(w, `{"data":[%s],"has_more":%t}`, page, more)
	case path == "/v2/invoices":
		page, _ := pageOf(f.invoices, query.Get("last_invoice_id"), 50, func(invoice gjson.Result) bool {
			return strings.Contains(invoice.Get("external_id").Str, query.Get("external_id"))
		})
		fmt.Fprintf(w, `[%s]`, page)
	case path == "/transactions", strings.HasPrefix(path, "/v3/") && r.Header.Get("Api-Version") != "2024-11-11":
		http.Error(w, `{"error_code":"API_VALIDATION_ERROR"}`, http.StatusBadRequest)
	case f.objects[path] != "":
		fmt.Fprint(w, f.objects[path])
	default:
		http.Error(w, `{"error_code":"DATA_NOT_FOUND"}`, http.StatusNotFound)
	}
}

func pageOf(all []string, after string, size int, matches func(gjson.Result) bool) (page string, more bool) {
	start := 1 + slices.IndexFunc(all, func(text string) bool { return gjson.Get(text, "id").Str == after })
	rest := slices.DeleteFunc(slices.Clone(all[start:]), func(text string) bool { return !matches(gjson.Parse(text)) })
	return strings.Join(rest[:min(size, len(rest))], ","), len(rest) > size
}

var rowCount atomic.Int32

func row(ref, category, product, status, productData string) string {
	return fmt.Sprintf(`{"id":"txn_%d","type":"PAYMENT","business_id":"biz","currency":"IDR","amount":100,"reference_id":%q,`+
		`"channel_category":%q,"product_id":%q,"status":%q,"product_data":{%s}}`,
		rowCount.Add(1), ref, category, product, status, productData)
}
