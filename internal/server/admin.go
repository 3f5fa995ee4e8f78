package server

import (
	"net/http"
	"strings"

	"github.com/gofiber/fiber/v2"
	"github.com/gofiber/fiber/v2/middleware/adaptor"

	"github.com/sekali/sekali/signatures"
)

// Pages are what people see on the admin listener.
type Pages interface {
	Mount(app *fiber.App)
	// Explain answers an error that is theirs to answer, and reports whether it was.
	Explain(c *fiber.Ctx, err error) bool
}

// Admin returns the app that the shop, its people and its monitoring call.
func (s *Server) Admin(pages Pages) *fiber.App {
	app := s.newApp(func(c *fiber.Ctx, err error) error {
		if pages.Explain(c, err) {
			return nil
		}
		return s.sendProblem(c, err)
	})
	app.Get("/metrics", adaptor.HTTPHandler(s.Metrics))
	app.Get("/healthz", func(c *fiber.Ctx) error { return c.SendString("ok\n") })
	app.Get("/readyz", func(c *fiber.Ctx) error {
		if err := s.Ready(); err != nil {
			return err
		}
		return c.SendString("ok\n")
	})

	app.Get("/openapi.json", sendOpenAPI)

	api := app.Group("/v1", s.authenticate)
	api.Get("/orders", s.listOrders)
	api.Get("/orders/:ref", s.getOrder)
	api.Get("/orders/:ref/payments", s.listPayments)
	api.Get("/orders/:ref/timeline", s.listTimeline)
	api.Get("/events", s.listEvents)
	api.Get("/exceptions", s.listExceptions)
	s.routeDesk(api)
	pages.Mount(app)
	return app
}

type merchantKey struct{}

// authenticate finds the merchant whose token the request bears.
func (s *Server) authenticate(c *fiber.Ctx) error {
	c.Set("Cache-Control", "no-store")
	if scheme, token, _ := strings.Cut(c.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		proof := signatures.Proof{Name: "the token", Text: strings.TrimSpace(token)}
		for name, merchant := range s.Config().Merchants {
			if proof.CheckToken(merchant.APITokens) == nil {
				c.Locals(merchantKey{}, name)
				return c.Next()
			}
		}
	}
	c.Set("WWW-Authenticate", "Bearer")
	return refuse(http.StatusUnauthorized, "Send one of the merchant's api_tokens as Authorization: Bearer <token>.")
}

func merchantOf(c *fiber.Ctx) string {
	name, _ := c.Locals(merchantKey{}).(string)
	return name
}
