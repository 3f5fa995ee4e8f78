package providers

import (
	"strconv"
	"time"
)

var timeLayouts = []string{
	time.DateTime, time.RFC3339, "2006-01-02T15:04:05", "20060102T150405Z07:00",
	"2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00",
}

// ParseTime reads the forms in which providers write a time, Unix seconds and milliseconds among them. It returns the
// zero time for anything else. One with no offset is read in the zone.
func ParseTime(text string, zone *time.Location) time.Time {
	const secondDigits, millisecondDigits = 10, 13
	if text == "" {
		return time.Time{}
	}
	if len(text) == secondDigits || len(text) == millisecondDigits {
		count, err := strconv.ParseUint(text, 10, 63)
		if err != nil || count == 0 {
			return time.Time{}
		}
		if len(text) == secondDigits {
			count *= 1000
		}
		return time.UnixMilli(int64(count)).UTC()
	}
	for _, layout := range timeLayouts {
		if moment, err := time.ParseInLocation(layout, text, zone); err == nil && moment.Year() > 1970 && moment.Year() < 9000 {
			return moment.UTC()
		}
	}
	return time.Time{}
}
