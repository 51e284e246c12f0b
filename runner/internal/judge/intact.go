package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// flawless is the least time for which flaws must have stopped. The baseline has no hold time.
const flawless = time.Second

// flawsOf returns the flaws that a check has seen on the paths that must be up.
func flawsOf(h *history.History, c history.Check) (flaws []history.Flaw) {
	for _, flaw := range h.Flaws {
		if c.Clock <= flaw.At && flaw.At <= c.End && !listed(c.Ignored, flaw.Path) && !listed(c.Down, flaw.Path) && h.Paths[flaw.Path].OpenAt(c.End) {
			flaws = append(flaws, flaw)
		}
	}
	return flaws
}

// mended has no verdict if the flaws have stopped in time, and tells when they did. A network that is
// being repaired may flood, or go two ways at once, but it has not converged while it does.
func mended(h *history.History, c history.Check, f Finding, up []track) (at time.Duration, trouble Finding) {
	flaws := flawsOf(h, c)
	if len(flaws) == 0 {
		return 0, Finding{}
	}
	last, deadline := flaws[len(flaws)-1], c.Clock+c.Bound
	if flawOverdue(h, c, flaws) {
		recent := slices.DeleteFunc(flaws, func(flaw history.Flaw) bool { return flaw.At < last.At-flawless })
		return 0, flawed(h, f, recent, fmt.Sprintf("still %s after %q", c.Bound, c.Cause))
	}
	latest := map[int]time.Duration{}
	for _, flaw := range flaws {
		latest[flaw.Path] = flaw.At
	}
	untried := slices.ContainsFunc(up, func(t track) bool {
		at, has := latest[t.index]
		if has && t.Kind.OnDemand() {
			f.Next.Wanted = append(f.Next.Wanted, t.index)
		}
		return has && t.lastGood < at+history.FlawSpacing
	})
	switch {
	case untried || c.End-stalled(h, last.At, c.End) < last.At+max(c.Hold, flawless):
		return 0, f.open("%s", describeFlaw(h, last))
	case last.At > deadline:
		return 0, f.with(reports.Error, "%s past the bound of %s, but the machine was too busy for a part of that time", describeFlaw(h, last), c.Bound)
	}
	return last.At, Finding{}
}

// crowdingLag is how long after a moment the history may still learn how busy the machine was at it.
const crowdingLag = 200 * time.Millisecond

// flawOverdue reports whether the flaws went on past the bound. On a busy machine the newest are no
// proof yet, since more time may have to be given back for them once the watch has ended.
func flawOverdue(h *history.History, c history.Check, flaws []history.Flaw) bool {
	for _, flaw := range slices.Backward(flaws) {
		if busy := withheld(h, c.Clock, flaw.At); busy == 0 || flaw.At <= c.End-crowdingLag {
			return flaw.At > c.Clock+c.Bound+busy
		}
	}
	return false
}

// unexcusedFlaws judges the flaws up to the end of a check, on paths that no step could disturb.
func unexcusedFlaws(h *history.History, from time.Duration, c history.Check) (Finding, bool) {
	if len(h.Segments) > 0 {
		from = max(from, h.Segments[0].From) // the baseline has judged what came before
	}
	var flaws []history.Flaw
	for _, flaw := range h.Flaws {
		if from < flaw.At && flaw.At <= c.End && !flawExcused(h, flaw) {
			flaws = append(flaws, flaw)
		}
	}
	if len(flaws) == 0 {
		return Finding{}, false
	}
	c = history.Check{Step: c.Step, Invariant: brokenBy(h, flaws[0]), Since: flaws[0].At, Clock: c.Clock, End: c.End, Cause: cause(h, flaws[0].At, c)}
	when := fmt.Sprintf("after %q", c.Cause)
	if flaws[0].Damage != history.Exposed && c.Invariant == history.Intact {
		when += ", on a path that no step may disturb"
	}
	return flawed(h, about(c), flaws, when), true
}

func flawed(h *history.History, f Finding, flaws []history.Flaw, when string) Finding {
	f.Invariant, f.Broken, f.Details = brokenBy(h, flaws[0]), nil, nil
	for _, flaw := range flaws {
		f.Broken = append(f.Broken, flaw.Path)
	}
	slices.Sort(f.Broken)
	if f.Broken = slices.Compact(f.Broken); len(f.Broken) > 1 {
		f.Details = []string{fmt.Sprintf("the probes of %d more paths were not intact either", len(f.Broken)-1)}
	}
	return f.with(reports.Fail, "%s, %s", describeFlaw(h, flaws[0]), when)
}

func describeFlaw(h *history.History, flaw history.Flaw) string {
	how := "changed"
	switch flaw.Damage {
	case history.Repeated:
		how = "more than once"
	case history.Rewritten:
		how = "with the source " + flaw.Source
	case history.Exposed:
		how = "with its private source " + flaw.Source
	case history.Misdelivered:
		how = "at " + describeEndpoint(h.Endpoints[flaw.Receiver]) + ", which must not get it"
	}
	return describePath(h, flaw.Path) + " arrived " + how
}

// declarable says what a manifest can declare, if that is all that is wrong with its baseline.
func declarable(h *history.History, f Finding) []string {
	all := func(is func(path int) bool) bool {
		return len(f.Broken) > 0 && !slices.ContainsFunc(f.Broken, func(path int) bool { return !is(path) })
	}
	feature := ""
	switch {
	case f.Invariant == history.Intact && !slices.ContainsFunc(h.Flaws, func(flaw history.Flaw) bool {
		return flaw.Damage != history.Rewritten || h.Paths[flaw.Path].Route != nil
	}):
		feature = "masquerade"
	case f.Invariant == history.Isolate && len(h.Leaks) > 0 && !slices.ContainsFunc(h.Leaks, func(s history.Sighting) bool {
		return s.Frame != "ARP" && h.Paths[s.Path].Kind.Forbidden() && h.Paths[s.Path].To == s.Receiver
	}):
		feature = "shared-segment"
	case f.Invariant == history.Converge && all(func(path int) bool { return h.Paths[path].Kind == history.Fragmented }):
		feature = "no-fragments"
	case f.Invariant == history.Converge && all(func(path int) bool { return h.Paths[path].Kind == history.Flooded }):
		return []string{"if the network is meant to be so, take broadcast from the manifest's features"}
	default:
		return nil
	}
	return []string{"if the network is meant to be so, add " + feature + " to the manifest's features"}
}
