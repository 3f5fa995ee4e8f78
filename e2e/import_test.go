package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/orderref"
	sm "github.com/sekali/sekali/statemachine"
)

// load imports a file for the shop, and returns the report and the exit code.
func (n *node) load(content string, flags ...string) (orderref.ImportReport, int) {
	n.t.Helper()
	n.writeFile("orders.csv", content)
	stdout, stderr, code := n.try(append([]string{"orders", "import", "orders.csv", "--merchant", "shop", "--json"}, flags...)...)
	if stdout == "" {
		n.t.Fatalf("no report: %s", stderr)
	}
	return decode[orderref.ImportReport](n.t, stdout), code
}

// loads checks an import's counts of new, updated, unchanged and bad rows.
func (n *node) loads(counts [4]int, content string, flags ...string) {
	n.t.Helper()
	r, code := n.load(content, flags...)
	if got := [4]int{r.Created, r.Updated, r.Unchanged, r.Bad}; got != counts || code != 0 {
		n.t.Fatalf("got %v and exit code %d, want %v: %v", got, code, counts, r.Problems)
	}
}

func (n *node) export(flags ...string) string {
	n.t.Helper()
	return n.run(append([]string{"orders", "export", "--merchant", "shop"}, flags...)...)
}

func TestImportRegistersOnce(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	const file = "Laporan Pesanan\n\nNo. Pesanan;Nama;Total Pembayaran\nA;Total Buah;Rp 150.000\n000123;B;1.500.000,00\nA;x;150000\nTotal;;1.650.000\n"
	n.loads([4]int{2, 0, 1, 0}, file, "--dry-run")
	equal(t, "lines after a dry run", strings.Count(n.export(), "\n"), 1)
	n.loads([4]int{2, 0, 1, 0}, file)
	n.loads([4]int{0, 0, 3, 0}, file)
	equal(t, "amount", *n.order("000123").Amount, "1500000.00")
	equal(t, "events", len(n.events()), 0)
	n.send("midtrans", notice("A", "p1", sm.Paid, 150000))
	equal(t, "events", n.eventTypes("A"), []sm.EventType{sm.OrderPaid})
	equal(t, "the other merchant's lines", strings.Count(n.run("orders", "export", "--merchant", "other"), "\n"), 1)
}

func TestImportWithBadRowsChangesNothing(t *testing.T) {
	t.Parallel()
	n := newNode(t, baseConfig)
	n.loads([4]int{1, 0, 0, 0}, "ref,amount\nOLD,100\n")
	before := n.export()
	const file = "ref,amount,source\nA,100,\nOLD,200,\nB,ten,\nA,300,\n,5,\nC,-5,\nD,5,other-midtrans\n1.2E+17,5,\nE,5,Xendit\n"
	r, code := n.load(file)
	equal(t, "exit code", code, 1)
	equal(t, "ledger", n.export(), before)
	causes := []string{"already registered as", "not an amount", "on line 2 too", "reference is missing", "above 0", "not one of", "rounded"}
	equal(t, "problems", len(r.Problems), len(causes))
	for i, problem := range r.Problems {
		contains(t, problem.Detail, fmt.Sprintf("line %d,", i+3), causes[i])
	}
	n.loads([4]int{2, 0, 0, 7}, file, "--skip-bad-rows")
	n.loads([4]int{0, 0, 2, 7}, file, "--skip-bad-rows")

	r, _ = n.load("ref,amount\n" + strings.Repeat("X,no\n", 500))
	equal(t, "bad and named", [2]int{r.Bad, len(r.Problems)}, [2]int{500, orderref.MaxProblems})
}

func TestImportReadsShopExports(t *testing.T) {
	t.Parallel()
	n := newNode(t, baseConfig)
	n.loads([4]int{2, 0, 0, 0}, "Name,Financial Status,Currency,Total,Lineitem name,Id,Source\n"+
		"#1001,paid,USD,19.99,Mug,55,web\n#1001,,,,Cup,,\n#1002,voided,USD,5.00,Mug,56,pos\n", "--history")
	n.loads([4]int{1, 0, 0, 0}, "Order Number,Name,Order Status,Order Total Amount\n77,Ana,wc-completed,90000\n", "--history")
	n.loads([4]int{1, 0, 0, 0}, "Kode,Harga\nK,\"1,250.50\"\n", "--columns", "ref=Kode,amount=Harga", "--currency", "sgd")
	contains(t, n.export(), "#1001,paid,USD,19.99,19.99", "#1002,cancelled,USD", "77,paid,IDR,90000.00", "K,pending,SGD,1250.50")
}

func refund(n *node, ref, payment string, amount, back int) string {
	said := notice(ref, payment, sm.Refunded, amount)
	said.Refunds = []money.Amount{rupiah(back)}
	return n.send("midtrans", said)
}

func TestHistoryIsNeverFulfilledAgain(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	var file strings.Builder
	file.WriteString("ref,amount,status,time,source,payment_id,expires_at\nWAITS,1000,pending,,,,\n")
	for i := range 40000 {
		fmt.Fprintf(&file, "H%d,1000,paid,2026-03-01 10:00,midtrans,p%d,2026-03-02\n", i, i)
	}
	n.loads([4]int{40001, 0, 0, 0}, file.String(), "--history")
	equal(t, "a late callback", n.send("midtrans", notice("H1", "p1", sm.Paid, 1000)), "duplicate")
	equal(t, "a refund", refund(n, "H2", "p2", 1000, 300), "applied")
	n.send("midtrans", notice("WAITS", "w", sm.Paid, 1000))
	equal(t, "events of the refund", n.eventTypes("H2"), []sm.EventType{"order.partially_refunded"})
	equal(t, "events of the unpaid order", n.eventTypes("WAITS"), []sm.EventType{sm.OrderPaid})
	n.loads([4]int{0, 0, 40001, 0}, file.String(), "--history")
	equal(t, "events", len(n.events()), 2)
	equal(t, "exceptions", len(n.openKinds()), 0)

	r, _ := n.load("ref,amount,status,payment_id\nN1,5,paid,p3\nH4,1000,paid,q\nN2,5,paid,z\nN3,5,paid,z\nN4,5,odd,\n", "--history", "--source", "midtrans")
	equal(t, "bad rows", r.Bad, 4)
	contains(t, fmt.Sprint(r.Problems), "belongs to order H3", "another payment than q", "on line 4 too", `"odd" is not known`)
}

func TestCallbacksMergeWithStandIns(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	const file = "ref,amount,source\nA,1000,\nB,1000,\nC,1000,\nD,1000,xendit\nE,1000,\nF,1000,\nG,1000,\n"
	n.send("midtrans", notice("G", "g", sm.Paid, 1000))
	n.loads([4]int{6, 1, 0, 0}, file, "--history")
	n.send("midtrans", notice("A", "a", sm.Paid, 1000))
	equal(t, "sent again", n.send("midtrans", notice("A", "a", sm.Paid, 1000)), "duplicate")
	n.send("midtrans", notice("B", "b", sm.Pending, 1000))
	n.send("midtrans", notice("B", "b", sm.Paid, 1000))
	refund(n, "C", "c", 1000, 300)
	n.loads([4]int{0, 1, 0, 0}, "ref,amount,source,payment_id\nF,1000,midtrans,f\n", "--history")
	n.loads([4]int{0, 0, 7, 0}, file, "--history")
	for ref, id := range map[string]string{"A": "a", "B": "b", "C": "c", "F": "f", "G": "g"} {
		order := n.order(ref)
		equal(t, ref, fmt.Sprint(order.AmountPaid, " ", len(order.Payments), " ", order.Payments[0].ID), "1000.00 1 "+id)
	}
	equal(t, "events of A", len(n.eventTypes("A")), 0)
	equal(t, "events of C", n.eventTypes("C"), []sm.EventType{"order.partially_refunded"})
	equal(t, "exceptions", len(n.openKinds()), 0)

	n.send("midtrans", notice("E", "e", sm.Reversed, 1000))
	n.send("midtrans", notice("E", "e", sm.Paid, 1000))
	equal(t, "voided first", n.status("E"), sm.Reversed)
	n.send("midtrans", notice("A", "a2", sm.Paid, 1000))
	n.send("midtrans", notice("D", "d", sm.Paid, 1000))
	equal(t, "exceptions", n.openKinds(), []sm.ExceptionKind{sm.Reversal, sm.DoublePayment, sm.DoublePayment})
}

func TestExportImportsAgain(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	n.loads([4]int{8, 0, 0, 0}, `ref,amount,currency,status,source,payment_id,amount_refunded,time,expires_at
000123,1000,,paid,midtrans,12345678901234567890,,2026-01-31 23:30,
=1+1,19.99,USD,refunded,,,,2026-02-01,
@x,500,JPY,partially_refunded,xendit,,100,2026-02-02,
Total,5,,cancelled,,,,2026-02-03,
'1.2E5,5,,expired,,,,2026-02-03,2026-02-04
INV-1,5,,pending,xendit,,,2026-02-03,2099-01-01
back,5,,charged_back,manual,,,2026-02-03,
gone,5,,reversed,midtrans,r,,2026-02-03,
`, "--history")
	n.send("midtrans", notice("unregistered", "u", sm.Paid, 700))
	want := n.export()
	contains(t, want, "\n'000123,paid", "\n'=1+1,refunded", "\nINV-1,pending", "\nback,charged_back", "\ngone,reversed")
	equal(t, "lines of January", strings.Count(n.export("--to", "2026-01-31"), "\n"), 2)
	equal(t, "lines of paid orders since", strings.Count(n.export("--from", "2026-02-01", "--status", "paid"), "\n"), 2)
	n.loads([4]int{0, 0, 9, 0}, want)
	n.loads([4]int{0, 0, 9, 0}, want, "--history")
	for _, name := range []string{"out.csv", "out.xlsx"} {
		path := t.TempDir() + "/" + name
		n.export(path)
		fresh := newNode(t, baseConfig)
		fresh.run("orders", "import", path, "--merchant", "shop", "--history")
		equal(t, name, fresh.export(), want)
	}
}
