package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/view"
)

// A choice is a flag that takes one of a few values, in any letter case.
type choice[T ~string] struct {
	value   *T
	choices []T
}

func choiceFlag[T ~string](command *cobra.Command, value *T, name, usage string, choices ...T) {
	flag := choice[T]{value, choices}
	command.Flags().Var(flag, name, usage+": "+flag.list())
}

func (c choice[T]) String() string { return string(*c.value) }

func (c choice[T]) Type() string { return "string" }

func (c choice[T]) Set(text string) error {
	if *c.value = T(strings.ToLower(text)); !slices.Contains(c.choices, *c.value) {
		return errors.New("it must be one of " + c.list())
	}
	return nil
}

func (c choice[T]) list() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(c.choices), "[]"), " ", ", ")
}

func merchantFlag(command *cobra.Command) *string {
	return command.Flags().String("merchant", "", "the merchant, where there are several")
}

// merchants returns the named merchant or, with no name, all of them.
func (l ledger) merchants(name string) ([]string, error) {
	names := l.config.MerchantNames()
	if name == "" {
		return names, nil
	}
	if !slices.Contains(names, name) {
		return nil, fmt.Errorf("there is no merchant %q; there are %s", name, strings.Join(names, ", "))
	}
	return []string{name}, nil
}

// order finds an order among the merchants that a --merchant flag allows.
func (l ledger) order(ctx context.Context, merchant, ref string) (view.Order, error) {
	merchants, err := l.merchants(merchant)
	if err != nil {
		return view.Order{}, err
	}
	var found []view.Order
	for _, merchant := range merchants {
		order, err := l.Order(ctx, merchant, ref)
		if err == nil {
			found = append(found, order)
		} else if !errors.Is(err, db.ErrNotFound) {
			return order, err
		}
	}
	switch len(found) {
	case 0:
		return view.Order{}, fmt.Errorf("there is no order %q", ref)
	case 1:
		return found[0], nil
	}
	return view.Order{}, fmt.Errorf("%s and %s both have an order %q: choose with --merchant", found[0].Merchant, found[1].Merchant, ref)
}

// sourceNamed returns the named source or, with no name, the only one.
func sourceNamed(cfg *config.Config, name string) (*config.Source, error) {
	names := cfg.SourceNames()
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	if source := cfg.Sources[name]; source != nil {
		return source, nil
	}
	if name == "" {
		return nil, fmt.Errorf("choose a source with --source: %s", strings.Join(names, ", "))
	}
	return nil, fmt.Errorf("there is no source %q; there are %s", name, strings.Join(names, ", "))
}

// A window is the stretch of a list that a command prints, newest first.
type window struct {
	limit int
	after int64
}

func windowFlags(command *cobra.Command) *window {
	w := &window{}
	command.Flags().IntVar(&w.limit, "limit", db.DefaultLimit, "how many to print, newest first; 0 prints all")
	command.Flags().Int64Var(&w.after, "after", 0, "go on from where an earlier list stopped")
	return w
}
