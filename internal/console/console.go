// Package console is the operators' web interface: pages rendered on the server, with no script and no outside request.
package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/rs/zerolog"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/statemachine"
)

const (
	pageLength = 50
	// patience bounds the reads and look-ups of one request.
	patience = 25 * time.Second

	contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// A Console answers only while the configuration in force has an operator.
type Console struct {
	config   func() *config.Config
	store    *db.Store
	log      zerolog.Logger
	throttle *throttle
	// reconciling lets one upload run at a time, which bounds their memory and temporary files.
	reconciling sync.Mutex
}

// New returns a console on a ledger. InForce returns the configuration of the moment.
func New(inForce func() *config.Config, store *db.Store, log zerolog.Logger) *Console {
	return &Console{config: inForce, store: store, log: log, throttle: newThrottle()}
}

// Mount adds the console's routes to an app.
func (c *Console) Mount(app *fiber.App) {
	app.Server().HeaderReceived = c.allowUpload
	app.Get("/assets/:name", c.serve(anyone, (*visit).asset))
	app.Get("/sign-in", c.serve(anyone, (*visit).signInForm))
	app.Post("/sign-in", c.serve(anyone, (*visit).signIn))
	app.Post("/sign-out", c.serve(readers, (*visit).signOut))

	app.Get("/", c.serve(readers, (*visit).overview))
	app.Get("/search", c.serve(readers, (*visit).search))
	app.Get("/order", c.serve(readers, (*visit).order))
	app.Get("/callbacks/:id", c.serve(readers, (*visit).callback))
	app.Get("/exceptions", c.serve(readers, (*visit).exceptions))
	app.Get("/deliveries", c.serve(readers, (*visit).deliveries))
	app.Get("/reports", c.serve(readers, (*visit).reports))
	app.Get("/reports/:id", c.serve(readers, (*visit).run))
	app.Get("/reports/:id/workbook", c.serve(readers, (*visit).workbook))
	app.Get("/activity", c.serve(readers, (*visit).activity))

	app.Post("/search/look-up", c.serve(writers, (*visit).lookUpUnknown))
	app.Post("/order/look-up", c.serve(writers, (*visit).lookUp))
	app.Post("/order/deliver", c.serve(writers, (*visit).deliverAgain))
	app.Get("/order/adjust", c.serve(writers, (*visit).adjustForm))
	app.Post("/order/adjust", c.serve(writers, (*visit).adjust))
	app.Post("/exceptions/:id/resolve", c.serve(writers, (*visit).resolve))
	app.Post("/deliveries/retry", c.serve(writers, (*visit).retry))
	app.Post(uploadPath, c.serve(writers, (*visit).upload))
}

// Explain answers with a page where a browser's request reached no route, and reports whether it did.
func (c *Console) Explain(request *fiber.Ctx, err error) bool {
	failure, byFiber := errors.AsType[*fiber.Error](err)
	if !byFiber || len(c.config().Operators) == 0 || strings.HasPrefix(request.Path(), "/v1/") {
		return false
	}
	allowed, answer := readers, refuse(http.StatusNotFound, "There is no such page.")
	switch {
	case failure.Code == http.StatusRequestEntityTooLarge && request.Path() == uploadPath:
		allowed, answer = writers, refuse(failure.Code, "An upload may hold up to %d MiB. Export a shorter period, or ask your "+
			"engineer to run sekali reconcile, which takes larger files.", maxUploadMB)
	case failure.Code != http.StatusNotFound && failure.Code != http.StatusMethodNotAllowed,
		!strings.Contains(request.Get("Accept"), "text/html"):
		return false
	}
	return c.serve(allowed, func(*visit) error { return answer })(request) == nil
}

// An audience is who may use a route.
type audience int

const (
	anyone audience = iota
	readers
	writers
)

// A visit is one request, under one configuration.
type visit struct {
	*Console
	http    *fiber.Ctx
	ctx     context.Context
	cfg     *config.Config
	session *session
	// merchant is the one that the request is narrowed to, or empty.
	merchant string
}

func (c *Console) serve(allowed audience, handle func(*visit) error) fiber.Handler {
	return func(request *fiber.Ctx) error {
		v := &visit{Console: c, http: request, cfg: c.config()}
		if len(v.cfg.Operators) == 0 {
			return fiber.ErrNotFound
		}
		var cancel context.CancelFunc
		v.ctx, cancel = context.WithTimeout(request.UserContext(), patience)
		defer cancel()
		request.Set("Content-Security-Policy", contentPolicy)
		request.Set("X-Content-Type-Options", "nosniff")
		request.Set("X-Frame-Options", "DENY")
		request.Set("Referrer-Policy", "same-origin")
		request.Set("Cache-Control", "no-store")
		err := v.admit(allowed)
		if err == nil {
			err = handle(v)
		}
		if errors.Is(err, errSignedOut) {
			return v.askToSignIn()
		} else if err != nil {
			problem := v.refused(err)
			return v.render("error", http.StatusText(request.Response().StatusCode()), problem)
		}
		return nil
	}
}

// admit is the one gate before every route.
func (v *visit) admit(allowed audience) (err error) {
	origin := &http.Request{Method: v.http.Method(), Host: string(v.http.Request().Host()), URL: &url.URL{}, Header: http.Header{
		"Origin": {v.http.Get("Origin")}, "Sec-Fetch-Site": {v.http.Get("Sec-Fetch-Site")},
	}}
	if new(http.CrossOriginProtection).Check(origin) != nil {
		return refuse(http.StatusForbidden, "This request came from another site, so nothing was done. "+
			"If a proxy stands before the console, it must pass on the Host header.")
	}
	if allowed == anyone {
		return nil
	}
	if v.session, err = v.sessionFor(v.ctx, v.cfg, v.http.Cookies(cookieName)); err != nil {
		return err
	}
	if allowed == writers && v.session.ReadOnly {
		return refuse(http.StatusForbidden, "Your account is read-only, so nothing was changed.")
	}
	if name := v.http.Query("merchant"); name != "" && v.cfg.Merchants[name] == nil {
		return refuse(http.StatusNotFound, "There is no merchant %.64q.", name)
	}
	v.merchant = v.http.Query("merchant")
	return nil
}

func (v *visit) merchants() []string {
	if v.merchant != "" {
		return []string{v.merchant}
	}
	return v.cfg.MerchantNames()
}

func (v *visit) covers(merchant string) bool { return v.merchant == "" || v.merchant == merchant }

func (v *visit) sourceNames() []string {
	return slices.DeleteFunc(v.cfg.SourceNames(), func(name string) bool { return !v.covers(v.cfg.Sources[name].Merchant) })
}

// field returns a field of the posted form. Unlike FormValue, it never takes one from the query.
func (v *visit) field(name string) string {
	return strings.TrimSpace(string(v.http.Request().PostArgs().Peek(name)))
}

// page is the stretch of a list that the query asks for.
func (v *visit) page() db.Page {
	after, _ := strconv.ParseInt(v.http.Query("after"), 10, 64) // anything else is the first page
	return db.Page{After: after, Limit: pageLength, Newest: true}
}

func parseID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id <= 0 {
		return 0, db.ErrNotFound
	}
	return id, nil
}

// A refusal is an error in words for the operator.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// refused gives the response the status of an error, and returns the words to show.
func (v *visit) refused(err error) string {
	r := v.explain(err)
	v.http.Status(r.status)
	return r.text
}

func (v *visit) explain(err error) *refusal {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	if declined, ok := errors.AsType[*statemachine.Refusal](err); ok {
		text := prose(declined.Detail)
		if rest, named := strings.CutPrefix(text, declined.Field+" "); named && fieldLabels[declined.Field] != "" {
			text = fieldLabels[declined.Field] + " " + rest
		}
		return &refusal{http.StatusUnprocessableEntity, text}
	}
	if errors.Is(err, db.ErrNotFound) {
		return refuse(http.StatusNotFound, "The ledger has no such record.")
	}
	v.log.Error().Err(err).Str("route", v.http.Route().Path).Msg("console request failed")
	return refuse(http.StatusServiceUnavailable, "The database could not be used; the service's log says why. Try again in a moment.")
}

// fieldLabels gives the forms' names for the fields that the ledger's refusals name.
var fieldLabels = map[string]string{
	"q": "The search", "amount": "The amount", "currency": "The currency", "reason": "The reason", "note": "The note",
	"to": "The order to move to", "payment_id": "The payment", "paid_at": "The time of payment", "rrn": "The bank reference",
	"channel": "The channel",
}
