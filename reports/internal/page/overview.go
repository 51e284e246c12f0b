package page

import (
	"html/template"
	"slices"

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
	Closest  []margin
	Caveats  []caveats
	Tested   []facts
	Accounts []account
	Data     scriptData
	// linked holds the runs that the overview links to.
	linked map[int]bool

	Style        template.CSS
	Script       template.JS
	ScriptDigest string
}

// share is a verdict's part of all scenarios, in percent.
type share struct {
	Verdict     result.Verdict
	From, Width float64
}

type row struct {
	Scenario string
	// Cells has nil where the scenario was not planned on an implementation.
	Cells []*cell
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

func newOverview(r *result.Result, open Opener) *overview {
	v := &overview{Result: r, Decision: result.Decide(r), Impls: result.Impls(r), Data: scriptData{First: -1}, linked: map[int]bool{}}
	index := map[*result.Run]int{}
	for i := range r.Runs {
		index[&r.Runs[i]] = i
		v.Data.Verdicts = append(v.Data.Verdicts, r.Runs[i].Verdict)
	}
	groups := result.Groups(r)
	v.Courses, v.Closest = coursesOf(groups, index, open), closest(groups, index)
	for _, u := range v.Closest {
		v.linked[u.Run] = true
	}
	rows := map[string]*row{}
	for n, g := range groups {
		if rows[g.Label] == nil {
			rows[g.Label] = &row{Scenario: g.Label, Cells: make([]*cell, len(v.Impls))}
			v.Rows = append(v.Rows, rows[g.Label])
		}
		c := newCell(g, r.Baseline)
		c.Run, c.Group = index[g.Worst], n
		v.linked[c.Run] = true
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
	tally, from := result.TallyOf(groups), 0.0
	for _, verdict := range []result.Verdict{result.Pass, result.Known, result.Fail, result.Error, result.Skip} {
		if tally[verdict] > 0 {
			width := 100 * float64(tally[verdict]) / float64(len(groups))
			v.Shares, from = append(v.Shares, share{verdict, from, width}), from+width
		}
	}
	c := result.CaveatsOf(groups)
	v.Caveats = slices.DeleteFunc([]caveats{
		{"Waived as known issues", c.Waived}, {"Given a looser bound", c.Loosened}, {"Skipped", c.Skipped},
		{"Checks left out", c.LeftOut}, {"Not covered", result.Uncovered(r)}, {"Notes", c.Notes},
	}, func(c caveats) bool { return len(c.List) == 0 })
	v.Tested = []facts{{"Platform", slices.Concat(result.Properties(r), result.Platform(r))}}
	for _, impl := range v.Impls {
		if build := result.Build(r, impl); len(build) > 0 {
			v.Tested = append(v.Tested, facts{impl, build})
		}
	}
	return v
}

// Side says which build of a verification an implementation is, if any.
func (v *overview) Side(impl string) string {
	switch {
	case v.Verification == nil:
	case impl == v.Verification.Broken.Impl:
		return "broken build, which must fail"
	case impl == v.Verification.Fixed.Impl:
		return "fixed build, which must pass"
	}
	return ""
}

// Cell finds the cell of a scenario and an implementation, or nil.
func (v *overview) Cell(scenario, impl string) *cell {
	row, column := slices.IndexFunc(v.Rows, func(r *row) bool { return r.Scenario == scenario }), slices.Index(v.Impls, impl)
	if row < 0 || column < 0 {
		return nil
	}
	return v.Rows[row].Cells[column]
}
