package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/sekali/sekali/callbacks"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
)

var callbackListing = listing[db.Callback]{
	name:   "callbacks",
	header: []any{"ID", "RECEIVED", "SOURCE", "ORIGIN", "OUTCOME", "DUPLICATES", "ORDER", "DETAIL"},
	row: func(c db.Callback) []any {
		return []any{c.ID, c.ReceivedAt, c.Source, c.Origin, c.Outcome, c.Repeats, c.OrderRef, c.Detail}
	},
}

var reprocessedListing = listing[callbacks.Reprocessed]{
	name:   "callbacks",
	header: []any{"ID", "SOURCE", "WAS", "NOW", "ORDER", "DETAIL"},
	row: func(r callbacks.Reprocessed) []any {
		return []any{r.ID, r.Source, r.Before, r.Outcome, r.OrderRef, r.Detail}
	},
}

func (a *app) callbacksCommand() *cobra.Command {
	return group("callbacks", "Inspect stored callbacks, and run them again", a.callbacksListCommand(), a.reprocessCommand())
}

func callbackFilterFlags(command *cobra.Command, outcomes []db.Outcome) *db.CallbackFilter {
	filter := &db.CallbackFilter{}
	command.Flags().StringVar(&filter.Source, "source", "", "only those of this source")
	choiceFlag(command, &filter.Outcome, "outcome", "only those with this outcome", outcomes...)
	return filter
}

// completeFilter checks a filter's source, and adds the id that the arguments may hold.
func (l ledger) completeFilter(filter *db.CallbackFilter, args []string) (err error) {
	if len(args) > 0 {
		if filter.ID, err = strconv.ParseInt(args[0], 10, 64); err != nil || filter.ID <= 0 {
			return fmt.Errorf("%q is not the id of a callback", args[0])
		}
	}
	if filter.Source != "" {
		_, err = sourceNamed(l.config, filter.Source)
	}
	return err
}

func (a *app) callbacksListCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list [ID]", Short: "List stored callbacks, newest first; --json adds their bodies", Args: cobra.MaximumNArgs(1),
	}
	filter, window := callbackFilterFlags(command, db.Outcomes), windowFlags(command)
	command.RunE = a.onLedger(config.WithoutSecrets, func(ctx context.Context, l ledger, args []string) error {
		if err := l.completeFilter(filter, args); err != nil {
			return err
		}
		return callbackListing.print(a, *window, func(page db.Page) (db.List[db.Callback], error) {
			return l.Callbacks(ctx, *filter, page)
		})
	})
	return command
}

func (a *app) reprocessCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "reprocess [ID]",
		Short: "Run unreadable, ignored, held and rejected callbacks again, after an upgrade or a change of configuration",
		Args:  cobra.MaximumNArgs(1),
	}
	filter := callbackFilterFlags(command, callbacks.Reprocessable)
	command.RunE = a.onLedger(config.WithSecrets, func(ctx context.Context, l ledger, args []string) error {
		if err := l.completeFilter(filter, args); err != nil {
			return err
		}
		done, err := callbacks.NewPipeline(l.Store, zerolog.Nop()).Reprocess(ctx, l.config, *filter)
		if err == nil && len(done) == 0 && filter.ID != 0 {
			return fmt.Errorf("callback %d is not one that can be run again", filter.ID)
		}
		return errors.Join(err, reprocessedListing.printAll(a, done))
	})
	return command
}
