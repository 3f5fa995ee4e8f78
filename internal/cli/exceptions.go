package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

var exceptionListing = listing[view.Exception]{
	name:   "exceptions",
	header: []any{"ID", "OPENED", "KIND", "STATUS", "MERCHANT", "ORDER", "DETAIL"},
	row: func(x view.Exception) []any {
		return []any{x.ID, x.OpenedAt, x.Kind, x.Status, x.Merchant, x.OrderRef, x.Detail}
	},
}

func (a *app) exceptionsCommand() *cobra.Command {
	return group("exceptions", "Work through what needs a person",
		a.exceptionsListCommand(),
		a.exceptionsResolveCommand(),
	)
}

func (a *app) exceptionsListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List exceptions, newest first", Args: cobra.NoArgs}
	const all = "all"
	filter := db.ExceptionFilter{Status: db.ExceptionOpen}
	choiceFlag(command, &filter.Status, "status", "which to list", db.ExceptionOpen, db.ExceptionResolved, all)
	choiceFlag(command, &filter.Kind, "kind", "only this kind", statemachine.ExceptionKinds...)
	command.Flags().StringVar(&filter.OrderRef, "order", "", "only those of this order `reference`")
	merchant, window := merchantFlag(command), windowFlags(command)
	command.RunE = a.onLedger(config.WithoutSecrets, func(ctx context.Context, l ledger, _ []string) (err error) {
		if filter.Merchants, err = l.merchants(*merchant); err != nil {
			return err
		}
		if filter.Status == all {
			filter.Status = ""
		}
		return exceptionListing.print(a, *window, func(page db.Page) (db.List[view.Exception], error) {
			return l.Exceptions(ctx, filter, page)
		})
	})
	return command
}
