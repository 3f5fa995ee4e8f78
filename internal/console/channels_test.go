package console

import "testing"

func TestProvidersNamesForAChannelShareAColumn(t *testing.T) {
	for channel, want := range map[string]string{
		"bank_transfer": "va", "virtual_account_bca": "va", "echannel": "va", "credit_card": "card", "card": "card",
		"qris_shopeepay": "qris", "gopay": "e-wallet", "cash": "cash", "": "",
	} {
		if got := familyOf(channel); got != want {
			t.Errorf("%q: got %q, want %q", channel, got, want)
		}
	}
}
