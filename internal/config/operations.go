package config

import (
	"crypto/tls"
	"reflect"
	"slices"
	"time"
)

// TLS is how listen gets its certificate: from files, or by ACME. With neither it speaks plain HTTP.
type TLS struct {
	CertFile string `toml:"cert_file"`
	KeyFile  string `toml:"key_file"`
	ACME

	// Certificate is what the files held. It is nil in a configuration read WithoutSecrets.
	Certificate *tls.Certificate `toml:"-" validate:"-"`
}

// ACME says where certificates are ordered. An empty Directory is Let's Encrypt's.
type ACME struct {
	Domains   []string `toml:"acme_domains" validate:"dive,fqdn"`
	Email     string   `toml:"acme_email" validate:"omitempty,email"`
	Directory string   `toml:"acme_directory" validate:"omitempty,http_url"`
	Folder    string   `toml:"acme_folder" validate:"required"`
}

// On reports whether listen speaks HTTPS.
func (t *TLS) On() bool { return t.CertFile != "" || len(t.Domains) > 0 }

// Retention says how long to keep what is bulky and decides nothing.
type Retention struct {
	Bodies        time.Duration `toml:"bodies"`
	DeliveryTries time.Duration `toml:"delivery_tries"`
	Rejected      time.Duration `toml:"rejected"`
}

// Alerts holds the thresholds at which the service opens an exception about itself. Zero turns one off.
type Alerts struct {
	Rejections int `toml:"rejections" validate:"gte=0"`
	FreeDiskMB int `toml:"free_disk_mb" validate:"gte=0,lte=1000000000"`
}

const day = 24 * time.Hour

func (c *Config) setOperatingDefaults() {
	c.TLS.Folder = "acme"
	// Disputes arrive up to eighteen months after a payment, and its callback is then evidence.
	c.Retention = Retention{Bodies: 550 * day, DeliveryTries: 90 * day, Rejected: 14 * day}
	c.Alerts = Alerts{Rejections: 100, FreeDiskMB: 256}
}

func (r *reader) checkTLS(t *TLS) {
	t.Folder = r.path(t.Folder)
	r.checkPrivate("tls.acme_directory", t.Directory)
	switch {
	case (t.CertFile == "") != (t.KeyFile == ""):
		r.fail("tls", "cert_file and key_file go together")
	case t.CertFile != "" && len(t.Domains) > 0:
		r.fail("tls", "takes either cert_file and key_file, or acme_domains")
	case !t.On() && slices.Contains(r.given, "tls"):
		r.fail("tls", "needs cert_file and key_file, or acme_domains")
	case t.CertFile != "" && r.need == WithSecrets:
		certificate, err := tls.LoadX509KeyPair(r.path(t.CertFile), r.path(t.KeyFile))
		if err != nil {
			r.fail("tls.cert_file", "cannot be used with key_file: %v", err)
		}
		t.Certificate = &certificate
	}
}

// KeepFixed gives c the running configuration's values for the keys that only a restart can change, and lists those
// that differed.
func (c *Config) KeepFixed(running *Config) (keys []string) {
	keep := func(key string, next *string, current string) {
		if *next != current {
			keys, *next = append(keys, key), current
		}
	}
	keep("listen", &c.Listen, running.Listen)
	keep("admin_listen", &c.AdminListen, running.AdminListen)
	keep("database", &c.Database, running.Database)
	keep("log_level", &c.LogLevel, running.LogLevel)
	if c.TLS.On() != running.TLS.On() || !reflect.DeepEqual(c.TLS.ACME, running.TLS.ACME) {
		keys, c.TLS = append(keys, "tls"), running.TLS
	}
	return keys
}

// ListenURL is the URL of listen with no proxy before it.
func (c *Config) ListenURL() string {
	switch {
	case len(c.TLS.Domains) > 0:
		return "https://" + c.TLS.Domains[0]
	case c.TLS.On():
		return "https" + LocalURL(c.Listen)[len("http"):]
	}
	return LocalURL(c.Listen)
}
