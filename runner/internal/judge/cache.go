package judge

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

const (
	// stuckFor is how long a path must have been down before a flush, and up after it, for the flush to count as its cure.
	stuckFor = time.Second
	// A wrong cached flow may take only some of a path's probes. After the flush it must then lose none for lullTimes as long
	// as in any of its last lulls. One that loses at random does so less than once in a thousand times.
	lulls, lullTimes = 8, 5
	longestLull      = 1500 * time.Millisecond
)

// blameCache takes a failure back if a flush of the switches' caches ended it. A cache only repeats the tables, so
// those were right. When they came right is not known, so it is no pass either.
func blameCache(h *history.History, c history.Check, f Finding) Finding {
	if f.Verdict != reports.Fail || f.Open {
		return f
	}
	// A held connection comes back when its own timer says.
	broken := slices.DeleteFunc(slices.Clone(f.Broken), func(index int) bool { return h.Paths[index].Kind == history.HeldTCP })
	proofAt := func(at time.Duration) (proof time.Duration) {
		for _, index := range broken {
			proof = max(proof, follow(h, index, c.Since, at).proofOfCure(at))
		}
		return proof
	}
	flush := c.CacheFlush
	if flush == nil {
		f.Stuck = proofAt(c.End) > 0
		return f
	}
	proof, seen := proofAt(flush.From), true
	if proof == 0 {
		return f
	}
	for _, index := range broken {
		t := follow(h, index, flush.To, flush.Watched)
		if t.lastLost > flush.To {
			return f
		}
		seen = seen && t.lastGood > flush.To
	}
	if f.Open = !seen || flush.Watched < flush.To+proof; f.Open {
		return f
	}
	return f.with(reports.Error, "%s, until the lab dropped the cached flows of OVS %s, whose userspace datapath can keep a wrong one. "+
		"That is mended in 3.1.3", f.Reason, flush.Version)
}

// proofOfCure is how long a path must lose nothing to show that its trouble ended at a time. It is zero if the path was in no steady trouble then.
func (t track) proofOfCure(at time.Duration) time.Duration {
	gaps := slices.DeleteFunc(slices.Clone(t.gaps), func(g gap) bool { return g.lossless })
	if t.down() && t.lastLost-gaps[len(gaps)-1].began >= stuckFor {
		return stuckFor
	}
	if len(gaps) <= lulls {
		return 0
	}
	var lull time.Duration
	for i := len(gaps) - lulls; i < len(gaps); i++ {
		lull = max(lull, gaps[i].began-gaps[i-1].lastLost)
	}
	if lull > longestLull || at-t.lastLost > 2*lull {
		return 0
	}
	return max(stuckFor, lullTimes*lull)
}
