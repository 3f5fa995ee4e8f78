package reconcile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/money"
	sm "github.com/sekali/sekali/statemachine"
)

func TestEveryKindOfFinding(t *testing.T) {
	b := newBooks(t, "midtrans")
	withFee := paid("FEE", "t7", 10000, "02 10:00")
	withFee.Fee = 7100
	b.hear(paid("A", "t1", 100, "01 10:00"), paid("C", "t3", 100, "02 10:00"), paid("D", "t4", 100, "02 10:00"),
		paid("E", "t5", 100, "02 10:00"), paid("F", "t6", 100, "02 10:00"), withFee, paid("LATER", "t8", 100, "03 10:01"))
	run := b.expect("3/8, missed_payment B, amount_mismatch C, status_mismatch D, missed_refund E, unreadable_row G, missing_in_report F",
		Request{}, midtransReport(
			"A,Payment,100,settlement,t1,01 10:00", "B,Payment,100,settlement,t2,02 10:00", "C,Payment,90,settlement,t3,02 10:00",
			"D,Payment,100,expire,t4,02 10:00", "E,Payment,100,refund,t5,02 10:00", "G,Payment,much,settlement,t9,02 10:00",
			"FEE,Payment,10071,settlement,t7,03 10:00", "H,Payment,100,expire,t10,02 10:00"))
	if b.expectOpen(0); b.order("B") != nil {
		t.Error("a run that was not applied changed the ledger")
	}
	recorded, err := RecordedRun(t.Context(), b.store, []string{"shop"}, run.ID)
	if b.must(err); fmt.Sprint(recorded.Kept, recorded.Totals) != fmt.Sprint(run.Kept, run.Totals) {
		t.Errorf("recorded %+v, ran %+v", recorded, run)
	}
	for merchant, want := range map[string]int{"shop": 1, "other": 0} {
		if list, err := Runs(t.Context(), b.store, []string{merchant}, db.Page{}); err != nil || len(list.Items) != want {
			t.Errorf("%s has the runs %+v: %v", merchant, list, err)
		}
	}
}

func TestPeriodIsInTheReportsZoneAndAllowsForLag(t *testing.T) {
	b := newBooks(t, "midtrans")
	b.hear(paid("A", "t1", 100, "01 12:00"), paid("B", "t2", 100, "02 00:30"))
	report := midtransReport("A,Payment,100,settlement,t1,01 12:00")
	b.expect("1/1", Request{From: "2026-09-01", To: "2026-09-01"}, report)
	b.expect("1/1, missing_in_report B", Request{From: "2026-09", To: "2026-09"}, report)
	b.expect("1/1", Request{From: "2026-09-01", To: "2026-09-03", Lag: new(2)}, report)
}

func TestThePeriodReachesThePaymentsThatItsRowsBegan(t *testing.T) {
	b := newBooks(t, "midtrans")
	b.hear(paid("A", "t1", 100, "01 10:05"), paid("GONE", "t2", 100, "01 10:05"), paid("B", "t3", 100, "02 09:00"),
		paid("NEXT", "t4", 100, "02 08:00"))
	const report = "Order ID,Amount,Transaction status,Transaction ID,Transaction time\nA,100,settlement,t1,2026-09-01 10:00:00\n"
	b.expect("1/1, missing_in_report GONE", Request{}, report)
	b.expect("2/2, missing_in_report GONE", Request{}, report+"B,100,settlement,t3,2026-09-01 10:01:00\n")
}

func TestTheLagExcusesNoPaymentThatItsChannelHasPassed(t *testing.T) {
	b := newBooks(t, "stripe")
	for i, p := range [][3]string{
		{"A", "card", "01 10:00"}, {"SETTLED-BEFORE", "transfer", "02 10:00"}, {"B", "transfer", "03 10:00"}, {"GONE", "card", "17 10:00"},
		{"C", "card", "18 10:00"}, {"UNSETTLED", "card", "19 10:00"}, {"SLOW", "debit", "19 10:00"}, {"D", "transfer", "20 10:00"},
	} {
		payment := paid(p[0], fmt.Sprint("pi_", i), 100, p[2])
		payment.Channel = p[1]
		b.hear(payment)
	}
	const report = `reporting_category,gross,currency,payment_intent_id,created
charge,100,idr,pi_0,2026-09-01 03:00:00
charge,100,idr,pi_2,2026-09-03 03:00:00
charge,100,idr,pi_4,2026-09-18 03:00:00
charge,100,idr,pi_7,2026-09-20 03:00:00
`
	b.expect("4/4, missing_in_report GONE", Request{}, report)
	b.expect("4/4, missing_in_report SETTLED-BEFORE", Request{From: "2026-09-01", Lag: new(7)}, report)
}

func TestMatchingByReferenceTakesEachPaymentOnce(t *testing.T) {
	b := newBooks(t, "midtrans", `ref_pattern = '^(.+)-\d{13}$'`)
	b.hear(paid("A-1767225600000", "t1", 100, "01 10:00"), paid("B", "t2", 100, "01 10:00"), paid("C", "t3", 100, "01 10:00"))
	b.expect("2/5, missed_payment A, missed_payment B, amount_mismatch C", Request{}, midtransReport(
		"A-1767225600000,Payment,100,settlement,,01 10:00", "A-1767225600000,Payment,100,settlement,,01 10:00",
		"B,Payment,100,settlement,,01 10:00", "B,Payment,100,settlement,t2,01 10:00", "C,Payment,70,settlement,,01 10:00"))
	b.expect("0/1, missed_payment B", Request{}, midtransReport("B,Payment,100,settlement,t9,20 10:00"))
}

func TestOverlappingFilesCountOnce(t *testing.T) {
	b := newBooks(t, "xendit")
	b.hear(paid("A", "py-1", 100, "01 10:00"), paid("B", "py-2", 200, "01 10:00"))
	early := xenditHeader + "SUCCESS,PAYMENT,CARD,A,100,,py-1,\nSUCCESS,FEE,,A,1,,,\nSUCCESS,FEE,,A,1,,,\n"
	late := xenditHeader + "SUCCESS,PAYMENT,CARD,A,100,3,py-1,\nSUCCESS,FEE,,A,1,,,\nSUCCESS,PAYMENT,CARD,B,200,4,py-2,\n" +
		"SUCCESS,WITHDRAWAL,,B,50,,,\n"
	for _, files := range [][]string{{early, late}, {late, early}} {
		if got := fmt.Sprint(b.expect("2/5", Request{}, files...).Totals); got != "[{IDR 300.00 0.00 0.00 9.00 0.00 291.00 50.00}]" {
			t.Errorf("the totals are %s", got)
		}
	}
}

func TestRefundRows(t *testing.T) {
	b := newBooks(t, "stripe")
	total := paid("A", "pi_1", 100, "01 10:00")
	total.RefundTotal = 1500
	b.hear(total, paid("B", "pi_2", 100, "01 10:00"), refunded("pi_2", "re_old", 10), paid("C", "pi_3", 60, "01 10:00"))
	b.expect("4/7, missed_refund A, missed_refund B, status_mismatch B", Request{}, stripeHeader+`refund,-10,0,-10,idr,pi_1,re_1,A
refund,-5,0,-5,idr,pi_1,re_2,A
refund,-5,0,-5,idr,pi_1,re_3,A
refund,-10,0,-10,idr,pi_2,re_4,B
dispute,-90,0,-90,idr,pi_2,dp_1,B
charge,100,0,100,idr,pi_3,ch_3,C
partial_capture_reversal,-40,0,-40,idr,pi_3,re_5,C
`)
	x := newBooks(t, "xendit")
	x.hear(paid("A", "invoice1", 100, "01 10:00"), refunded("invoice1", "rfd-1", 10))
	x.expect("1/1", Request{}, xenditHeader+"SUCCESS,REFUND,CARD,its-own,10,,rfd-1,\n")
}

func TestThreeWayMatch(t *testing.T) {
	b := newBooks(t, "midtrans")
	b.hear(paid("A", "t1", 100, "01 10:00"), paid("B", "t2", 100, "01 10:00"), paid("E", "t3", 100, "01 10:00"), paid("OLD", "t4", 90, "09 10:00"))
	orders := b.file("orders.csv", "Order ID,Total,Status\nA,100,paid\nB,100,pending\nC,100,lunas\nD,100,cancelled\nOLD,100,paid\n")
	b.expect("3/3, unpaid_in_shop E, unpaid_in_shop B, paid_in_shop_only C, amount_mismatch OLD", Request{Orders: orders}, midtransReport(
		"A,Payment,100,settlement,t1,01 10:00", "B,Payment,100,settlement,t2,01 10:00", "E,Payment,100,settlement,t3,01 10:00"))
}

func TestMoreFindingsThanAreKept(t *testing.T) {
	b := newBooks(t, "midtrans")
	rows := make([]string, MaxKept+3)
	for i := range rows {
		rows[i] = fmt.Sprintf("A%d,Payment,100,settlement,t%d,01 10:00", i, i)
	}
	run, err := b.try(Request{}, midtransReport(rows...))
	b.must(err)
	count := 0
	for f, err := range run.Findings() {
		if b.must(err); f.OrderRef != fmt.Sprint("A", count) {
			t.Fatalf("finding %d is %+v", count, f)
		}
		count++
	}
	if count != len(rows) || len(run.Kept) != MaxKept {
		t.Errorf("%d findings, of which %d are kept", count, len(run.Kept))
	}
}

func TestPublishedExportsAgreeOnceApplied(t *testing.T) {
	for name, want := range map[string]struct {
		gross Decimal
		left  int // findings that no row proves
	}{
		"xendit/report-transactions-2026-09.csv":                {"4792600.00", 0},
		"reports/xendit-balance-history.csv":                    {"233393.00", 1},
		"stripe/payout-reconciliation-itemized.constructed.csv": {"150000.00", 2},
		"adyen/settlement-details.constructed.csv":              {"544.90", 2},
	} {
		t.Run(name, func(t *testing.T) {
			provider, _, _ := strings.Cut(strings.ReplaceAll(strings.TrimPrefix(name, "reports/"), "/", "-"), "-")
			b := newBooks(t, provider)
			request := Request{Apply: true, Files: []string{testenv.SamplePath(t, name)}}
			first, err := b.try(request)
			b.must(err)
			second, err := b.try(request)
			b.must(err)
			if first.Totals[0].Gross != want.gross || second.Found() != want.left || first.Actions[Booked] != second.Matched ||
				second.Actions[Booked] != 0 {
				t.Errorf("first %+v\nthen %+v %+v", first.Summary, second.Summary, second.Kept)
			}
			b.expectOpen(want.left)
		})
	}
}

func TestAnOpenOrderWithManyPayments(t *testing.T) {
	b := newBooks(t, "midtrans", "open_orders = true")
	var rows []string
	var payments []sm.Observation
	for i := range 120 {
		at := fmt.Sprintf("01 %02d:%02d", i/60, i%60)
		payments = append(payments, paid("VA", fmt.Sprint("t", i), money.Amount(100+i%3), at))
		rows = append(rows, fmt.Sprintf("VA,Payment,%d,settlement,,%s", 100+i%3, at))
	}
	b.hear(payments...)
	run := b.expect("119/119, missing_in_report VA", Request{}, midtransReport(append(rows[:50], rows[51:]...)...))
	if len(run.Kept) == 1 && run.Kept[0].PaymentID != "t50" {
		t.Errorf("%s is called missing", run.Kept[0].PaymentID)
	}
}
