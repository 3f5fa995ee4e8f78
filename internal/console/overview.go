package console

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/money"
)

type overview struct {
	Period  period
	Periods []period
	Chart   chart
	Money   []*moneyTable
	Sources []sourceRow

	OpenExceptions int
	Latest         []view.Exception
	Destinations   []db.DestinationState
	Backlog        int64
}

type sourceRow struct {
	Name, Provider, Merchant string
	URLs                     []string
	db.Activity
}

// A moneyTable is one currency's takings: a row for each day from today back, and a column for each channel.
type moneyTable struct {
	Currency money.Currency
	Channels []string
	Days     []*moneyRow
	Total    *moneyRow
}

type moneyRow struct {
	Label          string
	Payments       int64
	Paid, Returned *big.Int
	ByChannel      map[string]*big.Int
}

func newMoneyRow(label string) *moneyRow {
	return &moneyRow{Label: label, Paid: new(big.Int), Returned: new(big.Int), ByChannel: map[string]*big.Int{}}
}

func (r *moneyRow) add(t db.Takings) {
	r.Payments += t.Payments
	r.Paid.Add(r.Paid, t.Paid)
	r.Returned.Add(r.Returned, t.Returned)
	r.ByChannel[t.Channel] = new(big.Int).Add(cmp.Or(r.ByChannel[t.Channel], new(big.Int)), t.Paid)
}

// Rows lists the days, and then their total.
func (m *moneyTable) Rows() []*moneyRow { return append(slices.Clone(m.Days), m.Total) }

func (v *visit) overview() (err error) {
	chosen := max(slices.IndexFunc(periods, func(p period) bool { return p.Key == v.http.Query("period") }), 0)
	o, now := overview{Period: periods[chosen], Periods: []period{periods[1], periods[0], periods[2]}}, time.Now().In(v.cfg.Zone)
	var rollups errgroup.Group // over a busy month, these two are most of the page's time
	rollups.Go(func() (err error) {
		o.Chart, err = v.chart(o.Period, now)
		return err
	})
	o.Money, err = v.moneyByDay(o.Period.days, now)
	if err := cmp.Or(rollups.Wait(), err); err != nil {
		return err
	}
	if o.Sources, err = v.sources(); err != nil {
		return err
	}
	if o.Destinations, err = v.destinationStates(); err != nil {
		return err
	}
	for _, destination := range o.Destinations {
		o.Backlog += destination.Backlog
	}
	if o.OpenExceptions, err = v.store.CountOpenExceptions(v.ctx, v.merchants()); err != nil {
		return err
	}
	open, err := v.store.Exceptions(v.ctx, db.ExceptionFilter{Merchants: v.merchants(), Status: db.ExceptionOpen}, db.Page{Limit: 4, Newest: true})
	if err != nil {
		return err
	}
	o.Latest = open.Items
	return v.render("overview", "Overview", o)
}

func (v *visit) chart(p period, now time.Time) (chart, error) {
	starts := p.starts(now)
	counts, err := v.store.CallbackCounts(v.ctx, starts[0])
	return newChart(p, starts, slices.DeleteFunc(counts, func(count db.CallbackCount) bool {
		source := v.cfg.Sources[count.Source]
		return v.merchant != "" && (source == nil || source.Merchant != v.merchant)
	})), err
}

// midnight is the start of the day that comes so many days after that of a moment.
func midnight(moment time.Time, days int) time.Time {
	return time.Date(moment.Year(), moment.Month(), moment.Day()+days, 0, 0, 0, 0, moment.Location())
}

// moneyByDay returns a table for each currency, the busiest first.
func (v *visit) moneyByDay(days int, now time.Time) ([]*moneyTable, error) {
	tables := map[money.Currency]*moneyTable{}
	for day := range days {
		takings, err := v.store.Takings(v.ctx, v.merchants(), midnight(now, -day), midnight(now, 1-day))
		if err != nil {
			return nil, err
		}
		for _, t := range takings {
			t.Channel = familyOf(t.Channel)
			if tables[t.Currency] == nil {
				tables[t.Currency] = newMoneyTable(t.Currency, days, now)
			}
			tables[t.Currency].Days[day].add(t)
			tables[t.Currency].Total.add(t)
		}
	}
	for _, table := range tables {
		sums := table.Total.ByChannel
		table.Channels = slices.SortedFunc(maps.Keys(sums), func(a, b string) int { return cmp.Or(sums[b].Cmp(sums[a]), cmp.Compare(a, b)) })
	}
	return slices.SortedFunc(maps.Values(tables), func(a, b *moneyTable) int {
		return cmp.Or(cmp.Compare(b.Total.Payments, a.Total.Payments), cmp.Compare(a.Currency, b.Currency))
	}), nil
}

func newMoneyTable(currency money.Currency, days int, now time.Time) *moneyTable {
	table := &moneyTable{Currency: currency, Days: []*moneyRow{newMoneyRow("Today")}, Total: newMoneyRow(plural(days, "day"))}
	for day := 1; day < days; day++ {
		table.Days = append(table.Days, newMoneyRow(midnight(now, -day).Format("Mon 2 Jan")))
	}
	return table
}

func (v *visit) sources() (rows []sourceRow, err error) {
	activity, err := v.store.SourceActivity(v.ctx)
	for _, name := range v.sourceNames() {
		source := v.cfg.Sources[name]
		rows = append(rows, sourceRow{name, source.ProviderName, source.Merchant, v.cfg.URLs(source), activity[name]})
	}
	return rows, err
}
