package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sekali/sekali/db"
)

var pages = []string{"/", "/search", "/search?q=A", orderPath("", "A"), "/exceptions", "/deliveries", "/reports", "/activity"}

func TestTheConsoleIsOffWithoutOperators(t *testing.T) {
	t.Parallel()
	visitor := newSite(t, "").stranger().with("Accept", "text/html")
	for _, path := range append([]string{"/sign-in", "/assets/console.css"}, pages...) {
		visitor.get(path).is(http.StatusNotFound, "about:blank")
	}
}

func TestEveryPageNeedsASessionAndHasAStrictPolicy(t *testing.T) {
	t.Parallel()
	s := newSite(t, operators)
	s.register("A", "1000")
	budi := s.as("budi")
	forged := s.stranger().with("Cookie", strings.Replace(budi.header.Get("Cookie"), "budi", "ana", 1))
	for _, path := range pages {
		holds(t, s.stranger().get(path).is(http.StatusSeeOther).header.Get("Location"), "/sign-in")
		forged.get(path).is(http.StatusSeeOther)
		holds(t, budi.get(path).is(http.StatusOK, "</html>").header.Get("Content-Security-Policy"), "default-src 'none'")
	}
	budi.with("Accept", "text/html").get("/nowhere").is(http.StatusNotFound, "no such page")
	budi.get("/v1/orders").is(http.StatusUnauthorized)
}

func TestActionsAreRefusedToReadersStrangersAndOtherSites(t *testing.T) {
	t.Parallel()
	s := newSite(t, operators)
	s.register("A", "1000")
	s.send(paid("A", "t1", 900))
	ana, budi := s.as("ana"), s.as("budi")
	for _, path := range []string{
		orderPath("/look-up", "A"), orderPath("/deliver", "A"), orderPath("/adjust", "A") + "&type=accept_shortfall",
		fmt.Sprintf("/exceptions/%d/resolve", s.exceptions(db.ExceptionOpen)[0].ID), "/deliveries/retry", "/reports",
		"/search/look-up?q=A",
	} {
		form := []string{"note", "n", "reason", "r", "key", "k", "destination", "app"}
		budi.post(path, form...).is(http.StatusForbidden, "read-only")
		s.stranger().post(path, form...).is(http.StatusUnauthorized)
		ana.with("Sec-Fetch-Site", "same-site").post(path, form...).is(http.StatusForbidden, "another site")
		ana.with("Origin", "https://other.example").post(path, form...).is(http.StatusForbidden, "another site")
	}
	if actions := must(s.Store.Actions(t.Context(), db.Page{})).Items; len(actions) != 2 || len(s.exceptions(db.ExceptionOpen)) != 1 {
		t.Errorf("more happened than two sign-ins: %v", actions)
	}
}

func TestASessionOutlivesARestartButNotItsTokenOrASignOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, operators)
	ana, elsewhere, budi := s.as("ana"), s.as("ana"), s.as("budi")
	ana.post("/sign-out").is(http.StatusSeeOther)
	s.stop()
	s.start(strings.Replace(operators, "budi-token", "new-token", 1))
	elsewhere.get("/").is(http.StatusOK)
	ana.get("/").is(http.StatusSeeOther)
	budi.get("/").is(http.StatusSeeOther)
}

func TestATokenAloneMakesNoCookie(t *testing.T) {
	t.Parallel()
	cookie := newSite(t, operators).as("ana").header.Get("Cookie")
	newSite(t, operators).stranger().with("Cookie", cookie).get("/").is(http.StatusSeeOther)
}

func TestSignInSetsASafeCookieAndStaysOnTheSite(t *testing.T) {
	t.Parallel()
	visitor := newSite(t, operators).stranger().with("X-Forwarded-Proto", "https")
	for next, want := range map[string]string{"/search?q=A": "/search?q=A", "//other.example": "/", "/%5Cother.example": "/", "https://other.example": "/"} {
		header := visitor.post("/sign-in?next="+next, "name", "ana", "token", "ana-token").is(http.StatusSeeOther).header
		if holds(t, header.Get("Set-Cookie"), "HttpOnly", "SameSite=Lax", "secure"); header.Get("Location") != want {
			t.Errorf("next=%s leads to %s", next, header.Get("Location"))
		}
	}
}

func TestFailuresAreThrottledWithoutEndingASession(t *testing.T) {
	t.Parallel()
	s := newSite(t, operators)
	ana := s.as("ana")
	for _, try := range [][2]string{{"ana", ""}, {"ana", "budi-token"}, {"nobody", "ana-token"}, {"", ""}, {markup, "\x00"}} {
		s.stranger().post("/sign-in", "name", try[0], "token", try[1]).is(http.StatusUnauthorized, "do not match")
	}
	s.stranger().post("/sign-in", "name", "ana", "token", "ana-token").is(http.StatusTooManyRequests, "Try again in")
	ana.get("/").is(http.StatusOK)
}
