package snap_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/statemachine"
)

// summary writes all that is booked of an observation on one line.
func summary(o statemachine.Observation) string {
	line := fmt.Sprintln(o.Ref, o.IDs, o.Keys(), o.Amount.Label(o.Currency), o.Channel, o.Bank, o.VANumber, o.RRN)
	if o.Fee > 0 {
		line += " fee " + o.Fee.Format(o.Currency)
	}
	if !o.PaidAt.IsZero() {
		line += " " + o.PaidAt.Format(time.DateTime)
	}
	return strings.Join(strings.Fields(line), " ")
}

func translate(t *testing.T, s settings, service, body string) string {
	t.Helper()
	items, err := open(t, s).Translate(request(service, body))
	switch {
	case err != nil:
		return "unreadable: " + err.Error()
	case items[0].Ignore != "":
		return fmt.Sprintf("ignored, pays %t: %s", items[0].Pays(), items[0].Ignore)
	}
	if err := items[0].Check(); err != nil {
		t.Errorf("%s: %v", body, err)
	}
	return summary(items[0].Observation)
}

func TestPublishedSamples(t *testing.T) {
	for _, c := range []struct{ dialect, service, name, want string }{
		{"standard", vaPath, "bi-snap/va-payment.request",
			"abcdefgh1234 [abcdef-123456-abcdef] [paid] IDR 12345678.00 va 08889912345678901234567890 2020-12-31 23:59:59"},
		{"standard", vaPath, "bi-snap/bca-style-va-payment.request",
			"12345678901234567890150 [PAY-DF-1] [paid] IDR 250000.00 va 12345678901234567890150 2026-08-10 02:35:27"},
		{"standard", qrisPath, "bi-snap/finpay-qr-mpm-notify.request",
			"2020102900000000000001 [2020102977770000000009] [paid] IDR 12345678.00 qris 000019001390 2024-06-07 03:03:54"},
		{"bca", qrisPath, "bi-snap/bca-qr-mpm-query.expired-response",
			"2024090100000000000001 [43057a74-e179-49ed-b119-b004a3d522ec] [expired] IDR 0.00 qris"},
		{"winpay", vaPath, "bi-snap/winpay-va-payment.request",
			"INV-000000023220 [45539] [paid] IDR 10000.00 va bsi 904200000009 2024-01-11 01:57:55"},
		{"midtrans", debitPath, "midtrans-snap-bi/debit-notify.body",
			"GP24043015193402809 [A120240430081940S9vu8gSjaRID] [paid] IDR 102800.00"},
		{"midtrans", debitPath, "midtrans-snap-bi/debit-notify.illustrative",
			"ORDER-sandbox-gopay-001 [MIDREF-DEBIT-1234567890] [paid] IDR 100000.00 gopay 2026-05-27 07:30:00"},
		{"midtrans", qrisPath, "midtrans-snap-bi/qris-notify.illustrative",
			"ORDER-sandbox-qris-001 [MIDREF-QRIS-1234567890] [paid] IDR 25000.00 qris 2026-05-27 07:30:00"},
		{"midtrans", "", "midtrans-snap-bi/va-notify.illustrative",
			"ORDER-sandbox-va-001 [PAYREQ-VA-1234567890] [paid] IDR 150000.00 va 1234500000000000000000001 2026-05-27 07:30:00"},
		{"dana", "", "dana/finish-notify-va.body",
			"ORDER-1760087736146 [20251010111230999500166931000229476] [paid] IDR 50000.00 virtual_account_bri 2025-10-10 09:16:33"},
		{"dana", "", "dana/finish-notify-epoch-ms.body",
			"LINKIT25091757998646 [20250916111230999500166191900293793] [paid] IDR 100000.00 network_pay_pg_linkaja 2025-09-16 04:58:34"},
		{"dana", "", "dana/finish-notify-qris-nested.body",
			"TRX20260521847fe0 [20260521111212800100166771803184279] [paid] IDR 1000.00 balance 2026-05-21 04:35:32"},
		{"durianpay", vaPath, "durianpay/snap-va-payment.rejected",
			"trx-1760606842570 [pay_5hD63nDtpw7185] [failed:voids:final] IDR 10000.00 va bri 1234567882311689"},
		{"standard", vaPath, "durianpay/snap-va-payment.rejected", `unreadable: the status "09" is not one of this dialect's`},
		{"durianpay", qrisPath, "durianpay/snap-qr-mpm-notify.expired", "TILL [pay_123] [expired] IDR 10000.00 qris"},
		{"durianpay", "", "durianpay/legacy-payment-completed", "unreadable: latestTransactionStatus is missing"},
	} {
		s := settings{Dialect: c.dialect, RefField: "virtualAccountNo", OpenOrder: "TILL"}
		if got := translate(t, s, c.service, string(testenv.Sample(t, c.name+".json"))); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

// notice is a notification of service 52 or 56 with a status and further members.
func notice(status, more string) string {
	return strings.Replace(paidBody, `"00"`, `"`+status+`"`+more, 1)
}

func account(info string) string {
	return `{"trxId":"A","paymentRequestId":"p1","paidAmount":{"value":"100.00"},"additionalInfo":{` + info + `}}`
}

func TestTranslation(t *testing.T) {
	const history = `,"additionalInfo":{"refundHistory":[` +
		`{"refundNo":"r1","refundStatus":"00","refundAmount":{"value":"10.00","currency":"IDR"}},` +
		`{"refundNo":"r2","refundStatus":"06","refundAmount":{"value":"5.00"}},{"refundNo":"r3","refundStatus":"03"}]}`
	dana, midtrans, bca := settings{Dialect: "dana", MerchantID: "M"}, settings{Dialect: "midtrans", MerchantID: "M"}, settings{Dialect: "bca"}
	unnamed := func(body string) string {
		return strings.Replace(body, "originalPartnerReferenceNo", "externalStoreId", 1)
	}
	for _, c := range []struct {
		settings   settings
		body, want string
	}{
		{settings{}, notice("02", ""), "[pending]"},
		{settings{}, notice("05", ""), "[cancelled]"},
		{dana, notice("05", `,"merchantId":"M"`), "[expired]"},
		{midtrans, notice("09", ""), "[failed:final]"},
		{settings{}, notice("07", ""), "ignored, pays false: its status is 07"},
		{settings{}, notice("42", ""), `unreadable: the status "42"`},

		{settings{}, strings.Replace(paidBody, "amount", "other", 1), "unreadable: it says paid, and amount is missing"},
		{settings{}, strings.Replace(paidBody, "100.00", "1,00", 1), "unreadable: amount.value"},
		{settings{}, strings.Replace(paidBody, "t1", " ", 1), "unreadable: originalReferenceNo is missing"},
		{settings{}, notice("03", `,"latestTransactionStatus":"00"`), "more than once"},
		{bca, notice("00", `,"additionalInfo":{"convenienceFee":"7.00"}`), "IDR 100.00 qris fee 7.00"},

		{midtrans, notice("04", history), "[refund:succeeded:r1 refund:failed:r2 refund:pending:r3] IDR 100.00"},
		{midtrans, notice("00", history), "[paid refund:succeeded:r1"},
		{midtrans, notice("04", strings.Replace(history, "IDR", "USD", 1)), `unreadable: refund "r1" is in USD`},
		{midtrans, notice("04", strings.Replace(history, `"06"`, `"x"`, 1)), `unreadable: the refundStatus "x"`},
		{midtrans, notice("04", `,"additionalInfo":{"totalRefundAmount":{"value":"15.00"}}`), "[refund_total:1500]"},
		{settings{}, notice("04", ""), fmt.Sprintf("[refund_total:%d]", statemachine.Whole)},
		{bca, notice("04", ""), "unreadable: it reports a refund, which may be partial"},

		{settings{}, account(""), "A [p1] [paid]"},
		{midtrans, account(""), "unreadable: additionalInfo.paymentFlagStatus is missing"},
		{midtrans, account(`"paymentFlagStatus":"03"`), "[pending]"},
		{midtrans, account(`"paymentFlagStatus":"09","bank":"Permata"`), "[failed:voids:final]"},
		{midtrans, account(`"paymentFlagStatus":"09","bank":"bca"`), "[failed:final]"},

		{dana, notice("00", `,"merchantId":"N"`), `ignored, pays true: it is for merchant "N"`},
		{dana, paidBody, `ignored, pays true: it is for merchant ""`},
		{midtrans, account(`"paymentFlagStatus":"00","merchantId":"N"`), "ignored, pays true"},
		{settings{Environment: "production"}, account(`"isLive":false`), "ignored, pays true: it is in test mode"},

		{settings{}, unnamed(paidBody), "unreadable: originalPartnerReferenceNo is missing: set ref_field or open_order"},
		{settings{}, unnamed(notice("05", "")), "ignored, pays false: it names no order"},
		{settings{}, unnamed(notice("04", history)), "[t1] [refund:"},
		{settings{RefField: "externalStoreId", OpenOrder: "TILL"}, unnamed(paidBody), "INV/1 [t1]"},
		{settings{RefField: "terminalId", OpenOrder: "TILL"}, unnamed(paidBody), "TILL [t1]"},
		{settings{RefField: "terminalId", OpenOrder: "TILL"}, notice("00", `,"terminalId":"T"`), "INV/1 [t1]"},
	} {
		if got := translate(t, c.settings, "", c.body); !strings.Contains(got, c.want) {
			t.Errorf("%s\n got %s\nwant %s", c.body, got, c.want)
		}
	}
}

func BenchmarkCallback(b *testing.B) {
	for _, dialect := range []string{"doku", "midtrans"} {
		provider, sent := open(b, settings{Dialect: dialect}), signed(b, dialect, source+qrisPath, qrisPath, paidBody)
		b.Run(dialect, func(b *testing.B) {
			for b.Loop() {
				req := *sent
				if err := provider.Verify(&req); err != nil {
					b.Fatal(err)
				}
				if _, err := provider.Translate(&req); err != nil {
					b.Fatal(err)
				}
				provider.Keep(&req)
				provider.Reply(&req, providers.Verdict{})
			}
		})
	}
}
