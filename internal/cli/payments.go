package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/orderref"
)

var foundListing = listing[view.FoundPayment]{
	name:   "payments",
	header: append([]any{"MERCHANT", "ORDER"}, paymentListing.header...),
	row: func(p view.FoundPayment) []any {
		return append([]any{p.Merchant, p.OrderRef}, paymentListing.row(p.Payment)...)
	},
}

func (a *app) paymentsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "find [TEXT]",
		Short:   "Find payments by reference, provider id, virtual account number or RRN, or by amount and date",
		Example: "  sekali payments find 8562000123456789\n  sekali payments find --amount 150000 --date 2027-01-02",
	}
	var query orderref.Query
	command.Flags().StringVar(&query.Amount, "amount", "", "the `amount` paid, with no thousands separator")
	command.Flags().StringVar(&query.Currency, "currency", "", "the amount's currency `code`")
	command.Flags().StringVar(&query.Date, "date", "", "the `day` of payment in Jakarta or UTC, or with an offset: 2027-01-02+08:00")
	merchant, window := merchantFlag(command), windowFlags(command)
	command.RunE = a.onLedger(config.WithoutSecrets, func(ctx context.Context, l ledger, args []string) error {
		if query.Text = strings.Join(args, " "); (query.Text == "") == (query.Amount == "" && query.Date == "") {
			return errors.New("give either a text to find, or --amount and --date")
		}
		merchants, err := l.merchants(*merchant)
		if err != nil {
			return err
		}
		finder := orderref.Finder{Store: l.Store, Config: l.config, Merchants: merchants}
		return foundListing.print(a, *window, func(page db.Page) (db.List[view.FoundPayment], error) {
			return finder.Find(ctx, query, page)
		})
	})
	return group("payments", "Search payments", command)
}
