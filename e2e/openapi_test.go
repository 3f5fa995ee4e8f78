package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/sekali/sekali/statemachine"
)

// A desk is a node whose API answers are each checked against the OpenAPI document that it serves.
type desk struct {
	*node
	document *openapi3.T
	// operations finds the document's operation for a request.
	operations *http.ServeMux
}

func serveDesk(t *testing.T, config string) desk {
	t.Helper()
	d := desk{node: serve(t, config), operations: http.NewServeMux()}
	var err error
	if d.document, err = openapi3.NewLoader().LoadFromData([]byte(d.call("GET", "/openapi.json", "", "Authorization", "").body)); err != nil {
		t.Fatal(err)
	}
	// Clients must allow new members, but an answer with one that is not described fails here.
	for _, schema := range d.document.Components.Schemas {
		if len(schema.Value.Properties) > 0 {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	for path := range d.document.Paths.Map() {
		d.operations.Handle(path, http.NotFoundHandler())
	}
	return d
}

// ask is call, with the answer checked against the document.
func (d desk) ask(method, path, body string, header ...string) reply {
	d.t.Helper()
	answer, req := d.call(method, path, body, header...), httptest.NewRequest(method, path, nil)
	_, pattern := d.operations.Handler(req)
	route := &routers.Route{Spec: d.document, Operation: d.document.Paths.Value(pattern).GetOperation(method)}
	if route.Operation.Responses.Status(answer.status) == nil {
		d.t.Errorf("%s %s: the document has no answer %d: %s", method, path, answer.status, answer.body)
	}
	if err := openapi3filter.ValidateResponse(d.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: req, Route: route},
		Status:                 answer.status, Header: answer.header, Body: io.NopCloser(strings.NewReader(answer.body)),
	}); err != nil {
		d.t.Errorf("%s %s: %.600s\n%s", method, path, err, answer.body)
	}
	return answer
}

// gets is ask for an answer that must be as wanted: its status and, for a problem, its field or else its code.
func (d desk) gets(want, method, path, body string, header ...string) reply {
	d.t.Helper()
	answer := d.ask(method, path, body, header...)
	if got := verdictOf(d.t, answer); got != want {
		d.t.Fatalf("%s %s %s: got %s, want %s\n%s", method, path, body, got, want, answer.body)
	}
	return answer
}

func verdictOf(t *testing.T, answer reply) string {
	problem := decode[struct{ Field, Code string }](t, answer.body)
	return strings.TrimSpace(fmt.Sprint(answer.status, " ", cmp.Or(problem.Field, problem.Code)))
}

// due registers an order of so many rupiah. More is further members, each after a comma.
func (d desk) due(ref string, amount int, more ...string) {
	d.t.Helper()
	d.gets("201", "PUT", orderPath(ref), fmt.Sprintf(`{"amount":"%d","currency":"IDR"%s}`, amount, strings.Join(more, "")))
}

var asOther = []string{"Authorization", "Bearer " + otherToken}

func TestTheOpenAPIDocumentDescribesEveryRead(t *testing.T) {
	t.Parallel()
	d := serveDesk(t, baseConfig)
	if err := d.document.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	equal(t, "statuses", d.document.Components.Schemas["OrderStatus"].Value.Enum, statemachine.OrderStatuses)
	equal(t, "kinds", d.document.Components.Schemas["ExceptionKind"].Value.Enum, statemachine.ExceptionKinds)

	d.due("A", 100)
	attempt := d.claims("201", "A", "k", viaMidtrans)
	d.send("midtrans", notice(attempt.GatewayRef, "t1", statemachine.Paid, 100))
	d.send("midtrans", notice("A", "t2", statemachine.Paid, 100))
	d.adjusts("201", "A", "r", `"type":"refund","payment_id":"t1","amount":10`)
	d.send("midtrans", notice("B", "t3", statemachine.Pending, 100))
	for path, item := range d.document.Paths.Map() {
		path = strings.NewReplacer("{ref}", "A", "{id}", fmt.Sprint(attempt.ID)).Replace(path) + "?q=A"
		if item.Get != nil {
			d.gets("200", "GET", path, "")
		}
		for method := range item.Operations() {
			d.gets("401", method, path, "", "Authorization", "Bearer wrong")
		}
	}
	d.gets("400 limit", "GET", "/v1/orders?limit=0", "")
	d.gets("404", "GET", orderPath("C"), "")
}
