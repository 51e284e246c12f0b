package judge

import (
	"fmt"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// Finding is the judgement of one check or step.
type Finding struct {
	Verdict   reports.Verdict
	Invariant history.Invariant
	Reason    string
	Details   []string
	// Step is the index of the step that it is about, and Check the question, unless the step itself went wrong.
	Step  int
	Check history.Check
	// Open is set if watching for longer could still settle it. Verdict is then Error, unless only a time is missing.
	Open bool
	// Stuck is set for a failure that a wrong cached flow would explain, and that no flush has tested.
	Stuck bool
	reports.Times
	// Paths counts the paths that were judged, and Broken indexes those that failed.
	Paths  int
	Broken []int
	// Culprit is set for some failures in which no packet has a part.
	Culprit Culprit
	// Next is set while a check of converge is open, and when it passes.
	Next Next
	// up counts the paths that had to be up.
	up int
	// note is what a reader must know beside the verdict.
	note string
}

// Culprit is what a host keeps though it should not, or a service that does not survive.
type Culprit struct {
	// Place is a host's id, or "the control plane".
	Place string
	// Kind is that of the entry that is stale, or that piles up.
	Kind string
	// Ailment is what Service does, such as "stays dead".
	Service, Ailment string
}

func about(c history.Check) Finding {
	return Finding{Invariant: c.Invariant, Step: c.Step, Check: c, Times: reports.Times{BoundMS: ms(c.Bound), RotationMS: ms(c.Rotation)}}
}

func (f Finding) with(verdict reports.Verdict, format string, args ...any) Finding {
	f.Verdict, f.Reason = verdict, fmt.Sprintf(format, args...)
	return f
}

func (f Finding) open(format string, args ...any) Finding {
	f.Open = true
	return f.with(reports.Error, "the watch ended too early: "+format, args...)
}

// wrong reports whether the finding ends a run. A check that was left out does not.
func (f Finding) wrong() bool { return f.Verdict != reports.Pass && f.Check.LeftOut == "" }

// used is the share of its bound that a check took.
func (f Finding) used() float64 {
	if f.Invariant == history.Hitless {
		return f.OutageMS / f.BoundMS
	}
	return f.ConvergedMS / f.BoundMS
}

func ms(d time.Duration) float64 {
	return float64(d.Round(100*time.Microsecond)) / float64(time.Millisecond)
}

func round(d time.Duration) time.Duration {
	if d >= time.Second {
		return d.Round(10 * time.Millisecond)
	}
	return d.Round(time.Millisecond)
}
