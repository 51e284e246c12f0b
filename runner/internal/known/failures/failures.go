// Package failures finds all that a run broke. The judge names only the first, behind which a known issue
// could hide another. So each is set aside in a copy of the history, and the judge is asked again.
package failures

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose"
	"github.com/reconverge/reconverge/runner/internal/judge"
)

// maxRounds bounds how often the judge is asked about one history.
const maxRounds = 40

// Fill lists the failures of a run that the judge has failed. h is the history that it was judged by.
func Fill(run *reports.Run, h *history.History) {
	if run.Failures, run.Unproved, run.Unjudged = nil, nil, ""; run.Verdict != reports.Fail && run.Verdict != reports.Known {
		return
	}
	s := newSearch(h)
	for s.next(true) {
		if s.finding.Verdict != reports.Fail {
			run.Unproved = append(run.Unproved, s.failure)
			continue
		}
		s.failure.Diagnosis = diagnose.Causes(s.untilFinding(), s.finding)
		run.Failures = append(run.Failures, s.failure)
		if h.MigratedFrom != 0 { // format 1 was judged only inside its checks
			return
		}
	}
	if run.Unjudged = s.trouble.Reason; run.Unjudged == "" && h.End != nil {
		run.Unjudged = h.End.Aborted
	}
}

// Beyond judges a history that is still growing, less the failures that are tolerated. It returns the
// first finding that is not, or else a pass.
func Beyond(h *history.History, tolerated func(reports.Failure) bool) judge.Finding {
	s := newSearch(h)
	for s.next(false) {
		if !tolerated(s.failure) {
			return s.finding
		}
	}
	if s.trouble.Verdict != "" {
		return s.trouble
	}
	return judge.Finding{Verdict: reports.Pass}
}

// search goes through the failures of a history.
type search struct {
	// rest is the history less what has been set aside. It shares all that is not edited.
	rest    history.History
	finding judge.Finding
	failure reports.Failure
	// lastStep is the latest at which a failure was found. trouble is what could not be judged beside it, or after it.
	lastStep int
	trouble  judge.Finding
	rounds   int
	// told holds the reasons and violations so far.
	told map[string]bool
}

func newSearch(h *history.History) *search {
	s := &search{rest: *h, lastStep: -1, told: map[string]bool{}}
	s.rest.Steps, s.rest.Checks, s.rest.Excuses = slices.Clone(h.Steps), slices.Clone(h.Checks), slices.Clone(h.Excuses)
	s.rest.Services, s.rest.Spins, s.rest.Flaws = slices.Clone(h.Services), slices.Clone(h.Spins), slices.Clone(h.Flaws)
	return s
}

// next moves on to the next failure, or gap that may be one, and reports whether there is one.
func (s *search) next(ended bool) bool {
	for ; s.rounds < maxRounds; s.rounds++ {
		if s.finding.Verdict != "" {
			setAside(&s.rest, s.finding)
		}
		j := judge.New(&s.rest)
		s.finding = j.Advance()
		inStep := s.finding.Verdict != reports.Pass
		if !inStep && ended {
			s.finding = j.Conclude()
		}
		switch f := s.finding; {
		case f.Verdict == reports.Fail || s.suspect():
			if s.lastStep = max(s.lastStep, f.Step); s.describe() {
				s.rounds++
				return true
			}
		case inStep && f.Step > s.lastStep:
			s.trouble = f
			return false
		case f.Verdict == reports.Error && f.Invariant == history.Hitless && f.OutageMS > ms(f.Check.Bound):
			s.trouble = f // a gap that may be another bug's
		case !inStep && (f.Verdict == reports.Pass || f.Invariant != history.Hitless):
			// A run that has failed need not have come to a proper end.
			return false
		}
	}
	s.trouble = judge.Finding{Verdict: reports.Error, Reason: fmt.Sprintf("more went wrong than the %d things that were looked at", maxRounds)}
	return false
}

// suspect reports whether the finding is a gap too close to its budget to tell, and gives it the paths that
// were seen down for most of that budget.
func (s *search) suspect() bool {
	f := &s.finding
	if f.Verdict != reports.Error || f.Invariant != history.Hitless || f.OutageMS <= ms(f.Check.Bound) {
		return false
	}
	f.Broken = nil
	for index, p := range s.rest.Paths {
		one := *f
		if one.Broken = []int{index}; p.Kind.Arrives() && p.Kind != history.HeldTCP &&
			slices.ContainsFunc(outages(&s.rest, one), func(o outage) bool { return o.to-o.from > f.Check.Bound*3/4 }) {
			f.Broken = append(f.Broken, index)
		}
	}
	return f.Broken != nil
}

// describe makes a failure of the finding, and reports whether it says anything new.
func (s *search) describe() bool {
	h, f := &s.rest, s.finding
	step := stepOf(h, f)
	w := windowOf(h, step.Index, f.Step)
	s.failure = reports.Failure{
		Invariant: f.Invariant, Reason: f.Reason, Details: f.Details, Times: f.Times,
		Step: step.Index, Word: step.Name, After: step.Text, BeganMS: ms(began(h, f, step)), SinceMS: ms(w.since), Paths: w.classify(h, f),
	}
	found, when := violations(h, f)
	if found == nil {
		// The same gap or the same crash may be reported in the same words only at another step.
		key := fmt.Sprint(step.Index, f.Reason)
		defer func() { s.told[key] = true }()
		return !s.told[key]
	}
	// What stays wrong is found again by each later check.
	for _, violation := range found {
		if !s.told[violation] {
			s.told[violation], s.failure.Violations = true, append(s.failure.Violations, violation+when)
		}
	}
	if len(s.failure.Violations) == 0 {
		return false
	}
	s.failure.Reason = s.failure.Violations[0]
	return true
}

// untilFinding leaves out the readings of state that the scenario took after it had gone on.
func (s *search) untilFinding() *history.History {
	h, f := s.rest, s.finding
	wentOn := len(h.Steps) > f.Step+1
	if wentOn && slices.ContainsFunc(h.Snapshots, func(taken history.Snapshot) bool { return taken.Step == f.Step && len(taken.Hosts) > 0 }) {
		h.Snapshots = slices.DeleteFunc(slices.Clone(h.Snapshots), func(taken history.Snapshot) bool { return taken.Step > f.Step })
	}
	return &h
}

// stepOf finds the step that went wrong itself, or else the one that a finding's reason names.
func stepOf(h *history.History, f judge.Finding) history.Step {
	if ofStep(h, f) {
		return h.Steps[f.Step]
	}
	named := func(s history.Step) bool { return strings.Contains(f.Reason, strconv.Quote(s.Text)) }
	for _, fits := range []func(history.Step) bool{
		func(s history.Step) bool { return named(s) && s.Acted == f.Check.Clock },
		named,
		func(history.Step) bool { return true },
	} {
		for _, step := range slices.Backward(h.Steps[:f.Step+1]) {
			if step.Acted > 0 && fits(step) {
				return step
			}
		}
	}
	return h.Steps[0]
}

// ofStep reports whether a finding is that of a step's own problem.
func ofStep(h *history.History, f judge.Finding) bool {
	return f.Check.Invariant == "" && len(f.Broken) == 0 && h.Steps[f.Step].Problem != nil
}

func began(h *history.History, f judge.Finding, step history.Step) time.Duration {
	switch {
	case len(sightings(h, f)) > 0:
		return sightings(h, f)[0].At
	case f.Check.Invariant == history.Survive:
		return f.Check.End
	case ofFlaws(f):
		if i := slices.IndexFunc(h.Flaws, func(flaw history.Flaw) bool { return flaw.At >= step.Start && slices.Contains(f.Broken, flaw.Path) }); i >= 0 {
			return h.Flaws[i].At
		}
	case len(f.Broken) > 0:
		return outageOf(h, f, step).from
	}
	return max(step.Start, step.Acted)
}

// ofFlaws reports whether a finding is about probes that arrived wrongly. On a path that an offer bars, that breaks isolate.
func ofFlaws(f judge.Finding) bool {
	return f.Invariant == history.Intact || f.Invariant == history.Isolate && f.Check.Invariant != "" && len(f.Broken) > 0
}

func sightings(h *history.History, f judge.Finding) []history.Sighting {
	if ofFlaws(f) {
		return nil
	}
	return map[history.Invariant][]history.Sighting{history.Isolate: h.Leaks, history.NoLoop: h.Duplicates}[f.Invariant]
}

func ms(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
