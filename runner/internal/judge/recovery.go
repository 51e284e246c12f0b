package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// recovery is how the paths that must be up came back. Held connections have no part in it.
type recovery struct {
	// The last path came back between notBefore and notAfter.
	notBefore, notAfter time.Duration
	// estimate is the best figure for that moment.
	estimate, resolution time.Duration
	// disruptions are the times in which any path may have been down, in order and apart.
	disruptions []gap
}

func recoveryOf(h *history.History, c history.Check, up []track) recovery {
	r := recovery{notBefore: c.Clock, notAfter: c.Clock, estimate: c.Clock, resolution: h.Lab.Period}
	var all []gap
	for _, t := range up {
		if t.Kind == history.HeldTCP {
			continue
		}
		if t.Opened > c.Clock && !t.Kind.OnDemand() { // its workload was created on the clock
			all = append(all, gap{lastGood: c.Since, lasted: t.Opened, back: t.Opened})
		}
		for _, g := range t.gaps {
			if counts(h, c, g) {
				all = append(all, g)
			}
		}
	}
	for _, g := range all {
		r.notBefore, r.notAfter = max(r.notBefore, g.lasted), max(r.notAfter, g.back)
		if !g.coarse && !g.open && g.back > r.estimate {
			r.estimate, r.resolution = g.back, max(g.back-g.lasted, h.Lab.Period)
		}
	}
	if r.notBefore > r.estimate+h.Lab.Period { // a path in rotation was the last
		r.estimate, r.resolution = r.notAfter, max(r.notAfter-r.notBefore, h.Lab.Period)
	}
	slices.SortFunc(all, func(a, b gap) int { return cmp.Compare(a.lastGood, b.lastGood) })
	for _, g := range all {
		if n := len(r.disruptions); n > 0 && g.lastGood <= r.disruptions[n-1].back {
			last := &r.disruptions[n-1]
			last.lasted, last.back, last.lossless = max(last.lasted, g.lasted), max(last.back, g.back), last.lossless && g.lossless
		} else {
			r.disruptions = append(r.disruptions, g)
		}
	}
	return r
}

// counts reports whether a gap stands against convergence. A mere delay does where the fault caused
// it. Later ones come with any busy machine.
func counts(h *history.History, c history.Check, g gap) bool {
	return !g.lossless || g.first || g.lastGood <= c.Clock+h.Lab.Period && !g.coarse
}

// relapse finds a disruption that came after the network had recovered and held.
func (r recovery) relapse(c history.Check) (recovered time.Duration, again gap, found bool) {
	for i := 1; i < len(r.disruptions) && c.Hold > 0; i++ {
		before, again := r.disruptions[i-1], r.disruptions[i]
		if before.back > c.Clock && again.lastGood-before.back >= c.Hold && !again.lossless {
			return before.back, again, true
		}
	}
	return 0, gap{}, false
}
