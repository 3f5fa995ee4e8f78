package cli

import (
	"time"

	"github.com/spf13/cobra"

	tables "github.com/sekali/sekali/internal/table"
)

// A fileFormat holds what a user says about a CSV or XLSX file that a command reads.
type fileFormat struct {
	tables.Options
	columns string
	// zone is nil unless it was given.
	zone *time.Location
}

func fileFormatFlags(command *cobra.Command) *fileFormat {
	f, flags := &fileFormat{}, command.Flags()
	flags.StringVar(&f.columns, "columns", "", "headings that are not found by name, as in 'ref=Order No,amount=Total'")
	flags.StringVar(&f.NumberFormat, "number-format", "", "where the file leaves it open: point (1,500.00) or comma (1.500,00)")
	flags.StringVar(&f.DateFormat, "date-format", "", "where the file leaves it open: dmy, mdy or ymd")
	flags.StringVar(&f.Sheet, "sheet", "", "the workbook's sheet, where several fit")
	zoneFlag(command, &f.zone, "the `zone` of times that name none, such as Asia/Jakarta, WITA or +07:00")
	return f
}

func zoneFlag(command *cobra.Command, zone **time.Location, usage string) {
	command.Flags().Func("timezone", usage, func(name string) (err error) {
		*zone, err = tables.ParseZone(name)
		return err
	})
}
