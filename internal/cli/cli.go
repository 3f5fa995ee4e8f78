// Package cli is sekali's command line: one file for each command or group of commands.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
)

// An app holds what every command shares.
type app struct {
	configPath     string
	json           bool
	stdout, stderr io.Writer
	// exitCode is for a command that did its job, and has more to say than that.
	exitCode int
}

// Run runs a command line and returns its exit code.
func Run(args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr}
	root := &cobra.Command{
		Use:           "sekali",
		Short:         "Takes payment providers' callbacks, and tells the shop of each payment once",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.CompletionOptions.HiddenDefaultCmd = true
	root.PersistentFlags().StringVar(&a.configPath, "config", "sekali.toml", "the configuration `file`")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON instead of tables")
	root.AddCommand(
		a.demoCommand(),
		a.initCommand(),
		a.checkCommand(),
		a.serveCommand(),
		a.sendCommand(),
		a.ordersCommand(),
		a.paymentsCommand(),
		a.exceptionsCommand(),
		a.deliveriesCommand(),
		a.callbacksCommand(),
		a.backupCommand(),
		a.restoreCommand(),
		a.lookupCommand(),
		a.reconcileCommand(),
		a.copyCommand(),
		a.versionCommand(),
	)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := root.ExecuteContext(ctx); err != nil {
		for line := range strings.Lines("sekali: " + err.Error()) {
			fmt.Fprintln(stderr, printable(strings.TrimSuffix(line, "\n")))
		}
		return 1
	}
	return a.exitCode
}

// group returns a command that only holds others. Unlike cobra's default, it fails on one that it does not have.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(commands...)
	return command
}

// A ledger is what a command works on.
type ledger struct {
	*db.Store
	config *config.Config
}

type ledgerWork = func(ctx context.Context, l ledger, args []string) error

// onLedger turns the work of a command into its RunE, which opens the configured ledger around it.
func (a *app) onLedger(need config.Need, work ledgerWork) func(*cobra.Command, []string) error {
	return a.opening(db.OpenExisting, need, work)
}

// opening is onLedger with the way to open it, for the few commands that may start a ledger.
func (a *app) opening(
	open func(context.Context, string) (*db.Store, error), need config.Need, work ledgerWork,
) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		cfg, err := config.Load(a.configPath, need)
		if err != nil {
			return err
		}
		store, err := open(command.Context(), cfg.Database)
		if err != nil {
			return err
		}
		return errors.Join(work(command.Context(), ledger{store, cfg}, args), store.Close())
	}
}
