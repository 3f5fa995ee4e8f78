// Package xendit reads the callbacks of Xendit's payment products, and asks its API about payments.
package xendit

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/sekali/sekali/callbacks/providers"
)

// Kind is Xendit as the configuration knows it.
var Kind = providers.Kind{
	Name: "xendit",
	Keys: []string{"api_url", "api_key", "business_ids", "ref_field"},
	New:  newProvider,
}

// The two references of a Payments v2 event. The payment's own is the default, since a saved payment method keeps one
// reference for every order that it pays.
const (
	paymentRef = "reference_id"
	methodRef  = "payment_method.reference_id"
)

type provider struct {
	settings providers.Settings
	refField string
	redactor redactor
}

func newProvider(settings providers.Settings) (providers.Provider, error) {
	problems := []error{settings.NeedSecrets("the webhook verification token"), checkKeyMode(settings)}
	refField := cmp.Or(settings.RefField, paymentRef)
	if refField != paymentRef && refField != methodRef {
		problems = append(problems, providers.BadKey("ref_field", "must be %q or %q", paymentRef, methodRef))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return &provider{settings, refField, newRedactor(append([]string{settings.APIKey}, settings.Secrets...))}, nil
}

// checkKeyMode keeps test money out of a live ledger: Xendit has one address for both modes, and the key decides.
func checkKeyMode(settings providers.Settings) error {
	otherMode := "xnd_production_"
	if settings.Production() {
		otherMode = "xnd_development_"
	}
	if settings.APIURL == "" && strings.HasPrefix(settings.APIKey, otherMode) {
		return providers.BadKey("api_key", "is a key of Xendit's other mode, and the environment is %s", settings.Environment)
	}
	return nil
}

func (p *provider) Token() providers.Token {
	return providers.Token{Header: "X-Callback-Token", Accepted: p.settings.Secrets}
}

func (p *provider) Verify(req *providers.Request) error {
	proof, err := req.Proof(p.Token().Header)
	if err != nil {
		return err
	}
	return proof.CheckToken(p.settings.Secrets)
}

func (p *provider) Keep(req *providers.Request) providers.Kept {
	return providers.Kept{
		Header: req.Headers("Content-Type", "Webhook-Id", "Api-Version"),
		Body:   p.redactor.redact(req.Body),
	}
}

func (*provider) Reply(_ *providers.Request, verdict providers.Verdict) providers.Reply {
	return verdict.Plain()
}

// isForeign reports whether business_ids rules an account out. A body that names none cannot be ruled out.
func (p *provider) isForeign(business string) bool {
	return business != "" && len(p.settings.BusinessIDs) > 0 && !slices.Contains(p.settings.BusinessIDs, business)
}
