package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/callbacks"
	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// ordersByHour is how many orders a small shop gets, at most, in each hour of a Jakarta day.
var ordersByHour = [24]int{2, 1, 1, 1, 1, 2, 3, 5, 7, 9, 11, 13, 16, 14, 10, 9, 9, 11, 13, 17, 19, 15, 9, 4}

var prices = []money.Amount{35_000, 49_000, 64_000, 89_000, 125_000, 150_000, 199_000, 275_000, 420_000, 650_000}

// FillWeek gives the console something to show: a made-up week of a small shop's callbacks, through the real pipeline.
func (s *Stage) FillWeek(ctx context.Context) error {
	s.shop.FailEvery(0)
	w := week{s, callbacks.NewPipeline(s.service.Store, zerolog.Nop())}
	random, now := rand.New(rand.NewPCG(1, 2)), time.Now()
	var buyers errgroup.Group
	buyers.SetLimit(16)
	number := 0
	for hour := now.Add(-7 * 24 * time.Hour); hour.Before(now.Add(-time.Hour)); hour = hour.Add(time.Hour) {
		most := ordersByHour[hour.In(providers.Jakarta).Hour()]
		for range most - random.IntN(most/2+1) {
			number++
			p := payment{
				source: []string{midtrans, xendit, xendit}[random.IntN(3)], ref: fmt.Sprintf("WEB-%d", 20400+number),
				id:      fmt.Sprintf("%016x", random.Uint64()),
				channel: []string{fixtures.QRIS, fixtures.QRIS, fixtures.QRIS, fixtures.VirtualAccount, fixtures.VirtualAccount, fixtures.Card}[random.IntN(6)],
				rupiah:  prices[random.IntN(len(prices))], at: hour.Add(time.Duration(random.IntN(3000)) * time.Second),
			}
			fate := random.IntN(1000)
			buyers.Go(func() error { return w.buy(p, fate) })
		}
	}
	if err := buyers.Wait(); err != nil {
		return err
	}
	return s.awaitDeliveries(ctx)
}

type week struct {
	*Stage
	pipeline *callbacks.Pipeline
}

// buy plays out one order. Its fate, below 1000, says what goes wrong, if anything.
func (w week) buy(p payment, fate int) error {
	if err := w.register(p); err != nil {
		return err
	}
	pending, paid, other := p.notice(statemachine.Pending), p.notice(statemachine.Paid), p.notice(statemachine.Paid)
	notices := []fixtures.Notice{pending, paid}
	switch {
	case fate < 2:
		other.PaymentID += "b"
		notices = append(notices, other)
	case fate < 4:
		other.Amount -= 4_000_00
		notices = []fixtures.Notice{other}
	case fate < 20 && p.source == xendit && p.channel != fixtures.VirtualAccount:
		other.Status, other.Refunds = statemachine.Refunded, []money.Amount{p.amount()}
		notices = append(notices, other)
	case fate < 140:
		notices = []fixtures.Notice{pending, p.notice(statemachine.Expired)}
	case fate < 200:
		notices = []fixtures.Notice{paid, pending}
	case fate < 330:
		notices = append(notices, paid)
	}
	for i, notice := range notices {
		if notice.Status != statemachine.Pending || i == 0 {
			if err := w.happen(p.source, notice); err != nil {
				return err
			}
		}
		callback, err := w.sign(p.source, w.secret, notice)
		if err != nil {
			return err
		}
		// Not over HTTP, so that it can be dated.
		w.pipeline.Receive(w.config.Sources[p.source], &providers.Request{
			Header: callback.Header, Body: callback.Body, ReceivedAt: p.at.Add(time.Duration(i) * time.Minute),
		})
	}
	return nil
}
