package console

import (
	"slices"
	"strings"
)

// families groups the providers' many names for a channel, by the words in them. The first that fits decides.
var families = []struct{ name, words string }{
	{"qris", "qris qris2 qrisc qr"},
	{"va", "va virtual bank echannel permata briva bcava bniva mandiriva permatava cimbva bsiva"},
	{"card", "card cards visa mc amex jcb"},
	{"e-wallet", "gopay shopeepay shopee dana ovo linkaja astrapay ewallet emoney"},
	{"retail", "cstore retail alfamart alfamidi alfa indomaret"},
}

// familyOf returns the family of a channel or, where it has none, the channel itself.
func familyOf(channel string) string {
	words := strings.Split(strings.ToLower(channel), "_")
	for _, family := range families {
		if slices.ContainsFunc(strings.Fields(family.words), func(word string) bool { return slices.Contains(words, word) }) {
			return family.name
		}
	}
	return channel
}
