package known

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// Apply turns a failure that the list accepts into a known one, and gives a skip that it accepts a
// waiver too. The run keeps its own reason. An error stays as it is.
func (l *List) Apply(run *reports.Run) {
	var notes []string
	for e := range l.about(run.Scenario, run.Impl) {
		if e.Note != "" && !slices.ContainsFunc(run.Notes, e.note.MatchString) {
			continue // what the entry is about did not come in this run
		}
		if run.Verdict == reports.Pass {
			format := "passed, though %s lists it as a known issue: %s"
			if e.Note != "" {
				format = "passed in spite of the known issue at %s, which came: %s"
			}
			notes = append(notes, fmt.Sprintf(format, e.place, e.waiver()))
			continue
		}
		if !e.lists(run) {
			continue
		}
		if objection := e.objection(run); objection != "" {
			notes = append(notes, fmt.Sprintf("the known issue at %s %s: %s", e.place, objection, e.waiver()))
			continue
		}
		if run.Waiver = e.waiver(); run.Verdict == reports.Fail {
			run.Verdict = reports.Known
		}
		return
	}
	run.Notes = append(run.Notes, notes...)
}

// Ceiling is how long a check of converge that has failed must go on watching, before Apply can tell
// whether the network recovered soon enough. It is 0 if no entry asks.
func (l *List) Ceiling(scenario, impl string) (longest time.Duration) {
	for e := range l.about(scenario, impl) {
		if e.Invariant == history.Converge && !e.expired {
			longest = max(longest, e.Ceiling)
		}
	}
	return longest
}

func (l *List) about(scenario, impl string) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		if l == nil {
			return
		}
		for _, e := range l.entries {
			if e.covers(scenario, impl) && !yield(e) {
				return
			}
		}
	}
}

func (e entry) lists(run *reports.Run) bool {
	return run.Verdict == reports.Fail && !e.Skip && run.Invariant == e.Invariant || run.Verdict == reports.Skip && e.Skip
}

// objection says why an entry that lists a run does not waive it.
func (e entry) objection(run *reports.Run) string {
	measured := run.ConvergedMS
	if e.Invariant == history.Hitless {
		measured = run.OutageMS
	}
	switch took := time.Duration(measured * float64(time.Millisecond)); {
	case !e.matches.MatchString(run.Reason):
		return fmt.Sprintf("fits in all but its \"matches\", `%s`", e.Matches)
	case e.expired:
		return "expired after " + e.Expires
	case e.Ceiling == 0:
		return ""
	case took == 0:
		return fmt.Sprintf("has a ceiling of %s, and no recovery was seen by then", e.Ceiling)
	case took > e.Ceiling:
		return fmt.Sprintf("has a ceiling of %s, and this took %s", e.Ceiling, took.Round(time.Millisecond))
	}
	return ""
}

// waiver is the entry on one line.
func (e entry) waiver() string {
	var terms []string
	if e.Ceiling > 0 {
		terms = append(terms, "at most "+e.Ceiling.String())
	}
	for _, term := range [][2]string{{"owner ", e.Owner}, {"until ", e.Expires}, {"", e.Report}} {
		if term[1] != "" {
			terms = append(terms, term[0]+term[1])
		}
	}
	text := e.Reason
	if len(terms) > 0 {
		text += " (" + strings.Join(terms, ", ") + ")"
	}
	return strings.Join(strings.Fields(text), " ")
}
