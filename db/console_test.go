package db

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

func TestTakingsEqualARecountOfThePayments(t *testing.T) {
	t.Parallel()
	d, random, start := newDesk(t), rand.New(rand.NewPCG(1, 2)), time.Now().Truncate(quarter).Add(-time.Hour)
	var jobs []*job
	for range 400 {
		n := random.IntN(80)
		ref, id, amount := fmt.Sprint("order", n/2), fmt.Sprint("payment", n), money.Amount(n+1)*777_777_777
		o := []fact{
			paidFact(ref, amount, id), paidFact(ref, amount, id), statusFact(ref, statemachine.Pending, amount, id), refundFact(amount/3, id),
		}[random.IntN(4)]
		if random.IntN(25) == 0 {
			o = statusFact(ref, statemachine.Reversed, amount, id)
		}
		if o.Channel = []string{"", "qris", "va"}[random.IntN(3)]; o.Status == statemachine.Paid {
			o.PaidAt = start.Add(time.Duration(random.IntN(60)) * time.Minute)
		}
		if jobs = append(jobs, d.recordJob(o)); random.IntN(10) == 0 {
			d.inOneBatch(jobs...)
			jobs = nil
		}
	}
	d.send(paidFact("from", 900, "stray"), paidFact("to", 5, "small"))
	for _, a := range []Adjustment{{Type: AddRefund, Amount: 100}, {Type: MovePayment, To: "to"}, {Type: AddPayment, Amount: 7}} {
		a.Merchant, a.Ref, a.Key, a.Currency, a.By = "shop", "from", string(a.Type), "JPY", Actor{FromOperator, "ana", "why"}
		_, err := d.Adjust(&a)
		d.must(err)
	}

	got, want := map[string][3]int64{}, map[string][3]int64{}
	d.must(read(t.Context(), d.reads, `SELECT state FROM payments`, nil, func(rows *sql.Rows) error {
		var p statemachine.Payment
		err := rows.Scan(jsonColumn(&p))
		if key := fmt.Sprint(int(p.PaidAt.Sub(start)/quarter), p.Channel); p.Status() == statemachine.Paid {
			want[key] = [3]int64{want[key][0] + 1, want[key][1] + int64(p.Amount()), want[key][2] + int64(p.Refunded())}
		}
		return err
	}))
	for i := range 8 {
		from := start.Add(time.Duration(i) * quarter)
		all, err := d.Takings(t.Context(), []string{"shop"}, from, from.Add(quarter))
		d.must(err)
		for _, sum := range all {
			got[fmt.Sprint(i, sum.Channel)] = [3]int64{sum.Payments, sum.Paid.Int64(), sum.Returned.Int64()}
		}
	}
	d.expect("takings", got, want)
}

func TestTakingsMayExceedAnInt64(t *testing.T) {
	t.Parallel()
	d, now := newDesk(t), time.Now().Truncate(quarter)
	for range 2 {
		d.must(d.write(func(t *tx) error {
			for range 10_000 {
				t.addShare("shop", share{takingsKey{quarter: now.UnixMilli(), currency: "JPY"}, money.Max, 0}, 1)
			}
			t.changes++
			return nil
		}))
	}
	all, err := d.Takings(t.Context(), []string{"shop"}, now, now.Add(quarter))
	d.must(err)
	d.expect("the sum", all[0].Paid, "19999999999999980000")
}
