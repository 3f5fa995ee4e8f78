package server

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/gofiber/fiber/v2"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

// A problem is an error as RFC 9457 writes it.
type problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Field names the parameter or member that is at fault.
	Field string `json:"field,omitempty"`
	// Next is the cursor from which to read the feed on, in place of one that is gone.
	Next string `json:"next,omitempty"`
	// Code names the cause of a 409 or 422.
	Code string `json:"code,omitempty"`
	// Attempt is the one that stands in the way of a claim, and State is its state.
	State   statemachine.AttemptState `json:"state,omitempty"`
	Attempt *view.Attempt             `json:"attempt,omitempty"`
}

func (p *problem) Error() string { return p.Detail }

func refuse(status int, format string, args ...any) *problem {
	return &problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

func badField(field, format string, args ...any) *problem {
	p := refuse(http.StatusBadRequest, field+" "+format, args...)
	p.Field = field
	return p
}

func (s *Server) sendProblem(c *fiber.Ctx, err error) error {
	p, known := errors.AsType[*problem](err)
	refusal, byFiber := errors.AsType[*fiber.Error](err)
	declined, byLedger := errors.AsType[*statemachine.Refusal](err)
	switch {
	case known:
	case byLedger:
		p = s.problemFor(declined)
	case byFiber:
		p = refuse(refusal.Code, "%s", http.StatusText(refusal.Code))
	case errors.Is(err, db.ErrNotFound):
		p = refuse(http.StatusNotFound, "The ledger has no such record for this merchant.")
	default:
		s.Log.Error().Err(err).Str("route", c.Route().Path).Msg("request failed")
		c.Set("Retry-After", retryAfter)
		p = refuse(http.StatusServiceUnavailable, "The database could not be used; the log says why. Try again.")
	}
	return c.Status(p.Status).JSON(p, "application/problem+json")
}
