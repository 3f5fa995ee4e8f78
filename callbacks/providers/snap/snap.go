// Package snap speaks BI-SNAP, Bank Indonesia's open API standard, as the merchant that is notified. Providers differ in
// how they sign and in what their codes mean; each is a row in dialects.
package snap

import (
	"cmp"
	"crypto/rsa"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/signatures"
	"github.com/sekali/sekali/statemachine"
)

// Kind is BI-SNAP as the configuration knows it.
var Kind = providers.Kind{
	Name: "snap",
	Keys: []string{
		"dialect", "public_keys", "client_id", "merchant_id", "ref_field", "open_order",
		"api_url", "private_key", "partner_id",
	},
	New: build,
}

type provider struct {
	settings providers.Settings
	dialect  *dialect
	// services are the dialect's, and the token service where notifications carry a token.
	services   []*service
	publicKeys []*rsa.PublicKey
}

func build(settings providers.Settings) (providers.Provider, error) {
	d := dialects[cmp.Or(settings.Dialect, "standard")]
	if d == nil {
		return nil, providers.BadKey("dialect", "must be one of %s", strings.Join(slices.Sorted(maps.Keys(dialects)), ", "))
	}
	p := &provider{settings: settings, dialect: d, services: d.services}
	if p.takesHMAC() {
		p.services = append(slices.Clip(d.services), accessToken)
	}
	problems := p.missingKeys()
	for i, text := range settings.PublicKeys {
		key, err := signatures.ParsePublicKey(text)
		if err != nil {
			problems = append(problems, providers.BadKey("public_keys", "key %d: %v", i+1, err))
		}
		p.publicKeys = append(p.publicKeys, key)
	}
	if err := statemachine.CheckText(settings.OpenOrder); err != nil {
		problems = append(problems, providers.BadKey("open_order", "%v", err))
	}
	var privateKey *rsa.PrivateKey
	if settings.PrivateKey != "" {
		var err error
		if privateKey, err = signatures.ParsePrivateKey(settings.PrivateKey); err != nil {
			problems = append(problems, providers.BadKey("private_key", "%v", err))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	if d.api != nil {
		return &looker{provider: p, privateKey: privateKey}, nil
	}
	return p, nil
}

func (p *provider) missingKeys() (problems []error) {
	switch d := p.dialect; {
	case !d.rsa:
		problems = append(problems, p.settings.NeedSecrets("the client secret"))
	case len(p.settings.PublicKeys) > 0 || p.takesHMAC():
	case d.hmac:
		problems = append(problems, providers.BadKey("public_keys",
			"is required where the provider signs with RSA; where it signs with a client secret, set secrets"))
	default:
		problems = append(problems, providers.BadKey("public_keys", "is required: the provider's public key"))
	}
	if p.dialect.sharedKey && p.settings.Production() && p.settings.MerchantID == "" {
		problems = append(problems, providers.BadKey("merchant_id",
			"is required: this provider's key also signs other merchants' payments"))
	}
	return problems
}

func (p *provider) takesHMAC() bool { return p.dialect.hmac && len(p.settings.Secrets) > 0 }

func (p *provider) takesRSA() bool { return p.dialect.rsa && len(p.publicKeys) > 0 }

// issuesTokens is false where no key can check a request for one: the provider then gets its tokens elsewhere.
func (p *provider) issuesTokens() bool { return p.takesHMAC() && len(p.publicKeys) > 0 }

// Keep leaves out the bearer token. It names a service that only public_path told, so that the record stands alone.
func (p *provider) Keep(req *providers.Request) providers.Kept {
	path := req.Service
	if s := serviceAt(req.Path, p.services); path == "" && s != nil {
		path = s.path()
	}
	header := req.Headers("Content-Type", headerTimestamp, headerSignature,
		headerPartnerID, headerExternalID, headerChannelID)
	return providers.Kept{Service: path, Header: header, Body: req.Body}
}
