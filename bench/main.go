// Command bench measures the real binary beside a plain handler, in one run and on loopback only.
//
//	go run ./bench                  the callback rates
//	go run ./bench -only new,large  the named parts
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A part is one thing that can be measured.
type part struct {
	name    string
	usual   bool
	measure func(*run)
}

var parts = []part{
	{"new", true, (*run).newCallbacks},
	{"duplicates", true, (*run).duplicates},
	{"pending", true, (*run).paidAfterPending},
	{"confirmed", true, (*run).confirmed},
	{"delivered", true, (*run).delivered},
	{"providers", false, (*run).providers},
	{"postgres", false, (*run).postgres},
	{"open", false, (*run).openOrder},
	{"backlog", false, (*run).backlog},
	{"import", false, importing(false)},
	{"import-random", false, importing(true)},
	{"large", false, (*run).large},
}

// A run holds what the parts share.
type run struct {
	dir, binary               string
	callbacks, rounds, orders int
	baseline                  result
}

func main() {
	log.SetFlags(0)
	var names []string
	for _, part := range parts {
		names = append(names, part.name)
	}
	r := &run{}
	only := flag.String("only", "", "the parts to measure, with commas between, or all: "+strings.Join(names, ", "))
	flag.IntVar(&r.callbacks, "callbacks", 100_000, "callbacks in one round")
	flag.IntVar(&r.orders, "orders", 1_000_000, "orders in a large ledger")
	flag.IntVar(&r.rounds, "rounds", 3, "rounds of each measurement; the median is printed")
	flag.StringVar(&r.binary, "binary", "", "the sekali to measure (default one built from this checkout)")
	baselineAt := flag.String("serve-baseline", "", "serve the plain handler at this address, and do nothing else")
	flag.Parse()
	if *baselineAt != "" {
		log.Fatal(serveBaseline(*baselineAt))
	}
	chosen := strings.FieldsFunc(*only, func(r rune) bool { return r == ',' })
	for _, name := range chosen {
		if name != "all" && !slices.Contains(names, name) {
			log.Fatalf("there is no part %q; there are %s", name, strings.Join(names, ", "))
		}
	}

	// Not the system's temporary folder: that may be in memory, where a sync costs nothing.
	r.dir = must(filepath.Abs(must(os.MkdirTemp(".", ".bench-"))))
	defer os.RemoveAll(r.dir)
	defer stopAll()
	if r.binary == "" {
		r.binary = filepath.Join(r.dir, "sekali")
		build := exec.Command("go", "build", "-o", r.binary, "github.com/sekali/sekali")
		build.Stderr = os.Stderr
		check(build.Run())
	}
	fmt.Printf("%d cores, %s, %d connections, medians of %d rounds\n\n", runtime.NumCPU(), runtime.Version(), connections, r.rounds)
	printHeader()
	r.measureBaseline()
	for _, part := range parts {
		if len(chosen) == 0 && part.usual || slices.Contains(chosen, part.name) || *only == "all" {
			part.measure(r)
		}
	}
}

// check ends the run at an error. It panics, so that servers are stopped and files removed.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
