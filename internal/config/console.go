package config

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sekali/sekali/internal/table"
)

// An Operator is a person who may sign in to the console.
type Operator struct {
	Token    string `toml:"token" validate:"required" secret:"true"`
	ReadOnly bool   `toml:"read_only"`
}

func (r *reader) checkConsole(c *Config) {
	var err error
	if c.Zone, err = table.ParseZone(cmp.Or(c.Timezone, "Asia/Jakarta")); err != nil {
		r.fail("timezone", "%v", err)
	}
	owners := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Operators)) {
		r.checkName("operators."+name, name)
		token := c.Operators[name].Token
		if owner, taken := owners[token]; taken {
			r.fail("operators."+name+".token", "is also that of operators.%s, so either could act as the other", owner)
		}
		owners[token] = name
	}
}
