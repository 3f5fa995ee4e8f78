package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/sekali/sekali/callbacks/providers/generic"
	"github.com/sekali/sekali/internal/config"
)

// providerKeys holds the keys that each provider needs beside its secret. BI-SNAP is measured with HMAC.
var providerKeys = map[string]map[string]string{
	"midtrans": nil,
	"xendit":   nil,
	"snap":     {"dialect": "standard"},
	"doku":     {"client_id": "BRN-1"},
	"duitku":   {"merchant_id": "D0001"},
	"tripay":   nil,
	"stripe":   nil,
	"adyen":    {"capture": "automatic", "merchant_id": "ShopECOM"},
}

func (r *run) providers() {
	for _, provider := range slices.Sorted(maps.Keys(providerKeys)) {
		keys, text := providerKeys[provider], ""
		for key, value := range keys {
			text += fmt.Sprintf("%s = %q\n", key, value)
		}
		r.print("New callbacks: "+provider, r.median(r.fresh(source(provider, "sandbox", text)), func(p *process) result {
			return load(p.listen, requests(provider, keys, newNotices(r.callbacks/2)), "applied")
		}))
	}
	r.print("New callbacks: generic", r.median(r.fresh(source("generic", "sandbox", "")+genericTables), func(p *process) result {
		keys := generic.SampleKeys(must(config.Load(filepath.Join(p.Dir, "sekali.toml"), config.WithSecrets)).Sources["generic"].Settings)
		return load(p.listen, requests("generic", keys, newNotices(r.callbacks/2)), "applied")
	}))
}

const genericTables = `
amount_unit = "major"
proof = { type = "hmac", header = "X-Signature", hash = "sha256", encoding = "hex" }
fields = { ref = ["data.ref"], id = ["data.id"], status = ["data.status"], amount = ["data.amount"], currency = ["data.currency"] }
statuses = { success = "paid" }
`
