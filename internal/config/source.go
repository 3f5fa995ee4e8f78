package config

import (
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/catalog"
	"github.com/sekali/sekali/db"
)

// checkSource completes a source and builds its provider.
func (r *reader) checkSource(c *Config, name string, s *Source) {
	prefix := "sources." + name + "."
	r.checkName("sources."+name, name)
	r.checkPrivate(prefix+"api_url", s.APIURL)
	s.Name = name
	s.Ledger = &db.Source{
		Name: name, Merchant: s.Merchant, OpenOrders: s.OpenOrders, OpenOrder: s.OpenOrder,
		RequireOrders: r.merchant(c, prefix+"merchant", s.Merchant).RequireOrders,
		RefPattern:    r.refPattern(prefix+"ref_pattern", s.RefPattern),
	}

	kind, known := catalog.Find(s.ProviderName)
	if !known {
		var names []string
		for _, kind := range catalog.Kinds {
			names = append(names, kind.Name)
		}
		r.fail(prefix+"provider", "must be one of %s", strings.Join(names, ", "))
		return
	}
	for key := range fieldsOf(reflect.TypeFor[providers.Settings]()) {
		// Every source takes api_url, so that one habit keeps any test away from a real provider.
		everyones := key == "environment" || key == "secrets" || key == "api_url"
		if slices.Contains(r.given, prefix+key) && !everyones && !slices.Contains(kind.Keys, key) {
			r.fail(prefix+key, "does not apply to provider %s", kind.Name)
		}
	}
	if s.Confirm == nil {
		s.Confirm = new(kind.UnsignedStatus && s.Production())
	}
	if r.need == WithSecrets {
		r.buildProvider(prefix, kind, s)
	}
	r.checkLookups(prefix, s)
}

func (r *reader) refPattern(key, text string) *regexp.Regexp {
	if text == "" {
		return nil
	}
	pattern, err := regexp.Compile(text)
	if err != nil {
		r.fail(key, "%v", err)
	} else if pattern.NumSubexp() == 0 {
		r.fail(key, "needs a group in brackets around the order reference")
	}
	return pattern
}

func (r *reader) buildProvider(prefix string, kind providers.Kind, s *Source) {
	provider, err := kind.New(s.Settings)
	if err != nil {
		r.failKeys(prefix, err)
		return
	}
	s.Provider = provider
	if _, err := s.Looker(); err != nil && s.Confirms() {
		r.fail(prefix+"confirm", "needs the provider's status API: %v", err)
	}
}

func (r *reader) failKeys(prefix string, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			r.failKeys(prefix, err)
		}
	} else if bad, ok := errors.AsType[*providers.KeyError](err); ok {
		r.fail(prefix+bad.Key, "%s", bad.Problem)
	} else {
		r.fail(prefix+"provider", "%v", err)
	}
}

// Looker returns the source's status API, or says why it has none.
func (s *Source) Looker() (providers.Looker, error) {
	looker, ok := s.Provider.(providers.Looker)
	if !ok {
		return nil, errors.New(s.ProviderName + " has no status API")
	}
	if err := looker.CanLook(); err != nil {
		return nil, err
	}
	return looker, nil
}

// Serves reports whether the source takes requests at a path below its own.
func (s *Source) Serves(service string) bool {
	if router, ok := s.Provider.(providers.Router); ok {
		return router.Serves(service)
	}
	return service == ""
}

// URLs lists what to register at the provider.
func (c *Config) URLs(s *Source) (urls []string) {
	base := strings.TrimRight(c.PublicURL, "/")
	if base == "" {
		base = c.ListenURL()
	}
	if s.PublicPath != "" {
		base += s.PublicPath
	} else {
		base += s.Path()
	}
	if router, ok := s.Provider.(providers.Router); ok {
		for _, service := range router.Services() {
			urls = append(urls, base+service)
		}
	}
	if len(urls) == 0 {
		return []string{base}
	}
	return urls
}

// Texts returns the provider's keys that hold text, by name. Of a list it gives the first entry.
func (s *Source) Texts() map[string]string {
	texts := map[string]string{}
	settings := reflect.ValueOf(s.Settings)
	for key, field := range fieldsOf(settings.Type()) {
		value := settings.FieldByIndex(field.Index)
		if value.Kind() == reflect.Slice && value.Len() > 0 {
			value = value.Index(0)
		}
		if value.Kind() == reflect.String {
			texts[key] = value.String()
		}
	}
	return texts
}
