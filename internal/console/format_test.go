package console

import (
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/money"
)

func TestAmountsAreWrittenAsTheirCurrencyIsAndReadBack(t *testing.T) {
	for _, c := range []struct {
		amount   money.Amount
		currency money.Currency
		want     string
	}{
		{15000000, "IDR", "Rp 150.000"}, {150000050, "IDR", "Rp 1.500.000,50"}, {123400, "USD", "US$1,234.00"},
		{1500, "JPY", "¥1,500"}, {1255, "KWD", "KWD 1.255"}, {5, "EUR", "€0.05"},
	} {
		text := writeSum(big.NewInt(int64(c.amount)), c.currency)
		back, err := readAmount(text, c.currency)
		if strings.ReplaceAll(text, hardSpace, " ") != c.want || back != c.amount.Format(c.currency) {
			t.Errorf("%s is written %q and read back as %q, %v", c.want, text, back, err)
		}
	}
}

func TestTheThrottleCountsASubscriberOnceAndForgives(t *testing.T) {
	throttle, now, from := newThrottle(), time.Now(), netip.MustParseAddr("2001:db8::1")
	for range freeFailures {
		from = from.Next()
		throttle.try(from, now, func() bool { return false })
	}
	right := func() bool { return true }
	passed, wait := throttle.try(from.Next(), now, right)
	if later, _ := throttle.try(from, now.Add(wait), right); passed || wait != failureCost || !later {
		t.Errorf("passed at once: %v; after %v: %v", passed, wait, later)
	}
}
