package config

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-playground/validator/v10"
)

var safeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// check completes a decoded configuration, and finds what is wrong with it.
func (r *reader) check(c *Config) {
	r.checkTags(c)
	if c.Database != "" {
		r.checkDatabase(c)
	}
	if c.Listen == c.AdminListen && !strings.HasSuffix(c.Listen, ":0") {
		r.fail("admin_listen", "must differ from listen: the API is not for providers")
	}
	r.checkAddresses(c)
	r.checkTLS(&c.TLS)
	r.checkMerchants(c)
	r.checkConsole(c)
	for name, source := range c.Sources {
		r.checkSource(c, name, source)
	}
	for name, destination := range c.Destinations {
		r.checkDestination(c, name, destination)
	}
}

func (r *reader) checkName(key, name string) {
	if !safeName.MatchString(name) {
		r.fail(key, "a name may hold up to 64 letters, digits, dots, dashes and underscores, and starts with a letter or digit")
	}
}

func (r *reader) checkMerchants(c *Config) {
	if len(c.Merchants) == 0 {
		r.fail("merchants", "there must be at least one, such as [merchants.shop]")
	}
	owners := map[string]string{}
	for _, name := range c.MerchantNames() {
		r.checkName("merchants."+name, name)
		for _, token := range c.Merchants[name].APITokens {
			if owner, taken := owners[token]; taken && owner != name {
				r.fail("merchants."+name+".api_tokens", "shares a token with merchants.%s, so a request could be either's", owner)
			}
			owners[token] = name
		}
	}
}

// merchant returns the merchant that a key names, or an empty one after recording that there is none.
func (r *reader) merchant(c *Config, key, name string) *Merchant {
	if c.Merchants[name] == nil {
		r.fail(key, "there is no [merchants.%s]", name)
		return &Merchant{}
	}
	return c.Merchants[name]
}

// checkPrivate refuses an address that would carry a key across a network in the clear.
func (r *reader) checkPrivate(key, address string) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" || parsed.Hostname() == "localhost" {
		return
	}
	if ip, err := netip.ParseAddr(parsed.Hostname()); err != nil || !ip.IsLoopback() {
		r.fail(key, "must be https, unless it is on this machine: requests to it carry a key")
	}
}

// checkTags applies the validate tags.
func (r *reader) checkTags(c *Config) {
	const embedded = "~"
	validate := validator.New()
	validate.RegisterTagNameFunc(func(field reflect.StructField) string {
		if field.Anonymous {
			return embedded
		}
		key, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
		return key
	})
	_ = validate.RegisterValidation("address", func(field validator.FieldLevel) bool { // fails only for an empty tag
		_, port, _ := net.SplitHostPort(field.Field().String())
		_, err := strconv.ParseUint(port, 10, 16)
		return err == nil
	})
	failures, _ := errors.AsType[validator.ValidationErrors](validate.Struct(c))
	toKey := strings.NewReplacer("."+embedded, "", "[", ".", "]", "")
	for _, failure := range failures {
		r.fail(toKey.Replace(strings.TrimPrefix(failure.Namespace(), "Config.")), "%s", explain(failure))
	}
}

func explain(failure validator.FieldError) string {
	switch failure.Tag() {
	case "required":
		return "is required"
	case "oneof":
		return "must be one of " + strings.Join(strings.Fields(failure.Param()), ", ")
	case "address":
		return `must be an address with a port, such as ":8080" or "127.0.0.1:8081"`
	case "http_url":
		return "must be an http or https URL"
	case "startswith":
		return "must start with " + failure.Param()
	case "min", "gte":
		return "must be at least " + failure.Param()
	case "max", "lte":
		return "must be at most " + failure.Param()
	}
	return "is not a valid " + failure.Tag()
}
