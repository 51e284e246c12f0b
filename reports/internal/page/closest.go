package page

import (
	"cmp"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/result"
)

const (
	closestLimit = 10
	convergedIn  = "converged in"
	longestGap   = "longest gap"
)

// usage is how much of its bound a check took.
type usage struct {
	Run             int
	Scenario, Impl  string
	What, After     string
	TookMS, BoundMS float64
}

func (u usage) Percent() float64 { return 100 * u.TookMS / u.BoundMS }

func (u usage) MarginMS() float64 { return u.BoundMS - u.TookMS }

// usageOf reports false for a check that is not timed.
func usageOf(c result.Check) (usage, bool) {
	u := usage{What: convergedIn, After: c.After, TookMS: c.ConvergedMS, BoundMS: c.BoundMS}
	if c.Invariant == history.Hitless {
		u.What, u.TookMS = longestGap, c.OutageMS
	}
	return u, c.Verdict == result.Pass && c.BoundMS > 0 && (c.Invariant == history.Converge || c.Invariant == history.Hitless)
}

// tightest finds the check of a run, after its baseline, that came closest to its bound.
func tightest(run *result.Run) (best usage, found bool) {
	for _, c := range run.Checks {
		if u, timed := usageOf(c); timed && !c.Baseline && (!found || u.Percent() > best.Percent()) {
			best, found = u, true
		}
	}
	return best, found
}

// closest lists the passes that came closest to their bounds, one of each group.
func closest(groups []*result.Group, index map[*result.Run]int) (list []usage) {
	for _, g := range groups {
		var best usage
		for _, run := range g.Runs {
			if u, timed := tightest(run); timed && run.Verdict == result.Pass && u.TookMS > 0 && (best.TookMS == 0 || u.Percent() > best.Percent()) {
				best = u
				best.Run, best.Scenario, best.Impl = index[run], g.Label, g.Impl
			}
		}
		if best.TookMS > 0 {
			list = append(list, best)
		}
	}
	slices.SortStableFunc(list, func(a, b usage) int { return cmp.Compare(b.Percent(), a.Percent()) })
	return list[:min(len(list), closestLimit)]
}
