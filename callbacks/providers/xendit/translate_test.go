package xendit_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/statemachine"
)

const (
	charge  = `"id":"ewc_1","reference_id":"A","charge_amount":100,`
	payment = `"payment_id":"py-1","payment_request_id":"pr-1","reference_id":"A","request_amount":100,`
	session = `"payment_session_id":"ps-1","reference_id":"A","amount":100,"status":"COMPLETED",`
	invoice = `{"id":"i1","external_id":"A","user_id":"biz","merchant_name":"M","amount":100,`
)

func TestShapesWithNoPublishedSample(t *testing.T) {
	provider := open(t, providers.Settings{})
	for _, test := range [][2]string{
		{invoice + `"status":"SETTLED","paid_amount":"90"}`, "A [i1] paid IDR 90.00 captured"},
		{invoice + `"status":"PAID"}`, "A [i1] paid IDR 100.00"},
		{`{"id":"i1","external_id":"A","amount":100,"status":"PAID"}`, "A [i1] paid IDR 100.00"},
		{`{"id":"i1","external_id":"A","amount":100,"status":"EXPIRED"}`, "A [i1] expired IDR 100.00"},
		{event("ewallet.capture", charge+`"status":"FAILED","capture_amount":100`), "A [ewc_1] failed IDR 100.00"},
		{event("ewallet.void", charge+`"status":"VOIDED"`), "A [ewc_1] cancelled voids IDR 100.00"},
		{event("ewallet.void", charge+`"status":"SUCCEEDED","void_status":"FAILED"`), "A [ewc_1] paid IDR 100.00"},
		{event("ewallet.refund", charge+`"status":"REFUNDED","refunded_amount":30`), "A [ewc_1] paid IDR 100.00 refunded 30.00"},
		{event("ewallet.refund", `"id":"r","charge_id":"ewc_1","status":"SUCCEEDED","refund_amount":30`), "[ewc_1] refund:succeeded:30.00"},
		{event("qr.refund", `"id":"r","qrpy_id":"qrpy_1","status":"FAILED","refund_amount":30`), "[qrpy_1] refund:failed:30.00"},
		{
			event("refund.succeeded", `"id":"r","reference_id":"R","payment_request_id":"pr-1","status":"SUCCEEDED","amount":30`),
			"[] under [pr-1] refund:succeeded:30.00",
		},
		{`{"external_id":"A","amount":100,"ewallet_type":"DANA","payment_status":"PAID"}`, "A [ewallet:dana] paid IDR 100.00 captured"},
		{
			`{"event":"ewallet.payment","id":"o1","external_id":"A","amount":100,"ewallet_type":"OVO","status":"FAILED"}`,
			"A [o1] failed IDR 100.00",
		},
		{event("payment.capture", payment+`"status":"SUCCEEDED"`), "A [py-1] under [pr-1] paid IDR 100.00"},
		{
			event("payment.succeeded", payment+`"status":"SUCCEEDED","captures":[{"capture_amount":60}]`),
			"A [py-1] under [pr-1] paid IDR 60.00 captured",
		},
		{
			event("payment.capture", payment+`"status":"SUCCEEDED","capture_method":"MANUAL","captures":[{"capture_id":"c","capture_amount":60}]`),
			"A [py-1] under [pr-1] paid IDR 60.00 capture:succeeded:60.00",
		},
		{event("payment_request.expiry", `"payment_request_id":"pr-1","reference_id":"A","status":"EXPIRED"`), "A [pr-1] expired"},
		{
			event("payment.awaiting_capture", `"id":"cc_1","reference_id":"A","amount":100,"status":"AWAITING_CAPTURE"`),
			"A [cc_1] authorized IDR 100.00",
		},
		{
			event("capture.succeeded", `"id":"c","payment_id":"cc_1","captured_amount":60,"status":"SUCCEEDED"`),
			"[cc_1] paid IDR 60.00 capture:succeeded:60.00",
		},
		{
			event("payment_session.completed", session+`"session_type":"PAY","capture_method":"MANUAL","payment_id":"py-1"`),
			"A [py-1] under [ps-1] authorized IDR 100.00",
		},
	} {
		if item := read(t, provider, test[0]); summary(item.Observation) != test[1] || item.Ignore != "" {
			t.Errorf("%s\n got %s %s\nwant %s", test[0], summary(item.Observation), item.Ignore, test[1])
		}
	}
}

func TestNotAboutAPayment(t *testing.T) {
	provider := open(t, providers.Settings{})
	for _, body := range []string{
		event("payment_method.expired", `"id":"pm-1","reference_id":"A","status":"EXPIRED"`),
		event("payment_token.activation", `"status":"ACTIVE"`),
		event("payment_session.completed", session+`"session_type":"SAVE"`),
		`{"id":"v","external_id":"A","is_single_use":true,"account_number":"1","status":"INACTIVE"}`,
	} {
		if item := read(t, provider, body); item.Ignore == "" || item.Status != "" {
			t.Errorf("%s gave %+v", body, item)
		}
	}
}

func TestUnreadableBodiesNameTheCause(t *testing.T) {
	provider := open(t, providers.Settings{})
	captures := payment + `"status":"SUCCEEDED","captures":`
	for _, test := range [][2]string{
		{`{"a":1}`, "no known Xendit product"},
		{event("payment.novel", payment+`"status":"SUCCEEDED"`), "payment.novel"},
		{event("dispute.created", `"id":"d"`), "dispute.created"},
		{event("payment.capture", payment+`"status":"NOVEL"`), "NOVEL"},
		{event("payment.capture", `"payment_request_id":"pr-1","reference_id":"A","status":"SUCCEEDED"`), "payment_id is missing"},
		{event("payment.capture", captures+`[{"capture_id":"c"}]`), "capture_amount is missing"},
		{event("payment.capture", captures+`[{"capture_id":"c","capture_amount":1},{"capture_id":"c","capture_amount":1}]`), "twice"},
		{event("payment_session.completed", session+`"session_type":"PAY"`), "payment_id is missing"},
		{event("ewallet.capture", charge+`"status":"REFUNDED"`), "refunded_amount"},
		{event("refund.succeeded", `"id":"r","status":"SUCCEEDED","amount":1`), "names no payment"},
		{invoice + `"status":"PAID","paid_amount":-1}`, "negative"},
		{invoice + `"status":"PAID","paid_amount":0}`, "no amount"},
		{invoice + `"status":"PAID","paid_amount":0.001}`, "finer"},
		{invoice + `"status":"EXPIRED","status":"PAID"}`, "more than once"},
	} {
		if _, err := provider.Translate(request(test[0])); err == nil || !strings.Contains(err.Error(), test[1]) {
			t.Errorf("%s gave %v, want %q", test[0], err, test[1])
		}
	}
}

func TestAnotherBusinessIsIgnoredButStillRead(t *testing.T) {
	ours, theirs := open(t, providers.Settings{BusinessIDs: []string{"x", "biz"}}), open(t, providers.Settings{BusinessIDs: []string{"x"}})
	for _, body := range []string{invoice + `"status":"PAID"}`, event("payment.capture", payment+`"status":"SUCCEEDED"`)} {
		if item := read(t, ours, body); item.Ignore != "" {
			t.Errorf("our own is ignored: %s", item.Ignore)
		}
		if item := read(t, theirs, body); item.Ignore == "" || !item.Pays() || item.Ref != "A" {
			t.Errorf("another's gave %+v", item)
		}
	}
	if item := read(t, theirs, event("payment.novel", `"a":1`)); item.Ignore == "" {
		t.Errorf("another's unknown event gave %+v", item)
	}
}

func TestSessionSuffix(t *testing.T) {
	provider := open(t, providers.Settings{})
	for ref, want := range map[string]string{"A_b8d18f2f-3": "A", "A_1_2A7-t_bd_2": "A_1", "A_short": "", "_b8d18f2f-3": "", "A": ""} {
		body := event("payment.failure", `"payment_id":"py-1","status":"FAILED","reference_id":"`+ref+`"`)
		if got := read(t, provider, body); got.BaseRef != want || got.Ref != ref {
			t.Errorf("%s gave %q and %q", ref, got.Ref, got.BaseRef)
		}
	}
}

func TestOnePaymentReportedSeveralWays(t *testing.T) {
	provider := open(t, providers.Settings{})
	first := payment + `"status":"SUCCEEDED","captures":[{"capture_id":"c1","capture_amount":60}`
	for want, bodies := range map[string][]string{
		"90.00": {
			event("payment_session.completed", session+`"session_type":"PAY","payment_id":"py-1"`),
			event("payment.capture", first+`]`),
			event("payment.capture", first+`,{"capture_id":"c2","capture_amount":30}]`),
		},
		"100.00": {
			invoice + `"status":"PAID","paid_amount":100,"payment_id":"ewc_1"}`,
			event("ewallet.capture", charge+`"status":"SUCCEEDED","capture_amount":100`),
		},
	} {
		for range 2 {
			var p statemachine.Payment
			var known []string
			for _, body := range bodies {
				o := read(t, provider, body).Observation
				joins := known == nil || slices.ContainsFunc(o.IDs, func(id string) bool { return slices.Contains(known, id) })
				if conflict := p.Conflict(&o); conflict != "" || !joins {
					t.Fatalf("%s: joins: %t; conflict: %s", body, joins, conflict)
				}
				p.Fold(&o)
				known = append(known, o.IDs...)
			}
			if got := p.Amount().Format(p.Currency); got != want {
				t.Errorf("the payment holds %s, want %s", got, want)
			}
			slices.Reverse(bodies)
		}
	}
}
