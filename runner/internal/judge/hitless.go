package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// gapJudge holds every path to a budget whenever nothing excuses it. It goes through each path's
// probes once: up to a check that asks for the path, and at last up to the end.
type gapJudge struct {
	h *history.History
	// segments counts those that it has entered. judged holds how far past the start of the latest a path has been judged.
	segments int
	judged   map[int]time.Duration
}

// enter moves on to the segments that a step has begun.
func (g *gapJudge) enter(step int) {
	for g.segments < len(g.h.Segments) && g.h.Segments[g.segments].Step <= step {
		g.segments, g.judged = g.segments+1, map[int]time.Duration{}
	}
}

// take follows the paths that a check answers for, each from where it was left or, if that is later,
// from since. Those that have been closed meanwhile are among them.
func (g *gapJudge) take(c history.Check, since time.Duration) (tracks []track, earliest time.Duration) {
	earliest = since
	for index := range g.h.Paths {
		p, from := &g.h.Paths[index], since
		if !p.Kind.Arrives() || p.Kind.OnDemand() || p.Kind == history.HeldTCP && !c.NamesHeld || listed(c.Ignored, index) || listed(c.Down, index) {
			continue
		}
		if g.segments > 0 {
			from = min(since, max(g.h.Segments[g.segments-1].From, g.judged[index]))
			g.judged[index] = c.End
		}
		if p.Opened <= c.End && (p.Closed == 0 || p.Closed > from) {
			tracks, earliest = append(tracks, follow(g.h, index, from, c.End)), min(earliest, from)
		}
	}
	return tracks, earliest
}

// unexcused judges the gaps that no step could excuse, up to the end of a check. Only lost probes
// prove one: a busy machine holds probes up anywhere.
func (g *gapJudge) unexcused(behind history.Check) Finding {
	h := g.h
	c := history.Check{
		Step: behind.Step, Invariant: history.Hitless, Clock: behind.Clock, Cause: behind.Cause, End: behind.End,
		Bound: h.Lab.Budget, Declared: h.Lab.Budget, Down: behind.Down, Ignored: behind.Ignored, Rotation: behind.Rotation,
	}
	var tracks []track
	if g.segments > 0 {
		tracks, c.Since = g.take(c, c.End)
	}
	for i := range tracks {
		t := &tracks[i]
		t.gaps = slices.DeleteFunc(t.gaps, func(g gap) bool { return g.lossless })
		for n := range t.gaps {
			t.gaps[n].lasted = t.gaps[n].lastLost
		}
		t.excuse(h, func(history.Excuse) bool { return true })
	}
	f, worst := weigh(h, c, tracks)
	length, _ := worst.length()
	switch stall := longestStall(h, c.Since, c.End); {
	case f.Verdict == reports.Fail:
		return f.with(reports.Fail, "a gap of %s after %q, on paths that no step may disturb, where %s is allowed", round(length), f.Check.Cause, c.Bound)
	case anyExceeds(tracks, c.Bound):
		return f.with(reports.Error, "a gap of %s after %q, while the machine was too busy to tell why", round(length), f.Check.Cause)
	case len(tracks) > 0 && stall >= max(blindAfter, c.Bound):
		return f.with(reports.Error, "the harness stalled for %s, in which a gap could have hidden", round(stall))
	}
	f.Verdict = reports.Pass
	return f
}

// stated judges a check of hitless, over a time in which one of converge has already watched every
// path. It withdraws the excuses of the steps that it judges, but for those that are firm.
func (g *gapJudge) stated(c history.Check) Finding {
	h := g.h
	tracks, _ := g.take(c, c.Since)
	if !slices.ContainsFunc(tracks, func(t track) bool { return t.OpenAt(c.End) }) {
		return about(c).with(reports.Error, "hitless would judge nothing: an active fault prevents each of its paths")
	}
	for i := range tracks {
		// The lab itself has made these probes wait for ARP.
		tracks[i].gaps = slices.DeleteFunc(tracks[i].gaps, func(g gap) bool {
			return g.lossless && c.Cooled > 0 && c.Cooled-disturbAfter <= g.began && g.began <= c.Cooled+blindAfter
		})
	}
	seen := longestGap(tracks)
	for i := range tracks {
		t := &tracks[i]
		t.excuse(h, func(e history.Excuse) bool {
			by := h.Steps[e.Step]
			return e.Firm || !t.OpenAt(c.End) || by.End != 0 && by.End < c.Since
		})
	}
	f, worst := weigh(h, c, tracks)
	length, _ := worst.length()
	if whole := seen.lasted - seen.began; whole > c.Bound && length <= c.Bound {
		f.note = fmt.Sprintf("of a gap of %s during %q, hitless judged %s: no implementation could help the rest, or an earlier step excuses it",
			round(whole), cause(h, seen.onset, c), round(length))
	}
	stall, spacing := longestStall(h, c.Since, c.End), max(c.Sampled, hidden(h, c, 0))
	switch {
	case f.Verdict == reports.Fail:
		return f.with(reports.Fail, "a gap of %s during %q, where %s is allowed", round(length), f.Check.Cause, c.Bound)
	case anyExceeds(tracks, c.Bound):
		return f.with(reports.Error, "a gap of %s during %q, while the machine was too busy to tell why", round(length), f.Check.Cause)
	case length > c.Bound:
		return f.with(reports.Error, "a gap of %s during %q, too close to the budget of %s to tell", round(length), f.Check.Cause, c.Bound)
	case stall > c.Bound:
		return f.with(reports.Error, "the harness stalled for %s, in which a gap of more than %s could have hidden", round(stall), c.Bound)
	case spacing > c.Bound:
		return f.with(reports.Error, "probes were %s apart, so a gap of more than %s could have hidden", round(spacing), c.Bound)
	}
	f.Verdict = reports.Pass
	return f
}

func anyExceeds(tracks []track, budget time.Duration) bool {
	return slices.ContainsFunc(tracks, func(t track) bool { return t.exceeds(budget) })
}

// weigh measures the gaps against the check's bound. The verdict is Fail if one is proved, and else empty.
func weigh(h *history.History, c history.Check, tracks []track) (f Finding, worst gap) {
	f = about(c)
	f.Paths = len(tracks)
	var longest time.Duration
	spacing := max(h.Lab.Period, c.Sampled, hidden(h, c, 0))
	for _, t := range tracks {
		// A gap is proved by what is left of it without the time that the machine kept from the implementation.
		proved := slices.DeleteFunc(slices.Clone(t.gaps), func(g gap) bool {
			kept := withheld(h, g.began, g.lasted)
			return t.least(g, kept) <= c.Bound || t.starved(g, kept)
		})
		if len(proved) > 0 {
			f.Broken = append(f.Broken, t.index)
		} else if t.Kind == history.HeldTCP && !t.exceeds(c.Bound) {
			continue // its gaps may be TCP's own waiting
		}
		for _, g := range t.gaps {
			// A path may join the sample, or leave it, in the middle of a gap.
			g.coarse = g.coarse || max(g.began-g.lastGood, g.back-g.lasted) > 2*spacing
			if length, _ := g.length(); length > longest {
				worst, longest = g, length
			}
		}
	}
	length, resolution := worst.length()
	f.OutageMS, f.ResolutionMS = ms(length), ms(max(resolution, h.Lab.Period, c.Sampled, hidden(h, c, length)))
	if length > c.Bound || len(f.Broken) > 0 {
		if step, found := stepAt(h, onset(tracks, worst)); found {
			f.Check.Cause, f.Check.Clock = step.Text, step.Acted
		}
	}
	if len(f.Broken) > 0 && !overflowed(h, c.Since, c.End) {
		f.Verdict, f.Details = reports.Fail, pattern(h, tracks, f.Broken, c.Clock)
	}
	return f, worst
}

// onset is when the outage that a gap belongs to was first seen, on any path. One path alone may get
// its next probe only when a later step has begun.
func onset(tracks []track, of gap) time.Duration {
	first := of.onset
	for _, t := range tracks {
		for _, g := range t.gaps {
			if g.onset >= of.lastGood && g.lasted >= of.onset && !g.first {
				first = min(first, g.onset)
			}
		}
	}
	return first
}

// stepAt finds the latest step that had begun to act when a probe sent at that moment was lost. One that
// began just after may have caught the probe on its way, unless the step before had only just acted.
func stepAt(h *history.History, at time.Duration) (step history.Step, found bool) {
	for _, s := range h.Steps {
		justActed := found && step.End >= at-h.Lab.Period
		if s.Acted > 0 && (s.Start <= at || s.Start <= at+h.Lab.Period && !justActed) {
			step, found = s, true
		}
	}
	return step, found
}

// cause describes that step.
func cause(h *history.History, at time.Duration, c history.Check) string {
	if step, found := stepAt(h, at); found {
		return step.Text
	}
	return c.Cause
}
