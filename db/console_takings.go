package db

import (
	"context"
	"database/sql"
	"math/big"
	"time"

	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

const (
	// quarter is fine enough for a day to be summed in any time zone.
	quarter = 15 * time.Minute
	// Amounts are summed in two parts, above and below this, so that no sum can overflow and fail a batch of callbacks.
	splitAt = 1_000_000_000
)

var takingsRows = &table{"takings",
	[]string{"quarter", "merchant", "channel", "currency", "payments", "paid_high", "paid_low", "returned_high", "returned_low"},
	` ON CONFLICT (quarter, merchant, channel, currency) DO UPDATE SET payments = takings.payments + excluded.payments,
		paid_high = takings.paid_high + excluded.paid_high, paid_low = takings.paid_low + excluded.paid_low,
		returned_high = takings.returned_high + excluded.returned_high, returned_low = takings.returned_low + excluded.returned_low`}

type takingsKey struct {
	quarter           int64
	merchant, channel string
	currency          money.Currency
}

type takingsSum struct {
	payments       int64
	paid, returned splitSum
}

type splitSum struct{ high, low int64 }

func (s *splitSum) add(amount money.Amount) {
	s.high, s.low = s.high+int64(amount/splitAt), s.low+int64(amount%splitAt)
}

func (s splitSum) whole() *big.Int {
	sum := big.NewInt(s.high)
	return sum.Mul(sum, big.NewInt(splitAt)).Add(sum, big.NewInt(s.low))
}

// A share is what one payment adds to the takings. That of a payment which is not paid is zero.
type share struct {
	takingsKey
	paid, returned money.Amount
}

func shareOf(p *statemachine.Payment) share {
	if !p.WasPaid || p.Status() != statemachine.Paid {
		return share{}
	}
	key := takingsKey{quarter: p.PaidAt.Truncate(quarter).UnixMilli(), channel: p.Channel, currency: p.Currency}
	return share{key, p.Amount(), p.Refunded() + p.ChargedBack()}
}

// countTakings replaces a payment's share of the takings with what it is now.
func (t *tx) countTakings(p *paymentRow) {
	now := shareOf(&p.Payment)
	if now == p.counted {
		return
	}
	if order := t.orderByID(p.orderID); order != nil { // nil only once the transaction has failed
		t.addShare(order.Merchant, p.counted, -1)
		t.addShare(order.Merchant, now, 1)
		p.counted = now
	}
}

func (t *tx) addShare(merchant string, s share, sign money.Amount) {
	if s == (share{}) {
		return
	}
	if t.takings == nil {
		t.takings = map[takingsKey]takingsSum{}
	}
	s.merchant = merchant
	sum := t.takings[s.takingsKey]
	sum.payments += int64(sign)
	sum.paid.add(sign * s.paid)
	sum.returned.add(sign * s.returned)
	t.takings[s.takingsKey] = sum
}

// saveTakings writes what the whole transaction changed in them.
func (t *tx) saveTakings() {
	for key, sum := range t.takings {
		t.insert(takingsRows, key.quarter, key.merchant, key.channel, string(key.currency),
			sum.payments, sum.paid.high, sum.paid.low, sum.returned.high, sum.returned.low)
	}
	t.sendInserts()
}

// Takings are the paid payments of one channel and currency, in minor units.
type Takings struct {
	Channel  string
	Currency money.Currency
	Payments int64
	// Returned is how much of Paid has since been refunded or charged back.
	Paid, Returned *big.Int
}

// Takings sums the merchants' payments that were made from one quarter of an hour until before another.
func (s *Store) Takings(ctx context.Context, merchants []string, from, until time.Time) (all []Takings, err error) {
	q := selecting(`SELECT channel, currency, SUM(payments), SUM(paid_high), SUM(paid_low), SUM(returned_high), SUM(returned_low)
		FROM takings`).where("quarter >= ? AND quarter < ? AND payments > 0", from.UnixMilli(), until.UnixMilli())
	oneOf(q, "merchant", merchants)
	err = read(ctx, s.reads, q.text()+` GROUP BY currency, channel ORDER BY currency, channel`, q.args, func(rows *sql.Rows) error {
		var t Takings
		var paid, returned splitSum
		err := rows.Scan(&t.Channel, &t.Currency, &t.Payments, &paid.high, &paid.low, &returned.high, &returned.low)
		t.Paid, t.Returned = paid.whole(), returned.whole()
		all = append(all, t)
		return err
	})
	return all, err
}
