// Package report turns a provider's report file into rows of one shape. It knows no ledger.
package report

import (
	"cmp"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/internal/table"
	"github.com/sekali/sekali/money"
)

// Options say whose report a file is, and what the user stated about it.
type Options struct {
	table.Options
	// Provider is the source's provider, such as "xendit". Another provider's built-in layout is refused.
	Provider string
	// Columns is the value of --columns, such as "ref=Order ID,id=Txn,amount=Total,status=State,time=Date".
	// It describes a layout that is not built in, or changes some columns of one that is.
	Columns string
	// RefMetadata is a Stripe source's ref_metadata. The default is "order_id".
	RefMetadata string
	// Zone is the value of --timezone, for times that name no zone. Nil means the provider's usual one.
	Zone *time.Location
	// Currency is for rows that name none. The default is IDR.
	Currency money.Currency
}

// DefaultZone is the zone of times that name none.
func (o Options) DefaultZone() *time.Location {
	if o.Provider == stripe || o.Provider == adyen {
		return cmp.Or(o.Zone, time.UTC)
	}
	return cmp.Or(o.Zone, providers.Jakarta)
}

// A Report is an open report file.
type Report struct {
	// Layout names the layout that was recognised, such as "Xendit balance".
	Layout string
	// Lag is how long after it was made a payment may still be missing from such a report, as not yet settled.
	Lag time.Duration
	// Zone is the zone of times that name none, and so the natural one for --from and --to.
	Zone *time.Location
	// ByCreation says that its times are those at which payments were begun, which may be a day before they were made.
	ByCreation bool

	file    *table.File
	layout  layout
	options Options
}

// Open recognises the file's layout by its header. Its errors name the file and are fit to show.
func Open(path string, options Options) (*Report, error) {
	layouts, tables, err := candidates(options)
	if err != nil {
		return nil, err
	}
	file, err := table.Open(path, options.Options, tables...)
	if err != nil {
		return nil, err
	}
	options.Currency = cmp.Or(options.Currency, money.IDR)
	r := &Report{file: file, layout: layouts[file.Layout], options: options}
	r.Layout, r.Lag, r.Zone = r.layout.name, r.layout.lag, options.DefaultZone()
	r.ByCreation = file.Has(keyCreated) && !file.Has(keyTime) && !file.Has(keyUTC)
	if err := r.check(); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", filepath.Base(path), err)
	}
	return r, nil
}

// candidates lists the layouts to try, in order.
func candidates(options Options) (layouts []layout, tables []table.Layout, err error) {
	for _, l := range builtIn(cmp.Or(options.RefMetadata, "order_id")) {
		// Without --columns, another provider's layout is recognised only to be refused by name.
		if slices.Contains(l.providers, options.Provider) {
			layouts = slices.Insert(layouts, 0, l)
		} else if options.Columns == "" {
			layouts = append(layouts, l)
		}
	}
	if options.Columns != "" {
		layouts = append(layouts, custom(options.Provider))
	}
	for _, l := range layouts {
		columns, err := l.table(options.Columns)
		if err != nil {
			return nil, nil, err
		}
		tables = append(tables, columns)
	}
	return layouts, tables, nil
}

func (r *Report) check() error {
	if !slices.Contains(r.layout.providers, r.options.Provider) {
		return fmt.Errorf("its layout is %s, but the source's provider is %s: choose another --source, or give --columns",
			r.Layout, r.options.Provider)
	}
	if !slices.ContainsFunc([]string{keyRef, keyID, keyOtherID, keyPartID}, r.file.Has) {
		return fmt.Errorf("it has no column for the order reference or the payment id: export %s, or give --columns",
			cmp.Or(r.layout.identifiers, "one"))
	}
	return nil
}

// Rows yields the rows from the top, less any total rows, as often as it is called. One that cannot be read comes with
// its Problem. An error ends the rows: the file itself could not be read.
func (r *Report) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for cells, err := range r.file.Rows() {
			if err != nil {
				yield(Row{}, err)
				return
			}
			if !isTotal(cells) && !yield(r.read(cells), nil) {
				return
			}
		}
	}
}

// isTotal spares a payment whose first cell merely reads like a label, such as a buyer's name.
func isTotal(cells table.Row) bool {
	return cells.IsTotal() && (cells.Text(keyRef) == "" || cells.Text(keyID) == "") &&
		(cells.Text(keyStatus) == "" || statuses[table.Fold(cells.Text(keyStatus))] == "")
}

// Close releases the file.
func (r *Report) Close() error { return r.file.Close() }
