package result

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/internal/plain"
)

// Decision is the one answer that a checklist opens with.
type Decision struct {
	// Verdict is Pass, Fail or Error, as the exit code is 0, 1 or 3.
	Verdict Verdict
	Title   string
	// Coverage says how much of the plan the decision rests on.
	Coverage string
}

// Decide sums a result up.
func Decide(r *Result) Decision {
	groups := Groups(r)
	t := TallyOf(groups)
	d := Decision{Verdict: Pass, Title: "PASS"}
	switch r.ExitCode() {
	case 1:
		d = Decision{Verdict: Fail, Title: "FAIL"}
	case 3:
		d = Decision{Verdict: Error, Title: "INCOMPLETE"}
	}
	d.Coverage = fmt.Sprintf("%d of %s judged: %s.", t.Judged(), plain.Count(len(groups), "planned scenario"), t)
	if len(r.Runs) > len(groups) {
		judged := 0
		for _, g := range groups {
			judged += g.Tally.Judged()
		}
		d.Coverage += fmt.Sprintf(" %d of %d runs judged.", judged, len(r.Runs))
	}
	if n := count(groups, func(run *Run) bool { return len(run.Loosened) > 0 }); n > 0 {
		d.Coverage += fmt.Sprintf(" %d had a loosened bound.", n)
	}
	if n := count(groups, func(run *Run) bool { return run.Verdict == Known && run.Broad }); n > 0 {
		d.Coverage += fmt.Sprintf(" %d had a broad waiver.", n)
	}
	if n := count(groups, func(run *Run) bool { return run.File != nil }); n > 0 {
		d.Coverage += fmt.Sprintf(" %d came from a file.", n)
	}
	if n := len(refusedSkips(r)); n > 0 {
		d.Coverage += fmt.Sprintf(" --strict refuses %s.", plain.Count(n, "unlisted skip"))
	}
	if v := r.Verification; v != nil {
		d.Title = strings.ToUpper(plain.Line(string(v.Answer)))
		d.Coverage = plain.Line(fmt.Sprintf("%d of %d planned runs judged: %s.", v.Broken.Judged+v.Fixed.Judged, len(r.Runs), v.Reason))
	}
	if r.Shard != nil {
		d.Coverage += fmt.Sprintf(" This is only shard %d of %d.", r.Shard.Index, r.Shard.Of)
	}
	return d
}

// count counts the groups that have such a run.
func count(groups []*Group, such func(*Run) bool) (n int) {
	for _, g := range groups {
		if slices.ContainsFunc(g.Runs, such) {
			n++
		}
	}
	return n
}

// Caveat is something that a decision does not cover, or that a reader must know beside it.
type Caveat struct {
	Scenario, Impl, Text string
}

// Caveats are the qualifications of a decision, by kind.
type Caveats struct {
	// LeftOut has the steps that did not run after a known failure too.
	Skipped, LeftOut, Waived, Loosened, Notes []Caveat
}

// CaveatsOf collects each distinct caveat of each group, up to a few of a kind.
func CaveatsOf(groups []*Group) Caveats {
	c, shared := Caveats{}, sharedNotesOf(groups)
	for _, g := range groups {
		add := func(to *[]Caveat, texts []string) {
			for _, text := range atMost(texts, caveatLimit) {
				*to = append(*to, Caveat{g.Label, g.Impl, text})
			}
		}
		of := func(v Verdict, text func(*Run) string) []string {
			return g.Distinct(func(r *Run) []string {
				if r.Verdict != v {
					return nil
				}
				return []string{text(r)}
			})
		}
		add(&c.Skipped, of(Skip, func(r *Run) string {
			if r.Waiver != "" {
				return r.Reason + " (accepted: " + r.Waiver + ")"
			}
			return r.Reason
		}))
		add(&c.Waived, of(Known, func(r *Run) string { return Waiver(r) + " (" + Headline(r) + ")" }))
		add(&c.LeftOut, slices.Concat(g.Distinct(afterKnown), g.LeftOut()))
		add(&c.Loosened, g.Loosened())
		add(&c.Notes, shared.without(g))
	}
	c.Notes = append(shared.caveats(), c.Notes...)
	return c
}

func afterKnown(run *Run) []string {
	if run.Verdict != Known || len(run.Untested) == 0 {
		return nil
	}
	return []string{"the steps after its known failure: " + strings.Join(run.Untested, "; ")}
}

// Uncovered lists what no scenario could test on each implementation. The caveats name no scenario.
func Uncovered(r *Result) (list []Caveat) {
	for _, impl := range r.Implementations {
		for _, text := range impl.Uncovered {
			list = append(list, Caveat{Impl: impl.Name, Text: text})
		}
	}
	return list
}

const caveatLimit = 8

// Fact is one line of what was tested.
type Fact struct {
	Name     string
	Value    string
	Checksum string
}

// Platform lists what all the implementations ran on.
func Platform(r *Result) []Fact {
	facts := []Fact{
		{"harness", strings.TrimSpace(r.Harness.Name + " " + r.Harness.Version), r.Harness.SHA256},
		{"kernel", r.Kernel, ""},
		{"datapath", r.Datapath, ""},
		{"runtime", Runtime(r), ""},
		{"command", plain.Command(r.Command), ""},
	}
	for _, source := range r.Sources {
		facts = append(facts, Fact{"merged from", plain.Command(source.Command), ""})
	}
	listed := map[ScenarioFile]bool{}
	for i := range r.Runs {
		if file := r.Runs[i].File; file != nil && !listed[*file] {
			listed[*file], facts = true, append(facts, Fact{"scenario file", file.Path, file.SHA256})
		}
	}
	return slices.DeleteFunc(facts, func(f Fact) bool { return f.Value == "" && f.Checksum == "" })
}

// Build lists what an implementation was made of, with the OVS that its labs ran.
func Build(r *Result, name string) []Fact {
	var facts []Fact
	var notes []string
	for _, impl := range r.Implementations {
		if impl.Name == name {
			facts = append(facts, Fact{"implementation", name, impl.Digest})
			for _, c := range impl.Components {
				facts = append(facts, Fact{c.Name, c.Version, c.SHA256})
			}
			notes = impl.Notes
		}
	}
	versions := map[string]bool{}
	for i := range r.Runs {
		run := &r.Runs[i]
		if run.Impl != name {
			continue
		}
		if run.OVSVersion != "" {
			versions[run.OVSVersion] = true
		}
		for _, fact := range upgradeFacts(run) {
			if !slices.Contains(facts, fact) {
				facts = append(facts, fact)
			}
		}
	}
	if len(versions) > 0 {
		facts = append(facts, Fact{"ovs", strings.Join(slices.Sorted(maps.Keys(versions)), ", "), ""})
	}
	for _, note := range notes {
		facts = append(facts, Fact{"note", note, ""})
	}
	return facts
}

// Properties lists the user's properties by name.
func Properties(r *Result) []Fact {
	var facts []Fact
	for _, name := range slices.Sorted(maps.Keys(r.Properties)) {
		facts = append(facts, Fact{Name: name, Value: r.Properties[name]})
	}
	return facts
}

// Label names an implementation as every checkout would.
func Label(r *Result, name string) string {
	for _, impl := range r.Implementations {
		if impl.Name == name && impl.Label != "" {
			return impl.Label
		}
	}
	return name
}

// Impls names the implementations, in the order of their first runs.
func Impls(r *Result) []string {
	var names []string
	for i := range r.Runs {
		if !slices.Contains(names, r.Runs[i].Impl) {
			names = append(names, r.Runs[i].Impl)
		}
	}
	return names
}
