package judge

import (
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// Check judges a check that may still be watching. It cannot be one of hitless, which watches nothing.
func Check(h *history.History, c history.Check) Finding {
	f := about(c)
	switch {
	case c.LeftOut != "":
		return f.with(reports.Skip, "left out: %s", c.LeftOut)
	case c.Invariant == history.Converge:
		f = blameCache(h, c, timeLateRecovery(h, c, converge(h, c, f)))
	case c.Invariant == history.Isolate:
		f = isolate(h, c, f)
	case c.Invariant == history.NoLoop:
		f = noloop(h, c, f)
	case c.Invariant == history.Unique, c.Invariant == history.Match:
		f = state(h, c, f)
	case c.Invariant == history.NoLeak:
		f = noleak(h, c, f)
	case c.Invariant == history.OwnCheck:
		f = ownCheck(h, c, f)
	default:
		f = f.with(reports.Error, "this build cannot judge the invariant %q", c.Invariant)
	}
	if c.Baseline && f.Verdict != reports.Pass {
		// Without a network that works, a fault proves nothing.
		f = f.with(reports.Error, "baseline: %s", f.Reason)
		f.Details = append(f.Details, declarable(h, f)...)
	}
	return f
}

// timeLateRecovery adds to a failure when the network did recover, if that was within the ceiling.
func timeLateRecovery(h *history.History, c history.Check, f Finding) Finding {
	if f.Verdict != reports.Fail || c.Ceiling <= c.Bound {
		return f
	}
	c.Bound, c.Earlier = c.Ceiling, nil
	late := converge(h, c, Finding{})
	if f.Open, f.Next = late.Open, late.Next; late.Verdict == reports.Pass {
		f.ConvergedMS, f.OutageMS = late.ConvergedMS, late.OutageMS
	}
	return f
}
