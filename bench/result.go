package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A result is one round of load.
type result struct {
	count     int
	start     time.Time
	took, p99 time.Duration
	// peak is the server's most memory, in megabytes.
	peak int
}

func (r result) rate() float64 { return float64(r.count) / r.took.Seconds() }

// untilNow stretches the round over the work that followed its last reply.
func (r result) untilNow() result {
	r.took = time.Since(r.start)
	return r
}

// median measures several rounds, each on a server of its own, and returns the middle one by rate.
func (r *run) median(start func() *process, round func(*process) result) result {
	results := make([]result, r.rounds)
	for i := range results {
		p := start()
		results[i] = round(p)
		results[i].peak = megabytes(p.Process.Pid, "VmHWM")
		p.discard()
	}
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.rate(), b.rate()) })
	return results[len(results)/2]
}

// fresh starts sekali on an empty ledger.
func (r *run) fresh(text string) func() *process {
	return func() *process { return r.serve(r.folder(), text) }
}

const rowFormat = "%-44s %10v %9v %9v %7v\n"

func printHeader() { fmt.Printf(rowFormat, "", "a second", "ratio", "p99", "memory") }

func (r *run) print(work string, measured result) {
	fmt.Printf(rowFormat, work, int(measured.rate()), fmt.Sprintf("%.1f", measured.rate()/r.baseline.rate()),
		measured.p99.Round(100*time.Microsecond), fmt.Sprintf("%d MB", measured.peak))
}
