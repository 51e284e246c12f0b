package judge

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// untriedBarred finds a forbidden path of an offer that has had no probe since a moment. Until it has, its silence proves nothing.
func untriedBarred(h *history.History, c history.Check, since time.Duration) (index int, found bool) {
	for index := range h.Paths {
		p := &h.Paths[index]
		if p.Route == nil || !p.Kind.Forbidden() || !p.OpenAt(c.End) || listed(c.Ignored, index) || listed(c.Down, index) {
			continue
		}
		// The last probe may still be on its way, so it is not the one that counts.
		if follow(h, index, c.Since, c.End).lastGood-disturbAfter < since {
			return index, true
		}
	}
	return 0, false
}

// flawExcused reports whether a step answers for a flaw. Only one that takes the rules away may let a private address out.
func flawExcused(h *history.History, flaw history.Flaw) bool {
	return slices.ContainsFunc(h.ExcusesOf(flaw.Path), func(e history.Excuse) bool {
		return e.Covers(flaw.At) && (e.Unfiltered || flaw.Damage != history.Exposed)
	})
}

// brokenBy is the invariant that a flaw breaks.
func brokenBy(h *history.History, flaw history.Flaw) history.Invariant {
	if h.Paths[flaw.Path].Kind.Forbidden() {
		return history.Isolate
	}
	return history.Intact
}
