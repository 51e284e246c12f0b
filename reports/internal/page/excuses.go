package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

// excuses says how long each of a history's excuses stood. The history ends one only when a check
// passes, but hitless withdraws some, and none outlasts the bound of a check that did not pass.
type excuses struct {
	h   *history.History
	end time.Duration
	// ofPath holds the times in which a path was excused, by their starts.
	ofPath map[int][]period
	// ofStep has one grant for each sort of excuse that a step gave.
	ofStep map[int][]*grant
}

// ending is what became of an excuse.
type ending int

const (
	ended ending = iota
	neverEnded
	expired
	withdrawn
)

// grant is the excuses of one step that are alike.
type grant struct {
	firm    bool
	ending  ending
	paths   map[int]bool
	periods []period
}

func newExcuses(h *history.History, run *result.Run, end time.Duration) *excuses {
	x := &excuses{h: h, end: end, ofPath: map[int][]period{}, ofStep: map[int][]*grant{}}
	for _, e := range h.Excuses {
		var bearing []history.Check
		for _, c := range h.Checks {
			hitless := c.Invariant == history.Hitless && !e.Firm && e.Step <= c.Step && h.Steps[e.Step].End >= c.Since
			if judged := judgement(run, c); hitless || c.Invariant == history.Converge && e.From <= c.End && judged != nil && wrong(judged.Verdict) {
				bearing = append(bearing, c)
			}
		}
		for _, path := range e.Paths {
			x.add(e, path, bearing, run)
		}
	}
	for _, periods := range x.ofPath {
		slices.SortFunc(periods, func(a, b period) int { return cmp.Compare(a.from, b.from) })
	}
	return x
}

// add takes the excuse of one path, and the checks that may have cut it short.
func (x *excuses) add(e history.Excuse, path int, checks []history.Check, run *result.Run) {
	stood, how := period{e.From, e.Until}, ended
	if e.Until == 0 {
		stood.to, how = x.end, neverEnded
	}
	p := &x.h.Paths[path]
	for _, c := range checks {
		switch deadline := deadlineOf(c, run, path); {
		case listed(c.Down, path) || listed(c.Ignored, path) || !p.OpenAt(c.End):
		case c.Invariant == history.Hitless:
			if p.Kind.Arrives() && !p.Kind.OnDemand() && (p.Kind != history.HeldTCP || c.NamesHeld) {
				how = withdrawn
			}
		case how != withdrawn && deadline <= c.End && stood.holds(deadline):
			stood.to, how = deadline, expired
		}
	}
	if stood.to <= stood.from || !p.Kind.Arrives() && p.Route == nil {
		return
	}
	if how != withdrawn {
		x.ofPath[path] = append(x.ofPath[path], stood)
	}
	if p.Kind.OnDemand() && p.Opened >= x.h.Steps[e.Step].Start {
		return // a check's own sample is nothing that its step disturbs
	}
	grants := x.ofStep[e.Step]
	i := slices.IndexFunc(grants, func(g *grant) bool { return g.firm == e.Firm && g.ending == how })
	if i < 0 {
		i, grants = len(grants), append(grants, &grant{firm: e.Firm, ending: how, paths: map[int]bool{}})
		x.ofStep[e.Step] = grants
	}
	g := grants[i]
	if g.paths[path] = true; !slices.Contains(g.periods, stood) {
		g.periods = append(g.periods, stood)
	}
}

func (x *excuses) covers(path int, at time.Duration) bool {
	return slices.ContainsFunc(x.ofPath[path], func(p period) bool { return p.holds(at) })
}

// acts draws what a step excused.
func (x *excuses) acts(step int) (acts []act) {
	for _, g := range x.ofStep[step] {
		a := act{Kind: "excuse", Text: "excuses " + x.describe(g, step), Withdrawn: g.ending == withdrawn, SetUp: step == 0}
		a.setBars(g.periods)
		switch g.ending {
		case withdrawn:
			a.Remark = "withdrawn by the check of hitless"
		case expired:
			a.Remark = "until the bound ran out at " + clock(a.To)
		case neverEnded:
			a.Remark = "until the end of the run"
		default:
			a.Remark = "until " + clock(a.To) + x.endedBy(a.To)
		}
		if why := x.why(g, step); why != "" {
			a.Remark = why + "; " + a.Remark
		}
		acts = append(acts, a)
	}
	return acts
}

// describe counts a grant's paths, and names the workload or node that they all end on, if there is one.
func (x *excuses) describe(g *grant, step int) string {
	workloads, nodes := map[string]int{}, map[string]int{}
	for path := range g.paths {
		from, to := x.h.Endpoints[x.h.Paths[path].From], x.h.Endpoints[x.h.Paths[path].To]
		for _, name := range slices.Compact([]string{shortName(from), shortName(to)}) {
			workloads[name]++
		}
		for _, name := range slices.Compact([]string{placeOf(from), placeOf(to)}) {
			nodes[name]++
		}
	}
	count := plain.Count(len(g.paths), "path")
	if !x.opened(g, step) {
		clear(workloads) // a fault is aimed at a node, even if that has only one
	}
	for _, ends := range []map[string]int{workloads, nodes} {
		maps.DeleteFunc(ends, func(name string, n int) bool { return n < len(g.paths) })
		if len(ends) > 0 {
			return text(count + " of " + strings.Join(slices.Sorted(maps.Keys(ends)), " and "))
		}
	}
	return count
}

// opened reports whether a grant is of the paths that its step added.
func (x *excuses) opened(g *grant, step int) bool {
	for path := range g.paths {
		if x.h.Paths[path].Opened < x.h.Steps[step].Start {
			return false
		}
	}
	return true
}

// why tells a step's grants from each other.
func (x *excuses) why(g *grant, step int) string {
	switch {
	case !g.firm && g.ending != withdrawn && slices.ContainsFunc(x.ofStep[step], func(g *grant) bool { return g.ending == withdrawn }):
		return "hitless does not judge these"
	case !g.firm:
		return ""
	case x.opened(g, step):
		return "they are new"
	case x.h.Steps[step].Name == "down":
		return "they must be down"
	}
	return "the fault itself cuts them"
}

func (x *excuses) endedBy(at float64) string {
	for _, c := range x.h.Checks {
		if c.Invariant == history.Converge && ms(c.End) == at {
			return fmt.Sprintf(", when step %d had seen them work", c.Step)
		}
	}
	return ""
}

// deadlineOf is when the bound of a check runs out for a path. A run may have been judged again, by a tighter bound.
func deadlineOf(c history.Check, run *result.Run, path int) time.Duration {
	for _, earlier := range c.Earlier {
		if listed(earlier.Paths, path) {
			return earlier.Clock + earlier.Bound
		}
	}
	if judged := judgement(run, c); judged != nil && judged.BoundMS > 0 {
		return c.Clock + duration(judged.BoundMS)
	}
	return c.Clock + c.Bound
}

func listed(sorted []int, index int) bool {
	_, found := slices.BinarySearch(sorted, index)
	return found
}
