package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	tables "github.com/sekali/sekali/internal/table"
	"github.com/sekali/sekali/orderref"
	"github.com/sekali/sekali/statemachine"
)

func (a *app) ordersExportCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "export [FILE]", Short: "Write orders to a .csv or .xlsx file, or as CSV to standard output", Args: cobra.MaximumNArgs(1),
	}
	var filter db.OrderFilter
	merchant, zone := merchantFlag(command), providers.Jakarta
	choiceFlag(command, &filter.Status, "status", "only orders with this status", statemachine.OrderStatuses...)
	from := command.Flags().String("from", "", "only orders created on or after this day (2027-01-02) or RFC 3339 time")
	to := command.Flags().String("to", "", "only orders created up to the end of this day, or before this time")
	zoneFlag(command, &zone, "the `zone` of days and of the times written (default Asia/Jakarta)")
	command.RunE = a.onLedger(config.WithoutSecrets, func(ctx context.Context, l ledger, args []string) error {
		var errs [3]error
		filter.Merchant, errs[0] = l.onlyMerchant(*merchant)
		filter.From, errs[1] = dayBound("--from", *from, zone, 0)
		filter.Until, errs[2] = dayBound("--to", *to, zone, 1)
		if err := cmp.Or(errs[:]...); err != nil {
			return err
		}
		if !filter.Until.IsZero() && !filter.From.Before(filter.Until) {
			return errors.New("--from must be before --to")
		}
		if len(args) > 0 && args[0] != "-" {
			return a.exportFile(ctx, l, filter, zone, args[0])
		}
		if a.json {
			return errors.New("standard output would hold CSV: name a file, or use `orders list --json --limit 0`")
		}
		out := tables.NewCSV(a.stdout)
		_, err := orderref.Export(ctx, l.Store, filter, zone, out, func(int) {})
		return cmp.Or(err, out.Commit())
	})
	return command
}

func (a *app) exportFile(ctx context.Context, l ledger, filter db.OrderFilter, zone *time.Location, path string) error {
	out, err := tables.Create(path)
	if err != nil {
		return err
	}
	defer out.Close()
	bar := a.progress("Exporting", -1)
	rows, err := orderref.Export(ctx, l.Store, filter, zone, out, func(rows int) { _ = bar.Set(rows) })
	if err == nil {
		err = out.Commit()
	}
	_ = bar.Finish()
	if err != nil {
		return err
	}
	return a.say(map[string]any{"path": path, "rows": rows}, "Wrote %d orders to %s.", rows, printable(path))
}

// dayBound reads a time, or the midnight that is so many days after a date. An empty text is the zero time.
func dayBound(flag, text string, zone *time.Location, days int) (time.Time, error) {
	if day, err := time.ParseInLocation(time.DateOnly, text, zone); err == nil {
		return day.AddDate(0, 0, days), nil
	}
	moment, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		return moment, fmt.Errorf("%s %.40q is not a day such as 2027-01-02, or a time such as 2027-01-02T15:04:05+07:00", flag, text)
	}
	return moment, nil
}
