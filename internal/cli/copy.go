package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
)

func (a *app) copyCommand() *cobra.Command {
	command := &cobra.Command{Use: "copy --to URL", Short: "Copy the SQLite ledger into an empty PostgreSQL database, with serve stopped"}
	to := command.Flags().String("to", "", "the database's `URL`, or env:NAME or file:PATH")
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) > 0 || *to == "" { // cobra's own complaint would quote the password
			return errors.New("name the database with --to postgres://…")
		}
		cfg, err := config.Load(a.configPath, config.WithoutSecrets)
		if err != nil {
			return err
		}
		target, err := config.Secret("--to", *to)
		if err != nil {
			return err
		}
		var bar *progressbar.ProgressBar
		tables, err := db.CopyToPostgres(command.Context(), cfg.Database, target, func(sent, total int64) {
			if bar == nil {
				bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(a.stderr), progressbar.OptionShowCount(),
					progressbar.OptionSetDescription("Copying rows"), progressbar.OptionThrottle(200*time.Millisecond))
			}
			_ = bar.Set64(sent) // a bar that cannot be drawn is no reason to stop
		})
		if bar != nil {
			fmt.Fprintln(a.stderr)
		}
		if err != nil {
			return err
		}
		return a.printCopy(tables)
	}
	return command
}

func (a *app) printCopy(tables []db.CopiedTable) error {
	if a.json {
		return a.printJSON(map[string]any{"ok": true, "tables": tables})
	}
	t := newTable(a.stdout, "TABLE", "ROWS")
	for _, table := range tables {
		t.row(table.Name, table.Rows)
	}
	err := t.Flush()
	fmt.Fprintln(a.stdout, "\nEvery table's counts and sums match. Set `database` to the new URL, then start serve.")
	return err
}
