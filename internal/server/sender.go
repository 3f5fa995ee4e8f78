package server

import (
	"bytes"
	"net/netip"
	"slices"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/sekali/sekali/internal/config"
)

// Sender returns the address that a request came from, or the zero address where a trusted proxy gave an unreadable one.
func Sender(c *fiber.Ctx, proxies config.Networks) netip.Addr {
	peer, _ := netip.AddrFromSlice(c.Context().RemoteIP())
	// The raw block is used because the parsed headers also hold trailers, which a proxy passes on unchecked.
	return behindProxies(peer.Unmap(), c.Request().Header.RawHeaders(), proxies)
}

// behindProxies walks X-Forwarded-For from the right: each proxy appends its own peer, and the sender writes the rest.
func behindProxies(peer netip.Addr, rawHeaders []byte, proxies config.Networks) netip.Addr {
	if !proxies.Contains(peer) {
		return peer
	}
	var hops []string
	for line := range bytes.Lines(rawHeaders) {
		if name, value, _ := bytes.Cut(line, []byte(":")); bytes.EqualFold(name, []byte("X-Forwarded-For")) {
			hops = append(hops, strings.Split(string(value), ",")...)
		}
	}
	for _, hop := range slices.Backward(hops) {
		if peer = parseHop(strings.TrimSpace(hop)); !proxies.Contains(peer) {
			break
		}
	}
	return peer
}

func parseHop(text string) netip.Addr {
	address, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text) // as some load balancers write it
		address = withPort.Addr()
	}
	return address.Unmap().WithZone("")
}
