package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/orderref/reconcile"
)

var lookupListing = listing[reconcile.Lookup]{
	name:   "lookups",
	header: []any{"ORDER", "SOURCE", "ASKED", "RESULT", "CHANGED", "STATUS", "ANSWER"},
	row: func(l reconcile.Lookup) []any {
		return []any{l.Ref, l.Source, l.AskedAt, l.Result, l.Changed, l.Status, l.Detail}
	},
}

func (a *app) lookupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "lookup [REF]", Short: "Ask providers now about one order, or about all that wait for payment", Args: cobra.MaximumNArgs(1),
	}
	merchant := merchantFlag(command)
	source := command.Flags().String("source", "", "ask only this source; needed where the order names none")
	since := command.Flags().String("since", "", "also recheck orders, paid or not, that changed since this `time`, such as 2027-01-02 or 48h")
	command.RunE = a.onLedger(config.WithSecrets, func(ctx context.Context, l ledger, args []string) error {
		if len(args) > 0 && *since != "" {
			return errors.New("give an order or --since, not both")
		}
		from, err := parseMoment("--since", *since, time.Now())
		if err != nil {
			return err
		}
		askers, err := l.askers(*merchant, *source)
		if err != nil {
			return err
		}
		if len(args) == 0 {
			return a.lookUpAll(ctx, l, askers, from)
		}
		lookups, err := l.lookUpOne(ctx, askers, *merchant, *source, args[0])
		if err != nil {
			return err
		}
		return a.printLookups(tallyLookups(lookups, len(lookups)), true)
	})
	return command
}

// parseMoment reads a moment, or how long ago it was. One with no offset is in the machine's time zone.
func parseMoment(flag, text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := time.ParseDuration(text); err == nil && ago > 0 {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1), time.Local); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s %q is not a time: write 2027-01-02, 2027-01-02T15:04:05+07:00, or how long ago, such as 48h", flag, text)
}

// askers returns by name the sources that the flags allow and that can be asked. There is at least one.
func (l ledger) askers(merchant, only string) (map[string]*reconcile.Asker, error) {
	merchants, err := l.merchants(merchant)
	if err == nil && only != "" {
		_, err = sourceNamed(l.config, only)
	}
	if err != nil {
		return nil, err
	}
	askers := map[string]*reconcile.Asker{}
	var obstacles []error
	for _, name := range l.config.SourceNames() {
		source := l.config.Sources[name]
		if only != "" && name != only || !slices.Contains(merchants, source.Merchant) {
			continue
		}
		if asker, err := reconcile.NewAsker(l.Store, source, zerolog.Nop()); err == nil {
			askers[name] = asker
		} else {
			obstacles = append(obstacles, err)
		}
	}
	if len(askers) == 0 {
		return nil, cmp.Or(errors.Join(obstacles...), errors.New("the merchant has no such source"))
	}
	return askers, nil
}

// lookUpOne asks where the order is known to have been or, failing that, at the one source that could be meant.
func (l ledger) lookUpOne(ctx context.Context, askers map[string]*reconcile.Asker, merchant, source, ref string) ([]reconcile.Lookup, error) {
	names := slices.Sorted(maps.Keys(askers))
	if source == "" {
		owner, err := l.ownerOf(ctx, merchant, ref)
		if err != nil {
			return nil, err
		}
		if owner != "" {
			if lookups, err := reconcile.LookUpOrder(ctx, l.Store, l.config, owner, ref); !errors.Is(err, reconcile.ErrNoSource) {
				return lookups, err
			}
		}
		if len(names) > 1 {
			return nil, fmt.Errorf("nothing tells where %q would be paid: choose with --source: %s", ref, strings.Join(names, ", "))
		}
	}
	lookup, err := askers[names[0]].Order(ctx, ref)
	return []reconcile.Lookup{lookup}, err
}

// ownerOf returns the merchant at whose sources an order has been seen, if there is one.
func (l ledger) ownerOf(ctx context.Context, merchant, ref string) (owner string, err error) {
	merchants, err := l.merchants(merchant)
	for _, merchant := range merchants {
		switch leads, _, err := l.Leads(ctx, merchant, ref); {
		case err != nil:
			return "", err
		case len(leads) > 0 && owner != "":
			return "", fmt.Errorf("%s and %s both have an order %q: choose with --merchant", owner, merchant, ref)
		case len(leads) > 0:
			owner = merchant
		}
	}
	return owner, err
}

// lookUpAll asks all sources at once, each at its own pace.
func (a *app) lookUpAll(ctx context.Context, l ledger, askers map[string]*reconcile.Asker, since time.Time) error {
	refs, total := map[string][]string{}, 0
	for name := range askers {
		var err error
		if refs[name], err = l.ToLookUp(ctx, l.config.Sources[name].Ledger, since); err != nil {
			return err
		}
		total += len(refs[name])
	}
	bar := a.progress("Asking", int64(total))
	var lookups []reconcile.Lookup
	var failure error
	var mu sync.Mutex
	var asking sync.WaitGroup
	for name, asker := range askers {
		asking.Go(func() {
			err := asker.Orders(ctx, refs[name], func(found reconcile.Lookup) {
				mu.Lock()
				defer mu.Unlock()
				found.Observations = nil
				lookups = append(lookups, found)
				_ = bar.Add(1)
			})
			mu.Lock()
			defer mu.Unlock()
			failure = cmp.Or(failure, err)
		})
	}
	asking.Wait()
	_ = bar.Finish()
	return errors.Join(a.printLookups(tallyLookups(lookups, total), false), failure)
}
