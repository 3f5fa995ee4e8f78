// Package server is sekali's HTTP: the listener for providers, and the one for the shop. It hands plain values to the rest.
package server

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/gofiber/fiber/v2/middleware/recover"
	"github.com/rs/zerolog"

	"github.com/sekali/sekali/callbacks"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
)

const (
	// MaxBody is the largest request body taken.
	MaxBody = 1 << 20

	readTimeout = 10 * time.Second
	retryAfter  = "5"
)

// A Server holds what the handlers use.
type Server struct {
	// Config returns the configuration in force.
	Config   func() *config.Config
	Store    *db.Store
	Pipeline *callbacks.Pipeline
	Log      zerolog.Logger
	// Ready returns nil if a callback could be stored now.
	Ready   func() error
	Metrics http.Handler
	// Refused counts the API's 409s and 422s.
	Refused Refused
}

// newApp returns an app with every limit set, as Fiber has none by default. Fail answers an error.
func (s *Server) newApp(fail fiber.ErrorHandler) *fiber.App {
	noisy := s.Log.Sample(&zerolog.BurstSampler{Burst: 20, Period: 10 * time.Second})
	app := fiber.New(fiber.Config{
		DisableStartupMessage:        true,
		Immutable:                    true,
		CaseSensitive:                true,
		DisablePreParseMultipartForm: true,
		EnableTrustedProxyCheck:      true,
		BodyLimit:                    MaxBody,
		ReadBufferSize:               16 << 10,
		Concurrency:                  16384,
		ReadTimeout:                  readTimeout,
		WriteTimeout:                 30 * time.Second,
		IdleTimeout:                  75 * time.Second,
		ErrorHandler: func(c *fiber.Ctx, err error) error {
			tooLarge := errors.Is(err, fiber.ErrRequestEntityTooLarge)
			if tooLarge || errors.Is(err, fiber.ErrRequestHeaderFieldsTooLarge) {
				noisy.Warn().Str("from", c.IP()).Err(err).Msg("request refused")
			}
			if err = fail(c, err); tooLarge {
				replyAndLinger(c)
			}
			return err
		},
	})
	app.Use(recover.New())
	return app
}

// replyAndLinger answers a request whose body is still arriving. Closing at once would reset the connection, and the
// sender would see that instead of the answer.
func replyAndLinger(c *fiber.Ctx) {
	conn := c.Context().Conn()
	defer conn.Close()
	c.Response().SetConnectionClose()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	if _, err := c.Response().WriteTo(conn); err == nil {
		_, _ = io.CopyN(io.Discard, conn, 32*MaxBody)
	}
}
