package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"

	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/statemachine"
)

// loadNew sends new paid Midtrans callbacks.
func loadNew(count int) func(*process) result {
	return func(p *process) result { return load(p.listen, midtransRequests(newNotices(count)), "applied") }
}

func (r *run) measureBaseline() {
	r.baseline = r.median(func() *process {
		address := freeAddress()
		return (&process{listen: address, admin: address}).start(r.folder(), must(os.Executable()), "-serve-baseline", address)
	}, loadNew(r.callbacks/5))
	r.print("Baseline: one transaction a request", r.baseline)
}

func (r *run) newCallbacks() {
	r.print("New callbacks", r.median(r.fresh(sandbox()), loadNew(r.callbacks)))
	idle := r.serve(r.folder(), sandbox())
	defer idle.discard()
	fmt.Printf(rowFormat, "Idle", "", "", "", fmt.Sprintf("%d MB", megabytes(idle.Process.Pid, "VmRSS")))
}

func (r *run) duplicates() {
	r.print("Duplicates", r.median(r.fresh(sandbox()), func(p *process) result {
		all := midtransRequests(newNotices(r.callbacks))
		load(p.listen, all, "applied")
		return load(p.listen, shuffled(all), "duplicate")
	}))
}

func (r *run) paidAfterPending() {
	r.print("Paid, on an order seen pending", r.median(r.fresh(sandbox()), func(p *process) result {
		paid := newNotices(r.callbacks / 2)
		pending := slices.Clone(paid)
		for i := range pending {
			pending[i].Status = statemachine.Pending
		}
		load(p.listen, midtransRequests(pending), "applied")
		return load(p.listen, shuffled(midtransRequests(paid)), "applied")
	}))
}

// confirmed times production's path, from the first callback until the last order is paid.
func (r *run) confirmed() {
	gateway := fixtures.NewMidtransGateway(secret)
	api := httptest.NewServer(gateway)
	defer api.Close()
	production := source("midtrans", "production", fmt.Sprintf("api_url = %q", api.URL))
	r.print("Held, confirmed by a status API, and applied", r.median(r.fresh(production), func(p *process) result {
		notices := newNotices(r.callbacks / 2)
		for _, notice := range notices {
			check(gateway.Set(notice))
		}
		measured := load(p.listen, midtransRequests(notices), "held")
		// Callbacks are confirmed in the order that they came, give or take those asked about at once.
		for _, notice := range slices.Backward(notices[max(len(notices)-4*connections, 0):]) {
			await("the order is paid", func() bool { return p.has(http.DefaultClient, "/v1/orders/"+notice.Ref) })
		}
		return measured.untilNow()
	}))
}

// fill stores as many paid orders as a large ledger has, and shows each one's notice to a function.
func (r *run) fill(p *process, each func(fixtures.Notice)) {
	const atOnce = 50_000
	for done := 0; done < r.orders; done += atOnce {
		notices := newNotices(min(atOnce, r.orders-done))
		load(p.listen, midtransRequests(notices), "applied")
		for _, notice := range notices {
			each(notice)
		}
	}
}
