package providers

import (
	"testing"
	"time"
)

func TestParseTimeReadsEachSpelling(t *testing.T) {
	want := time.Date(2027, 1, 1, 17, 30, 0, 0, time.UTC)
	for _, text := range []string{
		"2027-01-02 00:30:00", "2027-01-02T00:30:00", "2027-01-02 00:30:00.000", "2027-01-01T17:30:00.000Z",
		"2027-01-02T00:30:00+07:00", "2027-01-02T01:30:00+0800", "2027-01-02 02:30:00+09:00", "20270101T173000Z",
		"1798824600", "1798824600000",
	} {
		if got := ParseTime(text, Jakarta); !got.Equal(want) || got.Location() != time.UTC {
			t.Errorf("%q gave %v", text, got)
		}
	}
}

func TestParseTimeGuessesNothing(t *testing.T) {
	for _, text := range []string{
		"", "0", "0000000000", "-798824600", "soon", "2027-01-02", "02/01/2027 00:30:00", "2027-02-30 00:00:00",
		"0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "9999-12-31 23:59:59",
	} {
		if got := ParseTime(text, Jakarta); !got.IsZero() {
			t.Errorf("%q gave %v", text, got)
		}
	}
}
