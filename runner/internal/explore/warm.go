package explore

import (
	"reflect"
	"slices"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/pool"
)

const (
	// plansPerLab bounds what a failure that needs its lab's past has to be shrunk from.
	plansPerLab = 8
	// spareWorkloads is how many a lab may have gained and still take a plan. The paths grow with the square of their number.
	spareWorkloads = 6
)

// warmLab is a lab that takes one sequence after another.
type warmLab struct {
	pool.Lab
	// past is all that has been done in it. It has no rounds if the lab can take no more.
	past sequence
}

// add notes a case that has run in the lab, and returns what came before it there.
func (l *warmLab) add(c Case, o pool.Outcome) (before []round) {
	if o.Before > 0 {
		before = l.past.rounds
	}
	ran, generated := c.(sequence)
	if l.past = (sequence{}); generated && o.Run.Verdict == reports.Pass && o.Before+1 < plansPerLab {
		l.past = ran.after(before)
	}
	return before
}

// admits returns the case as it would run in the lab, if it is legitimate both after the lab's past and without it.
func (l *warmLab) admits(c Case) (Case, bool) {
	next, generated := c.(sequence)
	if l == nil || !generated || len(l.past.rounds) == 0 || next.space != l.past.space {
		return nil, false
	}
	if next.roams {
		next.lab = l.past.lab
	}
	if !reflect.DeepEqual(next.lab, l.past.lab) || !next.legitimate() || !next.after(l.past.rounds).legitimate() {
		return nil, false
	}
	_, now := l.past.rehearse()
	return next, !now.crowded()
}

// after is the sequence with other rounds before it.
func (s sequence) after(past []round) sequence { return s.with(slices.Concat(past, s.rounds)...) }
