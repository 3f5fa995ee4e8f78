package adyen

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/internal/anyorder"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/money"
	sm "github.com/sekali/sekali/statemachine"
)

type events = []fixtures.AdyenEvent

// about is a modification of the payment, under a reference of its own.
func about(code, id string, amount money.Amount) fixtures.AdyenEvent {
	return fixtures.AdyenEvent{Code: code, ID: id, Original: "PAY", Ref: "its own", Amount: amount, Currency: "EUR"}
}

// bare is an event with no originalReference.
func bare(code, id string, amount money.Amount) fixtures.AdyenEvent {
	return fixtures.AdyenEvent{Code: code, ID: id, Ref: "A", Amount: amount, Currency: "EUR"}
}

func refused(event fixtures.AdyenEvent) fixtures.AdyenEvent {
	event.Refused = true
	return event
}

func reversal(action string) fixtures.AdyenEvent {
	event := about("CANCEL_OR_REFUND", "X", 100)
	event.Action = action
	return event
}

func translate(t *testing.T, settings providers.Settings, req *providers.Request) []providers.Item {
	t.Helper()
	p := open(t, settings)
	if err := p.Verify(req); err != nil {
		t.Fatal(err)
	}
	items, err := p.Translate(req)
	if err != nil {
		t.Fatal(err)
	}
	return items
}

func TestSampleWebhooks(t *testing.T) {
	const id, ignored = "QFQTPCQ8HXSKGK82", "ignored"
	const own, original, both = "YOUR_MERCHANT_REFERENCE [" + id + "] ", " [9913140798220028] ",
		" [9913140798220028 " + id + "] "
	want := map[string]string{
		"AUTHORISATION.true":                own + "[paid]",
		"AUTHORISATION_ADJUSTMENT.true":     ignored,
		"CANCELLATION.true":                 original + "[cancelled:voids]",
		"CANCEL_OR_REFUND.true":             original + "[cancelled:voids]",
		"CAPTURE.true":                      original + "[capture:succeeded:" + id + "]",
		"CAPTURE_FAILED.true":               original + "[capture:failed:" + id + "]",
		"CHARGEBACK.true":                   both + "[dispute:lost:" + id + "]",
		"CHARGEBACK_REVERSED.true":          " [" + id + "] [dispute:won:" + id + "]",
		"DISPUTE_DEFENSE_PERIOD_ENDED.true": " [9914444444444444 9915555555555555] [dispute:finally_lost:9915555555555555]",
		"EXPIRE.true":                       own + "[expired]",
		"NOTIFICATION_OF_CHARGEBACK.true":   both + "[dispute:open:" + id + "]",
		"OFFER_CLOSED.true":                 own + "[expired]",
		"ORDER_CLOSED.false":                ignored,
		"PREARBITRATION_WON.true":           " [" + id + "] [dispute:won:" + id + "]",
		"REFUND.false":                      ignored,
		"REFUNDED_REVERSED.true":            original + "[refund:failed:" + id + "]",
		"REFUND_FAILED.true":                original + "[refund:failed:" + id + "]",
		"REPORT_AVAILABLE.true":             ignored,
		"SECOND_CHARGEBACK.true":            " [" + id + "] [dispute:finally_lost:" + id + "]",
		"TECHNICAL_CANCEL.true":             " [8313547924770610] [cancelled:voids]",
	}
	files, err := os.ReadDir(testenv.SamplePath(t, "adyen/webhooks"))
	if err != nil || len(files) != len(want) {
		t.Fatalf("%d samples, %v", len(files), err)
	}
	// The test key that Adyen publishes with its libraries.
	settings := providers.Settings{Secrets: []string{"44782DEF547AAA06C910C43932B1EB0C71FC68D9D0C057550C48EC2ACF6BA056"}}
	for _, file := range files {
		item, got := translate(t, settings, &providers.Request{Body: testenv.Sample(t, "adyen/webhooks/"+file.Name())})[0],
			ignored
		if item.Ignore == "" {
			got = fmt.Sprintf("%s %v %v", item.Ref, item.IDs, item.Keys())
		}
		if got != want[strings.TrimSuffix(file.Name(), ".json")] || item.Ignore == "" && item.Check() != nil {
			t.Errorf("%s: %s from %+v", file.Name(), got, item)
		}
	}
}

func TestHistoriesEndTheSameInEveryOrder(t *testing.T) {
	whole, partly := anyorder.End{Status: sm.Paid, Paid: 100}, anyorder.End{Status: sm.Paid, Paid: 60}
	reversed, cancelled := anyorder.End{Status: sm.Reversed}, anyorder.End{Status: sm.Cancelled}
	lost := func(amount money.Amount) anyorder.End {
		return anyorder.End{Status: sm.ChargedBack, Paid: 100, ChargedBack: amount}
	}
	opened, charged := about("NOTIFICATION_OF_CHARGEBACK", "D1", 40), about("CHARGEBACK", "D1", 40)
	// Each history also has its AUTHORISATION.
	for name, c := range map[string]struct {
		events events
		want   anyorder.End
	}{
		"automatic: refused, then authorised": {
			events{refused(authorisation), bare("PENDING", "PAY", 100), bare("OFFER_CLOSED", "PAY", 100)}, whole,
		},
		"automatic: the capture is also told": {events{about("CAPTURE", "C1", 100), bare("ORDER_CLOSED", "ORDER", 100)}, whole},
		"automatic: the capture fails":        {events{about("CAPTURE_FAILED", "C1", 100)}, reversed},
		"automatic: it is captured again":     {events{about("CAPTURE_FAILED", "C1", 100), about("CAPTURE", "C2", 100)}, whole},
		"automatic: cancelled before capture": {events{about("CANCELLATION", "X", 100)}, reversed},
		"automatic: a refused cancellation": {
			events{refused(about("CANCELLATION", "X", 100)), refused(reversal("cancel"))}, whole,
		},
		"automatic: reversed by cancelling":     {events{reversal("cancel")}, reversed},
		"automatic: reversed, and not said how": {events{reversal("")}, reversed},
		"automatic: reversed by refunding": {
			events{reversal("refund")}, anyorder.End{Status: sm.Refunded, Paid: 100, Refunded: 100},
		},
		"automatic: that refund fails": {events{reversal("refund"), about("REFUND_FAILED", "X", 100)}, whole},
		"automatic: a refund is refused first": {
			events{refused(about("REFUND", "R1", 30)), about("REFUND", "R1", 30), about("REFUND", "R2", 30)},
			anyorder.End{Status: sm.PartiallyRefunded, Paid: 100, Refunded: 60},
		},
		"automatic: refunds come back": {
			events{about("REFUND", "R1", 30), about("REFUND_FAILED", "R1", 30), about("REFUND", "R2", 70),
				about("REFUNDED_REVERSED", "R2", 70)}, whole,
		},
		"automatic: a request for information": {
			events{about("REQUEST_FOR_INFORMATION", "D1", 40), about("NOTIFICATION_OF_FRAUD", "D2", 40)}, whole,
		},
		"automatic: a dispute opens":   {events{opened}, anyorder.End{Status: sm.Disputed, Paid: 100}},
		"automatic: a dispute is lost": {events{opened, charged, about("DISPUTE_DEFENSE_PERIOD_ENDED", "D1", 40)}, lost(40)},
		"automatic: won under the dispute's id": {
			events{opened, charged, bare("CHARGEBACK_REVERSED", "D1", 40), bare("PREARBITRATION_WON", "D1", 40)}, whole,
		},
		"automatic: won under the payment's id": {events{opened, charged, bare("CHARGEBACK_REVERSED", "PAY", 40)}, whole},
		"automatic: lost under the dispute's id": {
			events{opened, charged, bare("CHARGEBACK_REVERSED", "D1", 40), bare("SECOND_CHARGEBACK", "D1", 40)}, lost(40),
		},
		"automatic: lost under the payment's id": {
			events{opened, charged, bare("CHARGEBACK_REVERSED", "PAY", 40), bare("SECOND_CHARGEBACK", "PAY", 40)}, lost(40),
		},
		"automatic: only the last step comes": {events{bare("SECOND_CHARGEBACK", "PAY", 40)}, lost(40)},
		"automatic: one of two disputes is won": {
			events{about("CHARGEBACK", "D0", 25), charged, bare("CHARGEBACK_REVERSED", "PAY", 40)}, lost(25),
		},

		"manual: authorised": {
			events{refused(about("CAPTURE", "C1", 100)), about("AUTHORISATION_ADJUSTMENT", "J", 90)},
			anyorder.End{Status: sm.Authorized},
		},
		"manual: two captures": {events{about("CAPTURE", "C1", 60), about("CAPTURE", "C2", 40)}, whole},
		"manual: one of them fails": {
			events{about("CAPTURE", "C1", 60), about("CAPTURE", "C2", 40), about("CAPTURE_FAILED", "C2", 40)}, partly,
		},
		"manual: the only one fails":   {events{about("CAPTURE", "C1", 100), about("CAPTURE_FAILED", "C1", 100)}, reversed},
		"manual: the rest lapses":      {events{about("CAPTURE", "C1", 60), bare("EXPIRE", "PAY", 100)}, partly},
		"manual: the rest is released": {events{about("CAPTURE", "C1", 60), about("CANCELLATION", "X", 40)}, partly},
		"manual: all of it lapses":     {events{about("EXPIRE", "E", 100)}, anyorder.End{Status: sm.Expired}},
		"manual: cancelled":            {events{about("TECHNICAL_CANCEL", "X", 100)}, cancelled},
		"manual: reversed uncaptured":  {events{reversal("cancel")}, cancelled},
		"manual: reversed captured":    {events{about("CAPTURE", "C1", 100), reversal("cancel")}, reversed},
		"manual: a capture is refunded": {
			events{about("CAPTURE", "C1", 60), about("REFUND", "R1", 60)},
			anyorder.End{Status: sm.Refunded, Paid: 60, Refunded: 60},
		},
	} {
		t.Run(name, func(t *testing.T) {
			capture, _, _ := strings.Cut(name, ":")
			req := send(t, nil, append(c.events, authorisation)...)
			anyorder.Check(t, translate(t, providers.Settings{Capture: capture}, req), c.want)
		})
	}
}

func TestExponents(t *testing.T) {
	for currency, want := range map[string]string{
		"IDR": "IDR 10000.00", "CVE": "CVE 10000.00", "CLP": "CLP 100", "ISK": "ISK 100", "UGX": "UGX 10000",
		"KWD": "KWD 10.000", "EUR": "EUR 100.00",
	} {
		items, err := open(t, providers.Settings{}).Translate(edited(send(t, nil, authorisation), "EUR", currency,
			`"value":100`, `"value":10000`))
		if err != nil || items[0].Amount.Label(items[0].Currency) != want {
			t.Errorf("10000 %s is %+v, %v; want %s", currency, items, err, want)
		}
	}
}

func TestWhatIsIgnored(t *testing.T) {
	paid, production := send(t, nil, authorisation), providers.Settings{Environment: "production"}
	for name, c := range map[string]struct {
		settings      providers.Settings
		req           *providers.Request
		ignored, pays bool
	}{
		"test mode in production": {production, paid, true, true},
		"the same, as a boolean":  {production, edited(paid, `"live":"false"`, `"live":false`), true, true},
		"live in production":      {production, edited(paid, `"live":"false"`, `"live":"true"`), false, true},
		"another account":         {providers.Settings{MerchantID: "Other"}, paid, true, true},
		"its unknown event":       {providers.Settings{MerchantID: "Other"}, send(t, nil, bare("NEW", "PAY", 1)), true, false},
		"a dashboard's test":      {providers.Settings{}, send(t, nil, bare("AUTHORISATION", "TestWebhook_1", 1)), true, true},
		"a card check":            {providers.Settings{}, send(t, nil, bare("AUTHORISATION", "PAY", 0)), true, false},
	} {
		if item := translate(t, c.settings, c.req)[0]; (item.Ignore != "") != c.ignored || item.Pays() != c.pays {
			t.Errorf("%s: %+v", name, item)
		}
	}
}

func TestWhatIsUnreadable(t *testing.T) {
	paid := send(t, nil, authorisation)
	for cause, req := range map[string]*providers.Request{
		"not a known eventCode":   edited(paid, "AUTHORISATION", "NEW"),
		"not true or false":       edited(paid, `"success":"true"`, `"success":"yes"`),
		"pspReference is missing": edited(paid, `"PAY"`, `""`),
		"not an ISO 4217":         edited(paid, "EUR", "XXX"),
		"negative":                edited(paid, `"value":100`, `"value":-100`),
	} {
		if _, err := open(t, providers.Settings{}).Translate(req); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}
