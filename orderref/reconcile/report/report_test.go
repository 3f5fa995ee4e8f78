package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/money"
)

func show(figure Figure, currency money.Currency) string {
	if !figure.Known {
		return "_"
	}
	return figure.Amount.Format(currency)
}

// describe gives a line for each row, or the error.
func describe(path string, options Options) string {
	report, err := Open(path, options)
	if err != nil {
		return err.Error()
	}
	defer report.Close()
	var out strings.Builder
	for r, err := range report.Rows() {
		switch {
		case err != nil:
			return err.Error()
		case r.Problem != "":
			fmt.Fprintln(&out, "problem:", r.Problem)
		default:
			fmt.Fprintf(&out, "%s %s %s %v/%s/%s certain=%t %s %s fee %s tax %s net %s %s\n", r.Kind, r.Status, r.Ref, r.IDs,
				r.PartID, r.DamagedID, r.Certain, r.Currency, show(r.Gross, r.Currency), show(r.Fee, r.NetCurrency),
				show(r.Tax, r.NetCurrency), show(r.Net, r.NetCurrency), r.Time.Format(time.DateTime))
		}
	}
	return out.String()
}

func expect(t *testing.T, got string, wants []string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestPublishedExports(t *testing.T) {
	for name, wants := range map[string][]string{
		"xendit/report-transactions-2026-09.csv": {
			"certain=true IDR 215550.00 fee _ tax _ net _ 2026-09-08 13:00:54",
			"IDR 1428000.00 fee 9000.00 tax 990.00 net 1418010.00", "other paid topup",
		},
		"reports/xendit-balance-history.csv": {
			"[qrpy_0", "IDR 78468.00 fee _ tax _ net 78468.00 2026-10-28 11:26:08", "IDR _ fee 549.00 tax _ net -549.00",
			"payout paid", "certain=false IDR 154924.00",
		},
		"midtrans/report-transactions-header.csv": {"no data rows"},
		"stripe/payout-reconciliation-itemized.constructed.csv": {
			"order-1001 [pi_sample1 ch_sample1]// certain=true IDR 150000.00 fee 0.65 tax _ net 8.35",
			"/re_sample2/ certain=true USD 10.00 fee 0.00 tax _ net -10.00", "USD _ fee 0.50",
		},
		"reports/stripe-payout-itemized.csv":  {"dispute_undone paid", "payout paid"},
		"reports/stripe-activity-dispute.csv": {"USD 30.00 fee 15.00 tax _ net -45.00"},
		"adyen/settlement-details.constructed.csv": {
			"certain=true IDR 150000.00 fee 0.25 tax _ net 8.15 2026-03-02 10:30:00",
			"refund paid order-1001 [AAAA000000000001]/MMMM000000000004/ certain=true EUR 25.00", "net -446.10",
		},
		"adyen/settlement-details.doc-rows.csv":          {"certain=false EUR 349.99 fee 7.50 tax _ net -357.49"},
		"reports/adyen-settlement-refund.csv":            {"USD 1.00 fee _ tax _ net -1.00 2016-02-10 18:25:36", "_ fee 1.80"},
		"reports/adyen-settlement-chargeback.csv":        {"dispute paid"},
		"reports/adyen-settlement-columns-reordered.csv": {"certain=true USD 1.00 fee 0.24"},
		"reports/adyen-accounting-chargeback.csv":        {"layout is not known"},
	} {
		t.Run(name, func(t *testing.T) {
			provider, _, _ := strings.Cut(strings.ReplaceAll(strings.TrimPrefix(name, "reports/"), "/", "-"), "-")
			got := describe(testenv.SamplePath(t, name), Options{Provider: provider})
			if expect(t, got, wants); strings.Contains(got, "problem:") {
				t.Error(got)
			}
		})
	}
}

func TestLayouts(t *testing.T) {
	const midtransFile = `Order ID;Transaction type;Amount;Transaction status;Transaction ID;Transaction time
A;Payment;150.000;Success;t1;02/09/2026 00.30
B;Payment;1.500.000,00;expired;1,23E+17;
C;Payment;;settlement;t3;
D;Payment;5;odd;t4;
E;Refund;-5;partial_refund;t5;
F;Novel;5;settlement;t6;
Total;;1.650.000;;;
`
	for name, c := range map[string]struct {
		options Options
		content string
		wants   []string
	}{
		"Midtrans": {Options{Provider: midtrans}, midtransFile, []string{
			"payment paid A [t1]// certain=true IDR 150000.00 fee _ tax _ net _ 2026-09-01 17:30:00",
			"payment expired B []//1,23E+17 certain=false", `line 4, column "Amount": it is empty`,
			`"odd" is not a known status`, "refund paid E [t5]// certain=false IDR 5.00", "F [t6]// certain=false",
		}},
		"another provider's": {Options{Provider: xendit}, midtransFile, []string{"layout is Midtrans transactions"}},
		"older Xendit": {Options{Provider: xendit},
			`Status,Type,Channel,Reference,Amount,Total Fee,Product ID,Invoice ID,Parent Payment ID
SUCCESS,PAYMENT,EWALLET,A,100,2,u1,,
SUCCESS,PAYMENT,QR_CODE,B,100,,u2,inv2,
SUCCESS,REFUND,EWALLET,R,40,,rfd-1,,u1
SUCCESS,REFUND,EWALLET,S,40,,rfd-2,,
`, []string{
				"A [ewc_u1 u1]// certain=true IDR 100.00 fee 2.00", "B [inv2 qrpy_u2 u2]// certain=true",
				"refund paid R [ewc_u1 u1]/rfd-1/ certain=true", "S []/rfd-2/ certain=false",
			}},
		"Xendit with no invoice column": {Options{Provider: xendit},
			"Status,Type,Reference,Amount,Payment ID\nSUCCESS,PAYMENT,A,1,py-1\n", []string{"[py-1]// certain=false"}},
		"Stripe with no ids": {Options{Provider: stripe},
			"reporting_category,gross,currency\ncharge,1,usd\n", []string{"export payment_intent_id"}},
		"Stripe with one column given": {Options{Provider: stripe, Columns: "ref=description"},
			"reporting_category,gross,currency,description,charge_id\ncharge,1,usd,A,ch_1\n",
			[]string{"A [ch_1]// certain=false USD 1.00"}},
		"given columns": {Options{Provider: "doku", Columns: "ref=No,id=Txn,amount=Total"},
			"No,Txn,Total,Status\nA,t1,5,GAGAL\nB,t2,-5,berhasil\nC,-,5,lunas\nD,t4,5,lunas\n",
			[]string{"payment failed A", "refund paid B [t2]// certain=false", "C []// certain=false", "D [t4]// certain=true"}},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "report.csv")
			if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
				t.Fatal(err)
			}
			got := describe(path, c.options)
			if expect(t, got, c.wants); strings.Contains(got, "line 8") {
				t.Errorf("the total row was read:\n%s", got)
			}
		})
	}
}
