package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
)

var deliveryListing = listing[db.Delivery]{
	name:   "deliveries",
	header: []any{"CREATED", "DESTINATION", "ORDER", "EVENT", "STATUS", "TRIES", "NEXT TRY", "LAST TRY"},
	row: func(d db.Delivery) []any {
		var last string
		if d.LastTry != nil {
			last = d.LastTry.Summary()
		}
		return []any{d.CreatedAt, d.Destination, d.OrderRef, d.Type, d.Status, d.Tries, d.NextTryAt, last}
	},
}

var destinationListing = listing[db.DestinationState]{
	name:   "destinations",
	header: []any{"DESTINATION", "MERCHANT", "STATE", "SINCE", "BACKLOG", "OLDEST", "PROBLEM"},
	row: func(d db.DestinationState) []any {
		return []any{d.Name, d.Merchant, d.State, d.Since, d.Backlog, d.Oldest, d.Problem}
	},
}

var redoneListing = listing[db.Redone]{
	name:   "destinations",
	header: []any{"DESTINATION", "EVENTS QUEUED", "RESUMED"},
	row:    func(r db.Redone) []any { return []any{r.Destination, r.Events, r.Resumed} },
}

func (a *app) deliveriesCommand() *cobra.Command {
	return group("deliveries", "Inspect and redo deliveries to the shop",
		a.deliveriesListCommand(), a.deliveriesStatusCommand(), a.retryCommand(), a.replayCommand())
}

// deliveryFlags are the flags that pick deliveries.
type deliveryFlags struct {
	merchant                         *string
	destination, order, since, until string
}

func newDeliveryFlags(command *cobra.Command) *deliveryFlags {
	f := &deliveryFlags{merchant: merchantFlag(command)}
	command.Flags().StringVar(&f.destination, "destination", "", "only those to this destination")
	command.Flags().StringVar(&f.order, "order", "", "only those of this order `reference`")
	command.Flags().StringVar(&f.since, "since", "", "only events from this `time` on, such as 2027-01-02 or 48h")
	command.Flags().StringVar(&f.until, "until", "", "only events before this `time`")
	return f
}

func (f *deliveryFlags) filter(ctx context.Context, l ledger) (filter db.DeliveryFilter, err error) {
	now := time.Now()
	if filter.Since, err = parseMoment("--since", f.since, now); err != nil {
		return filter, err
	}
	if filter.Until, err = parseMoment("--until", f.until, now); err != nil {
		return filter, err
	}
	if f.until != "" && !filter.Since.Before(filter.Until) {
		return filter, errors.New("--since must be before --until, which is itself left out")
	}
	merchant := *f.merchant
	if d := l.config.Destinations[f.destination]; d != nil && merchant == "" {
		merchant = d.Merchant
	}
	if filter.OrderRef = f.order; f.order != "" {
		order, err := l.order(ctx, merchant, f.order)
		if err != nil {
			return filter, err
		}
		merchant = order.Merchant
	}
	filter.Destinations, err = l.destinations(merchant, f.destination)
	return filter, err
}

// destinations returns the named destination or, with no name, all that a --merchant flag allows.
func (l ledger) destinations(merchant, name string) ([]*db.Destination, error) {
	merchants, err := l.merchants(merchant)
	if err != nil {
		return nil, err
	}
	var names []string
	var picked []*db.Destination
	for _, d := range l.config.LedgerDestinations() {
		if !slices.Contains(merchants, d.Merchant) {
			continue
		}
		if names = append(names, d.Name); name == "" || d.Name == name {
			picked = append(picked, d)
		}
	}
	switch {
	case names == nil:
		return nil, errors.New("there is no destination: add one to the configuration, such as [destinations.app]")
	case picked == nil:
		return nil, fmt.Errorf("there is no destination %q; there are %s", name, strings.Join(names, ", "))
	}
	return picked, nil
}

func (a *app) deliveriesListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List deliveries, newest first; `orders show` has every try", Args: cobra.NoArgs}
	var status db.DeliveryStatus
	choiceFlag(command, &status, "status", "only those with this status", db.DeliveryStatuses...)
	flags, window := newDeliveryFlags(command), windowFlags(command)
	command.RunE = a.onLedger(config.WithoutSecrets, func(ctx context.Context, l ledger, _ []string) error {
		if len(l.config.Destinations) == 0 && flags.destination == "" {
			return deliveryListing.printAll(a, nil)
		}
		filter, err := flags.filter(ctx, l)
		if err != nil {
			return err
		}
		return deliveryListing.print(a, *window, func(page db.Page) (db.List[db.Delivery], error) {
			return l.Deliveries(ctx, filter, status, page)
		})
	})
	return command
}

func (a *app) deliveriesStatusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show whether each destination is up, and how much it is owed", Args: cobra.NoArgs,
		RunE: a.onLedger(config.WithoutSecrets, func(ctx context.Context, l ledger, _ []string) error {
			states, err := l.DestinationStates(ctx, l.config.DestinationNames())
			if err != nil {
				return err
			}
			return destinationListing.printAll(a, states)
		}),
	}
}

func (a *app) retryCommand() *cobra.Command {
	command := &cobra.Command{Use: "retry", Short: "Try failed deliveries now, and resume a paused destination", Args: cobra.NoArgs}
	flags := newDeliveryFlags(command)
	command.RunE = a.onLedger(config.WithoutSecrets, func(ctx context.Context, l ledger, _ []string) error {
		return a.redo(ctx, l, flags, l.Retry)
	})
	return command
}

func (a *app) replayCommand() *cobra.Command {
	command := &cobra.Command{Use: "replay", Short: "Send past events again, under their own ids", Args: cobra.NoArgs}
	flags := newDeliveryFlags(command)
	all := command.Flags().Bool("all", false, "every event in the ledger")
	command.RunE = a.onLedger(config.WithoutSecrets, func(ctx context.Context, l ledger, _ []string) error {
		if !*all && flags.order+flags.since+flags.until == "" {
			return errors.New("say which events: --order, --since, --until or --all")
		}
		return a.redo(ctx, l, flags, l.Replay)
	})
	return command
}

func (a *app) redo(
	ctx context.Context, l ledger, flags *deliveryFlags, do func(context.Context, db.DeliveryFilter) ([]db.Redone, error),
) error {
	filter, err := flags.filter(ctx, l)
	if err == nil {
		err = l.Enrol(filter.Destinations...) // the server may not have seen a new one yet
	}
	if err != nil {
		return err
	}
	done, err := do(ctx, filter)
	if err != nil {
		return err
	}
	return redoneListing.printAll(a, done)
}
