package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/fixtures"
	sm "github.com/sekali/sekali/statemachine"
)

// knock makes any request of the providers' listener.
func (n *node) knock(method, path string, callback fixtures.Callback) reply {
	n.t.Helper()
	hooks := n.in(n.t)
	hooks.adminListen = n.listen
	header := []string{"Authorization", ""}
	for name := range callback.Header {
		header = append(header, name, callback.Header.Get(name))
	}
	return hooks.call(method, path, string(callback.Body), header...)
}

func gzipped(t *testing.T, callback fixtures.Callback) fixtures.Callback {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if _, err := packer.Write(callback.Body); err != nil || packer.Close() != nil {
		t.Fatal("cannot compress")
	}
	callback.Header, callback.Body = callback.Header.Clone(), packed.Bytes()
	callback.Header.Set("Content-Encoding", "gzip")
	return callback
}

func TestABadBodyMakesNoOrderAndIsStoredIfAuthentic(t *testing.T) {
	t.Parallel()
	n, paid := serve(t, baseConfig), notice("A", "t1", sm.Paid, 100)
	midtrans, xendit := signed(t, "midtrans", paid), signed(t, "xendit", paid)
	instead := func(callback fixtures.Callback, body string) fixtures.Callback {
		callback.Body = []byte(body)
		return callback
	}
	deep := strings.Repeat("[", 200_000) + strings.Repeat("]", 200_000)
	for name, callback := range map[string]fixtures.Callback{
		"empty": instead(midtrans, ""), "broken": instead(midtrans, `{"order_id":`), "deep": instead(midtrans, deep),
		"compressed":           gzipped(t, midtrans),
		"a signed key repeats": reworded(t, midtrans, `"currency"`, `"gross_amount":"1.00","currency"`),
	} {
		equal(t, name+" at midtrans", n.deliver("midtrans", callback), "400 rejected")
	}
	unreadable := map[string]fixtures.Callback{
		"midtrans: a repeated key":  reworded(t, midtrans, `"currency"`, `"transaction_status":"pending","currency"`),
		"midtrans: a wrong type":    reworded(t, midtrans, `"t1"`, `{"id":1}`),
		"midtrans: an unknown word": reworded(t, midtrans, `"settlement"`, `"teleported"`),
		"midtrans: a deep member":   reworded(t, midtrans, `"IDR"`, `"IDR","x":`+deep),
		"midtrans: no amount":       signed(t, "midtrans", notice("A", "t1", sm.Paid, 0)),
		"midtrans: negative":        signed(t, "midtrans", notice("A", "t1", sm.Paid, -100)),
		"midtrans: a NUL":           signed(t, "midtrans", notice("A\x00", "t1", sm.Paid, 100)),
		"xendit: empty":             instead(xendit, ""),
		"xendit: cut short":         instead(xendit, string(xendit.Body[:len(xendit.Body)-1])),
		"xendit: deep":              instead(xendit, deep),
		"xendit: null":              instead(xendit, "null"),
		"xendit: compressed":        gzipped(t, xendit),
		"xendit: a repeated key":    reworded(t, xendit, `"status"`, `"status":"FAILED","status"`),
		"xendit: not UTF-8":         reworded(t, xendit, `"A"`, "\"A\xff\""),
		"xendit: a long reference":  reworded(t, xendit, `"A"`, `"`+strings.Repeat("A", 5000)+`"`),
	}
	for _, amount := range []string{"-100", "100.001", "1e400", "92233720368547758080", "true", "[100]", `"lots"`} {
		unreadable["xendit: an amount of "+amount] = reworded(t, xendit, ":100.00", ":"+amount)
	}
	for name, callback := range unreadable {
		source, _, _ := strings.Cut(name, ":")
		equal(t, name, n.deliver(source, callback), "200 unreadable")
	}
	stored := decode[struct{ Callbacks []db.Callback }](t, n.run("callbacks", "list", "--outcome", "unreadable", "--json"))
	equal(t, "stored, and shown to a person", []int{len(stored.Callbacks), len(n.exceptions())}, []int{len(unreadable), len(unreadable)})
	n.run("callbacks", "reprocess")
	contains(t, n.run("orders", "list"), "No orders")
	equal(t, "the real one", n.deliver("midtrans", midtrans), "200 applied")
}

func TestOnlyAPostToASourceIsACallback(t *testing.T) {
	t.Parallel()
	n, paid := serve(t, baseConfig), signed(t, "midtrans", notice("A", "t1", sm.Paid, 100))
	for request, want := range map[string]int{
		"POST /hooks/nobody": 404, "POST /hooks/midtrans/more": 404, "POST /hooks/": 404, "GET /v1/orders": 404, "GET /readyz": 404,
		"GET /hooks/midtrans": 405, "PUT /hooks/midtrans": 405, "POST /hooks/midtrans/": 200, "POST /hooks/midtrans?from=x": 200,
	} {
		method, path, _ := strings.Cut(request, " ")
		equal(t, request, n.knock(method, path, paid).status, want)
	}
	paid.Body = append(paid.Body, bytes.Repeat([]byte(" "), 1<<20-len(paid.Body))...)
	equal(t, "1 MiB", n.deliver("midtrans", paid), "200 duplicate")
	paid.Body = append(paid.Body, ' ')
	equal(t, "one byte more", n.deliver("midtrans", paid), "413")
}

// beginPost sends a callback up to its last byte, which finish sends before it reads the reply.
func (n *node) beginPost(source string, callback fixtures.Callback) (finish func() string) {
	n.t.Helper()
	conn, err := net.Dial("tcp", n.listen)
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() { conn.Close() })
	last := len(callback.Body) - 1
	fmt.Fprintf(conn, "POST /hooks/%s HTTP/1.1\r\nHost: sekali\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s",
		source, len(callback.Body), callback.Body[:last])
	return func() string {
		fmt.Fprintf(conn, "%s", callback.Body[last:])
		answer, err := io.ReadAll(conn)
		return fmt.Sprint(string(answer), err)
	}
}

func TestSlowSendersHoldNobodyUp(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	var finish func() string
	for range 100 {
		finish = n.beginPost("midtrans", signed(t, "midtrans", notice("SLOW", "t1", sm.Paid, 100)))
	}
	equal(t, "beside them", n.send("midtrans", notice("A", "t2", sm.Paid, 100)), "applied")
	equal(t, "unfinished", n.status("SLOW"), "")
	contains(t, finish(), "200 OK", "applied")
}

func TestTheCauseOfARejectionIsLoggedAndNotTold(t *testing.T) {
	t.Parallel()
	n, paid := serve(t, "log_level = \"debug\"\n"+baseConfig), notice("A", "t1", sm.Paid, 100)
	midtrans, tokenless := signed(t, "midtrans", paid), signed(t, "xendit", paid)
	tokenless.Header = nil
	for cause, answer := range map[string]reply{
		"wrong_key": n.knock(http.MethodPost, "/hooks/midtrans", reworded(t, midtrans, "100.00", "900.00")),
		"malformed": n.knock(http.MethodPost, "/hooks/midtrans", reworded(t, midtrans, `"signature_key":"`, `"signature_key":"zz`)),
		"missing":   n.knock(http.MethodPost, "/hooks/xendit", tokenless),
	} {
		equal(t, cause, []any{answer.status, answer.header.Get("Sekali-Outcome"), answer.body}, "[401 rejected Unauthorized]")
		eventually(t, cause+" is logged", func() bool { return strings.Contains(n.log.String(), `"cause":"`+cause+`"`) })
	}
	equal(t, "order", n.status("A"), "")

	echoing := reworded(t, signed(t, "xendit", paid), `"event"`, `"callback_authentication_token":"`+xenditToken+`","event"`)
	equal(t, "a body that echoes the token", n.deliver("xendit", echoing), "200 applied")
	equal(t, "and cannot be read", n.deliver("xendit", reworded(t, echoing, "payment.capture", xenditToken)), "200 unreadable")
	n.deliver("midtrans", midtrans)
	n.stop()
	n.holdsNone(serverKey, xenditToken, shopToken)
}
