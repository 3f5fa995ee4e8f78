package console_test

import (
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/statemachine"
)

func TestAnAdjustmentThatIsSentTwiceCountsOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, operators)
	s.register("A", "150000")
	s.register("B", "150000")
	ana, path := s.as("ana"), orderPath("/adjust", "A")+"&type="
	ana.post(path+"payment", "key", "k1", "amount", "lots", "reason", "cash").is(http.StatusUnprocessableEntity, "not a clear amount", `value="lots"`)
	for _, says := range []string{"Recorded a payment of Rp 100.000", "counts once"} {
		ana.follow(ana.post(path+"payment", "key", "k1", "amount", "Rp 100.000", "reason", "cash")).is(http.StatusOK, says)
	}
	order := s.order("A")
	if order.AmountPaid != "100000.00" {
		t.Fatalf("paid %s", order.AmountPaid)
	}
	payment := "manual " + order.Payments[0].ID
	ana.post(path+"refund", "key", "k2", "payment", payment, "amount", "200.000", "reason", "r").is(http.StatusUnprocessableEntity, "Rp 100.000 left to refund")
	ana.follow(ana.post(path+"move", "key", "k3", "payment", payment, "to", "B", "reason", "r")).is(http.StatusOK, "Moved")
	ana.follow(ana.post(orderPath("/adjust", "B")+"&type=accept_shortfall", "key", "k4", "reason", "r")).is(http.StatusOK, "Shortfall of Rp 50.000")
	ana.get("/activity").is(http.StatusOK, "Record a payment", "Not done", "Move a payment", "Accept the shortfall")
}

func TestAskingTheProviderBooksAMissedPaymentWhichCanBeDeliveredAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, operators)
	s.register("A", "150000")
	must(0, s.gateway.Set(paid("A", "t1", 150000)))
	ana := s.as("ana")
	ana.follow(ana.post(orderPath("/look-up", "A"))).is(http.StatusOK, "brought up to date")
	if status := s.order("A").Status; status != statemachine.Paid {
		t.Fatalf("the order is %s", status)
	}
	s.awaitDeliveries(db.Delivered, 1)
	ana.follow(ana.post(orderPath("/deliver", "A"))).is(http.StatusOK, "Queued 1 event again for app")

	must(0, s.gateway.Set(paid("UNHEARD", "t2", 9000)))
	ana.get("/search?q=UNHEARD").is(http.StatusOK, "Nothing matches", "Ask the providers")
	ana.follow(ana.post("/search/look-up?q=UNHEARD")).is(http.StatusOK, "brought up to date", "ref=UNHEARD")
}

func TestSearchAndMoneyKeepToTheDayOfTheZoneAndToTheMerchant(t *testing.T) {
	t.Parallel()
	s := newSite(t, operators+"[merchants.other]\n")
	notice, now := paid("EARLY", "t1", 150000), time.Now().In(s.cfg.Zone)
	notice.At = time.Date(now.Year(), now.Month(), now.Day()-1, 0, 5, 0, 0, s.cfg.Zone)
	s.send(notice)
	s.register("SILENT", "1000")
	ana, day, dayBefore := s.as("ana"), notice.At, notice.At.AddDate(0, 0, -1)
	for text, want := range map[string]string{
		"t1": "ref=EARLY", "SILENT": "ref=SILENT", "Rp 150.000 " + day.Format("2/1/2006"): "ref=EARLY",
		"150,000.00 " + day.Format(time.DateOnly): "ref=EARLY", "150000 " + dayBefore.Format(time.DateOnly): "No payment of this amount",
	} {
		ana.get("/search?q="+url.QueryEscape(text+" ")).is(http.StatusOK, want)
	}
	ana.get("/search?q=5+31/2/2027").is(http.StatusUnprocessableEntity, "is not a date")
	ana.get("/search?q=%00%ff").is(http.StatusUnprocessableEntity, "The search")
	ana.get("/search?q=t1&merchant=other").is(http.StatusOK, "Nothing matches")
	ana.get("/order?ref=EARLY&merchant=other").is(http.StatusNotFound)
	ana.get("/?merchant=other").is(http.StatusOK, "No money in this period")
	_, row, _ := strings.Cut(ana.get("/").is(http.StatusOK).body, `<th scope="row">`+day.Format("Mon 2 Jan"))
	row, _, _ = strings.Cut(row, "</tr>")
	holds(t, row, "Rp 150.000")
}

func TestOnlyAnOperatorsUploadMayBeLargeAndNoFileIsLeft(t *testing.T) {
	s, temporary := newSite(t, operators), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	ana, large := s.as("ana"), report+strings.Repeat(strings.Repeat(" ", 999)+"\n", 1500)
	s.stranger().upload("a.csv", large).is(http.StatusUnauthorized)
	s.as("budi").upload("a.csv", large).is(http.StatusForbidden)
	ana.post("/deliveries/retry", "destination", large).is(http.StatusRequestEntityTooLarge)
	ana.with("Expect", "100-continue").upload("a.csv", strings.Repeat(" ", 64<<20)).is(http.StatusRequestEntityTooLarge, "up to 64 MiB")
	ana.upload("..", report).is(http.StatusUnprocessableEntity, "Rename the file")
	if page := ana.upload("notes.csv", "not,a\nreport,at all\n").is(http.StatusUnprocessableEntity, "notes.csv"); strings.Contains(page.body, temporary) {
		t.Error("the page names a temporary folder")
	}

	uploaded := ana.upload("../../march.csv", large)
	ana.follow(uploaded).is(http.StatusOK, "Checked march.csv", "Missed payment")
	run, _, _ := strings.Cut(uploaded.header.Get("Location"), "?")
	book := must(excelize.OpenReader(strings.NewReader(ana.get(run + "/workbook").is(http.StatusOK).body)))
	defer book.Close()
	if ref := must(book.GetCellValue("Findings", "B3")); ref != "LOST" {
		t.Errorf("the workbook's second finding is about %q", ref)
	}
	if left := must(os.ReadDir(temporary)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
