package callbacks

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
)

const (
	questionsAtOnce = 64
	// lease outlasts one call and its commit, so that only a dead process's questions are taken over.
	lease       = 2 * providers.CallTimeout
	pollEvery   = 500 * time.Millisecond
	giveUpAfter = 7 * 24 * time.Hour
)

type confirmer struct {
	store  *db.Store
	source *config.Source
	looker providers.Looker
	log    zerolog.Logger
}

// Confirm asks a source's status API about its held callbacks, at once and then with back-off, until ctx ends.
// The looker records a Retry-After in the ledger, which then hands out no confirmations, and reports a refused key.
func (p *Pipeline) Confirm(ctx context.Context, source *config.Source, looker providers.Looker) {
	// Whatever goes wrong with the provider goes wrong for every question, and once a minute says enough.
	log := p.log.With().Str("source", source.Name).Logger().Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	c := &confirmer{store: p.store, source: source, looker: looker, log: log}

	wake, stop := p.store.Watch(db.NewConfirmations)
	defer stop()
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	var asking sync.WaitGroup
	defer asking.Wait()
	queue := make(chan *db.Confirmation)
	defer close(queue)
	for range questionsAtOnce {
		asking.Go(func() {
			for held := range queue {
				c.ask(ctx, held)
			}
		})
	}
	for ctx.Err() == nil {
		due := c.claim()
		for _, held := range due {
			queue <- held
		}
		if len(due) == questionsAtOnce {
			continue
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-poll.C:
		}
	}
}

func (c *confirmer) claim() []*db.Confirmation {
	due, err := c.store.ClaimConfirmations(c.source.Name, questionsAtOnce, lease)
	if err != nil {
		c.log.Error().Err(err).Msg("held callbacks cannot be read")
		return nil
	}
	return due
}

func (c *confirmer) ask(ctx context.Context, held *db.Confirmation) {
	answer, err := c.looker.Lookup(ctx, providers.Query{
		Ref: held.Ref, Currency: held.Currency, IDs: held.IDs, Parents: held.Parents, Details: held.Details,
	})
	if ctx.Err() != nil {
		return // its lease ends, or the next start takes it up
	}
	now := time.Now()
	next := nextQuestion(held, now)
	var message *db.Message
	if err == nil {
		message, err = c.source.Ledger.Answer(answer.Observations, answer.Body, now)
	}
	var problem string
	switch slow, slowed := errors.AsType[*providers.SlowDown](err); {
	case err == nil:
		problem, err = c.store.Confirm(held, message, next)
	case slowed:
		problem = err.Error()
		err = c.store.Defer(held, problem, now.Add(slow.Wait))
	case errors.Is(err, providers.ErrKeyRefused):
		// Other confirmations go on: a forged id can draw a refusal from a firewall, and must not hold real payments up.
		err = c.store.Postpone(held, err.Error(), next)
	default:
		problem = err.Error()
		err = c.store.Postpone(held, problem, next)
	}
	if err != nil || problem != "" {
		c.log.Warn().Str("order", held.Ref).Str("detail", problem).Err(err).Msg("a held callback is not confirmed yet")
	}
}

// nextQuestion is when to ask again: soon at first, since a status API can lag behind its callbacks, and in the end never.
func nextQuestion(held *db.Confirmation, now time.Time) time.Time {
	longest := 5 * time.Minute
	switch age := now.Sub(held.HeldAt); {
	case age > giveUpAfter:
		return time.Time{}
	case age > 6*time.Hour:
		longest = time.Hour
	}
	return now.Add(min(time.Second<<min(held.Tries, 12), longest))
}
