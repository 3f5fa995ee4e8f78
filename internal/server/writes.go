package server

import (
	"net/http"
	"sync/atomic"

	"github.com/gofiber/fiber/v2"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/orderref"
	"github.com/sekali/sekali/statemachine"
)

func (s *Server) routeDesk(api fiber.Router) {
	api.Put("/orders/:ref", s.onOrder(s.registerOrder))
	api.Patch("/orders/:ref", s.onOrder(s.amendOrder))
	api.Post("/orders/:ref/cancel", s.onOrder(s.cancelOrder))
	api.Post("/orders/:ref/attempts", s.onOrder(s.claimAttempt))
	api.Get("/orders/:ref/attempts", s.onOrder(s.listAttempts))
	api.Get("/orders/:ref/attempts/:id", s.onOrder(s.getAttempt))
	api.Put("/orders/:ref/attempts/:id/result", s.onOrder(s.storeResult))
	api.Post("/orders/:ref/adjustments", s.onOrder(s.adjustOrder))
	api.Post("/exceptions/:id/resolve", s.resolveException)
	api.Get("/payments", s.findPayments)
}

// Refused counts requests that met the ledger's state, since the process started.
type Refused struct {
	// Conflicts counts the 409s, and Mismatches the 422s.
	Conflicts, Mismatches atomic.Int64
}

func (s *Server) problemFor(refusal *statemachine.Refusal) *problem {
	status := http.StatusBadRequest
	switch refusal.Grounds {
	case statemachine.Blocked:
		status = http.StatusConflict
		s.Refused.Conflicts.Add(1)
	case statemachine.Contradicts:
		status = http.StatusUnprocessableEntity
		s.Refused.Mismatches.Add(1)
	case statemachine.Invalid:
	}
	p := refuse(status, "%s", refusal.Detail)
	p.Field, p.Code = refusal.Field, refusal.Code
	return p
}

func (s *Server) deskOf(c *fiber.Ctx) orderref.Desk {
	return orderref.Desk{Store: s.Store, Config: s.Config(), Merchant: merchantOf(c)}
}

// onOrder makes a handler of a call about the order in the path.
func (s *Server) onOrder(handle func(c *fiber.Ctx, desk orderref.Desk, ref string) error) fiber.Handler {
	return func(c *fiber.Ctx) error {
		ref, err := refOf(c)
		if err != nil {
			return err
		}
		return handle(c, s.deskOf(c), ref)
	}
}

func (s *Server) registerOrder(c *fiber.Ctx, desk orderref.Desk, ref string) error {
	var r orderref.Registration
	if err := readBody(c, members{
		"amount": &decimal{&r.Amount}, "currency": &r.Currency, "open": &r.Open, "source": &r.Source, "expires_at": &r.ExpiresAt,
	}); err != nil {
		return err
	}
	first, err := desk.Register(ref, r, db.Actor{Origin: db.FromShop})
	if err != nil {
		return err
	}
	if first {
		c.Status(http.StatusCreated)
	}
	return s.getOrder(c)
}

func (s *Server) amendOrder(c *fiber.Ctx, desk orderref.Desk, ref string) error {
	var a orderref.Amendment
	if err := readBody(c, members{
		"amount": &decimal{&a.Amount}, "currency": &a.Currency, "source": &removable{&a.Source}, "expires_at": &removable{&a.ExpiresAt},
	}); err != nil {
		return err
	}
	if err := desk.Amend(ref, a, db.Actor{Origin: db.FromShop}); err != nil {
		return err
	}
	return s.getOrder(c)
}

func (s *Server) cancelOrder(c *fiber.Ctx, desk orderref.Desk, ref string) error {
	by := db.Actor{Origin: db.FromShop}
	if err := readBody(c, members{"by": &by.Name, "reason": &by.Reason}); err != nil {
		return err
	}
	if err := s.Store.Cancel(desk.Merchant, ref, by); err != nil {
		return err
	}
	return s.getOrder(c)
}
