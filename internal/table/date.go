package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Years outside these bounds are taken for mistakes.
const minYear, maxYear = 1970, 2200

const dayFirst, monthFirst, yearFirst = "dmy", "mdy", "ymd"

// dateFormat is what is known of the order in which a file writes dates such as 01/02/2026.
type dateFormat struct {
	order                string
	dayFirst, monthFirst bool  // some date can be read only this way
	dotted               bool  // some date or time has dots, which no month-first locale writes
	doubt                error // about the first date that can be read both ways
}

func (f *dateFormat) state(option string) error {
	// Patterns such as DD/MM/YYYY say the same.
	switch order := strings.NewReplacer("yyyy", "y", "yy", "y", "mm", "m", "dd", "d").Replace(Fold(option)); order {
	case "", "auto":
	case dayFirst, monthFirst, yearFirst:
		f.order = order
	default:
		return fmt.Errorf("--date-format %.40q is not known: give dmy, mdy or ymd", option)
	}
	return nil
}

// observe notes what the text shows of the order, and reports whether it can be read both ways.
func (f *dateFormat) observe(text string) (ambiguous bool) {
	if year, _ := leadingDigits(text); len(year) >= 4 {
		return false
	}
	s, ok := splitStamp(text)
	if !ok || !s.needsOrder() {
		return false
	}
	asDay, day := s.in(dayFirst, time.UTC)
	asMonth, month := s.in(monthFirst, time.UTC)
	f.dayFirst, f.monthFirst = f.dayFirst || day && !month, f.monthFirst || month && !day
	f.dotted = f.dotted || s.dotted
	return day && month && !asDay.Equal(asMonth)
}

// settle fixes the order once every date has been observed.
func (f *dateFormat) settle() error {
	switch {
	case f.order != "":
	case f.monthFirst && !f.dayFirst:
		f.order = monthFirst
	case !f.monthFirst && (f.dayFirst || f.dotted):
		f.order = dayFirst
	default:
		return f.doubt
	}
	return nil
}

func ambiguousDate(text string) error {
	return fmt.Errorf("%q could have the day or the month first: give --date-format dmy or mdy", text)
}

func (f *dateFormat) parse(text string, zone *time.Location, from1904 bool) (time.Time, error) {
	moment, ok := parseCount(text, zone, from1904)
	if !ok {
		moment, ok = f.parseWritten(text, zone)
	}
	if !ok || moment.Year() < minYear || moment.Year() > maxYear {
		return time.Time{}, fmt.Errorf("%.40q is not a date, or not in the order of the file's other dates", text)
	}
	return moment, nil
}

func (f *dateFormat) parseWritten(text string, zone *time.Location) (time.Time, bool) {
	s, ok := splitStamp(text)
	if !ok {
		return time.Time{}, false
	}
	if s.zone != "" {
		var err error
		if zone, err = ParseZone(s.zone); err != nil {
			return time.Time{}, false
		}
	}
	if f.order != "" {
		return s.in(f.order, zone)
	}
	// With no order settled, each of the file's dates has only one reading.
	if moment, ok := s.in(dayFirst, zone); ok {
		return moment, true
	}
	return s.in(monthFirst, zone)
}

// parseCount reads a spreadsheet's count of days, or Unix seconds or milliseconds.
func parseCount(text string, zone *time.Location, from1904 bool) (time.Time, bool) {
	const dayDigits, secondDigits, millisecondDigits, daysTo1904 = 5, 10, 13, 1462
	whole, rest := leadingDigits(text)
	if rest != "" && (rest[0] != '.' && rest[0] != ',' || !allDigits(rest[1:])) {
		return time.Time{}, false
	}
	count, _ := strconv.ParseInt(whole, 10, 64) // the lengths below all fit
	switch len(whole) {
	case dayDigits:
		if from1904 {
			count += daysTo1904
		}
		part, _ := strconv.ParseFloat("0"+strings.Replace(rest, ",", ".", 1), 64)
		return time.Date(1899, time.December, 30+int(count), 0, 0, int(math.Round(part*24*60*60)), 0, zone), true
	case secondDigits:
		return time.Unix(count, 0), true
	case millisecondDigits:
		return time.UnixMilli(count), true
	}
	return time.Time{}, false
}
