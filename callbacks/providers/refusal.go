package providers

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Refusal is the error for a status API that says why it gives no payment only in prose, under any HTTP status.
// A message that holds one of the lower-case keyWords blames the credentials.
func Refusal(status int, message string, keyWords ...string) error {
	text := strings.ReplaceAll(strings.ToLower(message), "_", " ")
	says := func(words string) bool { return strings.Contains(text, words) }
	switch {
	case slices.ContainsFunc(keyWords, says):
		return ErrKeyRefused
	case status == http.StatusNotFound, says("not found"), says("tidak ditemukan"):
		return ErrNotFound
	}
	return fmt.Errorf("the provider answered HTTP %d with no payment: %.120q", status, message)
}

// OtherOrder is the error for an answer that is about another order than the one asked for.
func OtherOrder(ref string) error {
	return fmt.Errorf("the provider's answer is about another order, %.60q", ref)
}
