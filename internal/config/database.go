package config

import (
	"strings"

	"github.com/sekali/sekali/db"
)

// checkDatabase resolves the ledger's location. What is not a path may hold a password, so it is never quoted.
func (r *reader) checkDatabase(c *Config) {
	switch c.Database = r.resolve("database", c.Database); {
	case db.IsPostgres(c.Database):
	case strings.Contains(c.Database, ":/") && strings.ContainsAny(c.Database, "@?") || strings.Contains(c.Database, "://"):
		r.fail("database", "must be the path of a SQLite file, or a URL that starts with postgres://")
	default:
		c.Database = r.path(c.Database)
	}
}

// Secret resolves a flag's value as a secret in the file is resolved.
func Secret(flag, text string) (string, error) {
	r := &reader{problems: Problems{}}
	if text = r.resolve(flag, text); len(r.problems) > 0 {
		return "", r.problems
	}
	return text, nil
}
