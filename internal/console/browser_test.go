package console_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/statemachine"
)

// A tab is headless Chromium on a site.
type tab struct {
	*site
	ctx context.Context
}

func openTab(t *testing.T, s *site) tab {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Lack(t, "chromium is not on PATH")
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.Headless, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(2 * time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	}
	for flag := range strings.FieldsSeq("disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync") {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, giveUp := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	t.Cleanup(giveUp)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return tab{s, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) visit(path string) { b.do(chromedp.Navigate(b.url(path))) }

// load does something that leads to another page, and waits for it.
func (b tab) load(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.ctx, step); err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) click(selector string) { b.load(chromedp.Click(chromedp.CSS(selector))) }

func (b tab) fill(name, text string) { b.do(chromedp.SendKeys(chromedp.CSS("[name="+name+"]"), text)) }

// enter types into a field and presses Enter.
func (b tab) enter(name, text string) {
	b.fill(name, text)
	b.load(chromedp.KeyEvent("\r"))
}

func (b tab) signIn(name string) {
	b.visit("/sign-in")
	b.fill("name", name)
	b.enter("token", name+"-token")
}

func (b tab) shows(texts ...string) {
	b.t.Helper()
	holds(b.t, must(chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))), texts...)
}

func (b tab) assert(expression string) {
	b.t.Helper()
	if !must(chromedp.Run(b.ctx, chromedp.Evaluate[bool](expression))) {
		b.t.Errorf("on %s, this is false: %s", must(chromedp.Run(b.ctx, chromedp.Location())), expression)
	}
}

// The steps share one browser and one ledger, as a day at the desk does.
func TestInChromium(t *testing.T) {
	testenv.OnlyOnSQLite(t)
	t.Parallel()
	b := openTab(t, newSite(t, operators))
	b.shop.FailEvery(1)
	b.send(paid("A", "t1", 150000))
	b.register(markup, "150000")
	b.send(paid(markup, "<b>t2</b>", 100000))
	b.awaitDeliveries(db.Retrying, 1)
	for _, step := range []struct {
		name string
		run  func(tab)
	}{
		{"sign-in", signingIn}, {"search", searching}, {"markup", seeingMarkup}, {"read-only", onlyReading},
		{"resolve", resolving}, {"adjust", adjusting}, {"retry", retrying}, {"upload", uploading}, {"phone", onAPhone},
	} {
		passed := t.Run(step.name, func(t *testing.T) {
			inStep := *b.site
			inStep.t = t
			step.run(tab{&inStep, b.ctx})
		})
		if !passed {
			return
		}
	}
}

func signingIn(b tab) {
	b.visit("/exceptions")
	b.fill("name", "ana")
	b.enter("token", "wrong")
	b.shows("do not match")
	b.enter("token", "ana-token")
	b.assert(`location.pathname == "/exceptions" && document.cookie == "" && document.styleSheets[0].cssRules.length > 0`)
}

func searching(b tab) {
	b.visit("/")
	b.shows("Rp 250.000", "/hooks/midtrans")
	b.enter("q", "150.000 "+b.order("A").Payments[0].PaidAt.In(b.cfg.Zone).Format("2/1/2006"))
	b.click("a.ref")
	b.do(chromedp.Click(chromedp.CSS("summary")))
	b.shows("Rp 150.000", "order.paid", `"transaction_id": "t1"`)
}

func seeingMarkup(b tab) {
	const inert = `!document.querySelector("main img, main td b, main small b")`
	b.visit("/search")
	b.enter("q", markup)
	b.shows(markup, "<b>t2</b>")
	b.assert(inert)
	b.click("a.ref")
	b.shows(markup, "<b>t2</b>", "Partially paid")
	b.assert(inert)
}

func onlyReading(b tab) {
	b.click(".who button")
	b.signIn("budi")
	for _, path := range append(pages, orderPath("", markup)) {
		b.visit(path)
		b.shows("Read-only")
		b.assert(`!document.querySelector("main form[method=post], a[href*=adjust]")`)
	}
	b.signIn("ana")
}

func resolving(b tab) {
	b.visit("/exceptions")
	b.enter("note", "The rest comes <em>in cash</em>")
	b.shows("Amount mismatch resolved: The rest comes <em>in cash</em>", "All clear")
	if resolved := b.exceptions(db.ExceptionResolved); len(resolved) != 1 || resolved[0].ResolvedBy != "ana" {
		b.t.Errorf("resolved: %v", resolved)
	}
}

func adjusting(b tab) {
	b.visit(orderPath("", markup))
	b.click(`a[href*="type=payment"]`)
	b.fill("amount", "50.000")
	b.enter("reason", "Cash at the counter")
	b.shows("Recorded a payment of Rp 50.000")
	if status := b.order(markup).Status; status != statemachine.Paid {
		b.t.Errorf("the order is %s", status)
	}
}

func retrying(b tab) {
	b.awaitDeliveries(db.Retrying, 2)
	b.shop.FailEvery(0)
	b.visit("/deliveries?status=retrying")
	b.click("td button")
	b.shows("Queued 1 event again for app")
	b.awaitDeliveries(db.Delivered, 1)
	b.click(".row button")
	b.awaitDeliveries(db.Delivered, 2)
}

func uploading(b tab) {
	path := filepath.Join(b.t.TempDir(), "march.csv")
	must(0, os.WriteFile(path, []byte(report), 0o600))
	b.visit("/reports")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("[name=report]"), []string{path}), chromedp.Click(chromedp.CSS("[name=apply]")))
	b.click("button.primary")
	b.shows("Checked and applied march.csv", "Missed payment", "LOST", "Rp 75.000", "Download the workbook")
	if status := b.order("LOST").Status; status != statemachine.Paid {
		b.t.Errorf("the order is %s", status)
	}
}

func onAPhone(b tab) {
	b.do(chromedp.EmulateViewport(360, 740))
	for _, path := range append(pages, orderPath("", markup)) {
		b.visit(path)
		b.assert(`document.documentElement.scrollWidth <= innerWidth`)
	}
}
