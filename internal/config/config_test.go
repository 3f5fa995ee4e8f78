package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const oneSource = `
[merchants.shop]
[sources.pay]
merchant = "shop"
provider = "midtrans"
`

func TestEveryProblemIsListedByItsKey(t *testing.T) {
	t.Setenv("SEKALI_BLANK", " ")
	_, err := Parse(`
listen = "8080"
admin_listen = 8081
log_level = "loud"
public_url = "pay.example"
databse = "x.db"

[merchants.a]
api_tokens = ["hush-shared"]
require_orders = "yes"
[merchants.b]
api_tokens = ["hush-shared"]
[merchants."c d"]
api_tokens = "hush-not-a-list"

[sources.one]
merchant = "nobody"
provider = "midtrans"
secrets = ["hush-key", ""]
ref_pattern = "no group"
api_url = "http://gateway.example/hush"
capture = "manual"
secret = "hush-misspelt"
lookup_after = "soon"

[sources.two]
provider = "midtranz"
environment = "live"
secrets = ["env:SEKALI_BLANK"]
api_key = "file:missing"
ref_pattern = "("
public_path = "pay"

[sources.three]
merchant = "a"
provider = "xendit"
environment = "sandbox"
secrets = ["hush-token"]
confirm = true

[sources.four]
merchant = "a"
provider = "adyen"
environment = "sandbox"
secrets = ["hush-not-hex"]
`, t.TempDir(), WithSecrets)
	problems, _ := errors.AsType[Problems](err)
	want := map[string]string{
		"listen": "with a port", "admin_listen": "text in quotes", "log_level": "one of debug", "public_url": "URL",
		"databse":                    "not a known key",
		"merchants.a.require_orders": "true or false", "merchants.b.api_tokens": "shares a token with merchants.a",
		"merchants.c d": "a name may hold", "merchants.c d.api_tokens": "a list",
		"sources.one.merchant": "no [merchants.nobody]", "sources.one.environment": "required",
		"sources.one.secrets": "empty secret", "sources.one.ref_pattern": "needs a group", "sources.one.api_url": "https",
		"sources.one.capture": "does not apply", "sources.one.secret": "not a known key", "sources.one.lookup_after": "time",
		"sources.two.merchant": "required", "sources.two.provider": "one of midtrans", "sources.two.environment": "one of production",
		"sources.two.secrets": "SEKALI_BLANK", "sources.two.api_key": "missing", "sources.two.ref_pattern": "parsing regexp",
		"sources.two.public_path": "start with /",
		"sources.three.confirm":   "status API",
		"sources.four.secrets":    "hex", "sources.four.capture": "manual",
	}
	for key, words := range want {
		if !strings.Contains(problems[key], words) || !strings.Contains(err.Error(), "\n  "+key+": ") {
			t.Errorf("%s: got %q, want it to say %q", key, problems[key], words)
		}
	}
	if len(problems) != len(want) || strings.Contains(err.Error(), "hush") {
		t.Errorf("want %d problems and no secret, got %d: %v", len(want), len(problems), err)
	}
}

func TestASyntaxErrorGivesItsLineAndNoSecret(t *testing.T) {
	const digits = "7391046582"
	for _, value := range []string{
		"hush" + digits, `"hush` + digits, digits + digits + digits, "0x" + digits + digits, digits + "e999", digits + "-hush",
		`"hush\q` + digits + `"`, "1." + digits + ".hush",
	} {
		_, err := Parse("[merchants.shop]\napi_tokens = ["+value+"]\n", "", WithSecrets)
		if err == nil || !strings.HasPrefix(err.Error(), "line 2") || strings.Contains(err.Error(), "hush") || strings.Contains(err.Error(), digits) {
			t.Errorf("%s: got %v", value, err)
		}
	}
}

func TestSecretsAndPathsStartAtTheFilesFolder(t *testing.T) {
	t.Setenv("SEKALI_NEW_KEY", "from-env")
	folder := t.TempDir()
	for name, text := range map[string]string{
		"old.key":     "from-file\r\n",
		"sekali.toml": "\uFEFF" + oneSource + `environment = "sandbox"` + "\n" + `secrets = ["env:SEKALI_NEW_KEY", "file:old.key", "as-written"]`,
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cfg, err := Load(filepath.Join(folder, "sekali.toml"), WithSecrets)
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(cfg.Sources["pay"].Secrets, " "); got != "from-env from-file as-written" {
		t.Errorf("the secrets are %s", got)
	}
	if cfg.Database != filepath.Join(folder, "sekali.db") || cfg.AdminListen != "127.0.0.1:8081" {
		t.Errorf("the defaults are %s and %s", cfg.Database, cfg.AdminListen)
	}
}

func TestConfirmationIsOnByDefaultOnlyInProduction(t *testing.T) {
	for keys, want := range map[string]bool{
		`environment = "production"`: true, `environment = "sandbox"`: false,
		"environment = \"production\"\nconfirm = false": false, "environment = \"sandbox\"\nconfirm = true": true,
	} {
		// The secret is not set, which a reader of the ledger does not mind.
		cfg, err := Parse(oneSource+keys+"\nsecrets = [\"env:SEKALI_UNSET\"]", "", WithoutSecrets)
		if err != nil || cfg.Sources["pay"].Confirms() != want {
			t.Errorf("%s: want confirm %t, with error %v", keys, want, err)
		}
	}
}
