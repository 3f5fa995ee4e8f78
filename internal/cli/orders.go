package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

func currencyCell(currency *money.Currency) *string { return (*string)(currency) }

var orderListing = listing[view.Order]{
	name:   "orders",
	header: []any{"MERCHANT", "REF", "STATUS", "CURRENCY", "AMOUNT", "PAID", "REFUNDED", "UPDATED"},
	row: func(o view.Order) []any {
		return []any{o.Merchant, o.Ref, o.Status, currencyCell(o.Currency), o.Amount, o.AmountPaid, o.AmountRefunded, o.UpdatedAt}
	},
}

var paymentListing = listing[view.Payment]{
	name:   "payments",
	header: []any{"SOURCE", "PAYMENT", "STATUS", "CHANNEL", "CURRENCY", "AMOUNT", "FEE", "REFUNDED", "PAID AT"},
	row: func(p view.Payment) []any {
		return []any{p.Source, p.ID, p.Status, p.Channel, currencyCell(p.Currency), p.Amount, p.Fee, p.AmountRefunded, p.PaidAt}
	},
}

var timelineListing = listing[db.Moment]{
	name:   "timeline",
	header: []any{"TIME", "KIND", "WHAT", "OUTCOME", "PAYMENT", "DETAIL"},
	row: func(m db.Moment) []any {
		if m.Repeats > 0 && m.What == db.LastAsked {
			m.Outcome += fmt.Sprintf(" (asked %d times)", m.Repeats+1)
		} else if m.Repeats > 0 {
			m.Outcome += fmt.Sprintf(" (+%d duplicate)", m.Repeats)
		}
		return []any{m.At, m.Kind, m.What, m.Outcome, m.PaymentID, m.Detail}
	},
}

func (a *app) ordersCommand() *cobra.Command {
	return group("orders", "Inspect, import and export orders",
		a.ordersListCommand(),
		a.ordersShowCommand(),
		a.ordersImportCommand(),
		a.ordersExportCommand(),
	)
}

func (a *app) ordersListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List orders, newest first", Args: cobra.NoArgs}
	var status statemachine.Status
	choiceFlag(command, &status, "status", "only orders with this status", statemachine.OrderStatuses...)
	merchant, window := merchantFlag(command), windowFlags(command)
	command.RunE = a.onLedger(config.WithoutSecrets, func(ctx context.Context, l ledger, _ []string) error {
		merchants, err := l.merchants(*merchant)
		if err != nil {
			return err
		}
		return orderListing.print(a, *window, func(page db.Page) (db.List[view.Order], error) {
			return l.Orders(ctx, merchants, status, page)
		})
	})
	return command
}

func (a *app) ordersShowCommand() *cobra.Command {
	command := &cobra.Command{Use: "show REF", Short: "Show an order, its payments and its timeline", Args: cobra.ExactArgs(1)}
	merchant := merchantFlag(command)
	command.RunE = a.onLedger(config.WithoutSecrets, func(ctx context.Context, l ledger, args []string) error {
		order, err := l.order(ctx, *merchant, args[0])
		if err != nil {
			return err
		}
		timeline, err := l.Timeline(ctx, order.Merchant, order.Ref, db.Page{Newest: true})
		if err != nil {
			return err
		}
		slices.Reverse(timeline.Items)
		if a.json {
			return a.printJSON(struct {
				view.Order
				Timeline []db.Moment `json:"timeline"`
			}{order, timeline.Items})
		}
		if timeline.More {
			defer fmt.Fprintf(a.stderr, "Only the latest %d entries are shown; the API pages through the rest.\n", len(timeline.Items))
		}
		err = orderListing.printTable(a.stdout, []view.Order{order}, true)
		fmt.Fprintln(a.stdout)
		if len(order.Payments) > 0 {
			err = errors.Join(err, paymentListing.printTable(a.stdout, order.Payments, true))
			fmt.Fprintln(a.stdout)
		}
		return errors.Join(err, timelineListing.printTable(a.stdout, timeline.Items, true))
	})
	return command
}
