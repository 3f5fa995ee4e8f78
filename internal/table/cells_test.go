package table

import (
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/money"
)

// Each case is a currency, a value, and what else stands in the file. An empty want is a refusal.
var amountCases = map[string]string{
	"IDR|150.000": "150000.00", "IDR|150,000": "150000.00", "IDR|1.500.000,00": "1500000.00",
	"IDR|1,500,000.00": "1500000.00", "IDR|Rp 150.000,-": "150000.00", "IDR|Rp.150.000": "150000.00",
	"IDR|-Rp150.000": "-150000.00", "IDR|(1.500,50)": "-1500.50", "IDR|1500-": "-1500.00", "IDR|1 500 000": "1500000.00",
	"IDR|287,490.00 DB": "-287490.00", "IDR|150000.000": "150000.00", "EUR|.11": "0.11", "EUR|−7,5 €": "-7.50",
	"USD|1,500|9.50": "1500.00", "USD|25.000|0.120": "25.00", "JPY|1,500": "1500", "KWD|1.500|0.25": "1.500",
	"KWD|1.500": "", "USD|25.000": "", "IDR|150.000|9.50": "", "IDR|$10": "", "IDR|1.5E+07": "", "IDR|1.50.000": "",
	"IDR|10k": "", "IDR|10%": "", "IDR|--5": "", "USD|0.001": "", "IDR|1.500,000.00": "", "IDR|99999999999999999": "",
}

func TestAmounts(t *testing.T) {
	for input, want := range amountCases {
		fields := strings.Split(input, "|")
		currency, format := money.Currency(fields[0]), numberFormat{}
		for _, text := range fields[1:] {
			format.observe(text)
		}
		amount, err := format.parse(fields[1], currency)
		if (err != nil) != (want == "") || err == nil && amount.Format(currency) != want {
			t.Errorf("%s: got %s, %v, want %q", input, amount.Format(currency), err, want)
		}
	}
}

// The cases are read in Jakarta and given in UTC.
var dateCases = map[string]string{
	"2026-08-02 00:30:00": "2026-08-01 17:30:00", "2026-08-02T00:30:00.046Z": "2026-08-02 00:30:00",
	"2026-08-02T00:30:00-02:30": "2026-08-02 03:00:00", "2026/8/2": "2026-08-01 17:00:00",
	"20260802T073000": "2026-08-02 00:30:00", "30/08/26 13.05.09": "2026-08-30 06:05:09",
	"8/30/2026 12:05 AM": "2026-08-29 17:05:00", "Aug 2nd, 2026 at 1:05:09 PM GMT+8": "2026-08-02 05:05:09",
	"Minggu, 2 Agustus 2026 pukul 09.00 WITA": "2026-08-02 01:00:00", "02-Okt-26": "2026-10-01 17:00:00",
	"31 Oct 2026, 00:18:22": "2026-10-30 17:18:22", "46236,5": "2026-08-02 05:00:00", "1785630600": "2026-08-02 00:30:00",
	"2026-02-30": "", "2026-08-02 24:00": "", "2026-08-02 10:61": "", "2026-08-02 13:00 PM": "", "2 Foo 2026": "",
	"2026-08-02 10:00 CST": "", "150": "", "00:54.0": "", "0001-01-01": "",
}

func TestDates(t *testing.T) {
	jakarta, err := ParseZone("Asia/Jakarta")
	must(t, err)
	for text, want := range dateCases {
		moment, err := new(dateFormat).parse(text, jakarta, false)
		if got := moment.UTC().Format(time.DateTime); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%s: got %s, %v, want %q", text, got, err, want)
		}
	}
}

func FuzzAmount(f *testing.F) {
	for input := range amountCases {
		f.Add(strings.Split(input, "|")[1])
	}
	f.Fuzz(func(t *testing.T, text string) {
		var format numberFormat
		format.observe(text)
		amount, err := format.parse(text, money.IDR)
		if err != nil {
			return
		}
		if again, err := format.parse(amount.Format(money.IDR), money.IDR); err != nil || again != amount {
			t.Errorf("%q is %d, which reads back as %d, %v", text, amount, again, err)
		}
	})
}

func FuzzDate(f *testing.F) {
	for text := range dateCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var format dateFormat
		format.observe(text)
		moment, err := format.parse(text, time.UTC, false)
		if err != nil {
			return
		}
		if again, err := format.parse(moment.Format(time.RFC3339Nano), time.UTC, false); err != nil || !again.Equal(moment) {
			t.Errorf("%q is %s, which reads back as %s, %v", text, moment, again, err)
		}
	})
}
