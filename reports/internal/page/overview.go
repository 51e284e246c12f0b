package page

import (
	"html/template"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

// overview is what the template shows.
type overview struct {
	*result.Result
	Decision result.Decision
	Shares   []share
	Impls    []string
	Courses  []course
	Rows     []*row
	Findings []finding
	Caveats  []caveats
	Tested   []facts
	Data     scriptData

	Style        template.CSS
	Script       template.JS
	ScriptDigest string
}

type scriptData struct {
	// First is the run that the page opens with, or -1.
	First int `json:"first"`
	// Opening is its detail. It is not compressed, so that it is drawn before the page counts as
	// loaded, which is when a headless browser prints.
	Opening *detail `json:"opening"`
	// Groups lists the runs of each cell.
	Groups   [][]int          `json:"groups"`
	Verdicts []result.Verdict `json:"verdicts"`
	Details  [][]byte         `json:"details"`
}

type share struct {
	Verdict result.Verdict
	Count   int
}

type row struct {
	Scenario string
	// Cells has nil where the scenario was not planned on an implementation.
	Cells []*cell
}

type cell struct {
	Run, Group          int
	Verdict             result.Verdict
	Value, Bound, Title string
	// Used is how much of the bound was used, in percent.
	Used  float64
	Lines []string
	Flags []string
}

type finding struct {
	Run                               int
	Verdict                           result.Verdict
	Scenario, Impl, Reason, Diagnosis string
}

type caveats struct {
	Title string
	List  []result.Caveat
}

type facts struct {
	Title string
	List  []result.Fact
}

func newOverview(r *result.Result) *overview {
	v := &overview{Result: r, Decision: result.Decide(r), Impls: result.Impls(r), Data: scriptData{First: -1}}
	index := map[*result.Run]int{}
	for i := range r.Runs {
		index[&r.Runs[i]] = i
		v.Data.Verdicts = append(v.Data.Verdicts, r.Runs[i].Verdict)
	}
	groups := result.Groups(r)
	v.Courses = coursesOf(groups, index)
	rows := map[string]*row{}
	for n, g := range groups {
		if rows[g.Label] == nil {
			rows[g.Label] = &row{Scenario: g.Label, Cells: make([]*cell, len(v.Impls))}
			v.Rows = append(v.Rows, rows[g.Label])
		}
		c := newCell(g, r.Baseline)
		c.Run, c.Group = index[g.Worst], n
		rows[g.Label].Cells[slices.Index(v.Impls, g.Impl)] = c

		var runs []int
		for _, run := range g.Runs {
			runs = append(runs, index[run])
		}
		v.Data.Groups = append(v.Data.Groups, runs)
		if v.Data.First < 0 || result.Severity(c.Verdict) < result.Severity(r.Runs[v.Data.First].Verdict) {
			v.Data.First = c.Run
		}
		if c.Verdict == result.Fail || c.Verdict == result.Error {
			f := finding{Run: c.Run, Verdict: c.Verdict, Scenario: g.Label, Impl: g.Impl, Reason: result.Headline(g.Worst)}
			if len(g.Worst.Diagnosis) > 0 {
				f.Diagnosis = g.Worst.Diagnosis[0].Text
			}
			v.Findings = append(v.Findings, f)
		}
	}
	tally := result.TallyOf(groups)
	for _, verdict := range []result.Verdict{result.Pass, result.Known, result.Fail, result.Error, result.Skip} {
		if tally[verdict] > 0 {
			v.Shares = append(v.Shares, share{verdict, tally[verdict]})
		}
	}
	c := result.CaveatsOf(groups)
	v.Caveats = slices.DeleteFunc([]caveats{
		{"Waived as known issues", c.Waived}, {"Given a looser bound", c.Loosened}, {"Skipped", c.Skipped},
		{"Checks left out", c.LeftOut}, {"Notes", c.Notes},
	}, func(c caveats) bool { return len(c.List) == 0 })
	v.Tested = []facts{{"Platform", slices.Concat(result.Properties(r), result.Platform(r))}}
	for _, impl := range v.Impls {
		if build := result.Build(r, impl); len(build) > 0 {
			v.Tested = append(v.Tested, facts{impl, build})
		}
	}
	return v
}

func newCell(g *result.Group, baseline *result.Comparison) *cell {
	run := g.Worst
	c := &cell{Verdict: run.Verdict, Title: result.Headline(run)}
	switch run.Verdict {
	case result.Pass:
		c.Value, c.Title = plain.Seconds(run.ConvergedMS), result.Timing(run)
		if run.ConvergedMS == 0 && run.OutageMS == 0 {
			c.Value = "no outage"
		}
	case result.Fail, result.Known:
		c.Value = string(run.Invariant)
		if run.ConvergedMS > 0 {
			c.Value += ", " + plain.Seconds(run.ConvergedMS)
		}
	}
	if run.BoundMS > 0 && c.Value != "" {
		c.Bound = plain.Seconds(run.BoundMS)
		c.Used = min(100, 100*run.ConvergedMS/run.BoundMS)
		if run.Verdict != result.Pass {
			c.Used = 100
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
	if len(g.Loosened()) > 0 {
		c.Flags = append(c.Flags, "loosened")
	}
	if n := len(g.Notes()); n > 0 {
		c.Flags = append(c.Flags, plain.Count(n, "note"))
	}
	if baseline != nil {
		for _, change := range baseline.Changes {
			if change.Scenario == g.Label && change.Impl == g.Impl {
				c.Flags = append(c.Flags, change.Kind)
			}
		}
	}
	return c
}
