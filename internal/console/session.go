package console

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/server"
	"github.com/sekali/sekali/signatures"
)

const (
	cookieName  = "sekali_session"
	sessionLife = 12 * time.Hour
)

var errSignedOut = errors.New("not signed in")

// A session lives in its cookie, signed with a key made from the operator's token. So any node can check it, no secret is
// stored, and a new token ends it. The key also holds the ledger's salt, or made-up cookies could try tokens unthrottled.
type session struct {
	Operator string
	ReadOnly bool
	name     string
	expires  time.Time
}

func (s *session) cookie(token, salt string) string {
	text := s.Operator + ":" + s.name + ":" + strconv.FormatInt(s.expires.Unix(), 10)
	key := signatures.HMAC(sha256.New, token, []byte("sekali console session "+salt))
	return text + ":" + hex.EncodeToString(signatures.HMAC(sha256.New, string(key), []byte(text)))
}

func (c *Console) sessionFor(ctx context.Context, cfg *config.Config, cookie string) (*session, error) {
	parts := strings.SplitN(cookie, ":", 4)
	operator := cfg.Operators[parts[0]]
	if len(parts) != 4 || operator == nil {
		return nil, errSignedOut
	}
	expires, _ := strconv.ParseInt(parts[2], 10, 64) // the signature covers it
	s := &session{Operator: parts[0], ReadOnly: operator.ReadOnly, name: parts[1], expires: time.Unix(expires, 0)}
	salt, err := c.store.SessionSalt(ctx)
	if err != nil {
		return nil, err
	}
	if !hmac.Equal([]byte(s.cookie(operator.Token, salt)), []byte(cookie)) || time.Now().After(s.expires) {
		return nil, errSignedOut
	}
	if ended, err := c.store.SessionEnded(ctx, s.name); err != nil {
		return nil, err
	} else if ended {
		return nil, errSignedOut
	}
	return s, nil
}

func (v *visit) setCookie(value string, expires time.Time) {
	// HTTPS ends at a proxy. Either sign of it can be believed from anyone, as it only makes the cookie stricter.
	secure := strings.HasPrefix(v.http.Get("X-Forwarded-Proto"), "https") || strings.HasPrefix(v.http.Get("Origin"), "https://")
	v.http.Cookie(&fiber.Cookie{
		Name: cookieName, Value: value, Path: "/", Expires: expires, HTTPOnly: true, Secure: secure, SameSite: fiber.CookieSameSiteLaxMode,
	})
}

// askToSignIn sends a visitor to the form, and afterwards back to the page that was asked for.
func (v *visit) askToSignIn() error {
	if v.http.Method() == http.MethodPost {
		v.http.Status(http.StatusUnauthorized)
		return v.showSignIn("", "You are signed out, so nothing was done. Sign in and try again.")
	}
	next := v.http.OriginalURL()
	if next == "/" {
		next = ""
	}
	return v.http.Redirect(link("/sign-in", "next", next), http.StatusSeeOther)
}

var ownPage = regexp.MustCompile(`^/[a-z][a-z0-9/-]*(\?[!-~]*)?$`)

// next is the page that a form asks to go on to, if that is one of the console's.
func (v *visit) next(otherwise string) string {
	if next := v.http.Query("next"); ownPage.MatchString(next) {
		return next
	}
	return otherwise
}

func (v *visit) signInForm() error { return v.showSignIn("", "") }

func (v *visit) showSignIn(name, problem string) error {
	return v.render("sign-in", "Sign in", struct{ Name, Problem, Next string }{name, problem, v.next("")})
}

func (v *visit) signIn() error {
	name, from := v.field("name"), server.Sender(v.http, v.cfg.Proxies)
	operator, known := v.cfg.Operators[name]
	if !known {
		operator = &config.Operator{Token: rand.Text()} // so that an unknown name takes as long
	}
	passed, wait := v.throttle.try(from, time.Now(), func() bool {
		return signatures.Proof{Text: v.field("token")}.CheckToken([]string{operator.Token}) == nil
	})
	if wait > 0 {
		seconds := strconv.Itoa(int(wait/time.Second) + 1)
		v.http.Status(http.StatusTooManyRequests).Set("Retry-After", seconds)
		return v.showSignIn(name, "Too many failed tries from your address. Try again in "+seconds+" seconds.")
	}
	if !passed {
		// The name is left out: people paste tokens into it.
		v.log.Warn().Stringer("from", from).Msg("console sign-in failed")
		v.http.Status(http.StatusUnauthorized)
		return v.showSignIn(name, "That name and token do not match.")
	}
	salt, err := v.store.SessionSalt(v.ctx)
	if err != nil {
		return err
	}
	// A full disk must not keep out the person who comes to look at it.
	if err := v.store.SaveAction(&db.Action{Operator: name, What: "Sign in", Result: "From " + from.String() + "."}); err != nil {
		v.log.Error().Err(err).Str("operator", name).Msg("a console sign-in could not be recorded")
	}
	s := &session{Operator: name, name: rand.Text(), expires: time.Now().Add(sessionLife)}
	v.setCookie(s.cookie(operator.Token, salt), s.expires)
	return v.http.Redirect(v.next("/"), http.StatusSeeOther)
}

func (v *visit) signOut() error {
	v.setCookie("", time.Unix(1, 0))
	if err := v.store.EndSession(v.session.name, v.session.expires); err != nil {
		return err
	}
	if err := v.store.SaveAction(&db.Action{Operator: v.session.Operator, What: "Sign out", Result: "Signed out."}); err != nil {
		return err
	}
	return v.http.Redirect("/sign-in", http.StatusSeeOther)
}
