package server

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
)

// Hooks returns the app that providers call. Nothing on it redirects, and it never answers 500.
func (s *Server) Hooks() *fiber.App {
	large := newLargeBodies()
	app := s.newApp(func(c *fiber.Ctx, err error) error {
		if large.done(&c.Request().Header) && errors.Is(err, fiber.ErrRequestEntityTooLarge) {
			return sendReply(c, "", providers.Verdict{Unavailable: true}.Plain())
		}
		if refusal, ok := errors.AsType[*fiber.Error](err); ok && refusal.Code < http.StatusInternalServerError {
			return c.Status(refusal.Code).SendString(http.StatusText(refusal.Code))
		}
		s.Log.Error().Err(err).Msg("callback failed")
		return sendReply(c, "", providers.Verdict{Unavailable: true}.Plain())
	})
	app.Server().HeaderReceived = large.limit
	app.Use(func(c *fiber.Ctx) error {
		defer large.done(&c.Request().Header)
		return s.receive(c)
	})
	return app
}

func (s *Server) receive(c *fiber.Ctx) error {
	path := c.Path()
	below, found := strings.CutPrefix(path, "/hooks/")
	name, _, _ := strings.Cut(below, "/")
	service := strings.TrimRight(below[len(name):], "/")
	cfg := s.Config()
	source := cfg.Sources[name]
	if !found || source == nil || !source.Serves(service) {
		return fiber.ErrNotFound
	}
	if c.Method() != http.MethodPost {
		c.Set("Allow", http.MethodPost)
		return fiber.ErrMethodNotAllowed
	}
	received := time.Now()
	header := http.Header{}
	c.Request().Header.VisitAll(func(name, value []byte) { header.Add(string(name), string(value)) })
	// The body is taken as it came: a proof covers those bytes, and inflating them has no bound.
	outcome, reply := s.Pipeline.Receive(source, &providers.Request{
		Path: cmp.Or(source.PublicPath, path), Query: string(c.Request().URI().QueryString()), Service: service,
		Header: header, Body: c.BodyRaw(), ReceivedAt: received, From: Sender(c, cfg.Proxies),
	})
	source.Metrics.Answered(outcome, reply.Status, time.Since(received))
	return sendReply(c, outcome, reply)
}

func sendReply(c *fiber.Ctx, outcome db.Outcome, reply providers.Reply) error {
	for name := range reply.Header {
		c.Set(name, reply.Header.Get(name))
	}
	if outcome != "" {
		c.Set("Sekali-Outcome", string(outcome))
	}
	if reply.Status == http.StatusServiceUnavailable {
		c.Set("Retry-After", retryAfter)
	}
	c.Set("Content-Type", reply.ContentType)
	c.Set("X-Content-Type-Options", "nosniff")
	return c.Status(reply.Status).Send(reply.Body)
}
