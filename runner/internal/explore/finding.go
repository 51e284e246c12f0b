package explore

import (
	"fmt"
	"slices"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/diagnose"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/scenariofile"
)

// Finding is the failures that share a diagnosis, by their smallest case.
type Finding struct {
	Case
	// Run is one in which the case failed.
	Run reports.Run
	// Failures of Runs is how often it reproduced. A run with no verdict is not counted.
	Failures, Runs int
	// Seen counts the cases that failed this way, and Original the faults of the first.
	Seen, Original int
	// File is its scenario file, once it is confirmed and not known.
	File       string
	signatures []string
	// number is that of the seed's case that it comes from, and past what its lab had done before.
	number int
	past   []round
}

// signature is the same for failures that share a diagnosis. One that names no place, as when the cause
// was not found, could stand for any bug, so then the plans must be the same too.
func signature(o pool.Outcome) string {
	if causes := o.Run.Diagnosis; len(causes) == 0 || causes[0].Host == "" {
		return diagnose.Signature(o.History) + " in " + o.Run.Scenario
	}
	return diagnose.Signature(o.History)
}

// Known reports whether a known-issues file lists it.
func (f *Finding) Known() bool { return f.Run.Verdict == reports.Known }

// like reports whether a run failed as the finding does. Its diagnosis may change with the lab's size.
func (f *Finding) like(run reports.Run) bool { return failed(run) && run.Invariant == f.Run.Invariant }

func (f *Finding) count(repeats []pool.Outcome) {
	for _, o := range repeats {
		if f.like(o.Run) {
			f.Run, f.signatures = o.Run, append(slices.Clip(f.signatures), signature(o))
			f.Failures++
		}
		if failed(o.Run) || o.Run.Verdict == reports.Pass {
			f.Runs++
		}
	}
}

// Scenario is the finding's scenario file.
func (f *Finding) Scenario() ([]byte, error) {
	text, err := scenariofile.Marshal(f.Plan())
	// Quoted, because a line break in a program's words would end the comment.
	head := fmt.Sprintf("# Found by \"reconverge explore\" on %+q. It failed %d of %d times:\n# %s: %+q\n",
		f.Run.Impl, f.Failures, f.Runs, f.Run.Invariant, f.Run.Reason)
	return append([]byte(head), text...), err
}

// Outcome is what a search has come to.
type Outcome struct {
	// Verdicts counts those of the cases, without the runs that confirm and shrink.
	Verdicts map[reports.Verdict]int
	// Labs counts those that the cases were given, and Faults those of the cases that were judged.
	Labs, Faults int
	// Signs counts the different log lines, changes and orders of events that they brought about.
	Signs int
	// All includes what is known, and what did not reproduce.
	All []*Finding
	// leftOut names what was not tried, since it is known to fail.
	leftOut []string
}

// Tried counts the cases that ran.
func (o *Outcome) Tried() (tried int) {
	for _, count := range o.Verdicts {
		tried += count
	}
	return tried
}

// Confirmed lists the findings that reproduced and are not known.
func (o *Outcome) Confirmed() []*Finding {
	return slices.DeleteFunc(slices.Clone(o.All), func(f *Finding) bool { return f.Failures == 0 || f.Known() })
}

// Lines describes it to a person. again is the command that runs a scenario file.
func (o *Outcome) Lines(again func(file string) string) []string {
	v := o.Verdicts
	lines := []string{fmt.Sprintf("Plans: %d passed, %d failed, %d known, %d not judged. Findings: %d.",
		v[reports.Pass], v[reports.Fail], v[reports.Known], v[reports.Error]+v[reports.Skip], len(o.Confirmed())),
		fmt.Sprintf("Faults judged: %d. Labs built for them: %d. Different reactions seen: %d.", o.Faults, o.Labs, o.Signs)}
	for i, f := range o.Confirmed() {
		lines = append(lines, "", fmt.Sprintf("%d. %s", i+1, f.Plan().ID), fmt.Sprintf("   %s: %s", f.Run.Invariant, f.Run.Reason))
		for _, cause := range f.Run.Diagnosis[:min(1, len(f.Run.Diagnosis))] {
			lines = append(lines, "   "+cause.Text)
		}
		lines = append(lines,
			fmt.Sprintf("   reproduces %d of %d times; faults: %d, from %d; plans that failed this way: %d", f.Failures, f.Runs, f.Faults(), f.Original, f.Seen),
			"   again: "+again(f.File))
	}
	for _, what := range o.leftOut {
		lines = append(lines, "", "Left out as known: "+what)
	}
	for _, f := range o.All {
		switch {
		case f.Known():
			lines = append(lines, "", fmt.Sprintf("Left out as known: %s (%s)", f.Plan().ID, f.Run.Waiver))
		case f.Failures == 0:
			lines = append(lines, "", fmt.Sprintf("Not confirmed, in %d repeats: %s", f.Runs, f.Plan().ID),
				fmt.Sprintf("   %s: %s", f.Run.Invariant, f.Run.Reason), "   again: "+f.Run.Again)
		}
	}
	return lines
}
