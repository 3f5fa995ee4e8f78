package orderref

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// A translator turns the rows of one list into what the ledger loads.
type translator struct {
	Desk
	ImportOptions
	sources   []string
	hasStatus bool
	now       time.Time
}

func (t *translator) row(o *ListedOrder) (row db.ImportRow, err error) {
	source, err := t.sourceOf(o)
	if err != nil {
		return row, err
	}
	row = db.ImportRow{Line: o.Line, Ref: o.Ref, Terms: statemachine.Terms{Currency: o.Currency}}
	if row.Terms.Open = o.Status == statemachine.Open; !row.Terms.Open {
		row.Terms.Amount, row.Terms.ExpiresAt = o.Amount, o.ExpiresAt
	}
	if source != db.ManualSource {
		row.Terms.Source = source
	}
	switch {
	case t.History:
		row.Source = source
		return row, t.history(o, &row)
	case o.WasPaid() || o.Status == statemachine.Cancelled:
		// A look-up would have the shop fulfil it again, and its time running out would be no news.
		row.Terms.ExpiresAt = time.Time{}
	case o.Status != statemachine.Expired:
		row.Terms.LookupAfter = t.lookupAfter(source)
	}
	return row, nil
}

// sourceOf returns the source that a row names in any letter case, or by its provider where that has only one.
func (t *translator) sourceOf(o *ListedOrder) (string, error) {
	name := cmp.Or(o.Source, t.Source)
	if name == "" || slices.Contains(t.sources, name) {
		return name, nil
	}
	found := slices.DeleteFunc(slices.Clone(t.sources), func(source string) bool {
		return !strings.EqualFold(source, name) && !strings.EqualFold(t.Config.Sources[source].ProviderName, name)
	})
	switch {
	case len(found) == 1:
		return found[0], nil
	case strings.EqualFold(name, db.ManualSource):
		return db.ManualSource, nil
	}
	return "", fmt.Errorf("its source %.40q is not one of %s; --columns source= leaves that column unread",
		name, strings.Join(append(slices.Clip(t.sources), db.ManualSource), ", "))
}

// history adds how far the order had come. A mistake here would keep the shop from fulfilling it, so nothing is guessed.
func (t *translator) history(o *ListedOrder, row *db.ImportRow) error {
	if !t.hasStatus {
		o.Status = statemachine.Paid
	}
	row.CreatedAt, row.Fulfilled = cmp.Or(o.CreatedAt, o.Time), o.WasPaid()
	switch {
	case o.Status == "" && o.StatusText == "":
		return errors.New("its status is missing")
	case o.Status == "":
		return fmt.Errorf("its status %.40q is not known: write paid, refunded, pending, cancelled or expired", o.StatusText)
	case o.Status == statemachine.PartiallyPaid && (o.Paid == 0 || o.Paid >= o.Amount || o.PaymentID == ""):
		return errors.New("a partly paid order needs a payment_id, and an amount_paid below its amount")
	case row.Fulfilled, o.Status == statemachine.PartiallyPaid, o.Status == statemachine.Reversed && o.PaymentID != "" && o.Amount > 0:
		return t.payment(o, row)
	case o.Status == statemachine.Cancelled, o.Status == statemachine.Expired:
		row.Ended = o.Status
	case !row.Terms.ExpiresAt.IsZero() && o.ExpiresAt.Before(t.now):
		row.Ended = statemachine.Expired
	}
	return nil
}

func (t *translator) payment(o *ListedOrder, row *db.ImportRow) error {
	p := &statemachine.Observation{Status: statemachine.Paid, Amount: cmp.Or(o.Paid, o.Amount), Currency: o.Currency, RefundTotal: o.Refunded}
	p.PaidAt, row.Payment = o.Time, p
	lost := o.ChargedBack
	switch o.Status {
	case statemachine.Reversed:
		p.Status = o.Status
	case statemachine.Refunded:
		p.RefundTotal = cmp.Or(o.Refunded, p.Amount)
	case statemachine.ChargedBack:
		lost = cmp.Or(lost, max(p.Amount-o.Refunded, 0))
	default:
	}
	if lost > 0 {
		p.ChargebackTotal = p.RefundTotal + lost
	}
	if o.PaymentID != "" {
		p.IDs = []string{o.PaymentID}
		if row.Source == "" && len(t.sources) == 1 {
			row.Source = t.sources[0]
		}
	}
	switch returned := p.RefundTotal + lost; {
	case p.Amount == 0:
		return errors.New("its amount is missing")
	case returned > min(p.Amount, money.Max):
		return fmt.Errorf("%s is returned of only %s", returned.Label(o.Currency), p.Amount.Label(o.Currency))
	case o.Status == statemachine.PartiallyRefunded && returned == 0:
		return errors.New("a partly refunded order needs an amount_refunded")
	case o.PaymentID != "" && row.Source == "":
		return fmt.Errorf("its payment id needs a source: add that column, or give --source with one of %s", strings.Join(t.sources, ", "))
	}
	return nil
}

// idle reports whether a row has nothing to load, being an export's row for an order that was never registered.
func idle(row *db.ImportRow) bool {
	return row.Terms.Amount == 0 && !row.Terms.Open && row.Payment == nil
}
