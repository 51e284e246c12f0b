package failures

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
)

// forEver is longer than any run.
const forEver = 1000 * time.Hour

// setAside edits a history so that the judge no longer finds what it has found, and finds all else.
func setAside(h *history.History, f judge.Finding) {
	switch {
	case ofStep(h, f):
		h.Steps[f.Step].Problem = nil
		forgetGivenUp(h, f)
	case f.Verdict != reports.Fail && (f.Invariant != history.Hitless || f.Broken == nil):
		if !leaveOut(h, f) { // it could not tell about the gaps outside any check
			h.Lab.Budget = forEver
		}
	case ofFlaws(f):
		h.Flaws = slices.DeleteFunc(h.Flaws, func(flaw history.Flaw) bool { return slices.Contains(f.Broken, flaw.Path) })
	case f.Invariant == history.Isolate:
		h.Leaks = nil
	case f.Invariant == history.NoLoop:
		h.Duplicates = nil
	case f.Check.Invariant == history.Survive:
		forgetEnd(h, f)
	case f.Invariant == history.Hitless:
		step := stepOf(h, f)
		o := outageOf(h, f, step)
		h.Excuses = append(h.Excuses, history.Excuse{Step: step.Index, Paths: unproved(h, f, o.paths), From: o.from, Until: o.to + 1, Firm: true})
	default:
		if !narrow(h, f) {
			leaveOut(h, f)
		}
		forgetGivenUp(h, f)
		step := stepOf(h, f)
		since := windowOf(h, step.Index, f.Step).since
		h.Excuses = append(h.Excuses, history.Excuse{Step: step.Index, Paths: slices.Sorted(slices.Values(f.Broken)), From: since, Until: forEver, Firm: true})
	}
}

// unproved adds to the paths of an outage those that lie alike, and whose gaps the judge could not prove.
func unproved(h *history.History, f judge.Finding, proved []int) (all []int) {
	ways := map[[2]string]bool{}
	for _, index := range proved {
		for _, way := range waysOf(h, h.Paths[index]) {
			ways[way] = true
		}
	}
	for index, p := range h.Paths {
		alike := slices.ContainsFunc(waysOf(h, p), func(way [2]string) bool { return ways[way] })
		if slices.Contains(proved, index) || alike && !slices.Contains(f.Broken, index) {
			all = append(all, index)
		}
	}
	return all
}

// waysOf lists the pairs of nodes between which a path's probes may go, each in order.
func waysOf(h *history.History, p history.Path) (ways [][2]string) {
	receivers := []int{p.To}
	if p.Route != nil && h.Endpoints[p.To].Service {
		receivers = p.Route.Receivers
	}
	for _, receiver := range receivers {
		from, to := h.Endpoints[p.From].Node, h.Endpoints[receiver].Node
		ways = append(ways, [2]string{min(from, to), max(from, to)})
	}
	return ways
}

// narrow takes the pairs that did not converge out of their check, and reports whether there were any. The
// check may have more to say: of paths with a later deadline, of held connections, or of the services.
func narrow(h *history.History, f judge.Finding) bool {
	at := slices.IndexFunc(h.Checks, func(c history.Check) bool { return c.Step == f.Step && c.Invariant == history.Converge })
	if at < 0 || f.Invariant != history.Converge || len(f.Broken) == 0 {
		return false
	}
	ends := func(p history.Path) [2]int { return [2]int{min(p.From, p.To), max(p.From, p.To)} }
	pairs := map[[2]int]bool{}
	for _, index := range f.Broken {
		pairs[ends(h.Paths[index])] = true
	}
	ignored := slices.Clone(h.Checks[at].Ignored)
	for index, p := range h.Paths {
		if pairs[ends(p)] {
			ignored = append(ignored, index)
		}
	}
	slices.Sort(ignored)
	h.Checks[at].Ignored = slices.Compact(ignored)
	return true
}

// leaveOut reports whether the finding is that of a check, which then no longer counts.
func leaveOut(h *history.History, f judge.Finding) (found bool) {
	for i := range h.Checks {
		if c := &h.Checks[i]; c.Step == f.Step && c.Invariant == f.Check.Invariant && c.LeftOut == "" {
			c.LeftOut, found = "it has been judged", true
		}
	}
	return found
}

// forgetGivenUp forgets the exits of the service whose end a step or a check has already reported.
func forgetGivenUp(h *history.History, f judge.Finding) {
	for _, end := range slices.Clone(h.Services) {
		if f.Invariant == history.Survive && end.What == history.GaveUp && strings.HasSuffix(f.Reason, end.Detail) {
			h.Services = slices.DeleteFunc(h.Services, func(e history.ServiceEvent) bool {
				return e.What == history.Exited && e.Host == end.Host && e.Service == end.Service
			})
		}
	}
}

// forgetEnd forgets a service's spin, or its exit and those like it.
func forgetEnd(h *history.History, f judge.Finding) {
	about := func(host, service string) bool { return strings.HasPrefix(f.Reason, service+" on "+host+" ") }
	at := slices.IndexFunc(h.Services, func(e history.ServiceEvent) bool {
		return e.What == history.Exited && e.At == f.Check.End && about(e.Host, e.Service)
	})
	if at < 0 {
		h.Spins = slices.DeleteFunc(h.Spins, func(spin history.Spin) bool { return about(spin.Host, spin.Service) })
		return
	}
	exit := h.Services[at]
	h.Services = slices.DeleteFunc(h.Services, func(e history.ServiceEvent) bool {
		return e.What == history.Exited && about(e.Host, e.Service) && e.Detail == exit.Detail && e.Uncaught == exit.Uncaught
	})
}

// outage is a time in which some of a finding's paths were always down.
type outage struct {
	from, to time.Duration
	// paths is in order.
	paths []int
}

// outageOf finds the longest that began during or after a step, and before the next one acted. If none
// did, it is all the time that the finding is about. A path that still worked after the next step is no part of it.
func outageOf(h *history.History, f judge.Finding, step history.Step) outage {
	until := f.Check.End
	if next := slices.IndexFunc(h.Steps, func(s history.Step) bool { return s.Index > step.Index && s.Acted > 0 }); next >= 0 {
		until = min(until, h.Steps[next].Start+h.Lab.Period)
	}
	var longest outage
	early := f
	early.Broken = slices.DeleteFunc(slices.Clone(f.Broken), func(index int) bool { return outlasts(h.Paths[index], step.Start-h.Lab.Period, until) })
	for _, o := range outages(h, early) {
		if step.Start-h.Lab.Period <= o.from && o.from <= until && o.to-o.from >= longest.to-longest.from {
			longest = o
		}
	}
	if longest.paths == nil {
		longest = outage{f.Check.Since, f.Check.End, slices.Clone(f.Broken)}
	}
	slices.Sort(longest.paths)
	longest.paths = slices.Compact(longest.paths)
	return longest
}

// outlasts reports whether a path delivered every probe from one moment until after another.
func outlasts(p history.Path, from, until time.Duration) bool {
	for _, span := range p.Spans {
		switch {
		case span.Fate == history.Delivered && span.Last > until:
			return true
		case (span.Fate == history.Lost || span.Fate == history.Late) && max(span.Last, span.Arrived) >= from:
			return false
		}
	}
	return false
}

// outages joins the losses of a finding's paths where they overlap, but for those that have been set aside.
func outages(h *history.History, f judge.Finding) (joined []outage) {
	var losses []outage
	for _, index := range f.Broken {
		excuses := h.ExcusesOf(index)
		for _, span := range h.Paths[index].Spans {
			loss := outage{span.First, max(span.Last, span.Arrived), []int{index}}
			covered := slices.ContainsFunc(excuses, func(e history.Excuse) bool { return e.Firm && e.Covers(loss.from) && e.Covers(loss.to) })
			if (span.Fate == history.Lost || span.Fate == history.Late) && !covered && loss.to >= f.Check.Since && loss.from <= f.Check.End {
				losses = append(losses, loss)
			}
		}
	}
	slices.SortFunc(losses, func(a, b outage) int { return cmp.Compare(a.from, b.from) })
	for _, loss := range losses {
		if n := len(joined); n > 0 && loss.from <= joined[n-1].to+2*h.Lab.Period {
			joined[n-1].to, joined[n-1].paths = max(joined[n-1].to, loss.to), append(joined[n-1].paths, loss.paths...)
		} else {
			joined = append(joined, loss)
		}
	}
	return joined
}
