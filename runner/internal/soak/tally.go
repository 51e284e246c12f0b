package main

import (
	"fmt"
	"strings"

	"github.com/reconverge/reconverge/reports"
)

// outcome is how a run compares with what it should have been.
type outcome int

const (
	right outcome = iota
	wrong
	unjudged
)

// tally counts what a part saw.
type tally struct {
	part
	runs int
	// Each of these has a line for every run of its kind. faults are what is neither a verdict nor an error.
	wrong, errors, faults []string
	// notes say what else was measured.
	notes      []string
	unfinished error
}

// judge counts a run that is not what it should be.
func (t *tally) judge(run reports.Run, want reports.Verdict, dir string) outcome {
	line := fmt.Sprintf("%s on %s, seed %d: %s (%s)", run.Scenario, run.Impl, run.Conditions.Seed, strings.TrimSuffix(string(run.Verdict)+": "+run.Reason, ": "), dir)
	switch run.Verdict {
	case want:
		fmt.Printf("%4d right  %s on %s\n", t.runs, run.Scenario, run.Impl)
		return right
	case reports.Error:
		fmt.Printf("%4d ERROR  %s\n", t.runs, line)
		t.errors = append(t.errors, line)
		return unjudged
	}
	fmt.Printf("%4d WRONG  %s\n", t.runs, line)
	t.wrong = append(t.wrong, line)
	return wrong
}

func (t *tally) fault(dir, format string, args ...any) {
	line := fmt.Sprintf(format, args...) + " (" + dir + ")"
	fmt.Printf("%4d MISS   %s\n", t.runs, line)
	t.faults = append(t.faults, line)
}

func (t *tally) met() bool { return t.unfinished == nil && t.clean() }

func (t *tally) clean() bool {
	return len(t.wrong)+len(t.faults) == 0 && 100*len(t.errors) <= t.errorPercent*t.runs
}

func (t *tally) lines() []string {
	word := "MISSED"
	if t.met() {
		word = "met"
	} else if t.clean() {
		word = "UNFINISHED"
	}
	lines := []string{fmt.Sprintf("%s: %s. Runs: %d. Wrong verdicts: %d. Errors: %d.", t.name, word, t.runs, len(t.wrong), len(t.errors))}
	add := func(label string, texts ...string) {
		for _, text := range texts {
			lines = append(lines, "  "+label+text)
		}
	}
	add("", t.notes...)
	add("wrong: ", t.wrong...)
	add("missed: ", t.faults...)
	add("", t.errors...)
	if t.unfinished != nil {
		add("did not run to its end: ", t.unfinished.Error())
	}
	return lines
}
