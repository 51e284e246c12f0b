package explore

import (
	"slices"

	"github.com/reconverge/reconverge/reports/history"
)

// agenda is what a search has yet to try.
type agenda struct {
	// next is the number of the seed's next case.
	next int
	// waiting holds the cases from which a warm lab may choose, the most urgent first.
	waiting []trial
	spent   []failure
}

type trial struct {
	Case
	number int
	// closely is set for a case that sparse probes could not judge.
	closely bool
}

// failure is a case that need not be seen to fail again.
type failure struct {
	Case
	invariant history.Invariant
}

// spare returns what is left to learn from another case, or nil.
func (f failure) spare(c Case) Case { return c.without(f.Case, f.invariant == history.Hitless) }

// prune leaves out of the waiting cases, from an index on, what would only repeat a failure.
func (a *agenda) prune(from int) {
	for i := from; i < len(a.waiting); i++ {
		for _, f := range a.spent {
			if t := &a.waiting[i]; t.Case != nil {
				t.Case = f.spare(t.Case)
			}
		}
	}
	a.waiting = slices.DeleteFunc(a.waiting, func(t trial) bool { return t.Case == nil })
}

// take removes the first case that a lab admits, or else the first of all. The lab may be nil.
func (a *agenda) take(lab *warmLab) (t trial, warm, ok bool) {
	for i, t := range a.waiting {
		if t.Case, warm = lab.admits(t.Case); warm && !t.closely {
			a.waiting = slices.Delete(a.waiting, i, i+1)
			return t, true, true
		}
	}
	if len(a.waiting) == 0 {
		return t, false, false
	}
	t, a.waiting = a.waiting[0], a.waiting[1:]
	return t, false, true
}

const (
	// window is how many cases wait. maxDraws bounds those that are made to fill it, since all may be pruned.
	window   = 16
	maxDraws = 10_000
)

// lookAhead fills the agenda with the cases that could show something new.
func (s *Search) lookAhead() {
	s.prune(0)
	wanted := window
	if s.Fresh {
		wanted = 1
	}
	for draws := 0; len(s.waiting) < wanted && draws < maxDraws && (s.Plans == 0 || s.next < s.Plans); draws, s.next = draws+1, s.next+1 {
		// Each round starts one further, or else one of two shards would get all the variants.
		if had := len(s.waiting); s.Shard.Has(s.next + s.next/max(1, s.Shard.Of)) {
			s.waiting = append(s.waiting, trial{Case: s.Space.Case(s.next), number: s.next})
			s.prune(had)
		}
	}
}
