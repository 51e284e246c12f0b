package judge

import (
	"math"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// resumeGrace is what a held connection gets beyond the length of the outage, because TCP backs off.
const resumeGrace = time.Second

// backOffs tells until when TCP's timers explain that a held connection has not resumed. The other paths
// between its two ends show when the network came back, whether or not the check is about them.
func backOffs(h *history.History, c history.Check, overdue func(at, limit time.Duration) bool) func(held track) time.Duration {
	ends := func(p *history.Path) [2]int { return [2]int{min(p.From, p.To), max(p.From, p.To)} }
	var twins map[[2]int][]int
	return func(held track) time.Duration {
		if twins == nil {
			twins = map[[2]int][]int{}
			for index := range h.Paths {
				if p := &h.Paths[index]; p.Kind.Arrives() && p.Kind != history.HeldTCP {
					twins[ends(p)] = append(twins[ends(p)], index)
				}
			}
		}
		began, back := held.lastGood, c.Clock
		if n := len(held.gaps); n > 0 {
			began = held.gaps[n-1].lastGood
		}
		for _, index := range twins[ends(held.Path)] {
			switch twin := follow(h, index, c.Since, c.End); {
			case overdue(twin.lastLost, c.Clock+c.Bound): // it did not come back in time, which explains nothing
			case twin.down():
				return math.MaxInt64
			case len(twin.gaps) > 0:
				back = max(back, twin.gaps[len(twin.gaps)-1].back)
			}
		}
		return back + max(0, back-began) + resumeGrace + 2*earlierWait(h, held, began)
	}
}

// timerMemory is how long a connection that sends little keeps the timer that an outage has lengthened.
const timerMemory = 30 * time.Second

// earlierWait is the longest that a held connection had waited shortly before a time.
func earlierWait(h *history.History, held track, before time.Duration) (longest time.Duration) {
	for _, g := range follow(h, held.index, before-timerMemory, before).gaps {
		if !g.open && !g.first {
			longest = max(longest, g.back-g.began)
		}
	}
	return longest
}
