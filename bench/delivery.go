package main

import (
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/sekali/sekali/fixtures"
)

// A sink is a shop that takes every event and does nothing, or refuses them all while it is down.
type sink struct {
	app     *fiber.App
	address string
	down    atomic.Bool
	taken   atomic.Int64
	lastAt  atomic.Int64
}

func startSink() *sink {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s := &sink{app: fiber.New(fiber.Config{DisableStartupMessage: true}), address: listener.Addr().String()}
	s.app.Post("/", func(*fiber.Ctx) error {
		if s.down.Load() {
			return fiber.ErrServiceUnavailable
		}
		s.lastAt.Store(time.Now().UnixNano())
		s.taken.Add(1)
		return nil
	})
	go func() { _ = s.app.Listener(listener) }()
	return s
}

func (s *sink) stop() { check(s.app.ShutdownWithTimeout(time.Second)) }

func (s *sink) destination() string {
	return fmt.Sprintf("[destinations.app]\nmerchant = \"shop\"\nurl = \"http://%s/\"\nsecrets = [\"whsec_%s\"]\n", s.address, secret)
}

func (s *sink) await(count int) {
	await("the shop has every event", func() bool { return s.taken.Load() >= int64(count) })
}

// delivered times from the first callback until the shop has the last event.
func (r *run) delivered() {
	shop := startSink()
	defer shop.stop()
	start := r.fresh(sandbox() + shop.destination())
	r.print("Accepted and delivered to a shop", r.median(start, func(p *process) result {
		shop.taken.Store(0)
		measured := loadNew(r.callbacks)(p)
		shop.await(r.callbacks)
		return measured.untilNow()
	}))

	p := start()
	defer p.discard()
	shop.taken.Store(0)
	var waits []time.Duration
	for i, request := range midtransRequests(newNotices(200)) {
		conn := must(net.Dial("tcp", p.listen))
		sent := time.Now()
		must(conn.Write(request))
		shop.await(i + 1)
		waits = append(waits, time.Unix(0, shop.lastAt.Load()).Sub(sent))
		check(conn.Close())
		time.Sleep(10 * time.Millisecond)
	}
	slices.Sort(waits)
	printTime("A lone callback, until the shop has it (median)", waits[len(waits)/2], 0)
}

// backlog fills a ledger while the shop is down, and then times the drain and the callbacks that come during it.
func (r *run) backlog() {
	shop := startSink()
	defer shop.stop()
	shop.down.Store(true)
	text := sandbox() + shop.destination()
	p := r.serve(r.folder(), text)
	r.fill(p, func(fixtures.Notice) {})
	p.stop()

	shop.down.Store(false)
	arriving := midtransRequests(newNotices(r.callbacks))
	p = r.serve(p.Dir, text)
	defer p.discard()
	await("the drain begins", func() bool { return shop.taken.Load() > 0 })
	during := load(p.listen, arriving, "applied")
	shop.await(r.orders + len(arriving))
	during.peak = megabytes(p.Process.Pid, "VmHWM")
	r.print("New callbacks while a backlog drains", during)
	printTime(fmt.Sprintf("Drain of %d events", r.orders+len(arriving)), time.Since(during.start), during.peak)
}
