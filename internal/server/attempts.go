package server

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/orderref"
	"github.com/sekali/sekali/statemachine"
)

const (
	keyHeader      = "Idempotency-Key"
	replayedHeader = "Idempotent-Replayed"
)

func idOf(c *fiber.Ctx) (int64, error) {
	id, err := strconv.ParseInt(c.Params("id"), 10, 64)
	if err != nil || id <= 0 {
		return 0, db.ErrNotFound
	}
	return id, nil
}

func (s *Server) claimAttempt(c *fiber.Ctx, desk orderref.Desk, ref string) error {
	claim := orderref.Claim{Key: c.Get(keyHeader)}
	if err := readBody(c, members{"source": &claim.Source, "channel": &claim.Channel, "replace": &claim.Replace}); err != nil {
		return err
	}
	ruling, err := desk.Claim(ref, claim)
	if refusal, refused := errors.AsType[*statemachine.Refusal](err); refused && ruling.Attempt.ID != 0 {
		if ruling.Wait > 0 {
			c.Set("Retry-After", strconv.Itoa(int((ruling.Wait+time.Second-1)/time.Second)))
		}
		p := s.problemFor(refusal)
		p.State, p.Attempt = ruling.Attempt.State, &ruling.Attempt
		return p
	}
	switch {
	case err != nil:
		return err
	case ruling.Granted:
		c.Status(http.StatusCreated)
	default:
		c.Set(replayedHeader, "true")
	}
	return c.JSON(ruling.Attempt)
}

func (s *Server) storeResult(c *fiber.Ctx, desk orderref.Desk, ref string) error {
	id, err := idOf(c)
	if err != nil {
		return err
	}
	var outcome statemachine.AttemptState
	var response json.RawMessage
	if err := readBody(c, members{"outcome": &outcome, "response": &response}); err != nil {
		return err
	}
	attempt, err := desk.StoreResult(ref, id, outcome, response)
	if err != nil {
		return err
	}
	return c.JSON(attempt)
}

func (s *Server) getAttempt(c *fiber.Ctx, desk orderref.Desk, ref string) error {
	id, err := idOf(c)
	if err != nil {
		return err
	}
	list, err := s.Store.Attempts(c.UserContext(), desk.Merchant, ref, id, db.Page{})
	if err != nil {
		return err
	}
	if len(list.Items) == 0 {
		return db.ErrNotFound
	}
	return c.JSON(list.Items[0])
}

func (s *Server) listAttempts(c *fiber.Ctx, desk orderref.Desk, ref string) error {
	return sendList(c, "attempts", func(page db.Page) (db.List[view.Attempt], error) {
		return s.Store.Attempts(c.UserContext(), desk.Merchant, ref, 0, page)
	})
}
