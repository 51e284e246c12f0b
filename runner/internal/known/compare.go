package known

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/known/failures"
)

// facts are what an entry is compared with.
type facts struct {
	run        *reports.Run
	components []reports.Component
	logs       []history.LogLine
	// early is set while the scenario runs, when there is no diagnosis and the logs are not whole.
	early bool
}

// symptom is a failure, or one of its violations.
type symptom struct {
	*reports.Failure
	reason string
}

func symptomsOf(f *reports.Failure) (list []symptom) {
	for _, violation := range f.Violations {
		list = append(list, symptom{f, violation})
	}
	if list == nil {
		list = []symptom{{f, f.Reason}}
	}
	return list
}

// broad reports whether the entry would take other bugs for a failure's. To tell them apart it must say
// what breaks, and where or why.
func (e entry) broad(f *reports.Failure) bool {
	what := says(e.matches)
	if len(f.Paths) > 0 {
		what = e.Paths != nil
	}
	return !what || len(e.Step) == 0 && !says(e.cause) && !says(e.line)
}

// says reports whether a pattern asks for any text in particular.
func says(pattern *regexp.Regexp) bool {
	return !pattern.MatchString("") && !pattern.MatchString("\x00\x00\x00")
}

// differences lists why the entry does not accept a symptom.
func (e entry) differences(s symptom, in facts) (list []string) {
	differs := func(wrong bool, format string, args ...any) {
		if wrong {
			list = append(list, fmt.Sprintf(format, args...))
		}
	}
	differs(e.Invariant != s.Invariant, "it is about %s, not %s", e.Invariant, s.Invariant)
	differs(!e.impl.covers(in.run.Impl), "it is for %s", e.Impl)
	differs(!e.matches.MatchString(s.reason) && (!e.broad(s.Failure) || !failures.Unnamed(s.reason)),
		"its \"matches\", `%s`, is not found in: %s", e.Matches, s.reason)
	if s.Word == "" && (e.Step != nil || e.Paths != nil) {
		return append(list, "it names a step or paths, which this result does not tell without its evidence")
	}
	differs(len(e.Step) > 0 && !slices.Contains(e.Step, s.Word), "it is for the step %s, and this began at %s (%q)", strings.Join(e.Step, " or "), s.Word, s.After)
	if e.Paths != nil {
		beyond := e.Paths.beyond(s.Paths)
		differs(len(s.Paths) == 0, "it is about paths, and this is not")
		differs(beyond != "", "it is for the paths %s, and this also broke %s", e.Paths, beyond)
	}
	if !in.early {
		differs(e.Cause != "" && !slices.ContainsFunc(s.Diagnosis, func(c reports.Cause) bool { return e.cause.MatchString(c.Text) }),
			"its \"cause\", `%s`, is not found in the diagnosis", e.Cause)
		if e.Log != nil {
			differs(!e.logged(in.logs, s.SinceMS), "%s did not log `%s`", e.Log.Service, e.Log.Line)
		}
		first := slices.IndexFunc(in.run.Failures, func(f reports.Failure) bool { return f.Invariant == s.Invariant })
		differs(e.broad(s.Failure) && first >= 0 && in.run.Failures[first].Step != s.Step, "it is broad, and so holds only for the first step that failed")
	}
	version, late := e.otherVersion(in.components), e.late(s.Failure)
	differs(version != "", "%s", version)
	differs(e.expired, "it expired after %s", e.Expires)
	differs(late != "", "%s", late)
	return list
}

func (e entry) late(f *reports.Failure) string {
	measured := f.ConvergedMS
	if e.Invariant == history.Hitless {
		measured = f.OutageMS
	}
	switch took := time.Duration(measured * float64(time.Millisecond)); {
	case e.Ceiling == 0 || e.Invariant != f.Invariant:
	case took == 0:
		return fmt.Sprintf("it has a ceiling of %s, and no recovery was seen by then", e.Ceiling)
	case took > e.Ceiling:
		return fmt.Sprintf("it has a ceiling of %s, and this took %s", e.Ceiling, took.Round(time.Millisecond))
	}
	return ""
}

// wants reports whether a line is the one that the entry names.
func (e entry) wants(line history.LogLine) bool {
	return e.Log != nil && line.Service == e.Log.Service && e.line.Match(line.Text)
}

func (e entry) logged(logs []history.LogLine, sinceMS float64) bool {
	return slices.ContainsFunc(logs, func(line history.LogLine) bool { return float64(line.At.Milliseconds()+1) >= sinceMS && e.wants(line) })
}

// noted reports whether the run has the note that the entry asks for, if it asks for one.
func (e entry) noted(run *reports.Run) bool {
	return e.Note == "" || slices.ContainsFunc(run.Notes, e.note.MatchString)
}

// crashed is the service that a failure of survive is about.
var crashed = regexp.MustCompile(`^\S+ on \S+ `)

// notes reports whether a failure is the very crash that the entry's note is about.
func (e entry) notes(f *reports.Failure, run *reports.Run) bool {
	who := crashed.FindString(f.Reason)
	return e.Note != "" && f.Invariant == history.Survive && who != "" &&
		slices.ContainsFunc(run.Notes, func(note string) bool { return strings.Contains(note, who) && e.note.MatchString(note) })
}
