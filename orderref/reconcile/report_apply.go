package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/statemachine"
)

const (
	// writesAtOnce share a commit, which stays short enough for callbacks not to wait long for the ledger's lock.
	writesAtOnce = 128
	// failuresBorne is how many look-ups in a row may fail before the provider is asked no more.
	failuresBorne = 3
)

// An applier books what a report proves or the provider confirms, and leaves the rest to a person.
type applier struct {
	*matcher
	// asker is nil where the provider cannot be asked, or can be no longer.
	asker    *Asker
	failures int
	// zeroLed is the length of the merchant's longest reference that is a number with a leading zero.
	zeroLed int
}

func (m *matcher) apply(ctx context.Context) error {
	if !m.Apply {
		return nil
	}
	if m.doubt != nil {
		return fmt.Errorf("nothing was applied, because the file may be misread: %w", m.doubt)
	}
	a := &applier{matcher: m}
	a.asker, _ = NewAsker(m.store, m.Source, zerolog.Nop()) // with none, more is left to a person
	var err error
	if a.zeroLed, err = m.store.LongestZeroLedRef(ctx, m.Source.Merchant); err != nil {
		return err
	}
	found := m.run.all
	defer found.close()
	m.run.all, m.run.Actions = &spool[difference]{}, map[Action]int{}
	err = found.each(ctx, func(chunk []difference) error {
		for batch := range slices.Chunk(chunk, writesAtOnce) {
			if err := a.applyBatch(ctx, batch, found.len()); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("the report is partly applied, and applying it again is safe: %w", err)
	}
	return m.store.CloseListed(ctx, m.Source.Ledger, m.listed.has)
}

func (a *applier) applyBatch(ctx context.Context, batch []difference, total int) error {
	if err := a.checkProofs(ctx, batch); err != nil {
		return err
	}
	if err := together(batch, a.book); err != nil {
		return err
	}
	for i := range batch {
		if err := a.confirm(ctx, &batch[i]); err != nil {
			return err
		}
		a.progress("Applying", a.run.all.len()+i+1, total)
	}
	if err := together(batch, a.raise); err != nil {
		return err
	}
	for _, d := range batch {
		if a.run.all.add(difference{Finding: d.Finding}); d.Action != "" {
			a.run.Actions[d.Action]++
		}
	}
	return nil
}

func together(batch []difference, write func(*difference) error) error {
	failures := make([]error, len(batch))
	var writing sync.WaitGroup
	for i := range batch {
		writing.Go(func() { failures[i] = write(&batch[i]) })
	}
	writing.Wait()
	return cmp.Or(failures...)
}

var (
	// wholeNumber matches what is left of a reference whose leading zeros a spreadsheet has dropped.
	wholeNumber = regexp.MustCompile(`^[1-9]\d*$`)
	// respelled matches what a spreadsheet makes of a fraction, a date, or a number beyond its 15 digits.
	respelled = regexp.MustCompile(`^\d+[.,]\d+$|^\d{1,2}[/-](\d{1,2}|[A-Za-z]{3})([/-]\d{2,4})?$|^[1-9]\d{14}0+$`)
)

// numberLike reports whether a spreadsheet may have taken the reference for a number or a date, and written it its own way.
func numberLike(ref string) bool { return wholeNumber.MatchString(ref) || respelled.MatchString(ref) }

// paddings lists the references that a spreadsheet would turn into this one by dropping zeros.
func paddings(ref string) (refs []string) {
	const longest = 20
	for zeros := 1; numberLike(ref) && len(ref)+zeros <= longest; zeros++ {
		refs = append(refs, strings.Repeat("0", zeros)+ref)
	}
	return refs
}

// mayBeChanged reports whether a reference that names no order may be what a spreadsheet made of another. A plain number
// is trusted, unless the merchant is known to pad its numbers.
func (a *applier) mayBeChanged(ref string) bool {
	return respelled.MatchString(ref) || wholeNumber.MatchString(ref) && len(ref) < a.zeroLed
}

// checkProofs withdraws a proof that cannot be folded, and that of a payment whose callback might give another order or amount.
func (a *applier) checkProofs(ctx context.Context, batch []difference) error {
	var refs []string
	for _, d := range batch {
		if d.Proof != nil {
			refs = append(append(refs, d.OrderRef, a.Source.Ledger.OrderRef(d.Proof.BaseRef)), paddings(d.OrderRef)...)
		}
	}
	orders, err := a.store.OrdersNamed(ctx, a.Source.Merchant, refs)
	for i := range batch {
		d := &batch[i]
		if d.Proof == nil {
			continue
		}
		order := cmp.Or(orders[d.OrderRef], orders[a.Source.Ledger.OrderRef(d.Proof.BaseRef)])
		padded := slices.ContainsFunc(paddings(d.OrderRef), func(ref string) bool { return orders[ref] != nil })
		switch flaw := d.Proof.Check(); {
		case flaw != nil:
			d.Proof, d.Obstacle = nil, flaw.Error()
		case d.Kind != MissedPayment:
		case !d.OnRecord && numberLike(d.Proof.Ref) && (padded || order == nil && a.mayBeChanged(d.Proof.Ref)):
			d.Proof, d.Obstacle = nil, "a spreadsheet may have changed its order reference, as by dropping zeros"
		case order != nil && order.Registered && !order.Open && order.Currency != d.Proof.Currency:
			d.Proof, d.Obstacle = nil, "its order is in another currency"
		case order != nil && order.Registered && !order.Open && d.Proof.Amount > order.Amount:
			d.Proof, d.Obstacle = nil, "it is more than the order asks for, and may include a fee that the buyer paid"
		}
	}
	return err
}

func (a *applier) book(d *difference) error {
	if d.Proof == nil {
		return nil
	}
	result, err := a.store.Record(&db.Message{
		Source: a.Source.Ledger, Origin: db.FromReport, ReceivedAt: time.Now(),
		Note: fmt.Sprintf("%s, line %d", d.File, d.Line), Items: []db.Item{{Observation: *d.Proof}},
	})
	if result.Outcome == db.Applied || result.Outcome == db.Duplicate || result.Outcome == db.Stale {
		d.Action, d.OrderRef = Booked, cmp.Or(result.OrderRef, d.OrderRef)
	}
	d.Obstacle = result.Detail
	return err
}

// confirm asks the provider about a difference that the report alone cannot settle.
func (a *applier) confirm(ctx context.Context, d *difference) error {
	if d.Action != "" || d.Remedy == (db.Remedy{}) {
		return ctx.Err()
	}
	// It may have been booked with an earlier row.
	if met, err := a.remedied(ctx, d, nil); met || err != nil {
		d.Action = Booked
		return err
	}
	if a.asker == nil || d.Query.Ref == "" && len(d.Query.IDs) == 0 {
		return nil
	}
	query := d.Query
	if numberLike(query.Ref) && !d.OnRecord && len(query.IDs) > 0 {
		query.Ref = "" // an answer takes the reference that was asked for, and this one may have been changed
	}
	lookup, err := a.asker.Payment(ctx, query)
	if err != nil {
		return err
	}
	if a.failures++; lookup.Result.Answered() {
		a.failures = 0
	} else if lookup.Result.StopsSource() || a.failures == failuresBorne {
		a.asker = nil
		a.note("Look-ups were given up, so some rows were not confirmed: %s. Apply the report again later.", lookup.Detail)
	}
	met, err := a.remedied(ctx, d, lookup.Observations)
	if met {
		d.Action = Confirmed
	} else {
		d.Obstacle = strings.TrimPrefix(d.Obstacle+"; the look-up did not bear it out: "+lookup.Detail, "; ")
	}
	return err
}

// remedied reports whether the ledger now agrees with the row, perhaps under an id from the provider's answer.
func (a *applier) remedied(ctx context.Context, d *difference, answer []statemachine.Observation) (bool, error) {
	ids := slices.Clone(d.Query.IDs)
	for _, o := range answer {
		if d.AnyID {
			ids = append(ids, o.IDs...)
		}
	}
	named, err := a.store.PaymentsNamed(ctx, a.Source.Name, ids)
	for i, id := range ids {
		p := named[id]
		if p == nil || !d.Remedy.MetBy(&p.Payment) || d.Kind == MissedPayment && i >= len(d.Query.IDs) && a.listedPaid.has(p.Number) {
			continue
		}
		if d.Kind == MissedPayment {
			a.listedPaid.add(p.Number)
		}
		d.OrderRef = p.OrderRef
		return true, err
	}
	return false, err
}

func (a *applier) raise(d *difference) error {
	if d.Action != "" || d.Cause == "" {
		return nil
	}
	if d.Action = Raised; d.Obstacle != "" {
		d.Detail += " It was not booked: " + d.Obstacle + "."
	}
	where := a.run.Files[0]
	if d.File != "" {
		where = fmt.Sprintf("%s, line %d", d.File, d.Line)
	}
	return a.store.OpenMismatch(a.Source.Ledger, db.Mismatch{
		Cause: d.Cause, OrderRef: d.OrderRef, Remedy: d.Remedy, IDs: d.Query.IDs, AnyID: d.AnyID, Unlisted: d.Unlisted,
		Detail: fmt.Sprintf("A report from %s (%s) differs from the ledger. %s Check the payment in the provider's dashboard, "+
			"and have its callback sent again or adjust the order.", a.Source.Name, where, d.Detail),
	})
}
