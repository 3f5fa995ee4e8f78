package money

import (
	"strings"
	"testing"
)

func TestParseIsExact(t *testing.T) {
	for _, c := range []struct {
		text     string
		exponent int
		currency Currency
		want     string
	}{
		{"10000.00", 0, IDR, "10000.00"},
		{"1000000", 2, IDR, "10000.00"},
		{"10000", 0, IDR, "10000.00"},
		{"10000.01", 0, IDR, "10000.01"},
		{"19.990", 0, "USD", "19.99"},
		{"1.5E7", 0, IDR, "15000000.00"},
		{"5e-2", 0, "USD", "0.05"},
		{"500", 2, "ISK", "5"},
		{"1.234", 0, "KWD", "1.234"},
		{"0.000", 0, "JPY", "0"},
		{"007", 0, IDR, "7.00"},
		{"9999999999999.99", 0, IDR, "9999999999999.99"},
	} {
		amount, err := ParseMinor(c.text, c.exponent, c.currency)
		if got := amount.Format(c.currency); err != nil || got != c.want {
			t.Errorf("%s at exponent %d: got %s, %v; want %s", c.text, c.exponent, got, err, c.want)
		}
	}
}

func TestParseNamesWhatIsWrong(t *testing.T) {
	for text, cause := range map[string]string{
		"":                     "not a decimal",
		"-":                    "not a decimal",
		"1,000":                "not a decimal",
		"1.":                   "not a decimal",
		"+1":                   "not a decimal",
		"NaN":                  "not a decimal",
		"1e99999":              "not a decimal",
		"-5":                   "negative",
		"0.001":                "finer",
		"10000000000000":       "too large",
		"99999999999999999999": "too large",
		"1e300":                "too large",
	} {
		if _, err := Parse(text, IDR); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", text, err, cause)
		}
	}
}

func TestFormatKeepsTheSign(t *testing.T) {
	if got := Amount(-5).Label("USD"); got != "USD -0.05" {
		t.Errorf("got %s", got)
	}
}

func TestParseCurrency(t *testing.T) {
	if currency, err := ParseCurrency("idr"); err != nil || currency != IDR {
		t.Errorf("got %s, %v", currency, err)
	}
	if _, err := ParseCurrency("RUPIAH"); err == nil {
		t.Error("RUPIAH was accepted")
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"10000.00", "1e5", "-0", "0.1e-1", "999999999999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		amount, err := Parse(text, IDR)
		if err != nil {
			return
		}
		if again, err := Parse(amount.Format(IDR), IDR); err != nil || again != amount || amount > Max {
			t.Errorf("%q gave %d, then %d, %v", text, amount, again, err)
		}
	})
}
