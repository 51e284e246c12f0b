package checklist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

// verdicts is the table of what each scenario proved.
func (d *document) verdicts(groups []*result.Group) {
	d.WriteString("\n## Verdicts\n\nThe time, bound and margin are those of the check that came closest to its bound, or missed it.\n")
	head := []string{"Verdict", "Scenario", "Implementation", "Guarantee", "Measured", "Bound", "Margin", "Outage"}
	repeated := slices.ContainsFunc(groups, func(g *result.Group) bool { return len(g.Runs) > 1 })
	if repeated {
		head = append(head, "Failure rate", "Median", "95th percentile", "Worst")
		d.WriteString("A scenario that failed once has failed. The last three columns are the times in which its passes converged.\n")
	}
	// The worst come first, so that a table that is cut loses only passes and skips.
	groups = slices.Clone(groups)
	slices.SortStableFunc(groups, func(a, b *result.Group) int {
		return result.Severity(a.Worst.Verdict) - result.Severity(b.Worst.Verdict)
	})
	var rows [][]string
	for _, g := range groups {
		row := slices.Concat([]string{verdict(g), scenario(g), code(g.Impl), text(g.Worst.Guarantee)}, timing(g))
		if times := g.Converged(); repeated && g.Tally[result.Pass] > 0 {
			row = append(row, g.Rate(), plain.Seconds(times.Median), plain.Seconds(times.P95), plain.Seconds(times.Worst))
		} else if repeated {
			row = append(row, g.Rate(), "", "", "")
		}
		rows = append(rows, row)
	}
	d.table(head, rows)
}

// turns is the table of what each host's turn of a rolling cost.
func (d *document) turns(groups []*result.Group) {
	var rows [][]string
	for _, g := range groups {
		for _, t := range g.WorstTurns() {
			rows = append(rows, []string{code(g.Label), code(g.Impl), text(t.Text), t.Gap(), text(strings.Join(t.Replaced, ", "))})
		}
	}
	if rows != nil {
		d.WriteString("\n## Host by host\n\nThe longest gap on any path in each turn. With repeats it is the worst.\n")
	}
	d.table([]string{"Scenario", "Implementation", "Turn", "Cost", "Programs replaced"}, rows)
}

func verdict(g *result.Group) string {
	word := text(string(g.Worst.Verdict))
	switch {
	case g.Worst.Verdict == result.Fail || g.Worst.Verdict == result.Error:
		return "**" + strings.ToUpper(word) + "**"
	case slices.ContainsFunc(g.Runs, func(run *result.Run) bool { return run.Broad }):
		return word + " **(broad)**"
	}
	return word
}

func scenario(g *result.Group) string {
	files := g.Distinct(func(run *result.Run) []string {
		if run.File == nil {
			return nil
		}
		return []string{fmt.Sprintf("from the file %s (SHA-256 %s)", code(run.File.Path), code(fmt.Sprintf("%.12s", run.File.SHA256)))}
	})
	return strings.Join(append([]string{code(g.Label)}, files[:min(len(files), 3)]...), ", ")
}

// timing gives the time measured, the bound, the margin and the longest outage.
func timing(g *result.Group) []string {
	var measured, bound, margin, outage string
	m, timed := g.Margin()
	if !timed {
		m.BoundMS = g.Worst.BoundMS
	}
	if m.BoundMS > 0 {
		bound = plain.Seconds(m.BoundMS) + loosest(g, m.BoundMS)
	}
	if len(g.Loosened()) > 0 {
		bound += " (loosened)"
	}
	if timed {
		measured, margin = plain.Seconds(m.MeasuredMS), fmt.Sprintf("%s (%.0f%%)", plain.Seconds(m.LeftMS()), 100*(1-m.Used()))
		if m.LeftMS() < 0 {
			margin = "missed by " + plain.Seconds(-m.LeftMS())
		}
		if m.Invariant == history.Hitless {
			measured = "a gap of " + measured
		}
	}
	if longest := max(g.Worst.OutageMS, g.Outage().Worst); longest > 0 || g.Worst.Verdict == result.Pass {
		outage = plain.Seconds(longest)
	}
	return []string{measured, bound, margin, outage}
}

// loosest keeps one tight check from standing for others that were given far longer.
func loosest(g *result.Group, shown float64) string {
	longest := shown
	for _, c := range g.Worst.Checks {
		if !c.Baseline {
			longest = max(longest, c.BoundMS)
		}
	}
	if longest == shown {
		return ""
	}
	return " (others up to " + plain.Seconds(longest) + ")"
}
