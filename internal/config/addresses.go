package config

import (
	"net/netip"
	"slices"
)

// Networks is a list of addresses and ranges.
type Networks []netip.Prefix

// Contains reports whether any of the networks holds the address. None holds the zero address.
func (n Networks) Contains(address netip.Addr) bool {
	return slices.ContainsFunc(n, func(network netip.Prefix) bool { return network.Contains(address) })
}

func (r *reader) networks(key string, texts []string) (networks Networks) {
	for _, text := range texts {
		network, err := netip.ParsePrefix(text)
		if address, notOne := netip.ParseAddr(text); notOne == nil {
			network, err = address.Unmap().Prefix(address.Unmap().BitLen())
		}
		if err != nil {
			r.fail(key, `%q is not an address or a range, such as "203.0.113.7" or "10.0.0.0/8"`, text)
		}
		networks = append(networks, network)
	}
	return networks
}

func (r *reader) checkAddresses(c *Config) {
	c.Proxies = r.networks("trusted_proxies", c.TrustedProxies)
	if slices.ContainsFunc(c.Proxies, func(network netip.Prefix) bool { return network.Bits() == 0 }) {
		r.fail("trusted_proxies", "must not hold every address: any sender could then name its own")
	}
	for name, source := range c.Sources {
		key := "sources." + name + ".allow_from"
		if source.Allowed = r.networks(key, source.AllowFrom); source.AllowFrom != nil && source.Allowed == nil {
			r.fail(key, "is empty, which would refuse every callback; leave it out to allow any address")
		}
	}
}
