package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/sekali/sekali/statemachine"
)

type reconciliation struct {
	Rows, Matched int
	Findings      []struct {
		Kind, Action string
		OrderRef     string `json:"order_ref"`
		Line         int
	}
}

func TestReconcileBooksWhatTheReportProvesOrALookUpConfirms(t *testing.T) {
	t.Parallel()
	gateway := newMoodyGateway(t)
	n := serve(t, gateway.config())
	n.send("midtrans", notice("A", "t1", statemachine.Paid, 10000))
	n.expect("B", time.Time{})
	confirmed := gateway.knows("C", "t3", statemachine.Paid)
	report, workbook := filepath.Join(t.TempDir(), "report.csv"), filepath.Join(t.TempDir(), "close.xlsx")
	err := os.WriteFile(report, []byte("\ufeffJanuary\r\n\r\nTransaction ID;ORDER ID;Amount;Transaction status\r\n"+
		"t1;A;10.000,00;settlement\r\nt2;B;10.000,00;settlement\r\n;C;10.000,00;settlement\r\n;=1+1;10.000,00;settlement\r\n"), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	reconcile := func(wantCode int, args ...string) string {
		t.Helper()
		stdout, stderr, code := n.try(append([]string{"reconcile", "--source", "midtrans", report}, args...)...)
		equal(t, "exit code, after "+stderr, code, wantCode)
		return stdout + stderr
	}

	contains(t, reconcile(3, "--out", workbook), "missed_payment", "40000.00", "The ledger was not changed")
	equal(t, "status before applying", n.status("B"), statemachine.Pending)
	book, err := excelize.OpenFile(workbook)
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	equal(t, "sheets", book.GetSheetList(), []string{"Summary", "Findings"})
	text, _ := book.GetCellValue("Findings", "B4")
	equal(t, "a reference like a formula", text, "=1+1")
	contains(t, reconcile(1, "--apply", "--out", report), "would overwrite")

	equal(t, "applying", decode[reconciliation](t, reconcile(3, "--apply", "--json")), decode[reconciliation](t, `{"rows": 4, "matched": 1, "findings": [
		{"kind": "missed_payment", "order_ref": "B", "line": 5, "action": "booked"},
		{"kind": "missed_payment", "order_ref": "C", "line": 6, "action": "confirmed"},
		{"kind": "missed_payment", "order_ref": "=1+1", "line": 7, "action": "exception"}]}`))
	events := len(n.events())
	reconcile(3, "--apply")
	equal(t, "the lost callback", n.send("midtrans", notice("B", "t2", statemachine.Paid, 10000)), "duplicate")
	equal(t, "the confirmed callback", n.send("midtrans", confirmed), "duplicate")
	equal(t, "events", len(n.events()), events)
	equal(t, "exceptions", n.openKinds(), []statemachine.ExceptionKind{statemachine.ReportMismatch})
	contains(t, n.run("orders", "show", "B"), "report.csv, line 5")

	n.send("midtrans", notice("=1+1", "t4", statemachine.Paid, 10000))
	equal(t, "exceptions once the payment has come", len(n.openKinds()), 0)
	contains(t, reconcile(0, "--json"), `"findings": [`)
	contains(t, n.run("reconcile", "--runs"), "report.csv")
}
