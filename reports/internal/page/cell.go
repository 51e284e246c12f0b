package page

import (
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

// cell is a scenario on an implementation, in the table of verdicts.
type cell struct {
	Run, Group          int
	Verdict             result.Verdict
	Value, Bound, Title string
	// Used is how much of the bound was used, in percent.
	Used  float64
	Lines []string
	Flags []flag
}

// flag is a word on a cell. Its Tone is a class of the style.
type flag struct{ Text, Tone string }

func newCell(g *result.Group, baseline *result.Comparison) *cell {
	run := g.Worst
	c := &cell{Verdict: run.Verdict, Title: result.Headline(run)}
	switch run.Verdict {
	case result.Pass:
		c.Value, c.Title = "no outage", result.Timing(run)
		if m, timed := g.Margin(); timed {
			c.Bound, c.Used = plain.Seconds(m.BoundMS), min(100, 100*m.Used())
			if m.MeasuredMS > 0 || run.OutageMS > 0 {
				c.Value = plain.Seconds(m.MeasuredMS)
			}
			if m.MeasuredMS > 0 && m.Invariant == history.Hitless {
				c.Value = "gap " + c.Value
			}
		}
	case result.Fail, result.Known:
		c.Value = string(run.Invariant)
		if run.ConvergedMS > 0 {
			c.Value += ", " + plain.Seconds(run.ConvergedMS)
		}
		if run.BoundMS > 0 && (run.Invariant == history.Converge || run.Invariant == history.Hitless) {
			c.Bound, c.Used = plain.Seconds(run.BoundMS), 100
		}
	}
	if g.Repeats() != "" {
		c.Lines = append(c.Lines, g.Rate())
		if s := g.Converged(); g.Tally[result.Pass] > 0 {
			c.Lines = append(c.Lines, strings.Join([]string{
				"median " + plain.Seconds(s.Median), "p95 " + plain.Seconds(s.P95), "worst " + plain.Seconds(s.Worst),
			}, " · "))
		}
	}
	if run.File != nil {
		c.Flags = append(c.Flags, flag{"from a file", "skip"})
	}
	if slices.ContainsFunc(g.Runs, func(r *result.Run) bool { return r.Verdict == result.Known && r.Broad }) {
		c.Flags = append(c.Flags, flag{"broad waiver", "error"})
	}
	if len(g.Loosened()) > 0 {
		c.Flags = append(c.Flags, flag{"loosened", "error"})
	}
	if n := len(g.Notes()); n > 0 {
		c.Flags = append(c.Flags, flag{plain.Count(n, "note"), "skip"})
	}
	if baseline != nil {
		for _, change := range baseline.Changes {
			if change.Scenario == g.Label && change.Impl == g.Impl {
				c.Flags = append(c.Flags, flag{change.Kind, change.Kind})
			}
		}
	}
	return c
}
