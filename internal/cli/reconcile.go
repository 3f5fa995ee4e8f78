package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	tables "github.com/sekali/sekali/internal/table"
	"github.com/sekali/sekali/orderref/reconcile"
)

const (
	exitFindings = 3
	// findingsShown is how many findings a table holds. JSON and --out hold all.
	findingsShown = 50
)

var runListing = listing[reconcile.Summary]{
	name:   "runs",
	header: []any{"RUN", "AT", "SOURCE", "ROWS", "MATCHED", "FINDINGS", "APPLIED", "FILES"},
	row: func(s reconcile.Summary) []any {
		return []any{s.ID, s.StartedAt, s.Source, s.Rows, s.Matched, s.Found(), s.Applied, strings.Join(s.Files, ", ")}
	},
}

func (a *app) reconcileCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "reconcile --source NAME FILE...", Short: "Hold a provider's report against the ledger",
		Long: "Hold a provider's CSV or XLSX report against the ledger. Several files make one run.\n" +
			"It exits 0 with no findings, 3 with findings, and 1 when it cannot do the job.",
	}
	var request reconcile.Request
	flags, format := command.Flags(), fileFormatFlags(command)
	source := flags.String("source", "", "the source whose report it is")
	out := flags.String("out", "", "also write the summary and findings to this .xlsx `file`, or the findings to .csv")
	lag := flags.Int("lag", 0, "`days` that a payment may take to appear in the report (default: by layout)")
	history := flags.Bool("runs", false, "list the recorded runs instead")
	flags.StringVar(&request.From, "from", "", "the period's first `day`, such as 2027-01-01")
	flags.StringVar(&request.To, "to", "", "the period's last `day`")
	flags.StringVar(&request.Currency, "currency", "", "the currency of rows that name none (default IDR)")
	flags.StringVar(&request.Orders, "orders", "", "the shop's own list of orders, for a three-way match (a CSV or XLSX `file`)")
	flags.StringVar(&request.OrderColumns, "orders-columns", "", "as --columns, for that list")
	flags.BoolVar(&request.Apply, "apply", false, "book what the report proves, and open exceptions for the rest")

	work := func(ctx context.Context, l ledger, files []string) (err error) {
		if *history {
			return l.printRuns(ctx, a, files)
		}
		if request.Source, err = sourceNamed(l.config, *source); err != nil {
			return err
		}
		if flags.Changed("lag") {
			request.Lag = lag
		}
		request.Files, request.Format, request.Columns, request.Zone = files, format.Options, format.columns, format.zone
		return a.reconcile(ctx, l, request, *out)
	}
	// Only applying asks the provider, so only that needs its keys.
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.onLedger(config.Need(request.Apply), work)(command, args)
	}
	return command
}

func (l ledger) printRuns(ctx context.Context, a *app, files []string) error {
	if len(files) > 0 {
		return errors.New("give files or --runs, not both")
	}
	return runListing.print(a, window{}, func(page db.Page) (db.List[reconcile.Summary], error) {
		return reconcile.Runs(ctx, l.Store, l.config.MerchantNames(), page)
	})
}

func (a *app) reconcile(ctx context.Context, l ledger, request reconcile.Request, out string) (err error) {
	var workbook *tables.Writer
	if out != "" { // begun first, so that a bad path is known before anything is applied
		if workbook, err = createApartFrom(out, append([]string{request.Orders, l.config.Database}, request.Files...)); err != nil {
			return err
		}
		defer workbook.Close()
	}
	bar, shown := a.progress("", 0), ""
	request.Progress = func(stage string, done, total int64) {
		if stage != shown {
			_ = bar.Finish()
			bar, shown = a.progress(stage, total), stage
		}
		_ = bar.Set64(done)
	}
	run, err := reconcile.Reconcile(ctx, l.Store, request)
	if _ = bar.Finish(); err != nil {
		return err
	}
	defer run.Close()
	if run.Found() > 0 {
		a.exitCode = exitFindings
	}
	if workbook != nil {
		err = run.Write(workbook)
	}
	if a.json {
		return errors.Join(err, a.printRunJSON(run))
	}
	return errors.Join(err, a.printRun(run))
}

// createApartFrom begins a file, unless it would replace one of the inputs.
func createApartFrom(path string, inputs []string) (*tables.Writer, error) {
	if target, err := os.Stat(path); err == nil {
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(target, info) {
				return nil, fmt.Errorf("--out %s would overwrite a file that is being read: choose another name", path)
			}
		}
	}
	return tables.Create(path)
}

// printRunJSON streams the findings, of which there may be millions.
func (a *app) printRunJSON(run *reconcile.Run) error {
	head, err := json.MarshalIndent(run.Summary, "", "  ")
	if err != nil {
		return err
	}
	out, separator := bufio.NewWriter(a.stdout), ""
	fmt.Fprintf(out, "%s,\n  \"findings\": [", strings.TrimSuffix(string(head), "\n}"))
	for finding, err := range run.Findings() {
		line, unfit := json.Marshal(finding)
		if err := errors.Join(err, unfit); err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n    %s", separator, line)
		separator = ","
	}
	fmt.Fprint(out, "\n  ]\n}\n")
	return out.Flush()
}

func (a *app) printRun(run *reconcile.Run) error {
	out := bufio.NewWriter(a.stdout)
	t := newTable(out)
	for _, fact := range run.Facts() {
		t.row(fact.Name, fact.Value)
	}
	for _, totals := range run.Totals {
		fmt.Fprintln(t)
		for i, figure := range totals.Figures() {
			t.row(reconcile.TotalNames[i], fmt.Sprintf("%s %18s", totals.Currency, figure))
		}
	}
	if len(run.Kept) > 0 {
		fmt.Fprintln(t)
		t.row("KIND", "ORDER", "FILE", "LINE", "ACTION", "DETAIL")
	}
	for _, f := range run.Kept[:min(len(run.Kept), findingsShown)] {
		var line any = ""
		if f.Line > 0 {
			line = f.Line
		}
		t.row(f.Kind, f.OrderRef, f.File, line, f.Action, f.Detail)
	}
	fmt.Fprintln(t)
	if more := run.Found() - findingsShown; more > 0 {
		fmt.Fprintf(t, "%d more findings are not shown: --out close.xlsx and --json give all.\n", more)
	}
	for _, note := range run.Notes {
		t.row(note)
	}
	if !run.Applied && run.Found() > 0 {
		t.row("The ledger was not changed. --apply books what the report proves, and opens exceptions for the rest.")
	}
	return errors.Join(t.Flush(), out.Flush())
}
