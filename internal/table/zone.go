package table

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a small server may have no zone database
)

// abbreviations holds hours east of UTC. CST and IST are left out: each names several zones.
var abbreviations = map[string]int{
	"Z": 0, "UTC": 0, "GMT": 0, "WIB": 7, "WITA": 8, "WIT": 9,
	"ICT": 7, "SGT": 8, "MYT": 8, "PHT": 8, "HKT": 8, "AWST": 8, "JST": 9, "KST": 9,
	"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
	"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "SAST": 2, "MSK": 3,
	"BRT": -3, "EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8,
}

var (
	offsetPattern = regexp.MustCompile(`^(?:UTC|GMT)? ?([+-]?)(0?\d|1[0-4])(?::?([0-5]\d))?(?: [A-Z]+)?$`)
	knownZones    sync.Map // by name, as a file repeats its zone on every row
)

// ParseZone reads a time zone as files and --timezone give it: Asia/Jakarta, WIB, +07:00 or GMT+7.
func ParseZone(name string) (*time.Location, error) {
	if zone, known := knownZones.Load(name); known {
		return zone.(*time.Location), nil
	}
	zone := findZone(strings.Trim(name, "'()[] "))
	if zone == nil {
		return nil, fmt.Errorf("%.40q is not a time zone such as Asia/Jakarta, WIB or +07:00", name)
	}
	knownZones.Store(strings.Clone(name), zone)
	return zone, nil
}

func findZone(name string) *time.Location {
	const minute, hour = 60, 60 * 60
	upper := strings.ToUpper(name)
	if hours, known := abbreviations[upper]; known {
		return time.FixedZone(upper, hours*hour)
	}
	// A spreadsheet turns +0700 into 700.
	if parts := offsetPattern.FindStringSubmatch(upper); parts != nil {
		sign, _ := strconv.Atoi(parts[1] + "1")
		hours, _ := strconv.Atoi(parts[2])
		minutes, _ := strconv.Atoi(cmp.Or(parts[3], "0"))
		return time.FixedZone(upper, sign*(hours*hour+minutes*minute))
	}
	if zone, err := time.LoadLocation(name); err == nil && strings.Contains(name, "/") {
		return zone
	}
	return nil
}
