package result

import "github.com/reconverge/reconverge/reports/history"

// Failure is one thing that a run broke.
type Failure struct {
	Invariant history.Invariant `json:"invariant"`
	Reason    string            `json:"reason"`
	Details   []string          `json:"details,omitempty"`
	Diagnosis []Cause           `json:"diagnosis,omitempty"`
	Times
	// Step indexes the history's step during or after which it began. Word is that step's name in a
	// scenario file, and After describes it.
	Step  int    `json:"step"`
	Word  string `json:"word"`
	After string `json:"after"`
	// BeganMS is when it began, on the lab's clock, and SinceMS when the paths had last been checked before that.
	BeganMS float64 `json:"began_ms"`
	SinceMS float64 `json:"since_ms"`
	// Paths are those that it broke.
	Paths []BrokenPaths `json:"paths,omitempty"`
	// Violations lists each thing that is wrong with the state, worded as Reason is.
	Violations []string `json:"violations,omitempty"`
	// Waiver is set if a known issue accepts it.
	Waiver string `json:"waiver,omitempty"`
}

// BrokenPaths stands for the paths of a failure that lie alike. From and To hold each word that a
// known issue can name that end by, so they do not depend on the seed or on the lab's size.
type BrokenPaths struct {
	From  []string       `json:"from"`
	To    []string       `json:"to"`
	Class string         `json:"class"`
	Kinds []history.Kind `json:"kinds"`
}

// Deciding is the failure that a run's reason is about. It is nil if the run has none, or is from a
// release that did not list them.
func Deciding(run *Run) *Failure {
	for i := range run.Failures {
		if run.Failures[i].Waiver == "" {
			return &run.Failures[i]
		}
	}
	if run.Verdict == Known && len(run.Failures) > 0 {
		return &run.Failures[0]
	}
	return nil
}

// Besides describes the failures of a run that its reason is not about.
func Besides(run *Run) (lines []string) {
	for i := range run.Failures {
		if f := &run.Failures[i]; f != Deciding(run) {
			line := Headline(&Run{Invariant: f.Invariant, Reason: f.Reason})
			if f.Waiver != "" {
				line += " (known)"
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// Waiver is why a run is accepted, with a warning if that would accept other bugs too.
func Waiver(run *Run) string {
	if run.Broad {
		return run.Waiver + " [broad: the entry names too little to tell this bug from another]"
	}
	return run.Waiver
}
