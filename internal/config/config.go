// Package config reads sekali.toml, and checks it whole, so that every problem is named at once.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/metrics"
)

// Config is a checked configuration. A field tagged secret has had its env: or file: resolved.
type Config struct {
	Listen      string `toml:"listen" validate:"address"`
	AdminListen string `toml:"admin_listen" validate:"address"`
	Database    string `toml:"database" validate:"required"`
	// PublicURL is where providers reach listen. It is only shown, in the URLs to register.
	PublicURL string `toml:"public_url" validate:"omitempty,http_url"`
	LogLevel  string `toml:"log_level" validate:"oneof=debug info warn error"`
	// TrustedProxies may say in X-Forwarded-For where a request came from.
	TrustedProxies []string  `toml:"trusted_proxies"`
	Proxies        Networks  `toml:"-"`
	TLS            TLS       `toml:"tls"`
	Retention      Retention `toml:"retention"`
	Alerts         Alerts    `toml:"alerts"`
	// Secrets lists every secret in the file, so that they can be kept out of what strangers' requests leave behind.
	Secrets []string `toml:"-"`

	Merchants map[string]*Merchant `toml:"merchants" validate:"dive"`
	Sources   map[string]*Source   `toml:"sources" validate:"dive"`

	Destinations map[string]*Destination `toml:"destinations" validate:"dive"`

	Operators map[string]*Operator `toml:"operators" validate:"dive"`
	// Timezone names Zone, in which the console shows times and counts days.
	Timezone string         `toml:"timezone"`
	Zone     *time.Location `toml:"-" validate:"-"`
}

// A Merchant is a tenant.
type Merchant struct {
	APITokens     []string `toml:"api_tokens" secret:"true"`
	RequireOrders bool     `toml:"require_orders"`
	// AttemptLease is read through Lease.
	AttemptLease *time.Duration `toml:"attempt_lease" validate:"omitnil,min=1ms,max=1h"`
}

// A Source is one provider account's endpoint.
type Source struct {
	Merchant     string `toml:"merchant" validate:"required"`
	ProviderName string `toml:"provider" validate:"required"`
	Confirm      *bool  `toml:"confirm"`
	RefPattern   string `toml:"ref_pattern"`
	OpenOrders   bool   `toml:"open_orders"`
	PublicPath   string `toml:"public_path" validate:"omitempty,startswith=/"`
	// LookupAfter is when a silent unpaid order is first looked up.
	LookupAfter time.Duration `toml:"lookup_after"`
	AllowFrom   []string      `toml:"allow_from"`
	providers.Settings

	// Name is its key under sources.
	Name string `toml:"-"`
	// Metrics is set by the service that serves it.
	Metrics *metrics.Source `toml:"-" validate:"-"`
	// Allowed is nil where any address may call.
	Allowed Networks `toml:"-"`
	// Ledger holds the rules by which its payments find their orders.
	Ledger *db.Source `toml:"-" validate:"-"`
	// Provider is nil in a configuration read WithoutSecrets.
	Provider providers.Provider `toml:"-" validate:"-"`
}

// Confirms reports whether a callback that would move money waits for the provider's status API.
func (s *Source) Confirms() bool { return s.Confirm != nil && *s.Confirm }

// Path is where the source is served.
func (s *Source) Path() string { return "/hooks/" + s.Name }

// MerchantNames lists the merchants in order.
func (c *Config) MerchantNames() []string { return slices.Sorted(maps.Keys(c.Merchants)) }

// SourceNames lists the sources in order.
func (c *Config) SourceNames() []string { return slices.Sorted(maps.Keys(c.Sources)) }

// A Need says how much of a configuration its reader uses.
type Need bool

// A command that only reads or writes the ledger runs without the service's secrets at hand.
const (
	WithSecrets    Need = true
	WithoutSecrets Need = false
)

// Load reads and checks a configuration file.
func Load(path string, need Need) (*Config, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no configuration at %s: write one with `sekali init`, or name it with --config", path)
	}
	if err != nil {
		return nil, err
	}
	config, err := Parse(string(text), filepath.Dir(path), need)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

// Parse checks the text of a configuration, whose relative paths start at folder.
func Parse(text, folder string, need Need) (*Config, error) {
	var tree map[string]any
	if err := toml.Unmarshal([]byte(strings.TrimPrefix(text, "\uFEFF")), &tree); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			reason, _, _ := strings.Cut(err.Error(), ": strconv.") // what follows quotes the value, which may be a secret
			return nil, fmt.Errorf("line %d, column %d: %s", line, column, reason)
		}
		return nil, err
	}
	config := &Config{Listen: ":8080", AdminListen: "127.0.0.1:8081", Database: "sekali.db", LogLevel: "info"}
	config.setOperatingDefaults()
	r := &reader{folder: folder, need: need, problems: Problems{}}
	r.decode(tree, config)
	r.check(config)
	if len(r.problems) > 0 {
		return nil, r.problems
	}
	return config, nil
}

// Problems holds what is wrong with each bad key. It never quotes a secret.
type Problems map[string]string

func (p Problems) Error() string {
	var text strings.Builder
	text.WriteString("the configuration cannot be used:")
	for _, key := range slices.Sorted(maps.Keys(p)) {
		fmt.Fprintf(&text, "\n  %s: %s", key, p[key])
	}
	return text.String()
}

// LocalURL is the URL at which this machine reaches one of its own listening addresses.
func LocalURL(address string) string {
	host, port, _ := net.SplitHostPort(address)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}
