package callbacks

import (
	"context"
	"fmt"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
)

// Reprocessable lists the outcomes that a later version or another configuration could change.
var Reprocessable = []db.Outcome{db.Unreadable, db.Ignored, db.Held}

// A Reprocessed is a stored callback that was run again.
type Reprocessed struct {
	ID       int64      `json:"id,string"`
	Source   string     `json:"source"`
	Before   db.Outcome `json:"before"`
	Outcome  db.Outcome `json:"outcome"`
	OrderRef string     `json:"order_ref,omitempty"`
	Detail   string     `json:"detail,omitempty"`
}

// Reprocess translates and records the filter's callbacks again. They were verified when they were received.
// Those of a source that is no longer configured are left as they are.
func (p *Pipeline) Reprocess(ctx context.Context, cfg *config.Config, filter db.CallbackFilter) (done []Reprocessed, err error) {
	outcomes := Reprocessable
	if filter.Outcome != "" {
		outcomes = []db.Outcome{filter.Outcome}
	}
	seen := map[int64]bool{} // one run can move a callback to an outcome that is still to come
	for _, filter.Outcome = range outcomes {
		for page, more := (db.Page{}), true; more; {
			list, err := p.store.Callbacks(ctx, filter, page)
			if err != nil {
				return done, err
			}
			page.After, more = list.Next, list.More
			for _, stored := range list.Items {
				source := cfg.Sources[stored.Source]
				if source == nil || stored.Origin != db.FromCallback || seen[stored.ID] {
					continue
				}
				seen[stored.ID] = true
				message := translate(source, &providers.Request{
					Service: stored.Service, Header: stored.Header, Body: []byte(stored.Body), ReceivedAt: stored.ReceivedAt,
				})
				message.StoredAs = stored.ID
				result, err := p.store.Record(message)
				if err != nil {
					return done, fmt.Errorf("callback %d: %w", stored.ID, err)
				}
				done = append(done, Reprocessed{stored.ID, stored.Source, stored.Outcome, result.Outcome, result.OrderRef, result.Detail})
			}
		}
	}
	return done, nil
}
