package delivery

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/config"
)

// shortestSecret keeps ordinary words of a URL, such as "hooks", from being taken out of every reply.
const shortestSecret = 8

// newRedactor takes out of a reply whatever secret the request held, since error pages often echo the request.
func newRedactor(d *config.Destination) *strings.Replacer {
	target := d.Target
	password, _ := target.User.Password()
	secrets := slices.Concat(
		[]string{target.RequestURI(), target.RawQuery, target.Hostname(), target.User.Username(), password},
		strings.Split(target.Path, "/"), strings.Split(target.EscapedPath(), "/"),
	)
	if target.User != nil {
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(target.User.Username()+":"+password)))
	}
	for key, values := range target.Query() {
		for _, value := range values {
			secrets = append(secrets, cmp.Or(value, key), url.QueryEscape(value))
		}
	}
	for _, secret := range d.Secrets {
		secrets = append(secrets, strings.TrimPrefix(secret, "whsec_"))
	}
	for _, source := range d.Sources {
		secrets = append(secrets, source.Secrets...)
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // the first match wins
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			pairs = append(pairs, secret, "[redacted]", strings.ReplaceAll(secret, "/", `\/`), "[redacted]")
		}
	}
	return strings.NewReplacer(pairs...)
}
