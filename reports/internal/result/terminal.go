package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/plain"
)

const (
	lineLimit = 2000
	listLimit = 40
	// leadingDetails is how many details may come before the diagnosis, which must be on the first screen.
	leadingDetails = 3
	summaryNotes   = 3
)

// ExitCode is 1 if a run failed, else 3 if one could not be judged or none was judged, else 0.
// A verification's answer takes the place of its runs' verdicts.
func (r *Result) ExitCode() int {
	if v := r.Verification; v != nil {
		return map[Verdict]int{Pass: 0, Fail: 1, Error: 3}[VerdictOf(v.Answer)]
	}
	t := Tally{}
	for i := range r.Runs {
		t[r.Runs[i].Verdict]++
	}
	switch {
	case t[Fail] > 0:
		return 1
	case t.Judged() == 0 && !Spare(r), t.Judged()+t[Skip] < max(len(r.Runs), len(r.Planned)), len(refusedSkips(r)) > 0:
		return 3
	}
	return 0
}

// Spare reports whether r is a shard that was meant to judge nothing.
func Spare(r *Result) bool { return r.Shard != nil && r.Shard.Spare }

// Refused reports whether a run is a skip that the result does not accept.
func Refused(r *Result, run *Run) bool { return r.Strict && run.Verdict == Skip && run.Waiver == "" }

func refusedSkips(r *Result) (lines []string) {
	for _, g := range Groups(r) {
		if Refused(r, g.Worst) {
			lines = append(lines, heading(Skip, g.Label, g.Impl)+"  is not listed as known, which --strict demands")
		}
	}
	return lines
}

// Lines is the run's text for a terminal: one line for a pass, the whole story for a failure, and
// the builds and turns of an upgrade. No line holds a control character.
func (r Run) Lines() []string {
	head := heading(r.Verdict, Title(&r), r.Impl)
	if r.Repeat > 1 {
		head += fmt.Sprintf("  #%d", r.Repeat)
	}
	switch r.Verdict {
	case Pass:
		head += "  " + Timing(&r) + "; took " + plain.Seconds(r.DurationMS)
		if len(r.LeftOut) > 0 {
			head += "; " + plain.Count(len(r.LeftOut), "check") + " left out"
		}
		if len(r.Notes) > 0 {
			head += "; " + plain.Count(len(r.Notes), "note")
		}
		lines := append([]string{head}, prefixed("  ", rolled(&r))...)
		for i := range lines {
			lines[i] = safe(lines[i])
		}
		return lines
	case Skip:
		lines := append([]string{head + "  " + r.Reason}, prefixed("  nearly known: ", r.Near)...)
		for i := range lines {
			lines[i] = safe(lines[i])
		}
		return lines
	}

	body := []string{Headline(&r)}
	if r.Waiver != "" {
		body = append(body, "known: "+Waiver(&r))
	}
	lead := len(r.Details)
	if len(r.Diagnosis) > 0 {
		lead = min(lead, leadingDetails)
	}
	var causes []string
	for _, cause := range r.Diagnosis {
		causes = append(causes, cause.Text)
	}
	body = slices.Concat(body, atMost(r.Details[:lead], listLimit), atMost(causes, listLimit),
		atMost(r.Details[lead:], listLimit), prefixed("also: ", Besides(&r)), prefixed("nearly known: ", r.Near), untested(&r), atMost(rolled(&r), listLimit),
		prefixed("left out: ", r.LeftOut), prefixed("loosened: ", r.Loosened), prefixed("note: ", r.Notes))

	lines := []string{safe(head)}
	for _, line := range body {
		lines = append(lines, "  "+safe(line))
	}
	// These are never clipped: half an entry or a command is of no use.
	for entry := range strings.Lines(r.Entries) {
		lines = append(lines, "  to accept: "+plain.Line(strings.TrimSuffix(entry, "\n")))
	}
	if r.Again != "" {
		lines = append(lines, "  again: "+plain.Line(r.Again))
	}
	return lines
}

func rolled(r *Run) []string { return slices.Concat(Builds(r), TurnLines(r)) }

func untested(r *Run) []string {
	if r.Verdict != Known || len(r.Untested) == 0 {
		return nil
	}
	return []string{"not run: " + strings.Join(r.Untested, "; ")}
}

// Summary is the closing text for a terminal. No line holds a control character.
func (r *Result) Summary() []string {
	groups := Groups(r)
	shared := sharedNotesOf(groups)
	var lines []string
	for _, g := range groups {
		var caveats []string
		if g.Worst.Verdict == Pass {
			// A pass is one line while running, so this is where its caveats are seen.
			caveats = slices.Concat(prefixed("left out: ", g.LeftOut()), prefixed("loosened: ", g.Loosened()), prefixed("note: ", atMost(shared.without(g), summaryNotes)))
		}
		bad := g.Worst.Verdict == Fail || g.Worst.Verdict == Error
		if !bad && g.Repeats() == "" && len(caveats) == 0 {
			continue
		}
		lines = append(lines, strings.TrimSpace(heading(g.Worst.Verdict, g.Label, g.Impl)+"  "+g.Repeats()))
		lines = append(lines, prefixed("  ", caveats)...)
	}
	for _, c := range shared.caveats() {
		lines = append(lines, fmt.Sprintf("note on %s of %s: %s", c.Scenario, c.Impl, c.Text))
	}
	lines = append(lines, refusedSkips(r)...)
	if Spare(r) {
		lines = append(lines, "There are fewer jobs than shards, so this one has none to judge.")
	}
	if r.Baseline != nil {
		lines = append(lines, Overview(r.Baseline))
		for _, c := range r.Baseline.Changes {
			lines = append(lines, fmt.Sprintf("  %s: %s  %s  %s", c.Kind, c.Scenario, c.Impl, c.Text))
		}
	}
	last := TallyOf(groups).String()
	if len(r.Runs) > len(groups) {
		last += " (" + plain.Count(len(r.Runs), "run") + ")"
	}
	last += " in " + plain.Seconds(r.DurationMS)
	if r.Verification != nil {
		last = Conclusion(r.Verification)
	}
	lines = append(lines, last)
	for i := range lines {
		lines[i] = safe(lines[i])
	}
	return lines
}

// Headline is the reason, led by the invariant that broke.
func Headline(r *Run) string {
	if r.Invariant == "" || strings.HasPrefix(r.Reason, string(r.Invariant)+":") {
		return r.Reason
	}
	return string(r.Invariant) + ": " + r.Reason
}

// Timing says what a passing run measured.
func Timing(r *Run) string {
	text := "converged in " + plain.Seconds(r.ConvergedMS)
	if r.ConvergedMS == 0 && r.OutageMS == 0 {
		text = "no outage seen"
	} else if m, _ := MarginOf(r); m.Invariant == history.Hitless { // the bound is that of a gap
		text = "a gap of " + plain.Seconds(m.MeasuredMS)
	}
	if r.BoundMS > 0 {
		text += " (bound " + plain.Seconds(r.BoundMS) + ")"
	}
	if r.OutageMS > 0 {
		text += ", outage " + plain.Seconds(r.OutageMS)
	}
	return text
}

func heading(v Verdict, scenario, impl string) string {
	return strings.TrimSpace(strings.ToUpper(string(v)) + " " + scenario + "  " + impl)
}

func safe(line string) string { return plain.Line(plain.Clip(line, lineLimit)) }

func prefixed(prefix string, lines []string) []string {
	var out []string
	for _, line := range atMost(lines, listLimit) {
		out = append(out, prefix+line)
	}
	return out
}

func atMost(lines []string, limit int) []string {
	if len(lines) <= limit {
		return lines
	}
	return append(slices.Clone(lines[:limit]), fmt.Sprintf("and %d more in result.json", len(lines)-limit))
}
