package explore

import (
	"slices"

	"github.com/reconverge/reconverge/reports/history"
)

// agenda is what a search has yet to try.
type agenda struct {
	// next is the number of the seed's next case, and drawn counts those that fell to this shard.
	next, drawn int
	feedback    feedback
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
			s.breed()
			s.prune(had)
		}
	}
}

// breed adds a case that feedback suggests: after each third of the seed's while those are systematic, and then after each.
func (s *Search) breed() {
	if s.drawn++; s.Space.systematic(s.next) && s.drawn%3 != 0 {
		return
	}
	if c := s.feedback.offspring(s.Space.random(firstOffspring - s.next)); c != nil {
		s.waiting = append(s.waiting, trial{Case: c, number: s.next})
	}
}

// resolve follows a case that ended in a gap too close to its budget to tell. It gets all the probes next. If it has had
// them, the same faults would only end so again, and later rounds need only converge after them.
func (a *agenda) resolve(t trial) {
	if s, generated := t.Case.(sequence); !t.closely {
		a.waiting = slices.Insert(a.waiting, 0, trial{t.Case, t.number, true})
	} else if generated && s.rounds[len(s.rounds)-1].gentle() {
		a.spent = append(a.spent, failure{s.suspect(), history.Hitless})
	}
}
