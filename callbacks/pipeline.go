// Package callbacks is the pipeline that a provider's request goes through: verify, translate, record, acknowledge.
// All but the recording happens before the ledger's one writer is asked for.
package callbacks

import (
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/signatures"
)

// A Pipeline takes callbacks into one ledger.
type Pipeline struct {
	store *db.Store
	log   zerolog.Logger
	// noisy is for lines that a stranger can cause, which must not fill a disk.
	noisy      zerolog.Logger
	quarantine *quarantine
}

// NewPipeline returns a pipeline.
func NewPipeline(store *db.Store, log zerolog.Logger) *Pipeline {
	return &Pipeline{store, log, log.Sample(&zerolog.BurstSampler{Burst: 100, Period: 10 * time.Second}), newQuarantine()}
}

// Receive handles one request, and returns its outcome and the provider's reply. A success reply means that the request
// is on disk. The outcome is empty where it could not be stored, or was no callback.
func (p *Pipeline) Receive(source *config.Source, req *providers.Request) (db.Outcome, providers.Reply) {
	provider := source.Provider
	if err := verify(source, req); err != nil {
		return db.Rejected, p.reject(source, req, err)
	}
	if responder, ok := provider.(providers.Responder); ok {
		if reply, answered := responder.Respond(req); answered {
			return "", reply
		}
	}
	result, err := p.store.Record(translate(source, req))
	if err != nil {
		p.noisy.Error().Str("source", source.Name).Err(err).Msg("callback not stored; the provider is asked to send it again")
		return "", provider.Reply(req, providers.Verdict{Unavailable: true})
	}
	var line *zerolog.Event
	switch result.Outcome {
	case db.Conflict, db.Unreadable:
		line = p.noisy.Warn()
	case db.Ignored:
		line = p.noisy.Info()
	default:
		line = p.log.Debug()
	}
	line.Str("source", source.Name).Str("outcome", string(result.Outcome)).Str("order", result.OrderRef).
		Str("detail", result.Detail).Msg("callback")
	return result.Outcome, provider.Reply(req, providers.Verdict{})
}

func verify(source *config.Source, req *providers.Request) error {
	if source.Allowed != nil && !source.Allowed.Contains(req.From) {
		return signatures.Fail(signatures.Address, "its sender, %s, is not in allow_from; behind a proxy, set trusted_proxies", req.From)
	}
	return source.Provider.Verify(req)
}

// reject logs why a request is not authentic and quarantines it, and returns a reply that does not say why.
func (p *Pipeline) reject(source *config.Source, req *providers.Request, why error) providers.Reply {
	rejection := db.Rejection{At: req.ReceivedAt, Detail: why.Error()}
	if failure, ok := errors.AsType[*signatures.Failure](why); ok {
		rejection.Cause = string(failure.Cause)
	}
	p.noisy.Warn().Str("source", source.Name).Str("outcome", string(db.Rejected)).Stringer("from", req.From).
		Str("cause", rejection.Cause).Str("detail", rejection.Detail).Msg("callback rejected")
	p.quarantine.add(source, req, rejection)
	return source.Provider.Reply(req, providers.Verdict{Rejection: why})
}

// translate turns an authentic request into a message for the ledger. One that is not understood is still stored.
func translate(source *config.Source, req *providers.Request) *db.Message {
	kept := source.Provider.Keep(req)
	message := &db.Message{
		Source: source.Ledger, Origin: db.FromCallback, ReceivedAt: req.ReceivedAt, Unconfirmed: source.Confirms(),
		Service: kept.Service, Header: kept.Header, Body: kept.Body,
	}
	if message.Body == nil {
		message.Body = []byte{}
	}
	var err error
	if message.Items, err = readItems(source.Provider, req); err != nil {
		message.Unreadable = err.Error()
	}
	return message
}

func readItems(provider providers.Provider, req *providers.Request) (items []db.Item, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			items, err = nil, fmt.Errorf("internal error: %v", cause)
		}
	}()
	read, err := provider.Translate(req)
	if err == nil && len(read) == 0 {
		return nil, errors.New("it reports nothing")
	}
	// One bad item does not keep the others of its callback from being booked.
	for _, item := range read {
		if item.Ignore == "" {
			if problem := item.Check(); problem != nil {
				err = problem
				continue
			}
		}
		items = append(items, db.Item(item))
	}
	return items, err
}
