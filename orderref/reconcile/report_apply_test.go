package reconcile

import (
	"strings"
	"testing"

	"github.com/sekali/sekali/db"
	sm "github.com/sekali/sekali/statemachine"
)

func TestWhatIsBookedIsWhatTheCallbackSays(t *testing.T) {
	b := newBooks(t, "stripe")
	b.hear(paid("C", "pi_3", 100, "01 10:00"))
	report := stripeHeader + `charge,100,2,98,idr,pi_1,ch_1,A
refund,-100,0,-100,idr,pi_2,re_2,B
charge,100,2,98,idr,pi_2,ch_2,B
refund,-10,0,-10,idr,pi_3,re_3,C
`
	b.expect("0/4, missed_payment A booked, missed_refund B booked, missed_payment B booked, missed_refund C booked", applying, report)
	if !b.order("A").Fulfilled || b.order("B").Fulfilled {
		t.Error("the shop must be told to fulfil the paid order, and not the refunded one")
	}
	b.expect("4/4", applying, report)
	for _, o := range []sm.Observation{paid("A", "pi_1", 100, "01 10:00"), refunded("pi_2", "re_2", 100), refunded("pi_3", "re_3", 10)} {
		if outcome := b.hear(o); outcome != db.Duplicate {
			t.Errorf("%+v afterwards is %s", o, outcome)
		}
	}
	b.expectOpen(0)
}

func TestCapturesAreBookedUnderTheirOwnIDs(t *testing.T) {
	b := newBooks(t, "adyen", `capture = "manual"`)
	report := adyenHeader + "P1,A,Settled,C1,IDR,,60\nP1,A,Settled,C2,IDR,,40\n"
	b.expect("0/2, missed_payment A booked, missed_payment A booked", applying, report)
	b.expect("2/2", applying, report)
	capture := sm.Part{Kind: sm.Capture, ID: "C2", State: sm.PartSucceeded, Amount: 4000}
	if outcome := b.hear(sm.Observation{IDs: []string{"P1"}, Currency: "IDR", Parts: []sm.Part{capture}}); outcome != db.Duplicate {
		t.Errorf("the capture afterwards is %s", outcome)
	}
	if got := b.order("A").Totals.Paid; got != 10000 {
		t.Errorf("the order holds %d", got)
	}
}

func TestAnUncertainRowWaitsForItsPayment(t *testing.T) {
	b := newBooks(t, "xendit")
	b.hear(paid("A", "invoice1", 100, "01 10:00"))
	report := "Status,Type,Reference,Amount,Product ID\nSUCCESS,PAYMENT,A,100,py-1\nSUCCESS,PAYMENT,B,100,py-2\nSUCCESS,PAYMENT,B,100,py-3\n"
	for range 2 {
		b.expect("1/3, missed_payment B exception, missed_payment B exception", applying, report)
		b.expectOpen(2)
	}
	b.hear(paid("B", "invoice2", 55, "01 10:00"))
	b.expectOpen(2)
	b.hear(paid("B", "invoice3", 100, "01 10:00"))
	b.expectOpen(1)
	b.hear(paid("B", "invoice4", 100, "01 10:00"))
	b.expectOpen(0)
}

func TestWhatASpreadsheetChangedIsNeverBooked(t *testing.T) {
	b := newBooks(t, "midtrans")
	b.hear(paid("000123", "t1", 100, "01 10:00"), paid("A", "123456789012345678", 100, "01 10:00"))
	b.register("000124")
	b.register("124")
	b.register("FEE")
	b.expect("1/6, missed_payment 124 exception, unreadable_row A, unreadable_row B, missed_payment B exception, "+
		"missed_payment FEE exception, missed_payment R exception", applying, midtransReport(
		"123,Payment,100,settlement,t1,01 10:00", "124,Payment,100,settlement,t2,01 10:00", "A,Payment,100,settlement,1.23E+17,01 10:00",
		"B,Payment,100,settlement,1.23E+17,01 10:00", "FEE,Payment,101,settlement,t5,01 10:00", "R,Payment,100,refund,t6,01 10:00"))
	b.expectOpen(4)
	b.hear(paid("000124", "t2", 100, "01 10:00"))
	b.expectOpen(3)
}

func TestAPlainNumberIsBookedUnlessTheShopPadsItsNumbers(t *testing.T) {
	b := newBooks(t, "midtrans")
	b.register("0a1b2c3d")
	b.expect("0/3, missed_payment 1001 booked, missed_payment 1234567890123450 exception, missed_payment 24315.1 exception", applying,
		midtransReport("1001,Payment,100,settlement,t1,01 10:00", "1234567890123450,Payment,100,settlement,t2,01 10:00",
			"24315.1,Payment,100,settlement,t3,01 10:00"))
	b.register("000123")
	b.expect("0/3, missed_payment 124 exception, missed_payment 000125 booked, missed_payment 100126 booked", applying,
		midtransReport("124,Payment,100,settlement,t4,02 10:00", "000125,Payment,100,settlement,t5,02 10:00",
			"100126,Payment,100,settlement,t6,02 10:00"))
}

func TestMismatchesCloseWhenTheirCauseIsGone(t *testing.T) {
	b := newBooks(t, "midtrans")
	b.hear(paid("A", "t1", 100, "01 10:00"), paid("B", "t2", 100, "01 10:00"))
	refund := "A,Payment,100,refund,t1,01 10:00"
	b.expect("0/1, missed_refund A exception, missing_in_report B exception", applying, midtransReport(refund))
	b.hear(refunded("t1", "r1", 40))
	b.expectOpen(2)
	b.hear(refunded("t1", "r2", 60))
	b.expectOpen(1)
	b.expect("2/2", applying, midtransReport(refund, "B,Payment,100,settlement,t2,01 10:00"))
	b.expectOpen(0)
}

func TestADoubtfulFileIsNotApplied(t *testing.T) {
	good := midtransReport("A,Payment,100,settlement,t1,01 10:00")
	for want, files := range map[string][]string{
		"cut off":         {good + "B,Payment,1"},
		"--number-format": {good + "B,Payment,9.50,settlement,t2,\nC,Payment,150.000,settlement,t3,\n"},
		"no data rows":    {good, midtransReport()},
	} {
		b := newBooks(t, "midtrans")
		if _, err := b.try(applying, files...); err == nil || !strings.Contains(err.Error(), want) || b.order("A") != nil {
			t.Errorf("want %q and nothing booked, got %v", want, err)
		}
	}
}

func TestARunningTotalHidesNoBookedRefund(t *testing.T) {
	b := newBooks(t, "stripe")
	payment := paid("A", "pi_1", 100, "01 10:00")
	payment.RefundTotal = 1000
	b.hear(payment)
	report := stripeHeader + "refund,-10,0,-10,idr,pi_1,re_1,A\nrefund,-10,0,-10,idr,pi_1,re_2,A\n"
	b.expect("1/2, missed_refund A booked", applying, report)
	if b.expect("2/2", applying, report); b.order("A").Totals.Refunded != 2000 {
		t.Errorf("the order is %+v", b.order("A"))
	}
}

func TestEitherOfTwoRowsMayBeThePaymentOnRecord(t *testing.T) {
	b := newBooks(t, "xendit")
	b.hear(paid("A", "invoice1", 100, "01 10:00"))
	b.expect("1/2, missed_payment A exception", applying, xenditHeader+"SUCCESS,PAYMENT,CARD,A,100,,py-1,\nSUCCESS,PAYMENT,CARD,A,100,,py-2,\n")
}
