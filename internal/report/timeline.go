package report

import (
	"slices"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

const (
	maxIntervals = 60
	minute       = 60
	hour         = 60 * minute
	day          = 24 * hour
)

// widths are in seconds. Each is a multiple of the last, so that intervals merge exactly.
var widths = []int64{minute, 5 * minute, 15 * minute, hour, 3 * hour, 6 * hour, day, 7 * day}

// timeline counts messages in intervals, which widen as the time that it covers grows.
type timeline struct {
	width  int64
	counts map[slot]int
}

type slot struct {
	start    int64
	enforced bool
	action   decision.Action
}

func (t *timeline) floor(seconds int64) int64 { return seconds - (seconds%t.width+t.width)%t.width }

func (t *timeline) cover(from, to time.Time) {
	before := t.width
	for t.width == 0 || (t.floor(to.Unix())-t.floor(from.Unix()))/t.width >= maxIntervals {
		if next := slices.IndexFunc(widths, func(w int64) bool { return w > t.width }); next >= 0 {
			t.width = widths[next]
		} else {
			t.width *= 4
		}
	}
	if t.width == before {
		return
	}
	merged := map[slot]int{}
	for s, n := range t.counts {
		s.start = t.floor(s.start)
		merged[s] += n
	}
	t.counts = merged
}

func (t *timeline) add(at time.Time, enforced bool, action decision.Action) {
	if !at.IsZero() {
		t.counts[slot{t.floor(at.Unix()), enforced, action}]++
	}
}

func (t *timeline) intervals(from, to time.Time, enforced bool) []Interval {
	list := []Interval{}
	if t.width == 0 {
		return list
	}
	for start := t.floor(from.Unix()); start <= to.Unix(); start += t.width {
		count := func(action decision.Action) int { return t.counts[slot{start, enforced, action}] }
		list = append(list, Interval{time.Unix(max(start, from.Truncate(time.Minute).Unix()), 0).UTC(), count(decision.Block), count(decision.Redact), count(decision.Warn)})
	}
	return list
}
