package judge

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// stuckFor is how long a path must have been down before a flush, and up after it, for the flush to count as its cure.
const stuckFor = time.Second

// blameCache takes a failure back if a flush of the switches' caches ended it. A cache only repeats the tables, so
// those were right. When they came right is not known, so it is no pass either.
func blameCache(h *history.History, c history.Check, f Finding) Finding {
	if f.Verdict != reports.Fail || f.Open {
		return f
	}
	// A held connection comes back when its own timer says.
	broken := slices.DeleteFunc(slices.Clone(f.Broken), func(index int) bool { return h.Paths[index].Kind == history.HeldTCP })
	stuckAt := func(at time.Duration) bool {
		return slices.ContainsFunc(broken, func(index int) bool {
			t := follow(h, index, c.Since, at)
			return t.down() && t.lastLost-t.gaps[len(t.gaps)-1].began >= stuckFor
		})
	}
	flush := c.CacheFlush
	if flush == nil || !stuckAt(flush.From) {
		f.Stuck = flush == nil && stuckAt(c.End)
		return f
	}
	seen := true
	for _, index := range broken {
		t := follow(h, index, flush.To, flush.Watched)
		if t.lastLost > flush.To {
			return f
		}
		seen = seen && t.lastGood > flush.To
	}
	if f.Open = !seen || flush.Watched < flush.To+stuckFor; f.Open {
		return f
	}
	return f.with(reports.Error, "%s, until the lab dropped the cached flows of OVS %s, whose userspace datapath can keep a wrong one. "+
		"That is mended in 3.1.3", f.Reason, flush.Version)
}
