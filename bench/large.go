package main

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/money"
)

// large fills a ledger with paid orders, all of one day, and times each interface on it.
func (r *run) large() {
	p := r.serve(r.folder(), sandbox()+fmt.Sprintf("[operators.bench]\ntoken = %q\n", apiToken))
	defer p.discard()
	report := newCSV(filepath.Join(p.Dir, "report.csv"), "Order ID,Channel,Transaction type,Amount,Transaction status,Transaction ID,Transaction time")
	var some fixtures.Notice
	r.fill(p, func(n fixtures.Notice) {
		some = n
		report.row(n.Ref, "qris", "Payment", n.Amount.Format(money.IDR), "settlement", n.PaymentID, n.At.In(providers.Jakarta).Format(time.DateTime))
	})
	report.close()
	fmt.Printf("\nWith %d orders stored, in %d MB:\n", r.orders, must(os.Stat(filepath.Join(p.Dir, "sekali.db"))).Size()>>20)

	amount, day := some.Amount.Format(money.IDR), some.At.In(providers.Jakarta).Format(time.DateOnly)
	order := "/v1/orders/" + some.Ref
	p.timePages("API", http.DefaultClient, order, order+"/payments", order+"/timeline", "/v1/orders", "/v1/orders?status=expired",
		"/v1/events", "/v1/exceptions?status=open", "/v1/payments?q="+some.PaymentID, "/v1/payments?amount="+amount+"&date="+day, "/metrics")
	p.timePages("Console", p.signIn(), "/", "/search", "/search?q="+some.PaymentID, "/search?q="+url.QueryEscape(amount+" "+day),
		"/order?ref="+some.Ref, "/exceptions", "/deliveries", "/reports", "/activity")
	for _, command := range []string{
		"check", "orders list", "orders show " + some.Ref, "payments find " + some.PaymentID,
		"payments find --amount " + amount + " --date " + day, "exceptions list", "callbacks list", "callbacks reprocess",
	} {
		printTime(label("sekali", command), medianTime(func() { r.command(p, command) }), 0)
	}
	for _, command := range []string{"reconcile --source midtrans report.csv", "orders export orders.csv", "backup copy.db"} {
		r.timeBesideCallbacks(p, command)
	}
	measured := loadNew(r.callbacks)(p)
	measured.peak = megabytes(p.Process.Pid, "VmHWM")
	r.print("New callbacks", measured)
}

// importing times the registration of a large file's orders, whose references are random or run in sequence.
func importing(random bool) func(*run) {
	return func(r *run) {
		p := r.serve(r.folder(), sandbox())
		defer p.discard()
		file := newCSV(filepath.Join(p.Dir, "orders.csv"), "ref,amount,currency")
		for i := range r.orders {
			n := newNotices(1)[0]
			if !random {
				n.Ref = fmt.Sprintf("INV-%08d", i)
			}
			file.row(n.Ref, n.Amount.Format(money.IDR), "IDR")
		}
		file.close()
		fmt.Printf("\nWith %d rows (random references: %t):\n", r.orders, random)
		r.timeBesideCallbacks(p, "orders import orders.csv")
	}
}

// openOrder times payments to one reusable account that already has a round's worth.
func (r *run) openOrder() {
	start := r.fresh(source("midtrans", "sandbox", "open_orders = true"))
	r.print(fmt.Sprintf("Payments to an open order that has %d", r.callbacks), r.median(start, func(p *process) result {
		notices := newNotices(r.callbacks + r.callbacks/2)
		for i := range notices {
			notices[i].Ref = "STATIC-QR"
		}
		load(p.listen, midtransRequests(notices[:r.callbacks]), "applied")
		return load(p.listen, midtransRequests(notices[r.callbacks:]), "applied")
	}))
}

// label shortens a command or a path to fit its column.
func label(kind, text string) string { return fmt.Sprintf("%.52s", kind+" "+text) }

func medianTime(do func()) time.Duration {
	times := make([]time.Duration, 9)
	for i := range times {
		start := time.Now()
		do()
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func (p *process) signIn() *http.Client {
	browser := &http.Client{Jar: must(cookiejar.New(nil))}
	resp, err := browser.PostForm("http://"+p.admin+"/sign-in", url.Values{"name": {"bench"}, "token": {apiToken}})
	check(err)
	check(resp.Body.Close())
	// A page that sends the browser back to the form must not be timed in its place.
	browser.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return browser
}

func (p *process) timePages(kind string, client *http.Client, paths ...string) {
	for _, path := range paths {
		printTime(label(kind, path), medianTime(func() {
			if !p.has(client, path) {
				panic(path + " was not answered 200")
			}
		}), 0)
	}
}

func (r *run) start(p *process, command string) *exec.Cmd {
	started := exec.Command(r.binary, strings.Fields(command)...)
	started.Dir = p.Dir
	check(started.Start())
	return started
}

func (r *run) command(p *process, command string) { check(r.start(p, command).Wait()) }

// timeBesideCallbacks times a long command, and the slowest of the callbacks that are sent meanwhile, 50 a second.
func (r *run) timeBesideCallbacks(p *process, command string) {
	began, started, done := time.Now(), r.start(p, command), make(chan error)
	go func() { done <- started.Wait() }()
	var slowest time.Duration
	for peak := 0; ; {
		select {
		case err := <-done:
			check(err)
			printTime(label("sekali", command), time.Since(began), peak)
			printTime("  the slowest callback meanwhile", slowest, 0)
			return
		case <-time.After(20 * time.Millisecond):
			peak = max(peak, megabytes(started.Process.Pid, "VmHWM"))
			notices := newNotices(1)
			notices[0].At = notices[0].At.AddDate(0, 0, 30) // outside any report's period
			slowest = max(slowest, load(p.listen, midtransRequests(notices), "applied").p99)
		}
	}
}

type csvFile struct {
	*bufio.Writer
	file *os.File
}

func newCSV(path, header string) csvFile {
	file := must(os.Create(path))
	c := csvFile{bufio.NewWriter(file), file}
	c.row(header)
	return c
}

func (c csvFile) row(cells ...string) { must(c.WriteString(strings.Join(cells, ",") + "\n")) }

func (c csvFile) close() { check(errors.Join(c.Flush(), c.file.Close())) }
