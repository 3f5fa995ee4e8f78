package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/statemachine"
)

const day = 24 * time.Hour

// parsePeriod reads --from and --to. An end that is not given is zero.
func parsePeriod(from, to string, zone *time.Location) (p Period, err error) {
	if p.From, _, err = parseEdge("--from", from, zone); err != nil {
		return p, err
	}
	if _, p.Until, err = parseEdge("--to", to, zone); err != nil {
		return p, err
	}
	if to != "" && !p.From.Before(p.Until) {
		return p, errors.New("--to lies before --from")
	}
	return p, nil
}

// parseEdge returns the start and the end of the month, day, minute or second that a text names.
func parseEdge(flag, text string, zone *time.Location) (start, end time.Time, err error) {
	if text = strings.TrimSpace(text); text == "" {
		return start, end, nil
	}
	for _, form := range []struct {
		layout       string
		months, days int
		length       time.Duration
	}{
		{"2006-01", 1, 0, 0}, {time.DateOnly, 0, 1, 0}, {"2006-01-02T15:04", 0, 0, time.Minute},
		{"2006-01-02T15:04:05", 0, 0, time.Second}, {time.RFC3339, 0, 0, time.Second},
	} {
		if start, err = time.ParseInLocation(form.layout, strings.Replace(strings.ToUpper(text), " ", "T", 1), zone); err == nil {
			return start, start.AddDate(0, form.months, form.days).Add(form.length), nil
		}
	}
	return start, end, fmt.Errorf("%s %.40q is not a date: write 2027-01-31, 2027-01 or 2027-01-31T15:04:05+07:00", flag, text)
}

// A coverage is the time that a file accounts for.
type coverage struct {
	Period
	lag        time.Duration
	byCreation bool
}

// stretched returns the period with a moment taken in, up to the end of its second.
func (p Period) stretched(at time.Time) Period {
	if at.IsZero() {
		return p
	}
	if p.From.IsZero() || at.Before(p.From) {
		p.From = at
	}
	if end := at.Truncate(time.Second).Add(time.Second); end.After(p.Until) {
		p.Until = end
	}
	return p
}

// reachPayments carries the period on to when its last payment was made, within its last day. A report that has only
// the times at which payments were begun was still written after that.
func (m *matcher) reachPayments(c *coverage, zone *time.Location) {
	year, month, date := c.Until.Add(-time.Second).In(zone).Date()
	midnight := time.Date(year, month, date+1, 0, 0, 0, 0, zone)
	for _, span := range m.channels {
		if span.Until.After(c.Until) {
			c.Until = slices.MinFunc([]time.Time{span.Until, midnight}, time.Time.Compare)
		}
	}
}

// coverages returns the stated period or else each file's own, joined where they overlap.
func (m *matcher) coverages() (all []coverage) {
	zone := m.options.DefaultZone()
	dated := slices.DeleteFunc(slices.Clone(m.covered), func(c coverage) bool { return c.From.IsZero() })
	slices.SortFunc(dated, func(a, b coverage) int { return a.From.Compare(b.From) })
	stated := m.stated != Period{}
	for _, c := range dated {
		if last := c.Until.Add(-time.Second).In(zone); last.Format(time.TimeOnly) == "00:00:00" { // a date with no time
			c.Until = last.AddDate(0, 0, 1)
		}
		if at := len(all) - 1; at < 0 || !stated && c.From.After(all[at].Until) {
			all = append(all, c)
		} else if c.Until.After(all[at].Until) {
			all[at].Until = c.Until
		}
	}
	if len(all) > 0 {
		m.reachPayments(&all[len(all)-1], zone)
	} else if stated {
		all = []coverage{m.covered[0]}
		all[0].Period = Period{time.Unix(0, 0), m.run.StartedAt}
	}
	for i := range all {
		c := &all[i]
		c.Period = Period{cmp.Or(m.stated.From, c.From).In(zone), cmp.Or(m.stated.Until, c.Until).In(zone)}
		if m.Lag != nil {
			c.lag = time.Duration(*m.Lag) * day
		}
	}
	return all
}

// excuses reports whether a payment of the period may rightly be in the report before this one, or in the next.
func (m *matcher) excuses(c *coverage, p *db.PaymentOnRecord) bool {
	begunBefore := c.byCreation && p.OrderSeenAt.Before(c.From) && p.OrderSeenAt.Before(p.PaidAt) && p.PaidAt.Before(c.From.Add(day))
	// One channel's payments settle in turn, so those that are listed show how far the report reaches. A lag that the user
	// states is kept to, and a payment that is captured by hand settles whenever that is done.
	listed := m.channels[p.Channel]
	inTurn := !listed.From.IsZero() && m.Lag == nil && m.Source.Capture != "manual"
	settledBefore := m.stated.From.IsZero() && p.PaidAt.Before(c.From.Add(c.lag)) && (listed.From.IsZero() || p.PaidAt.Before(listed.From))
	settlesAfter := !p.PaidAt.Before(c.Until.Add(-c.lag)) && (!inTurn || !p.PaidAt.Before(listed.Until))
	return begunBefore || settledBefore || settlesAfter
}

// findUnlisted finds the ledger's payments of the period that no row accounts for.
func (m *matcher) findUnlisted(ctx context.Context) error {
	excused := 0
	for _, c := range m.coverages() {
		m.run.Periods = append(m.run.Periods, c.Period)
		for page := (db.List[int64]{More: true}); page.More; {
			var err error
			if page, err = m.store.PaidBetween(ctx, c.From, c.Until, page.Next); err != nil {
				return err
			}
			unlisted, err := m.store.PaymentsNumbered(ctx, m.Source.Name, slices.DeleteFunc(page.Items, m.listed.has))
			if err != nil {
				return err
			}
			for _, p := range unlisted {
				switch {
				case p.Status() != statemachine.Paid:
				case m.excuses(&c, p):
					excused++
				default:
					m.foundUnlisted(p)
				}
			}
		}
	}
	switch {
	case len(m.run.Periods) == 0:
		m.note("The report dates no payment, so payments that it lacks were not looked for. Give --from and --to.")
	case m.stated.From.IsZero() || m.stated.Until.IsZero():
		m.note("The period is taken from the report's own payments. Give --from and --to to check whole days.")
	}
	if excused > 0 {
		m.note("%d of the ledger's payments lie near the period's edge and are not in the report. Expect them in the report "+
			"before or after it.", excused)
	}
	return nil
}

func (m *matcher) foundUnlisted(p *db.PaymentOnRecord) {
	gross := grossOf(p)
	m.found(difference{
		Finding: Finding{
			Kind: MissingInReport, OrderRef: p.OrderRef, PaymentID: p.ID, Amount: decimal(gross, p.Currency), Currency: p.Currency,
			Detail: fmt.Sprintf("The ledger has payment %s of %s, made at %s, and the report does not.",
				p.ID, gross.Label(p.Currency), p.PaidAt.In(m.options.DefaultZone()).Format(time.RFC3339)),
		},
		Cause: string(MissingInReport) + " " + p.ID, Unlisted: p.Number,
	})
}
