package judge

import (
	"fmt"
	"slices"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// incomplete says why a history in which nothing went wrong is no pass, or is empty.
func (j *Judge) incomplete() string {
	h, seenUp := j.h, -1
	switch {
	case h.End == nil:
		return "the history has no end"
	case h.End.Aborted != "":
		return h.End.Aborted
	}
	if rounds := len(roundsBefore(h, len(h.Steps))); 0 < rounds && rounds < LeastRounds {
		return fmt.Sprintf("noleak compares at least %d rounds, and got %d", LeastRounds, rounds)
	}
	for _, f := range j.findings {
		if f.Invariant == history.Converge && f.up > 0 {
			seenUp = f.Step
		}
	}
	for _, step := range h.Steps {
		if step.Acted > 0 && step.Index > seenUp {
			return fmt.Sprintf("no check saw packets arrive after %q, so nothing is proved", step.Text)
		}
	}
	if seenUp < 0 {
		return "no check saw packets arrive, so nothing is proved"
	}
	for _, excuse := range h.Excuses {
		for _, index := range excuse.Paths {
			// The offers' paths may go down with those that a check of down names.
			wantedDown := func(c history.Check) bool {
				return listed(c.Down, index) || h.Paths[index].Route != nil && len(c.Down) > 0 && listed(c.Ignored, index)
			}
			if p := &h.Paths[index]; excuse.Until == 0 && p.Closed == 0 && p.Kind.Arrives() && !slices.ContainsFunc(h.Checks, wantedDown) {
				return fmt.Sprintf("no check judged %s after %q", describePath(h, index), h.Steps[excuse.Step].Text)
			}
		}
	}
	return ""
}

// closest is the pass that came closest to its bound, with the longest outage of any.
func (j *Judge) closest() (worst Finding) {
	for _, f := range j.findings {
		if f.Check.Baseline || f.Step < j.from || f.Invariant != history.Converge && f.Invariant != history.Hitless {
			continue
		}
		outage, rotation := max(f.OutageMS, worst.OutageMS), max(f.RotationMS, worst.RotationMS)
		if worst.Verdict == "" || f.used() > worst.used() {
			worst = f
		}
		worst.OutageMS, worst.RotationMS = outage, rotation
	}
	worst.Verdict, worst.Invariant = reports.Pass, ""
	return worst
}

// Fill concludes the history, fills in everything of a run that it decides, and returns the deciding finding.
func (j *Judge) Fill(run *reports.Run) Finding {
	h, worst := j.h, j.Conclude()
	run.Verdict, run.Reason, run.Details, run.Times = worst.Verdict, worst.Reason, worst.Details, worst.Times
	run.Invariant, run.LabUpMS = "", ms(h.Lab.Up)
	if worst.Verdict == reports.Fail {
		run.Invariant = worst.Invariant
	}
	run.Checks, run.LeftOut, run.Loosened, run.Notes = []reports.Check{}, slices.Clone(h.Uncovered), loosened(h), notes(h)
	run.Turns, run.Notes = j.turns(), append(upgradeNotes(h, run.Upgrade), run.Notes...)
	for _, f := range j.findings {
		c := f.Check
		run.Checks = append(run.Checks, reports.Check{
			Step: c.Step, Invariant: c.Invariant, Baseline: c.Baseline, After: c.Cause,
			Verdict: f.Verdict, Reason: f.Reason, Times: f.Times, Paths: f.Paths,
		})
		for _, line := range leftOut(c) {
			if !slices.Contains(run.LeftOut, line) {
				run.LeftOut = append(run.LeftOut, line)
			}
		}
		if f.note != "" && !slices.Contains(run.Notes, f.note) {
			run.Notes = append(run.Notes, f.note)
		}
	}
	return worst
}
