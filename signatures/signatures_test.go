package signatures

import (
	"crypto/sha256"
	"errors"
	"strings"
	"testing"
	"time"
)

func causeOf(err error) Cause {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Cause
	}
	return ""
}

func TestCheckGivesTheCause(t *testing.T) {
	// Test case 2 of RFC 4231.
	const mac = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
	sign := func(secret string) []byte {
		return HMAC(sha256.New, secret, []byte("what do ya want "), []byte("for nothing?"))
	}
	for _, c := range []struct {
		text    string
		secrets []string
		want    Cause
	}{
		{mac, []string{"Jefe"}, ""},
		{strings.ToUpper(mac), []string{"the new key", "Jefe"}, ""},
		{mac, []string{"another"}, WrongKey},
		{mac, nil, WrongKey},
		{"", []string{"Jefe"}, Missing},
		{"zz", []string{"Jefe"}, Malformed},
		{mac[:32], []string{"Jefe"}, Malformed},
	} {
		err := Proof{"the proof", c.text}.Check(Hex, c.secrets, sign)
		if causeOf(err) != c.want || err != nil && strings.Contains(err.Error(), "Jefe") {
			t.Errorf("%q under %q: got %v, want cause %q", c.text, c.secrets, err, c.want)
		}
	}
}

func TestCheckToken(t *testing.T) {
	for text, want := range map[string]Cause{"old": "", "new": "", "ol": WrongKey, "older": WrongKey, "": Missing} {
		if got := causeOf(Proof{"the token", text}.CheckToken([]string{"new", "old"})); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestCheckAgeLooksBothWays(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	for offset, want := range map[time.Duration]Cause{
		-300 * time.Second: "", 300 * time.Second: "", -301 * time.Second: Clock, 301 * time.Second: Clock,
	} {
		if got := causeOf(CheckAge(now.Add(offset), now, 5*time.Minute)); got != want {
			t.Errorf("%s: got %q, want %q", offset, got, want)
		}
	}
}
