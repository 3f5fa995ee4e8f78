package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sekali/sekali/orderref/reconcile"
)

// A lookupTally is what the lookup command did.
type lookupTally struct {
	Asked      int `json:"asked"`
	Changed    int `json:"changed"`
	Unanswered int `json:"unanswered"`
	// Skipped counts the orders left unasked once their source would take no more.
	Skipped int                `json:"skipped"`
	Lookups []reconcile.Lookup `json:"lookups"`
}

func tallyLookups(lookups []reconcile.Lookup, wanted int) lookupTally {
	tally := lookupTally{Asked: len(lookups), Skipped: wanted - len(lookups), Lookups: append([]reconcile.Lookup{}, lookups...)}
	slices.SortFunc(tally.Lookups, func(a, b reconcile.Lookup) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Ref, b.Ref))
	})
	for _, lookup := range lookups {
		if lookup.Changed {
			tally.Changed++
		}
		if !lookup.Result.Answered() {
			tally.Unanswered++
		}
	}
	return tally
}

// printLookups prints a tally, and fails unless every order was answered for. A table of many orders shows only the news.
func (a *app) printLookups(tally lookupTally, everyRow bool) error {
	var err error
	if !a.json {
		rows := slices.DeleteFunc(slices.Clone(tally.Lookups), func(l reconcile.Lookup) bool {
			return !everyRow && !l.Changed && l.Result.Answered()
		})
		err = lookupListing.printTable(a.stdout, rows, true)
	}
	return errors.Join(err,
		a.say(tally, "Asked: %d. Changed: %d. Unanswered: %d. Skipped: %d.", tally.Asked, tally.Changed, tally.Unanswered, tally.Skipped),
		tally.shortfall())
}

// shortfall names, once for each source, why an order got no answer.
func (t lookupTally) shortfall() error {
	var problems []error
	named := map[string]bool{}
	for _, lookup := range t.Lookups {
		if lookup.Result.Answered() || named[lookup.Source] {
			continue
		}
		named[lookup.Source] = true
		problem := fmt.Errorf("source %s gave no answer: %s", lookup.Source, lookup.Detail)
		if lookup.Result == reconcile.LookupKeyRefused {
			problem = fmt.Errorf("%w. Check the source's key, its permissions and its environment", problem)
		}
		problems = append(problems, problem)
	}
	return errors.Join(problems...)
}
