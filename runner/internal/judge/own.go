package judge

import (
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// ownCheck judges the last run of a scenario's own command. No run may take longer than the bound.
func ownCheck(h *history.History, c history.Check, f Finding) Finding {
	a, deadline := c.Attempt, c.Clock+c.Bound
	switch {
	case a == nil:
		return f.open("the command was not run")
	case a.Problem == nil && c.Unsettled > 0 && c.End > deadline:
		return f.with(reports.Error, "%.60q came to succeed between %s and %s after %q, which does not show that it met the bound of %s",
			a.Script, round(c.Unsettled-c.Clock), round(c.End-c.Clock), c.Cause, c.Bound)
	case a.Problem == nil:
		f.Verdict = reports.Pass
		return f
	}
	f.Details = a.Problem.Log
	switch busy := withheld(h, a.Began, c.End); {
	case a.Problem.Invariant == "":
		return f.with(reports.Error, "%.60q could not be run: %s", a.Script, a.Problem.Text)
	case a.Problem.TimedOut && busy > (c.End-a.Began)/4:
		return f.with(reports.Error, "%.60q did not finish in %s, but the machine was too busy for %s of that time", a.Script, c.Bound, round(busy))
	case !a.Problem.TimedOut && a.Began <= deadline+withheld(h, c.Clock, a.Began):
		return f.open("%.60q fails: %s", a.Script, a.Problem.Text)
	}
	return f.with(reports.Fail, "%.60q still fails %s after %q: %s", a.Script, c.Bound, c.Cause, a.Problem.Text)
}
