package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/table"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/orderref/reconcile/report"
)

// A Request asks for one reconciliation. Its texts are as a user typed them, and any may be empty.
type Request struct {
	// Source must have been read WithSecrets for look-ups to confirm rows.
	Source *config.Source
	// Files are the paths of the report's files. Findings name each by its last element.
	Files []string
	// From and To are days, both included, or moments.
	From, To string
	// Lag replaces the layout's settlement lag, in days.
	Lag *int

	// Format, Columns and Currency say what the report leaves open. Zone is for times that name none, in it and in From
	// and To. Nil means the provider's usual one.
	Format            table.Options
	Columns, Currency string
	Zone              *time.Location

	// Orders is the path of the shop's own list, for a three-way match, and OrderColumns names its headings.
	Orders, OrderColumns string

	// Apply books what the report proves, and opens exceptions for the rest.
	Apply bool
	// By names who asked.
	By string
	// Progress, if set, is told how far each stage has come. It is called from one goroutine at a time.
	Progress func(stage string, done, total int64)
}

// A matcher is a reconciliation under way. It passes over the rows several times, and each pass leaves what it cannot
// decide in a spool for a later one.
type matcher struct {
	Request
	store   *db.Store
	run     *Run
	options report.Options
	seed    maphash.Seed

	sums    map[money.Currency]*sums
	seen    map[uint64]sighting
	stated  Period
	covered []coverage
	// channels holds, for each channel, the time over which the payments that the report lists were made.
	channels map[string]Period
	// doubt is why the files cannot be applied.
	doubt error

	// listed holds the payments that some row accounts for, and listedPaid those that one shows paid.
	listed, listedPaid numberSet
	// guessed holds those that were paired by reference.
	guessed     numberSet
	returns     map[uint64]*returns
	largeOrders map[string]*shelf
	byRefund    map[string][]int64

	// unnamed holds paid rows whose ids name no paid payment, payments those that need a closer look, and others the rest.
	unnamed, payments, others spool[fileRow]
	// takings is filled only for a three-way match.
	takings spool[taking]
}

// Reconcile holds a provider's report against the ledger, and records the run. Its errors are fit to show.
func Reconcile(ctx context.Context, store *db.Store, request Request) (_ *Run, err error) {
	m := &matcher{
		Request: request, store: store, seed: maphash.MakeSeed(),
		sums: map[money.Currency]*sums{}, seen: map[uint64]sighting{}, listed: numberSet{}, listedPaid: numberSet{},
		guessed: numberSet{}, returns: map[uint64]*returns{}, largeOrders: map[string]*shelf{}, channels: map[string]Period{},
		run: &Run{all: &spool[difference]{}, Summary: Summary{
			Merchant: request.Source.Merchant, Source: request.Source.Name, By: request.By, Applied: request.Apply,
			StartedAt: time.Now().UTC().Truncate(time.Millisecond), Counts: map[FindingKind]int{}, Periods: []Period{},
		}},
	}
	defer func() {
		m.unnamed.close()
		m.payments.close()
		m.others.close()
		m.takings.close()
		if err != nil {
			m.run.Close()
		}
	}()
	if err := m.prepare(); err != nil {
		return nil, err
	}
	for _, pass := range []func(context.Context) error{
		m.readFiles, m.matchByRef, m.gatherReturns, m.judgePayments, m.judgeOthers, m.findUnlisted, m.compareShop,
	} {
		if err := pass(ctx); err != nil {
			return nil, err
		}
	}
	if err := m.addUp(); err != nil {
		return nil, err
	}
	if err := m.apply(ctx); err != nil {
		return nil, err
	}
	return m.run, m.record()
}

func (m *matcher) prepare() (err error) {
	switch {
	case len(m.Files) == 0:
		return errors.New("give the report's file")
	case m.Lag != nil && (*m.Lag < 0 || *m.Lag > 366):
		return errors.New("--lag must be from 0 to 366 days")
	}
	m.options = report.Options{
		Options: m.Format, Zone: m.Zone,
		Provider: m.Source.ProviderName, Columns: m.Columns, RefMetadata: m.Source.RefMetadata,
	}
	if m.Currency != "" {
		if m.options.Currency, err = money.ParseCurrency(m.Currency); err != nil {
			return fmt.Errorf("--currency: %w", err)
		}
	}
	m.stated, err = parsePeriod(m.From, m.To, m.options.DefaultZone())
	return err
}

func (m *matcher) progress(stage string, done, total int) {
	if m.Progress != nil {
		m.Progress(stage, int64(done), int64(total))
	}
}

func (m *matcher) note(format string, args ...any) {
	m.run.Notes = append(m.run.Notes, fmt.Sprintf(format, args...))
}

func (m *matcher) hash(text string) uint64 { return maphash.String(m.seed, text) }

func (m *matcher) record() (err error) {
	run := m.run
	for d, err := range run.all.items() {
		if err != nil {
			return err
		}
		if len(run.Kept) == MaxKept {
			break
		}
		run.Kept = append(run.Kept, d.Finding)
	}
	place := func(f Finding) uint { return uint(slices.Index(run.Files, f.File)) } // those of no report file come last
	slices.SortStableFunc(run.Kept, func(a, b Finding) int { return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(a.Line, b.Line)) })
	run.ID, err = db.RecordRun(m.store, run.Merchant, run.Summary, run.Kept)
	return err
}
