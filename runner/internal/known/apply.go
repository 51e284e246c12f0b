package known

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// Testing returns the list for some builds, whose versions its entries may name.
func (l *List) Testing(builds []reports.Implementation) *List {
	return &List{entries: slices.Collect(l.all()), builds: builds}
}

// Alike returns the list with one more name for a build: that of the same programs under other options.
func (l *List) Alike(name, other string) *List {
	alike := l.Testing(slices.Clone(l.builds))
	for _, build := range l.builds {
		if build.Name == name {
			build.Name = other
			alike.builds = append(alike.builds, build)
		}
	}
	return alike
}

// Apply makes a run known if the list accepts each of its failures, and gives a skip that it accepts a
// waiver. What an earlier list has said of the failures is forgotten. logs needs only the lines that Wants asks for.
func (l *List) Apply(run *reports.Run, logs []history.LogLine) {
	in := l.facts(run)
	in.logs = logs
	switch {
	case run.Verdict == reports.Pass:
		l.applyToPass(in)
	case run.Verdict == reports.Skip:
		l.applyToSkip(in)
	case run.Verdict != reports.Error || len(run.Failures) > 0:
		l.applyToFailures(in)
	}
}

func (l *List) facts(run *reports.Run) facts {
	in := facts{run: run}
	if l != nil {
		for _, build := range l.builds {
			if build.Name == run.Impl {
				in.components = append(in.components, build.Components...)
			}
		}
	}
	return in
}

func (l *List) applyToPass(in facts) {
	run := in.run
	for e := range l.about(run.Scenario, run.Impl) {
		format := "passed, though %s lists it as a known issue: %s"
		switch {
		case e.Lacks != nil || e.Skip && e.Matches != "" || e.otherVersion(in.components) != "":
			continue
		case e.occasional() && (e.Note == "" && !e.logged(in.logs, 0) || !e.noted(run)):
			continue
		case e.occasional():
			format = "passed in spite of the known issue at %s, which came: %s"
		}
		if note := fmt.Sprintf(format, e.place, e.waiver()); !slices.Contains(run.Notes, note) {
			run.Notes = append(run.Notes, note)
		}
	}
}

func (l *List) applyToSkip(in facts) {
	run := in.run
	run.Near = nil
	for e := range l.about(run.Scenario, run.Impl) {
		if !e.Skip || !e.noted(run) || e.Lacks != nil && !slices.ContainsFunc(run.Lacks, e.lacks) {
			continue
		}
		objection := e.otherVersion(in.components)
		if e.expired {
			objection = "it expired after " + e.Expires
		} else if !e.matches.MatchString(run.Reason) {
			objection = fmt.Sprintf("its \"matches\", `%s`, is not found in the reason", e.Matches)
		}
		if objection == "" {
			run.Waiver, run.Near = e.waiver(), nil
			return
		}
		run.Near = append(run.Near, e.near(objection))
	}
}

func (l *List) applyToFailures(in facts) {
	run := in.run
	if len(run.Failures) == 0 { // it was stored by a release that did not list them, and has lost its history
		run.Failures = []reports.Failure{{Invariant: run.Invariant, Reason: run.Reason, Details: run.Details, Diagnosis: run.Diagnosis, Times: run.Times}}
	}
	run.Waiver, run.Broad, run.Near, run.Entries = "", false, nil, ""
	var used []entry
	var refused []symptom
	for i := range run.Failures {
		f := &run.Failures[i]
		var accepting []entry
		before := len(refused)
		for _, s := range symptomsOf(f) {
			if e, found := l.accept(s, in, used); found {
				accepting, run.Broad = append(accepting, e), run.Broad || e.broad(f)
			} else {
				refused = append(refused, s)
			}
		}
		if f.Waiver, used = "", append(used, accepting...); len(refused) == before {
			f.Waiver = waivers(accepting)
		}
	}
	head := symptom{&run.Failures[0], run.Failures[0].Reason}
	if len(refused) > 0 {
		head = refused[0]
	}
	run.Invariant, run.Reason, run.Details, run.Diagnosis, run.Times = head.Invariant, head.reason, head.Details, head.Diagnosis, head.Times
	doubt := l.doubt(in)
	switch unjudged := cmp.Or(doubt.reason, run.Unjudged); {
	case len(refused) > 0:
		run.Verdict, run.Broad, run.Near, run.Entries = reports.Fail, false, l.near(refused, in, used), suggest(run, refused)
	case unjudged != "":
		run.Verdict, run.Invariant, run.Reason, run.Details, run.Diagnosis = reports.Error, "", "after a known failure: "+unjudged, nil, nil
		if doubt.Failure != nil {
			run.Near = l.near([]symptom{doubt}, in, used)
		}
	default:
		run.Verdict, run.Waiver = reports.Known, waivers(used)
	}
}

// doubt finds the first unproved gap that matters, if any does. One that a narrow entry would accept is known either way.
func (l *List) doubt(in facts) symptom {
	for i := range in.run.Unproved {
		f := &in.run.Unproved[i]
		if e, found := l.accept(symptom{f, f.Reason}, in, nil); !found || e.broad(f) {
			return symptom{f, f.Reason}
		}
	}
	return symptom{}
}

// accept finds the entry that accepts a symptom, a narrow one if there is one. used have accepted the run's earlier failures.
func (l *List) accept(s symptom, in facts, used []entry) (best entry, found bool) {
	for e := range l.about(in.run.Scenario, in.run.Impl) {
		if !e.Skip && e.noted(in.run) && len(e.differences(s, in)) == 0 && (!found || best.broad(s.Failure) && !e.broad(s.Failure)) {
			best, found = e, true
		}
	}
	if at := slices.IndexFunc(used, func(e entry) bool { return e.notes(s.Failure, in.run) }); !found && at >= 0 {
		return used[at], true
	}
	return best, found
}

// near says what differed, for each entry that came close to accepting one of the symptoms.
func (l *List) near(refused []symptom, in facts, used []entry) (lines []string) {
	const few = 2
	for e := range l.all() {
		if ran, _ := parseSpec(in.run.Impl); e.Skip || !e.noted(in.run) || !e.coversScenario(in.run.Scenario) || !e.impl.names(ran.name) {
			continue
		}
		idle := slices.Contains(e.Scenario, in.run.Scenario) && !slices.ContainsFunc(used, func(other entry) bool { return other.place == e.place })
		var fewest []string
		for _, s := range refused {
			differences := e.differences(s, in)
			if e.Invariant != s.Invariant {
				differences = differences[:1] // the rest follows from that
			}
			closer := fewest == nil || len(differences) < len(fewest) && e.Invariant == s.Invariant
			if closer && (idle && !e.Intermittent || e.Invariant == s.Invariant && len(differences) <= few) {
				fewest = differences
			}
		}
		if fewest != nil {
			lines = append(lines, e.near(strings.Join(fewest, "; ")))
		}
	}
	return lines
}

func (e entry) near(differences string) string {
	return fmt.Sprintf("%s does not fit: %s", e.place, differences)
}

// GoesOn reports whether a scenario is to go on after a failure, so that a known issue does not hide
// what its later steps would find. That takes a failure that leaves the network working, and a narrow entry.
func (l *List) GoesOn(run *reports.Run, f reports.Failure) bool {
	in := l.facts(run)
	in.early = true
	return leavesPathsUp(f.Invariant) && !slices.ContainsFunc(symptomsOf(&f), func(s symptom) bool {
		e, found := l.accept(s, in, nil)
		return !found || e.broad(&f)
	})
}

func leavesPathsUp(invariant history.Invariant) bool {
	return invariant == history.Hitless || invariant == history.Unique || invariant == history.Match
}

// Wants reports whether an entry names a line of a log.
func (l *List) Wants(line history.LogLine) bool {
	return l != nil && slices.ContainsFunc(l.entries, func(e entry) bool { return e.wants(line) })
}

// ReadsLogs reports whether Apply may need a run's logs.
func (l *List) ReadsLogs(run *reports.Run) bool {
	return slices.ContainsFunc(slices.Collect(l.about(run.Scenario, run.Impl)), func(e entry) bool { return e.Log != nil })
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

func (l *List) all() iter.Seq[entry] { return slices.Values(cmp.Or(l, &List{}).entries) }

func (l *List) about(scenario, impl string) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for e := range l.all() {
			if e.coversScenario(scenario) && e.impl.covers(impl) && !yield(e) {
				return
			}
		}
	}
}

// waivers is some entries on one line, each once.
func waivers(entries []entry) string {
	var texts []string
	for _, e := range entries {
		if !slices.Contains(texts, e.waiver()) {
			texts = append(texts, e.waiver())
		}
	}
	return strings.Join(texts, " / ")
}

// waiver is the entry on one line.
func (e entry) waiver() string {
	var terms []string
	if e.Intermittent {
		terms = append(terms, "intermittent")
	}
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
