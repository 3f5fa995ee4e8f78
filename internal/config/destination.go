package config

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/statemachine"
)

// A Destination is a URL that is sent one merchant's events.
type Destination struct {
	Merchant    string          `toml:"merchant" validate:"required"`
	URL         string          `toml:"url" validate:"required" secret:"true"`
	Secrets     []string        `toml:"secrets" secret:"true"`
	Events      []string        `toml:"events"`
	RetryAfter  []time.Duration `toml:"retry_after"`
	Timeout     time.Duration   `toml:"timeout"`
	Concurrency int             `toml:"concurrency" validate:"min=0,max=256"`
	Format      string          `toml:"format" validate:"omitempty,oneof=standard original"`
	SourceNames []string        `toml:"sources"`

	// Ledger holds its name, and the types that Events stands for.
	Ledger *db.Destination `toml:"-" validate:"-"`
	// Target and Keys are URL and Secrets, decoded. They are nil in a configuration read WithoutSecrets.
	Target *url.URL `toml:"-" validate:"-"`
	Keys   [][]byte `toml:"-"`
	// Sources holds, by name, those whose callbacks it is relayed.
	Sources map[string]*Source `toml:"-" validate:"-"`
}

// Relays reports whether it gets the providers' own requests in place of events.
func (d *Destination) Relays() bool { return d.Format == "original" }

// defaultRetryAfter spans 79 hours, and jitter only lengthens a wait.
var defaultRetryAfter = []time.Duration{
	5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour,
	2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 6 * time.Hour, 12 * time.Hour, 12 * time.Hour, 12 * time.Hour, 24 * time.Hour,
}

const (
	defaultTimeout     = 15 * time.Second
	defaultConcurrency = 32
	shortestKey        = 16
)

// DestinationNames lists the destinations in order.
func (c *Config) DestinationNames() []string { return slices.Sorted(maps.Keys(c.Destinations)) }

// LedgerDestinations lists the destinations as the ledger knows them.
func (c *Config) LedgerDestinations() (all []*db.Destination) {
	for _, name := range c.DestinationNames() {
		all = append(all, c.Destinations[name].Ledger)
	}
	return all
}

func (r *reader) checkDestination(c *Config, name string, d *Destination) {
	prefix := "destinations." + name + "."
	r.checkName("destinations."+name, name)
	r.merchant(c, prefix+"merchant", d.Merchant)
	d.Timeout, d.Concurrency = cmp.Or(d.Timeout, defaultTimeout), cmp.Or(d.Concurrency, defaultConcurrency)
	if d.RetryAfter == nil {
		d.RetryAfter = defaultRetryAfter
	}
	if d.Events == nil {
		d.Events = []string{"order.*"}
	}
	d.Ledger = &db.Destination{Name: name, Merchant: d.Merchant, Types: r.eventTypes(prefix+"events", d.Events)}
	switch {
	case d.Relays():
		r.checkRelay(c, prefix, d)
	case d.SourceNames != nil:
		r.fail(prefix+"sources", `applies only with format = "original"`)
	case len(d.Secrets) == 0:
		r.fail(prefix+"secrets", "is required: make one with `echo whsec_$(openssl rand -base64 32)`")
	}
	if r.need == WithSecrets {
		r.checkTarget(prefix+"url", d)
		r.decodeKeys(prefix+"secrets", d)
	}
}

// eventTypes lists the types that the patterns match.
func (r *reader) eventTypes(key string, patterns []string) (types []string) {
	known := []string{
		string(statemachine.OrderRestored), string(statemachine.OrderUpdated), string(statemachine.OrderCredited),
		string(statemachine.OrderDebited), string(statemachine.ExceptionOpened),
	}
	for _, status := range statemachine.OrderStatuses {
		known = append(known, "order."+string(status))
	}
	slices.Sort(known)
	if len(patterns) == 0 {
		r.fail(key, `names no event: leave it out for ["order.*"]`)
	}
	for _, pattern := range patterns {
		before := len(types)
		for _, kind := range known {
			if matches, _ := path.Match(pattern, kind); matches {
				types = append(types, kind)
			}
		}
		if len(types) == before {
			r.fail(key, "%q matches none of %s", pattern, strings.Join(known, ", "))
		}
	}
	return types
}

func (r *reader) checkRelay(c *Config, prefix string, d *Destination) {
	if slices.Contains(d.Ledger.Types, string(statemachine.ExceptionOpened)) {
		r.fail(prefix+"events", "no provider sends exception.opened: give alerts a destination of their own")
	}
	d.Sources = map[string]*Source{}
	for name, source := range c.Sources {
		if source.Merchant != d.Merchant || d.SourceNames != nil && !slices.Contains(d.SourceNames, name) {
			continue
		}
		d.Sources[name] = source
		if _, can := source.Provider.(providers.Relayer); !can && source.Provider != nil {
			r.fail(prefix+"format", "the callbacks of sources.%s cannot be relayed, since %s's proof can be neither carried over nor "+
				"made again: name the other sources in this destination's sources key", name, source.ProviderName)
		}
	}
	for _, name := range d.SourceNames {
		if d.Sources[name] == nil {
			r.fail(prefix+"sources", "merchant %s has no [sources.%s]", d.Merchant, name)
		}
	}
	if len(d.Sources) == 0 {
		r.fail(prefix+"sources", "there is no source to relay")
	}
}

// checkTarget never quotes the URL, which may hold a secret.
func (r *reader) checkTarget(key string, d *Destination) {
	target, err := url.Parse(d.URL)
	if err != nil || target.Hostname() == "" || target.Scheme != "http" && target.Scheme != "https" {
		r.fail(key, "must be an http or https URL")
		return
	}
	d.Target = target
	// A relay carries the provider's token, so it goes in the clear only within the shop's own network.
	ip, _ := netip.ParseAddr(target.Hostname())
	if d.Relays() && !ip.IsPrivate() && strings.ContainsAny(target.Hostname(), ".:") {
		r.checkPrivate(key, d.URL)
	}
}

func (r *reader) decodeKeys(key string, d *Destination) {
	for _, secret := range d.Secrets {
		decoded, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		if err != nil || len(decoded) < shortestKey {
			r.fail(key, "each must be whsec_ and the base64 of %d bytes or more: make one with `echo whsec_$(openssl rand -base64 32)`",
				shortestKey)
		}
		d.Keys = append(d.Keys, decoded)
	}
}
