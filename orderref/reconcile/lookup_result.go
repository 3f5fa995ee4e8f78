package reconcile

import (
	"errors"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/statemachine"
)

// LookupResult is how a question to a provider ended.
type LookupResult string

// The results.
const (
	LookupNotFound    LookupResult = "not_found"
	LookupFound       LookupResult = "found"
	LookupFailed      LookupResult = "failed"
	LookupRateLimited LookupResult = "rate_limited"
	LookupKeyRefused  LookupResult = "key_refused"
)

// lookupResults lists them all. Several questions about one order take the result that comes last here.
var lookupResults = [...]LookupResult{LookupNotFound, LookupFound, LookupFailed, LookupRateLimited, LookupKeyRefused}

func (r LookupResult) rank() int { return slices.Index(lookupResults[:], r) }

// Answered reports whether the provider said what it knows, if only that it knows nothing.
func (r LookupResult) Answered() bool { return r == LookupFound || r == LookupNotFound }

// StopsSource reports whether any other question to the source would end the same way for now.
func (r LookupResult) StopsSource() bool { return r == LookupRateLimited || r == LookupKeyRefused }

func resultOf(err error) LookupResult {
	_, slow := errors.AsType[*providers.SlowDown](err)
	switch {
	case err == nil:
		return LookupFound
	case errors.Is(err, providers.ErrNotFound):
		return LookupNotFound
	case errors.Is(err, providers.ErrKeyRefused):
		return LookupKeyRefused
	case slow:
		return LookupRateLimited
	}
	return LookupFailed
}

// A Lookup is what one source said about one order or payment.
type Lookup struct {
	Source string `json:"source"`
	Ref    string `json:"order_ref"`
	// AskedAt is zero where a pause kept the question from being put.
	AskedAt time.Time    `json:"asked_at,omitzero"`
	Result  LookupResult `json:"result"`
	// Changed says that the answer changed a payment in the ledger.
	Changed bool `json:"changed"`
	// Status is the order's afterwards, or empty where the ledger has no such order.
	Status statemachine.Status `json:"status,omitempty"`
	// Detail is what was said, or why nothing was.
	Detail string `json:"detail"`
	// Observations are all that the provider said. They are recorded.
	Observations []statemachine.Observation `json:"-"`

	remarks []string
}

// add takes in the end of one more question.
func (l *Lookup) add(result LookupResult, remarks ...string) {
	if result.rank() > l.Result.rank() {
		l.Result = result
	}
	for _, remark := range remarks {
		if !slices.Contains(l.remarks, remark) {
			l.remarks = append(l.remarks, remark)
		}
	}
	if l.Detail = strings.Join(l.remarks, "; "); l.Detail == "" {
		l.Detail = "the provider knows no payment"
	}
}

func (l *Lookup) paidUnder(ref string) bool {
	return slices.ContainsFunc(l.Observations, func(o statemachine.Observation) bool { return o.Ref == ref && o.Pays() })
}

// remarkOn words an observation that has passed its check.
func remarkOn(o *statemachine.Observation) string {
	remark := slices.Concat(o.IDs, o.Parents)[0] + ": " + strings.Join(o.Keys(), ", ")
	if o.Amount > 0 {
		remark += " (" + o.Amount.Label(o.Currency) + ")"
	}
	return remark
}

type lookupCounters [len(lookupResults)]atomic.Uint64

// countersBySource belongs to the process, so that counts outlast a change of configuration.
var countersBySource sync.Map

func countersOf(source string) *lookupCounters {
	counters, _ := countersBySource.LoadOrStore(source, new(lookupCounters))
	return counters.(*lookupCounters)
}

// LookupCounts yields how many of this process's questions to a source, confirmations included, ended in each result.
func LookupCounts(source string) iter.Seq2[LookupResult, uint64] {
	return func(yield func(LookupResult, uint64) bool) {
		counters := countersOf(source)
		for i, result := range lookupResults {
			if !yield(result, counters[i].Load()) {
				return
			}
		}
	}
}
