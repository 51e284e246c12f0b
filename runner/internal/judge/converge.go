package judge

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

const (
	// resumeGrace is what a held connection gets beyond the length of the outage, because TCP backs off.
	resumeGrace = time.Second
	// blindAfter is the length of a stall in which a network could break and recover unseen.
	blindAfter = 500 * time.Millisecond
	// disturbAfter is the length of a stall from which losses around it may be the machine's doing.
	disturbAfter = 100 * time.Millisecond
)

func converge(h *history.History, c history.Check, f Finding) Finding {
	up, down := tracks(h, c)
	if f.Paths = len(up) + len(down); f.Paths == 0 {
		if c.End <= c.Clock+c.Bound {
			return f.open("there is no path to judge")
		}
		return f.with(reports.Error, "there is no path to judge")
	}
	r := recoveryOf(h, c, up)
	longest := longestGap(up)
	outage, resolution := longest.length()
	if longest.coarse {
		resolution = 0 // it is only a lower bound, and no watched path had a longer gap
	}
	f.OutageMS, f.ResolutionMS = ms(outage), ms(max(r.resolution, resolution, hidden(h, c, outage)))
	if broken, ok := broken(h, c, f, up, r); ok {
		if event, ok := switchNotReady(h, c); ok {
			return broken.with(reports.Error, "%s on %s is not ready, and %s", event.Service, event.Host, broken.Reason)
		}
		if overflowed(h, c.Clock, c.End) {
			return broken.with(reports.Error, "the harness's own sockets overflowed, and %s", broken.Reason)
		}
		return broken
	}
	ready, trouble := services(h, c, f)
	if trouble.Verdict != "" {
		return trouble
	}
	if unseen := notDown(h, c, f, down); unseen.Verdict != "" {
		return unseen
	}

	settled := max(c.Clock, ready) + c.Settle
	for _, t := range up {
		if t.down() || t.lastGood < max(r.notBefore, settled) {
			return f.open("%s has not been seen to work", describePath(h, t.index))
		}
	}
	if c.End-stalled(h, r.notAfter, c.End) < r.notAfter+c.Hold {
		return f.open("the hold time has not gone by")
	}
	f.ConvergedMS = ms(r.estimate - c.Clock)
	deadline := c.Clock + c.Bound
	switch blind := longestStall(h, r.notAfter, max(settled, r.notAfter+c.Hold)); {
	case r.notBefore > deadline:
		return f.with(reports.Error, "converged %s after %q, past the bound of %s, but the machine was too busy for %s of that time",
			round(r.estimate-c.Clock), c.Cause, c.Bound, round(lost(h, c.Clock, r.notBefore)))
	case r.notAfter > deadline:
		return f.with(reports.Error, "converged between %s and %s after %q, too close to the bound of %s to tell",
			round(r.notBefore-c.Clock), round(r.notAfter-c.Clock), c.Cause, c.Bound)
	case blind >= blindAfter && !c.Baseline:
		return f.with(reports.Error, "the harness stalled for %s while it watched whether the network stays up", round(blind))
	}
	f.Verdict = reports.Pass
	return f
}

// broken finds proof that the paths did not converge.
func broken(h *history.History, c history.Check, f Finding, up []track, r recovery) (Finding, bool) {
	deadline := c.Clock + c.Bound
	// The implementation runs on the machine that stalled, so it gets that time back.
	overdue := func(at, limit time.Duration) bool { return at > limit && at > limit+lost(h, c.Clock, at) }
	blame := func(guilty func(track) bool) {
		for _, t := range up {
			if guilty(t) {
				f.Broken = append(f.Broken, t.index)
			}
		}
		f.Details = pattern(h, up, f.Broken, c.Clock)
	}

	if recovered, again, found := r.relapse(c); found {
		blame(func(t track) bool { return t.lastLost >= again.began })
		// A switch that is kept from running loses probes too. A break that outlasts that is real.
		if busy := lost(h, again.lastGood, again.lasted+disturbAfter); busy >= disturbAfter && again.lasted-again.began-busy < disturbAfter {
			f.Open = slices.ContainsFunc(up, track.down) && c.End < again.began+c.Bound
			return f.with(reports.Error, "probes were lost %s after %q, while the machine was too busy to tell why", round(again.began-c.Clock), c.Cause), true
		}
		return f.with(reports.Fail, "recovered %s after %q, then broke again at %s",
			round(recovered-c.Clock), c.Cause, round(again.began-c.Clock)), true
	}
	if overdue(r.notBefore, deadline) {
		blame(func(t track) bool {
			return t.down() || overdue(t.Opened, deadline) || slices.ContainsFunc(t.gaps, func(g gap) bool {
				return overdue(g.lasted, deadline) && counts(h, c, g) && t.Kind != history.HeldTCP
			})
		})
		return f.with(reports.Fail, "%d of %d paths still down %s after %q", len(f.Broken), len(up), c.Bound, c.Cause), true
	}
	if slices.ContainsFunc(up, func(t track) bool { return t.down() && t.Kind != history.HeldTCP }) {
		return f, false
	}
	stuck := func(t track) bool {
		if t.Kind != history.HeldTCP || len(t.gaps) == 0 {
			return false
		}
		outage := max(0, r.notAfter-t.gaps[len(t.gaps)-1].lastGood)
		return overdue(t.lastLost, max(deadline, r.notAfter+outage+resumeGrace))
	}
	if slices.ContainsFunc(up, stuck) {
		blame(func(t track) bool { return t.down() || stuck(t) })
		return f.with(reports.Fail, "%d TCP connections that were open during %q did not resume, though new ones work",
			len(f.Broken), c.Cause), true
	}
	return f, false
}

// notDown has no verdict if every path that must be down was seen so, and has not worked since.
func notDown(h *history.History, c history.Check, f Finding, down []track) Finding {
	for _, t := range down {
		switch {
		case t.lastGood > c.Clock+c.Bound:
			return f.with(reports.Error, "%q did not land: %s still works", c.Cause, describePath(h, t.index))
		case !t.down() || t.lastLost < c.Clock:
			return f.open("%s has not been seen down", describePath(h, t.index))
		}
	}
	return Finding{}
}
