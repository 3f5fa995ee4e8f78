package callbacks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
)

// Reprocessable lists the outcomes that a later version or another configuration could change.
var Reprocessable = []db.Outcome{db.Unreadable, db.Ignored, db.Held, db.Rejected}

// A Reprocessed is a stored callback that was run again.
type Reprocessed struct {
	ID       int64      `json:"id,string"`
	Source   string     `json:"source"`
	Before   db.Outcome `json:"before"`
	Outcome  db.Outcome `json:"outcome"`
	OrderRef string     `json:"order_ref,omitempty"`
	Detail   string     `json:"detail,omitempty"`
}

// A rerun is one pass over stored callbacks.
type rerun struct {
	store   *db.Store
	sources map[string]*config.Source
	done    []Reprocessed
	// seen is needed since a callback can move to an outcome that is still to come.
	seen map[int64]bool
}

// Reprocess translates and records the filter's callbacks again. A rejected one must first pass verification, as of when
// it was received. Those whose source is no longer configured, or whose body was pruned, are left as they are.
func (p *Pipeline) Reprocess(ctx context.Context, cfg *config.Config, filter db.CallbackFilter) (done []Reprocessed, err error) {
	outcomes := Reprocessable
	if filter.Outcome != "" {
		outcomes = []db.Outcome{filter.Outcome}
	}
	r := &rerun{store: p.store, sources: cfg.Sources, seen: map[int64]bool{}}
	for _, filter.Outcome = range outcomes {
		if filter.Outcome == db.Rejected {
			err = forEach(ctx, filter, p.store.Quarantined, r.rejected)
		} else {
			err = forEach(ctx, filter, p.store.Callbacks, r.stored)
		}
		if err != nil {
			break
		}
	}
	return r.done, err
}

func forEach[T any](
	ctx context.Context, filter db.CallbackFilter,
	read func(context.Context, db.CallbackFilter, db.Page) (db.List[T], error), do func(*T) error,
) (err error) {
	for list := (db.List[T]{More: true}); list.More; {
		if list, err = read(ctx, filter, db.Page{After: list.Next}); err != nil {
			return err
		}
		for i := range list.Items {
			if err := do(&list.Items[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *rerun) stored(c *db.Callback) error {
	source := r.sources[c.Source]
	if source == nil || c.Origin != db.FromCallback || c.Pruned || r.seen[c.ID] {
		return nil
	}
	r.seen[c.ID] = true
	message := translate(source, &providers.Request{Service: c.Service, Header: c.Header, Body: []byte(c.Body), ReceivedAt: c.ReceivedAt})
	message.StoredAs = c.ID
	return r.record(c.ID, c.Outcome, message)
}

func (r *rerun) record(id int64, before db.Outcome, message *db.Message) error {
	result, err := r.store.Record(message)
	if err != nil {
		return fmt.Errorf("callback %d: %w", id, err)
	}
	r.done = append(r.done, Reprocessed{id, message.Source.Name, before, result.Outcome, result.OrderRef, result.Detail})
	return nil
}

func (r *rerun) rejected(q *db.Quarantined) error {
	source := r.sources[q.Source]
	if source == nil {
		return nil
	}
	req, why := verifyAgain(source, q)
	if why != nil {
		r.done = append(r.done, Reprocessed{ID: q.ID, Source: q.Source, Before: db.Rejected, Outcome: db.Rejected, Detail: why.Error()})
		return nil //nolint:nilerr // staying rejected is an outcome, and no failure
	}
	// A crash between the two leaves it in the quarantine, where the next run finds it a duplicate.
	if err := r.record(q.ID, db.Rejected, translate(source, req)); err != nil {
		return err
	}
	return r.store.Discharge(q.ID)
}

// verifyAgain rebuilds a rejected request, and returns why it is still not an authentic callback.
func verifyAgain(source *config.Source, q *db.Quarantined) (*providers.Request, error) {
	if q.Body == nil {
		return nil, errors.New("its body was empty, or too large to keep")
	}
	req := &providers.Request{
		Path: cmp.Or(source.PublicPath, source.Path()+q.Service), Service: q.Service, Header: q.Header, Body: q.Body, ReceivedAt: q.ReceivedAt,
	}
	req.From, _ = netip.ParseAddr(q.Sender) // an unknown sender passes no allow-list
	if req.Header == nil {
		req.Header = http.Header{}
	}
	if token := tokenOf(source); q.TokenHash != "" && len(token.Accepted) > 0 {
		salt, _, _ := strings.Cut(q.TokenHash, ":")
		for _, secret := range token.Accepted {
			if hashToken(salt, secret) == q.TokenHash {
				token.Put(req, secret)
			}
		}
		if token.In(req) == "" {
			return nil, errors.New("the token it carried matches no configured secret")
		}
	}
	if err := verify(source, req); err != nil {
		return nil, err
	}
	if responder, ok := source.Provider.(providers.Responder); ok {
		if _, answered := responder.Respond(req); answered {
			return nil, errors.New("it is no callback")
		}
	}
	return req, nil
}
