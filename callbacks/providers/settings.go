package providers

import "fmt"

// Settings are the keys of a source that a provider reads, with every secret resolved.
type Settings struct {
	Environment string   `toml:"environment" validate:"required,oneof=production sandbox"`
	Secrets     []string `toml:"secrets" secret:"true"`

	APIURL      string   `toml:"api_url" validate:"omitempty,http_url"`
	APIKey      string   `toml:"api_key" secret:"true"`
	ClientID    string   `toml:"client_id"`
	MerchantID  string   `toml:"merchant_id"`
	BusinessIDs []string `toml:"business_ids" validate:"dive,required"`
	// RefField names the field that holds the order reference, where a provider has several.
	RefField string `toml:"ref_field"`

	// BI-SNAP. PublicKeys are the provider's; PrivateKey and PartnerID are the merchant's, for look-ups.
	Dialect    string   `toml:"dialect"`
	PublicKeys []string `toml:"public_keys" secret:"true"`
	PrivateKey string   `toml:"private_key" secret:"true"`
	PartnerID  string   `toml:"partner_id"`
	// OpenOrder is the order that takes the payments which name none, such as those to a static QRIS code.
	OpenOrder string `toml:"open_order"`

	// RefMetadata is the key of Stripe's metadata that holds the order reference.
	RefMetadata string `toml:"ref_metadata"`
	// Capture is Adyen's capture mode: automatic or manual.
	Capture       string `toml:"capture"`
	BasicUser     string `toml:"basic_user"`
	BasicPassword string `toml:"basic_password" secret:"true"`

	// These describe a generic source.
	Proof      ProofSettings     `toml:"proof"`
	Fields     FieldSettings     `toml:"fields"`
	Statuses   map[string]string `toml:"statuses"`
	Reply      ReplySettings     `toml:"reply"`
	AmountUnit string            `toml:"amount_unit"`
	Currency   string            `toml:"currency"`
	LiveModes  []string          `toml:"live_modes"`
	UTCOffset  string            `toml:"utc_offset"`
}

// Production reports whether the source takes real money.
func (s Settings) Production() bool { return s.Environment == "production" }

// BaseURL is api_url or, where that is not set, the provider's own address for the environment.
func (s Settings) BaseURL(production, sandbox string) string {
	switch {
	case s.APIURL != "":
		return s.APIURL
	case s.Production():
		return production
	}
	return sandbox
}

// NeedSecrets returns a KeyError if secrets is empty. What says what belongs there.
func (s Settings) NeedSecrets(what string) error {
	if len(s.Secrets) == 0 {
		return BadKey("secrets", "is required: %s", what)
	}
	return nil
}

// A KeyError is a problem with one key of a source. It never quotes a secret.
type KeyError struct {
	Key, Problem string
}

func (e *KeyError) Error() string { return e.Key + ": " + e.Problem }

// BadKey returns a *KeyError.
func BadKey(key, format string, args ...any) error {
	return &KeyError{key, fmt.Sprintf(format, args...)}
}
