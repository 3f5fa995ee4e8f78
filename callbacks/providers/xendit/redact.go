package xendit

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
)

const (
	redacted = "[redacted]"
	// A made-up token shorter than this could be part of a reference by chance, so only a whole string counts as it.
	shortSecret = 8
)

// tokenField finds the field that repeats the token, whichever token it holds and even if the body ends inside it.
var tokenField = regexp.MustCompile(`("callback_authentication_token"\s*:\s*")(?:[^"\\]|\\.)*`)

// A redactor takes secrets out of a body. It works on the bytes, so that a body need not be valid JSON.
type redactor []secret

type secret struct {
	plain, replacement []byte
	// spellings also matches the secret with any of its characters escaped as JSON allows.
	spellings *regexp.Regexp
}

func newRedactor(secrets []string) (r redactor) {
	for _, text := range secrets {
		if text == "" {
			continue
		}
		var pattern strings.Builder
		for _, char := range text {
			fmt.Fprintf(&pattern, `(?:\\u(?i:%04x)|`, char)
			if strings.ContainsRune(`/\"`, char) {
				pattern.WriteString(`\\?`)
			}
			pattern.WriteString(regexp.QuoteMeta(string(char)) + ")")
		}
		quote := ""
		if len(text) < shortSecret {
			quote = `"`
		}
		spellings := regexp.MustCompile(quote + pattern.String() + quote)
		r = append(r, secret{[]byte(text), []byte(quote + redacted + quote), spellings})
	}
	return r
}

func (r redactor) redact(body []byte) []byte {
	body = tokenField.ReplaceAll(body, []byte("${1}"+redacted))
	for _, s := range r {
		if bytes.Contains(body, s.plain) || bytes.ContainsRune(body, '\\') {
			body = s.spellings.ReplaceAllLiteral(body, s.replacement)
		}
	}
	return body
}
