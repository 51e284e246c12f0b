package judge

import (
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// hitless judges the gaps of a time in which a check of converge has already watched every path.
func hitless(h *history.History, c history.Check, f Finding) Finding {
	up, _ := tracks(h, c)
	if f.Paths = len(up); f.Paths == 0 {
		return f.with(reports.Error, "there is no path to judge")
	}
	worst := longestGap(up)
	length, resolution := worst.length()
	f.OutageMS, f.ResolutionMS = ms(length), ms(max(resolution, h.Lab.Period, hidden(h, c, length)))

	// A gap is proved by what is left of it without the time that the machine kept from the implementation.
	proved := func(g gap) bool { return !g.first && g.lasted-g.began-g.transit-lost(h, g.began, g.lasted) > c.Bound }
	for _, t := range up {
		for _, g := range t.gaps {
			if t.Kind != history.HeldTCP && proved(g) {
				f.Broken = append(f.Broken, t.index)
				break
			}
		}
	}
	switch stall := longestStall(h, c.Since, c.End); {
	case len(f.Broken) > 0 && !overflowed(h, c.Since, c.End):
		f.Details = pattern(h, up, f.Broken, c.Clock)
		return f.with(reports.Fail, "a gap of %s during %q, where %s is allowed", round(length), c.Cause, c.Bound)
	case length > c.Bound:
		return f.with(reports.Error, "a gap of %s during %q, too close to the budget of %s to tell on a machine this busy",
			round(length), c.Cause, c.Bound)
	case stall > c.Bound:
		return f.with(reports.Error, "the harness stalled for %s, in which a gap of more than %s could have hidden", round(stall), c.Bound)
	}
	f.Verdict = reports.Pass
	return f
}
