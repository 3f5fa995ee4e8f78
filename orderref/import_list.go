package orderref

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/internal/table"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// ListOptions hold what a user may state about a shop's list of orders.
type ListOptions struct {
	table.Options
	// Columns is the value of --columns.
	Columns string
	// Zone is for times that name none. Nil means Jakarta's.
	Zone *time.Location
	// Currency is for rows that name none. Empty means IDR.
	Currency money.Currency
	// TermsOnly leaves the columns about payments unread, so that their faults are no obstacle.
	TermsOnly bool
}

// A ListedOrder is one row of a shop's list. Its strings share memory with the whole line.
type ListedOrder struct {
	Line int
	// Problem, if set, names the line and says why it cannot be read. Of the rest, only Ref may then be of use.
	Problem string

	Ref      string
	Currency money.Currency
	// Amount is 0 only for an open order, or one that sekali exported and the shop never registered.
	Amount money.Amount
	// Paid, Refunded and ChargedBack are 0 where the list does not say.
	Paid, Refunded, ChargedBack money.Amount
	// Status is empty where StatusText is empty or not understood.
	Status     statemachine.Status
	StatusText string
	// Time is when it was paid or, failing that, CreatedAt.
	Time, CreatedAt, ExpiresAt time.Time
	// Source is as the list has it, and may name none of the configured ones.
	Source, PaymentID string
}

// WasPaid reports whether the row's status says that the order was paid in full, whatever became of the money later.
func (o *ListedOrder) WasPaid() bool {
	return slices.Contains([]statemachine.Status{
		statemachine.Paid, statemachine.PartiallyRefunded, statemachine.Refunded, statemachine.Disputed, statemachine.ChargedBack,
	}, o.Status)
}

// A List is a shop's CSV or XLSX file of orders.
type List struct {
	file     *table.File
	zone     *time.Location
	currency money.Currency
}

// OpenList finds the list's columns and learns how it writes numbers and dates.
func OpenList(path string, options ListOptions) (*List, error) {
	layouts := []table.Layout{shopify, anyShop}
	for i := range layouts {
		layout, err := layouts[i].With(options.Columns)
		if err != nil {
			return nil, err
		}
		if options.TermsOnly {
			layout.Columns = slices.DeleteFunc(slices.Clone(layout.Columns), func(c table.Column) bool {
				return slices.Contains([]string{keyPaymentID, keyTime, keyCreated, keyRefunded}, c.Key)
			})
		}
		layouts[i] = layout
	}
	file, err := table.Open(path, options.Options, layouts...)
	if err != nil {
		return nil, err
	}
	return &List{file, cmp.Or(options.Zone, providers.Jakarta), cmp.Or(options.Currency, money.IDR)}, nil
}

// Close releases the file.
func (l *List) Close() error { return l.file.Close() }

// HasStatus reports whether the list has a column of statuses.
func (l *List) HasStatus() bool { return l.file.Has(keyStatus) }

// Orders yields the rows from the top, less totals and an order's further lines of goods. An order may come more than
// once. An error ends the rows: the file itself could not be read.
func (l *List) Orders() iter.Seq2[ListedOrder, error] {
	return func(yield func(ListedOrder, error) bool) {
		previous := ""
		for row, err := range l.file.Rows() {
			if err != nil {
				yield(ListedOrder{}, err)
				return
			}
			o := ListedOrder{Line: row.Line, Ref: row.Text(keyRef), StatusText: row.Text(keyStatus)}
			total := row.IsTotal() && o.StatusText == "" && (o.Ref == "" || table.IsTotalLabel(o.Ref))
			goods := o.Ref != "" && o.Ref == previous && row.Text(keyAmount) == "" && row.Check() == nil
			if total || goods {
				continue
			}
			previous, o.Status = o.Ref, statusOf(o.StatusText)
			if err := cmp.Or(row.Check(), readNames(row, &o), l.readMoney(row, &o), l.readTimes(row, &o)); err != nil {
				o.Problem = err.Error()
			}
			if !yield(o, nil) {
				return
			}
		}
	}
}

func readNames(row table.Row, o *ListedOrder) error {
	if o.Ref == "" {
		return row.Errorf(keyRef, "the order's reference is missing")
	}
	o.Source, o.PaymentID = row.Text(keySource), row.Text(keyPaymentID)
	if table.StandsForEmpty(o.Source) {
		o.Source = ""
	}
	if table.StandsForEmpty(o.PaymentID) {
		o.PaymentID = ""
	}
	for _, key := range []string{keyRef, keyPaymentID} {
		text, damaged := row.ID(key)
		if damaged {
			return row.Errorf(key, "a spreadsheet has rounded it to %.40s: export the file again, with this column as text", text)
		}
		if err := statemachine.CheckText(text); err != nil {
			return row.Errorf(key, "%w", err)
		}
	}
	return nil
}

func (l *List) readMoney(row table.Row, o *ListedOrder) (err error) {
	switch code := row.Text(keyCurrency); {
	case code == "":
		o.Currency = l.currency
	case strings.EqualFold(strings.TrimSuffix(code, "."), "Rp"), strings.EqualFold(code, "rupiah"):
		o.Currency = money.IDR
	default:
		if o.Currency, err = money.ParseCurrency(code); err != nil {
			return row.Errorf(keyCurrency, "%w", err)
		}
	}
	amount, present, err := row.Amount(keyAmount, o.Currency)
	switch exported := l.file.Has(keyChargedBack) && o.Status != ""; {
	case err != nil:
		return err
	case !present && !exported:
		return row.Errorf(keyAmount, "the amount is missing")
	case present && amount <= 0:
		return row.Errorf(keyAmount, "the amount must be above 0, and is %s", amount.Format(o.Currency))
	case present && o.Status == statemachine.Open: // a shop's word for an order that is not paid yet
		o.Status = statemachine.Pending
	}
	o.Amount = amount
	var errs [3]error
	o.Paid, errs[0] = size(row, keyPaid, o.Currency)
	o.Refunded, errs[1] = size(row, keyRefunded, o.Currency)
	o.ChargedBack, errs[2] = size(row, keyChargedBack, o.Currency)
	return cmp.Or(errs[:]...)
}

// size reads an amount without its sign, as some shops write refunds below zero.
func size(row table.Row, key string, currency money.Currency) (money.Amount, error) {
	amount, _, err := row.Amount(key, currency)
	return max(amount, -amount), err
}

func (l *List) readTimes(row table.Row, o *ListedOrder) error {
	var errs [3]error
	o.Time, errs[0] = row.Time(keyTime, l.zone)
	o.CreatedAt, errs[1] = row.Time(keyCreated, l.zone)
	o.ExpiresAt, errs[2] = row.Time(keyExpires, l.zone)
	o.Time, o.ExpiresAt = cmp.Or(o.Time, o.CreatedAt), o.ExpiresAt.Truncate(time.Millisecond)
	return cmp.Or(errs[:]...)
}
