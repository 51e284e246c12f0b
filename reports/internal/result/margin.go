package result

import "github.com/reconverge/reconverge/reports/history"

// Margin is how near a check came to its bound.
type Margin struct {
	// Invariant is Hitless if MeasuredMS is the longest gap, and else Converge: it is the time to converge.
	Invariant           history.Invariant
	MeasuredMS, BoundMS float64
}

// LeftMS is what was left of the bound. It is negative if the bound was missed.
func (m Margin) LeftMS() float64 { return m.BoundMS - m.MeasuredMS }

// Used is the share of the bound that was taken.
func (m Margin) Used() float64 { return m.MeasuredMS / m.BoundMS }

// MarginOf is that of the check that a pass came closest to failing, or that a failure failed. It
// reports false if the run has no such time, as when the network never recovered.
func MarginOf(run *Run) (m Margin, ok bool) {
	m = Margin{history.Converge, run.ConvergedMS, run.BoundMS}
	hitless := run.Invariant == history.Hitless
	if hitless {
		m = Margin{history.Hitless, run.OutageMS, run.BoundMS}
	}
	if run.Verdict == Fail || run.Verdict == Known {
		return m, m.BoundMS > 0 && m.LeftMS() < 0 && (hitless || run.Invariant == history.Converge)
	}
	// A pass has the bound of its closest check, but the outage of any.
	for _, c := range run.Checks {
		gap := Margin{history.Hitless, c.OutageMS, c.BoundMS}
		if c.Invariant == history.Hitless && c.BoundMS == run.BoundMS && gap.Used() >= m.Used() {
			m = gap
		}
	}
	return m, run.Verdict == Pass && m.BoundMS > 0
}

// Margin is the narrowest of the runs that have the group's verdict.
func (g *Group) Margin() (narrowest Margin, ok bool) {
	for _, run := range g.Runs {
		if m, has := MarginOf(run); has && run.Verdict == g.Worst.Verdict && (!ok || m.Used() > narrowest.Used()) {
			narrowest, ok = m, true
		}
	}
	return narrowest, ok
}
