package midtrans

import (
	"bytes"
	"crypto/sha512"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/signatures"
)

const serverKey = "SB-Mid-server-test"

type fields = map[string]any

func open(t testing.TB, settings providers.Settings) *provider {
	t.Helper()
	if settings.Secrets == nil {
		settings.Secrets = []string{serverKey}
	}
	opened, err := Kind.New(settings)
	if err != nil {
		t.Fatal(err)
	}
	return opened.(*provider)
}

// signed returns a QRIS settlement with the changes made, signed afterwards. A nil removes a field.
func signed(t testing.TB, changes fields) []byte {
	t.Helper()
	body := fields{
		"order_id": "A", "transaction_id": "t1", "status_code": "200", "gross_amount": "10071.00",
		"transaction_status": "settlement", "payment_type": "qris", "transaction_time": "2027-01-02 00:30:00",
	}
	maps.Copy(body, changes)
	maps.DeleteFunc(body, func(_ string, value any) bool { return value == nil })
	return sign(t, body)
}

func sign(t testing.TB, body fields) []byte {
	t.Helper()
	digest := sha512.Sum512(fmt.Appendf(nil, "%v%v%v%s", body["order_id"], body["status_code"], body["gross_amount"], serverKey))
	body["signature_key"] = fmt.Sprintf("%x", digest)
	text, err := json.Marshal(body)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func replace(body []byte, old, with string) []byte {
	return bytes.Replace(body, []byte(old), []byte(with), 1)
}

func prepend(body []byte, member string) []byte { return replace(body, "{", "{"+member+",") }

func TestRejectionsHaveTheirCause(t *testing.T) {
	good := signed(t, nil)
	pending := func(status, fraud string) []byte {
		return signed(t, fields{"status_code": "201", "transaction_status": status, "fraud_status": fraud})
	}
	for cause, bodies := range map[signatures.Cause][][]byte{
		signatures.Missing: {[]byte("{}"), replace(good, "signature_key", "other")},
		signatures.Malformed: {
			replace(good, `"signature_key":"`, `"signature_key":"zz`),
			replace(good, `"signature_key":"`, `"signature_key":"00`),
			replace(good, `"signature_key":`, `"signature_key":[],"other":`),
			prepend(good, `"signature_key":"00"`),
			// The same signed text, cut in other places.
			signed(t, fields{"order_id": "A2", "status_code": "00"}),
			signed(t, fields{"status_code": "2001", "gross_amount": "0071.00"}),
			signed(t, fields{"status_code": "2x0"}),
		},
		signatures.WrongKey: {
			replace(good, "10071.00", "10071"), replace(good, `"200"`, `"201"`),
			prepend(replace(good, `"A"`, `"B"`), `"payment_type":"gopay"`),
		},
		signatures.Unreadable: {
			nil, []byte("order_id=A"), []byte("[]"), good[:len(good)/2],
			prepend(good, `"order_id":"A"`), prepend(good, `"gross_\u0061mount":"1.00"`),
			signed(t, fields{"status_code": nil}), signed(t, fields{"order_id": fields{}}),
		},
		signatures.Contradicted: {
			pending("settlement", "accept"), pending("SETTLEMENT", ""), pending("settlement", "challenge"),
			pending("capture", "accept"), pending("capture", ""), pending("refund", ""), pending("partial_refund", ""),
			pending("chargeback", ""), pending("partial_chargeback", ""),
		},
	} {
		for _, body := range bodies {
			err := open(t, providers.Settings{}).Verify(&providers.Request{Body: body})
			if failure, _ := errors.AsType[*signatures.Failure](err); failure == nil || failure.Cause != cause {
				t.Errorf("%s\ngave %#v, want %s", body, err, cause)
			}
		}
	}
}

func TestBrokenButAuthenticIsUnreadable(t *testing.T) {
	good := signed(t, nil)
	deep := `"a":` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000)
	for want, body := range map[string][]byte{
		"more than once":            prepend(good, `"transaction_status":"pending"`),
		"nests":                     prepend(good, deep),
		"not valid JSON":            prepend(good, "\"name\":\"\xe9\""),
		"negative":                  signed(t, fields{"gross_amount": "-1.00"}),
		"finer":                     signed(t, fields{"gross_amount": "1.001"}),
		"too large":                 signed(t, fields{"gross_amount": "99999999999999999999"}),
		"not a decimal":             signed(t, fields{"gross_amount": "10,071"}),
		"no amount":                 signed(t, fields{"gross_amount": "0.00"}),
		"transaction_id is missing": signed(t, fields{"transaction_id": nil}),
		"neither text":              signed(t, fields{"transaction_status": []int{1}}),
		`"paid" is not known`:       signed(t, fields{"transaction_status": "paid"}),
		`"maybe" is not known`:      signed(t, fields{"fraud_status": "maybe"}),
		"fraud_status: it is":       signed(t, fields{"fraud_status": fields{}}),
		"ISO 4217":                  signed(t, fields{"currency": "Rp"}),
		"control character":         signed(t, fields{"order_id": "A\x00"}),
		"refund_amount is missing":  signed(t, fields{"transaction_status": "partial_refund"}),
		"not a list":                signed(t, fields{"transaction_status": "refund", "refunds": "all"}),
	} {
		p, req := open(t, providers.Settings{}), &providers.Request{Body: body}
		if err := p.Verify(req); err != nil {
			t.Errorf("%s: Verify: %v", want, err)
		}
		if _, err := p.Translate(req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Translate gave %v, want %q", err, want)
		}
	}
}

// translate returns the one item of a body that must be authentic and readable.
func translate(t testing.TB, p *provider, body []byte) providers.Item {
	req := &providers.Request{Body: body}
	if err := p.Verify(req); err != nil {
		t.Fatalf("Verify: %v\n%s", err, body)
	}
	items, err := p.Translate(req)
	if err != nil || len(items) != 1 {
		t.Fatalf("Translate gave %v, %v\n%s", items, err, body)
	}
	return items[0]
}

func BenchmarkVerifyAndTranslate(b *testing.B) {
	p, body := open(b, providers.Settings{}), signed(b, fields{"settlement_time": "2027-01-02 00:31:00", "currency": "IDR"})
	b.ReportAllocs()
	for b.Loop() {
		translate(b, p, body)
	}
}
