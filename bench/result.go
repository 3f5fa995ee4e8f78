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

const rowFormat = "%-52s %10v %9v %9v %7v\n"

func printHeader() { fmt.Printf(rowFormat, "", "a second", "ratio", "p99/time", "memory") }

func (r *run) print(work string, measured result) {
	fmt.Printf(rowFormat, work, int(measured.rate()), fmt.Sprintf("%.1f", measured.rate()/r.baseline.rate()),
		rounded(measured.p99), fmt.Sprintf("%d MB", measured.peak))
}

// printTime prints a length of time in the column of p99, and memory where that is known.
func printTime(work string, took time.Duration, peak int) {
	memory := ""
	if peak > 0 {
		memory = fmt.Sprintf("%d MB", peak)
	}
	fmt.Printf(rowFormat, work, "", "", rounded(took), memory)
}

func rounded(took time.Duration) time.Duration {
	if took > time.Second {
		return took.Round(100 * time.Millisecond)
	}
	return took.Round(100 * time.Microsecond)
}
