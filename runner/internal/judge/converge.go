package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

const (
	// blindAfter is the length of a stall in which a network could break and recover unseen.
	blindAfter = 500 * time.Millisecond
	// disturbAfter is the length of a stall from which losses around it may be the machine's doing.
	disturbAfter = 100 * time.Millisecond
	never        = time.Duration(1<<63 - 1)
)

func converge(h *history.History, c history.Check, f Finding) Finding {
	up, down := tracks(h, c)
	if f.Paths, f.up = len(up)+len(down), len(up); f.Paths == 0 {
		return f.with(reports.Error, "the check would judge nothing: it selects no path, or an active fault leaves each of them open")
	}
	r := recoveryOf(h, c, up)
	longest := longestGap(up)
	outage, resolution := longest.length()
	if longest.coarse {
		resolution = 0 // it is only a lower bound, and no watched path had a longer gap
	}
	f.OutageMS, f.ResolutionMS = ms(outage), ms(max(r.resolution, resolution, hidden(h, c, outage)))
	f.Next = next(c, up, r, never)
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

	reconnected, away := reconnections(c)
	settled := max(c.Clock, ready, reconnected) + c.Settle
	if away != "" {
		// At the bound, the paths decide.
		settled = max(settled, c.Clock+c.Bound+withheld(h, c.Clock, c.Clock+c.Bound))
		f.note = fmt.Sprintf("%s %s after %q, so only the paths were judged", away, c.Bound, c.Cause)
	}
	f.Next = next(c, up, r, settled)
	whole, trouble := mended(h, c, f, up)
	if trouble.Verdict != "" {
		return trouble
	}
	for _, t := range up {
		if t.down() || t.lastGood < due(c, t, r, settled) {
			return f.open("%s has not been seen to work", describePath(h, t.index))
		}
	}
	if index, found := untriedBarred(h, c, max(r.notBefore, settled)); found && len(up) > 0 && c.Settle+c.Hold > 0 {
		return f.open("%s has not been tried", describePath(h, index))
	}
	if c.End-stalled(h, r.notAfter, c.End) < r.notAfter+c.Hold {
		return f.open("the hold time has not gone by")
	}
	f.ConvergedMS = ms(max(r.estimate, whole) - c.Clock)
	deadline := c.Clock + c.Bound
	switch blind := longestStall(h, r.notAfter, max(settled, r.notAfter+c.Hold)); {
	case r.notBefore > deadline:
		return f.with(reports.Error, "converged %s after %q, past the bound of %s, but the machine was too busy for %s of that time",
			round(r.estimate-c.Clock), c.Cause, c.Bound, round(withheld(h, c.Clock, r.notBefore)))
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
	overdue := func(at, limit time.Duration) bool { return at > limit && at > limit+withheld(h, c.Clock, at) }
	blame := func(guilty func(track) bool) {
		for _, t := range up {
			if guilty(t) {
				f.Broken = append(f.Broken, t.index)
			}
		}
		f.Details = pattern(h, up, f.Broken, c.Clock)
	}

	for _, d := range c.Earlier {
		late := func(t track, past func(time.Duration) bool) bool {
			return t.Kind != history.HeldTCP && listed(d.Paths, t.index) && slices.ContainsFunc(follow(h, t.index, d.Clock, c.End).gaps, func(g gap) bool {
				return past(g.lastLost) && (g.began <= d.Clock+d.Bound || g.lastLost-g.began > h.Lab.Budget)
			})
		}
		proved := func(t track) bool {
			return late(t, func(at time.Duration) bool { return at > d.Clock+d.Bound+withheld(h, d.Clock, at) })
		}
		if slices.ContainsFunc(up, proved) {
			blame(func(t track) bool {
				return proved(t) || t.Kind != history.HeldTCP && t.down() && listed(d.Paths, t.index)
			})
			return f.with(reports.Fail, "%d of %d paths still down %s after %q", len(f.Broken), len(up), d.Bound, d.Cause), true
		}
		if slices.ContainsFunc(up, func(t track) bool { return late(t, func(at time.Duration) bool { return at > d.Clock+d.Bound }) }) {
			f.Open = slices.ContainsFunc(up, track.down)
			return f.with(reports.Error, "paths were down %s after %q, but the machine was too busy for a part of that time", d.Bound, d.Cause), true
		}
	}
	if recovered, again, found := r.relapse(c); found {
		blame(func(t track) bool { return t.lastLost >= again.began })
		// A break that the machine may have caused is real if it comes again later, when the machine cannot have.
		recurs := func(g gap) bool {
			return g.lastGood >= again.back+c.Hold && !again.open && !g.lossless && !crowdedOut(h, g)
		}
		if crowdedOut(h, again) && !slices.ContainsFunc(r.disruptions, recurs) {
			f.Open = (slices.ContainsFunc(up, track.down) || c.End < again.back+2*c.Hold) && c.End < again.began+c.Bound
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
	backOff := backOffs(h, c, overdue)
	stuck := func(t track) bool {
		return t.Kind == history.HeldTCP && overdue(t.lastLost, deadline) && overdue(t.lastLost, backOff(t))
	}
	if slices.ContainsFunc(up, stuck) {
		blame(func(t track) bool { return t.down() || stuck(t) })
		f = f.with(reports.Fail, "%d TCP connections that were open during %q did not resume", len(f.Broken), c.Cause)
		if slices.ContainsFunc(up, func(t track) bool { return t.Kind == history.NewTCP }) {
			f.Reason += ", though new ones work"
		}
		return f, true
	}
	return f, false
}

// crowdedOut reports whether a busy machine can explain a gap. A switch that is kept from running loses probes too, but
// a break that outlasts that is real.
func crowdedOut(h *history.History, g gap) bool {
	busy := withheld(h, g.lastGood, g.lasted+disturbAfter)
	return busy >= disturbAfter && (g.lasted-g.began-busy < disturbAfter || g.swamped(busy))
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
