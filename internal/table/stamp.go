package table

import (
	"strconv"
	"strings"
	"time"
)

// months holds the English and Indonesian names, whole and short.
var months = func() map[string]int {
	table := map[string]int{}
	for i, names := range []string{
		"january januari", "february februari pebruari", "march maret mrt", "april", "may mei", "june juni", "july juli",
		"august agustus agt ags agst", "september sept", "october oktober", "november nopember", "december desember",
	} {
		for name := range strings.FieldsSeq(names) {
			table[name], table[name[:3]] = i+1, i+1
		}
	}
	return table
}()

// fillers are the words in a date that say nothing: weekdays, ordinal endings and what leads to the time.
const fillers = " monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun" +
	" senin selasa rabu kamis jumat sabtu minggu sen sel rab kam jum sab min st nd rd th of t at pukul jam "

// A stamp is a written date taken apart, before the order of its day and month is known.
type stamp struct {
	date   [3]string
	clock  [4]int // hour, minute, second, nanosecond
	zone   string
	dotted bool
}

func splitStamp(text string) (s stamp, ok bool) {
	if len(text) > maxValueBytes {
		return s, false
	}
	rest := expandCompact(text)
	for i := range s.date {
		if s.date[i], rest = nextWord(skipFillers(rest)); s.date[i] == "" {
			return s, false
		}
		s.dotted = s.dotted || i == 0 && strings.HasPrefix(rest, ".")
	}
	if clock := skipFillers(rest); clock != "" && isDigit(clock[0]) {
		if rest, ok = s.readClock(clock); !ok {
			return s, false
		}
	}
	s.zone = strings.TrimSpace(rest)
	return s, true
}

// expandCompact puts the marks into 20260131, 20260131101112 and 20260131T101112.
func expandCompact(text string) string {
	digits, rest := leadingDigits(text)
	if len(digits) != 8 && len(digits) != 14 {
		return text
	}
	date := digits[:4] + "-" + digits[4:6] + "-" + digits[6:8]
	if clock, zone := leadingDigits(digits[8:] + strings.TrimPrefix(rest, "T")); len(clock) == 6 {
		return date + " " + clock[:2] + ":" + clock[2:4] + ":" + clock[4:] + zone
	}
	return date + text[8:]
}

// nextWord takes a run of digits, or of letters in lower case.
func nextWord(text string) (word, rest string) {
	if word, rest = leadingDigits(text); word != "" {
		return word, rest
	}
	end := 0
	for end < len(text) && 'a' <= text[end]|0x20 && text[end]|0x20 <= 'z' {
		end++
	}
	return strings.ToLower(text[:end]), text[end:]
}

func skipFillers(text string) string {
	for {
		text = strings.TrimLeft(text, " -/.,'\u00a0")
		word, rest := nextWord(text)
		if word == "" || isDigit(word[0]) || !strings.Contains(fillers, " "+word+" ") {
			return text
		}
		text = rest
	}
}

func (s *stamp) readClock(text string) (rest string, ok bool) {
	read := 0
	for {
		digits, after := leadingDigits(text)
		switch {
		case read == 3:
			digits = (digits + "000000000")[:9]
		case len(digits) > 2:
			return "", false
		}
		s.clock[read], _ = strconv.Atoi(digits)
		read, text = read+1, after
		if read == len(s.clock) || len(text) < 2 || strings.IndexByte(":.,", text[0]) < 0 || !isDigit(text[1]) {
			break
		}
		s.dotted = s.dotted || read == 1 && text[0] == '.'
		text = text[1:]
	}
	text = strings.TrimLeft(text, " \u00a0\u202f")
	half, after := nextWord(text)
	if half != "am" && half != "pm" {
		return text, read > 1
	}
	hour := s.clock[0]
	if s.clock[0] %= 12; half == "pm" {
		s.clock[0] += 12
	}
	return after, hour <= 12
}

// needsOrder reports whether the date is all numbers and does not begin with a whole year.
func (s stamp) needsOrder() bool {
	return len(s.date[0]) <= 2 && isDigit(s.date[0][0]) && isDigit(s.date[1][0])
}

// in returns the moment, if there is such a one. The order counts only where the date leaves it open.
func (s stamp) in(order string, zone *time.Location) (time.Time, bool) {
	d, m, y := s.date[0], s.date[1], s.date[2]
	switch {
	case months[d] != 0, order == monthFirst && s.needsOrder():
		d, m = m, d
	case len(d) == 4, order == yearFirst && len(y) <= 2:
		d, y = y, d
	}
	day, _ := strconv.Atoi(d) // a word gives 0, which is refused below
	month, named := months[m]
	if !named {
		month, _ = strconv.Atoi(m)
	}
	year, err := strconv.Atoi(y)
	if len(y) == 2 {
		year += 2000
		if year >= minYear+100 {
			year -= 100
		}
	}
	moment := time.Date(year, time.Month(month), day, s.clock[0], s.clock[1], s.clock[2], s.clock[3], zone)
	_, sameMonth, sameDay := moment.Date()
	return moment, err == nil && int(sameMonth) == month && sameDay == day && s.clock[1] < 60 && s.clock[2] < 60
}
