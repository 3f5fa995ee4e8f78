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
