package console

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/sekali/sekali/db"
)

// A period is a choice of how far back the overview looks.
type period struct {
	Key, Label string
	// The chart has so many bars of so many hours, and names every so many.
	bars, hours, labelEvery int
	layout                  string
	// days is how many days of money are listed.
	days int
}

var periods = []period{
	{"", "7 days", 28, 6, 4, "Mon", 7},
	{"24h", "24 hours", 24, 1, 4, "15:04", 2},
	{"30d", "30 days", 30, 24, 6, "2 Jan", 30},
}

// starts returns when each bar begins by the clock on the wall, oldest first.
func (p period) starts(now time.Time) []time.Time {
	last := now.Hour() - now.Hour()%p.hours
	if p.hours > 1 {
		last = 24 - p.hours // whole days, as in the table of money
	}
	starts := make([]time.Time, p.bars)
	for i := range starts {
		starts[i] = time.Date(now.Year(), now.Month(), now.Day(), last-(p.bars-1-i)*p.hours, 0, 0, 0, now.Location())
	}
	return starts
}

// stacking is the order of outcomes from the foot of a bar.
var stacking = []db.Outcome{db.Applied, db.Duplicate, db.Stale, db.Ignored, db.Held, db.Conflict, db.Unreadable, db.Rejected}

// A chart is stacked bars. Its places are percentages, so that it fills any width while its text keeps its size.
type chart struct {
	Total  int
	Legend []segment
	Grid   []gridLine
	Bars   []bar
}

type gridLine struct {
	Count int
	Y     string
}

type bar struct {
	X, Width, Label, Summary string
	Segments                 []segment
}

type segment struct {
	Outcome   db.Outcome
	Count     int
	Y, Height string
}

func newChart(p period, starts []time.Time, counts []db.CallbackCount) chart {
	var c chart
	byBar, heights, totals := make([]map[db.Outcome]int, len(starts)), make([]int, len(starts)), map[db.Outcome]int{}
	for i := range byBar {
		byBar[i] = map[db.Outcome]int{}
	}
	for _, count := range counts {
		i := max(sort.Search(len(starts), func(i int) bool { return starts[i].After(count.Hour) })-1, 0)
		byBar[i][count.Outcome] += count.Count
		heights[i] += count.Count
		totals[count.Outcome] += count.Count
		c.Total += count.Count
	}
	for _, outcome := range stacking {
		if totals[outcome] > 0 {
			c.Legend = append(c.Legend, segment{Outcome: outcome, Count: totals[outcome]})
		}
	}
	step := gridStep(slices.Max(heights))
	top := max((slices.Max(heights)+step-1)/step, 1) * step
	for count := 0; count <= top; count += step {
		c.Grid = append(c.Grid, gridLine{count, percent(top-count, top)})
	}
	for i, start := range starts {
		b := stack(byBar[i], top)
		b.X, b.Width, b.Summary = percent(10*i+1, 10*len(starts)), percent(8, 10*len(starts)), start.Format("Mon 2 Jan, 15:04: ")+b.Summary
		if i%p.labelEvery == 0 {
			b.Label = start.Format(p.layout)
		}
		c.Bars = append(c.Bars, b)
	}
	return c
}

func stack(counts map[db.Outcome]int, top int) (b bar) {
	var said []string
	height := 0
	for _, outcome := range stacking {
		if count := counts[outcome]; count > 0 {
			height += count
			said = append(said, number(count)+" "+string(outcome))
			b.Segments = append(b.Segments, segment{outcome, count, percent(top-height, top), percent(count, top)})
		}
	}
	b.Summary = strings.Join(said, ", ")
	return b
}

// gridStep is the smallest round step that reaches the highest bar in four.
func gridStep(highest int) int {
	for power := 1; ; power *= 10 {
		for _, step := range []int{power, 2 * power, 5 * power} {
			if 4*step >= highest {
				return step
			}
		}
	}
}

func percent(part, whole int) string { return fmt.Sprintf("%.2f%%", 100*float64(part)/float64(whole)) }
