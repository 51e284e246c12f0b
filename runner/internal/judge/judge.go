// Package judge gives verdicts. They are a pure function of a history, and nothing else gives any.
package judge

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// Judge reads a history as it grows, and takes each step once. When it reads makes no difference.
type Judge struct {
	h *history.History
	// steps and checks count those that it has taken.
	steps, checks int
	baselined     bool
	// from is the first step whose times a pass reports.
	from int
	// cause describes the latest step that acted.
	cause string
	gaps  gapJudge
	// inspected is the time up to which flaws have been judged.
	inspected time.Duration
	// findings holds one for each check, and one for each gap that went wrong outside any.
	findings []Finding
	// verdict is the first finding that went wrong or, once the history is concluded, the one that decides.
	verdict Finding
}

// New returns a judge that has read nothing.
func New(h *history.History) *Judge { return &Judge{h: h, gaps: gapJudge{h: h}} }

// Aside returns a judge that goes on in a copy of the history, and leaves this one as it is. The times of
// its pass are those of the steps from an index on.
func (j *Judge) Aside(h *history.History, from int) *Judge {
	aside := *j
	aside.h, aside.gaps.h, aside.from = h, h, from
	aside.findings, aside.gaps.judged = slices.Clone(j.findings), maps.Clone(j.gaps.judged)
	return &aside
}

// Whole judges a history that has ended.
func Whole(h *history.History) Finding { return New(h).Conclude() }

// Advance takes the steps that have ended since the last call. It returns the first finding of the
// run that went wrong, or else a pass.
func (j *Judge) Advance() Finding {
	for j.steps < len(j.h.Steps) && j.h.Steps[j.steps].End != 0 {
		j.take()
	}
	if j.verdict.Verdict == "" {
		return Finding{Verdict: reports.Pass}
	}
	return j.verdict
}

func (j *Judge) decide(f Finding) {
	if j.verdict.Verdict == "" && f.wrong() {
		j.verdict = f
	}
}

func (j *Judge) take() {
	h, step := j.h, j.h.Steps[j.steps]
	if j.steps++; step.Acted > 0 || j.steps == 1 {
		j.cause = step.Text
	}
	until := time.Duration(math.MaxInt64)
	if j.steps < len(h.Steps) {
		until = h.Steps[j.steps].Start
	}
	j.sightings(step.Index, until)
	baselined, first := j.baselined, j.checks
	for j.checks < len(h.Checks) && h.Checks[j.checks].Step <= step.Index {
		j.checks++
	}
	checks := h.Checks[first:j.checks]
	for _, c := range checks {
		j.check(c, slices.ContainsFunc(checks, func(c history.Check) bool { return c.Invariant == history.Hitless }))
	}
	if step.Problem != nil || step.End == 0 {
		j.decide(problem(h, step, baselined))
	}
	j.gaps.enter(step.Index)
}

// sightings finds packets that should not have arrived. One that was collected only after its step
// had ended is found with the next.
func (j *Judge) sightings(step int, until time.Duration) {
	if f, found := sighted(j.h, 0, until, j.cause); found {
		if f.Step = step; !j.baselined {
			f = f.with(reports.Error, "baseline: %s", f.Reason)
			f.Details = append(f.Details, declarable(j.h, f)...)
		}
		j.decide(f)
	}
}

// check judges a check and, if that is one of converge, the gaps that lie behind it. stated is set if
// a check of hitless is to do that.
func (j *Judge) check(c history.Check, stated bool) {
	var f Finding
	if c.Invariant == history.Hitless {
		f = j.gaps.stated(c)
	} else {
		f = Check(j.h, c)
	}
	j.findings, j.baselined = append(j.findings, f), j.baselined || c.Baseline
	if j.decide(f); c.Invariant == history.Converge && f.up > 0 && !c.Baseline && !stated {
		j.unexcused(c)
	}
}

func (j *Judge) unexcused(c history.Check) {
	if j.verdict.Verdict != "" {
		return
	}
	f, found := unexcusedFlaws(j.h, j.inspected, c)
	if j.inspected = c.End; !found {
		f = j.gaps.unexcused(c)
	}
	if f.wrong() {
		j.findings, j.verdict = append(j.findings, f), f
	}
}

func problem(h *history.History, step history.Step, baselined bool) Finding {
	f := Finding{Step: step.Index}
	if step.Problem == nil {
		cause := "the sandbox ended"
		if h.End != nil {
			cause = cmp.Or(h.End.Aborted, cause)
		}
		return f.with(reports.Error, "%s, during %q", cause, step.Text)
	}
	p := step.Problem
	f.Invariant, f.Details = p.Invariant, p.Log
	busy := withheld(h, step.Start, step.End)
	switch {
	case p.Unused:
		return f.with(reports.Skip, "%s would prove nothing: %s", step.Text, p.Text)
	case p.Invariant == "" || !baselined:
		return f.with(reports.Error, "%s: %s", step.Text, p.Text)
	case diedDuring(h, step):
		f.Invariant = history.Survive
	case p.TimedOut && busy > (step.End-step.Start)/4:
		return f.with(reports.Error, "%s: %s, but the machine was too busy for %s of that time", step.Text, p.Text, round(busy))
	}
	return f.with(reports.Fail, "%s: %s", step.Text, p.Text)
}

// Conclude takes the rest of a history that will not grow. It returns the finding that decides the
// verdict: the first that went wrong, or else the check that came closest to its bound.
func (j *Judge) Conclude() Finding {
	h := j.h
	for j.steps < len(h.Steps) {
		j.take()
	}
	last := max(0, j.steps-1)
	j.sightings(last, math.MaxInt64)
	if h.End != nil && h.End.Aborted == "" {
		j.unexcused(history.Check{Step: last, End: h.End.At, Cause: j.cause})
		j.survival()
	}
	if j.verdict.Verdict == "" {
		if why := j.incomplete(); why != "" {
			j.verdict = Finding{Step: last}.with(reports.Error, "%s", why)
		} else {
			j.verdict = j.closest()
		}
	}
	return j.verdict
}
