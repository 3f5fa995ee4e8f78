package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/orderref"
)

func (a *app) ordersImportCommand() *cobra.Command {
	command := &cobra.Command{Use: "import FILE", Short: "Register orders from the shop's CSV or XLSX file", Args: cobra.ExactArgs(1)}
	var options orderref.ImportOptions
	merchant, format, flags := merchantFlag(command), fileFormatFlags(command), command.Flags()
	flags.StringVar(&options.Source, "source", "", "the source of rows that name none")
	flags.BoolVar(&options.History, "history", false, "load past orders as they stand, with no events, look-ups or exceptions")
	flags.BoolVar(&options.DryRun, "dry-run", false, "check the file and count what would change")
	flags.BoolVar(&options.SkipBadRows, "skip-bad-rows", false, "import the good rows even if others are bad")
	flags.Func("currency", "the currency `code` of rows that name none (default IDR)", func(code string) (err error) {
		options.Currency, err = money.ParseCurrency(code)
		return err
	})
	command.RunE = a.opening(db.Open, config.WithoutSecrets, func(ctx context.Context, l ledger, args []string) error {
		if source := l.config.Sources[options.Source]; source != nil && *merchant == "" {
			*merchant = source.Merchant
		}
		name, err := l.onlyMerchant(*merchant)
		if err != nil {
			return err
		}
		bar := a.progress("Importing", orderref.ImportSteps)
		options.Options, options.Columns, options.Zone = format.Options, format.columns, format.zone
		options.Advance = func(steps int) { _ = bar.Set(steps) }
		report, err := orderref.Desk{Store: l.Store, Config: l.config, Merchant: name}.Import(ctx, args[0], options)
		_ = bar.Finish()
		switch {
		case ctx.Err() != nil && !report.Applied:
			return errors.New("interrupted, and nothing was imported")
		case report.Rows == 0 && err != nil:
			return err
		}
		return a.printImport(report, err)
	})
	return command
}

// onlyMerchant returns the named merchant or, with no name, the only one.
func (l ledger) onlyMerchant(name string) (string, error) {
	names, err := l.merchants(name)
	if err != nil {
		return "", err
	}
	if len(names) != 1 {
		return "", fmt.Errorf("choose a merchant with --merchant: %s", strings.Join(names, ", "))
	}
	return names[0], nil
}

func (a *app) printImport(r orderref.ImportReport, failure error) error {
	if errors.Is(failure, orderref.ErrBadRows) {
		failure = fmt.Errorf("%w: %d of %d rows are bad. Correct them, or give --skip-bad-rows", failure, r.Bad, r.Rows)
	}
	if a.json {
		return errors.Join(a.printJSON(r), failure)
	}
	for _, problem := range r.Problems {
		fmt.Fprintln(a.stderr, printable(problem.Detail))
	}
	if more := r.Bad - len(r.Problems); more > 0 {
		fmt.Fprintf(a.stderr, "And %d more bad rows.\n", more)
	}
	if failure != nil {
		return failure
	}
	lead := "Read"
	if !r.Applied {
		lead = "Dry run, so nothing was changed. Checked"
	}
	fmt.Fprintf(a.stdout, "%s %d rows: %d new, %d updated, %d unchanged, %d skipped.\n", lead, r.Rows, r.Created, r.Updated, r.Unchanged, r.Bad)
	if r.OnlyRegistered > 0 {
		fmt.Fprintf(a.stdout, "The file calls %d of them paid. Only --history loads their payments, and marks them fulfilled.\n", r.OnlyRegistered)
	}
	return nil
}
