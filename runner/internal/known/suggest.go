package known

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/known/failures"
)

// suggest writes the entries that would accept some symptoms, each on a line. They hold for any seed.
func suggest(run *reports.Run, refused []symptom) string {
	var lines []string
	for _, s := range refused {
		keys := []string{"scenario: " + quote(globSpecial.ReplaceAllString(run.Scenario, `\$0`)), "impl: " + quote(portable(run.Impl)), "invariant: " + string(s.Invariant)}
		if slices.Contains(stepWords(), s.Word) {
			keys = append(keys, "step: "+s.Word)
		}
		if len(s.Paths) > 0 {
			keys = append(keys, "paths: "+narrowest(s.Paths, run.Conditions.Nodes).String())
		}
		keys = append(keys, "matches: "+quote(general(s.reason)))
		// A scenario that goes on is examined only at its end, and so gets another diagnosis.
		if len(s.Diagnosis) > 0 && !leavesPathsUp(s.Invariant) && !strings.HasPrefix(s.Diagnosis[0].Text, "the cause was not found") {
			keys = append(keys, "cause: "+quote(heart(s.Diagnosis[0].Text)))
		}
		if s.Invariant == history.Hitless {
			keys = append(keys, fmt.Sprint("ceiling: ", time.Duration(2*s.OutageMS/1000+1)*time.Second))
		}
		if line := "- {" + strings.Join(keys, ", ") + ", reason: TODO}"; !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

var (
	globSpecial = regexp.MustCompile(`[*?[\\]`)
	// aside is a remark within a cause, and tail what follows its heart.
	aside = regexp.MustCompile(` \([^()]*\)`)
	tail  = regexp.MustCompile(`( \([^()]*\))?(; .*)?$`)
	// particular is a word with a digit: a node, a workload, an address, a count or a time.
	particular = regexp.MustCompile(`[\w./:µ-]*\d[\w./:µ-]*`)
	plainValue = regexp.MustCompile(`^[a-z][\w./-]*$`)
)

// general is a pattern for a text, and for the same in another lab.
func general(text string) string {
	parts := particular.Split(strings.ToValidUTF8(text, "0"), -1)
	for i := range parts {
		parts[i] = strings.NewReplacer("\t", `\t`, "\n", `\n`).Replace(regexp.QuoteMeta(parts[i]))
	}
	return strings.Join(parts, `\S+`)
}

// heart is a pattern for a cause, whatever its remarks.
func heart(cause string) string {
	parts := aside.Split(tail.ReplaceAllString(cause, ""), -1)
	for i := range parts {
		parts[i] = general(parts[i])
	}
	return strings.Join(parts, " .*")
}

func quote(text string) string {
	if plainValue.MatchString(text) && text != "null" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// portable names an implementation without the folders of this machine.
func portable(impl string) string {
	s, _ := parseSpec(impl) // it has run
	parts := []string{path.Base(s.name)}
	for _, key := range slices.Sorted(maps.Keys(s.options)) {
		if !strings.Contains(s.options[key], "/") {
			parts = append(parts, key+"="+s.options[key])
		}
	}
	return strings.Join(parts, ",")
}

// narrowest finds the first of the usual selections that holds all of some paths.
func narrowest(broken []reports.BrokenPaths, nodes int) *paths {
	var classes, kinds []string
	for _, b := range broken {
		classes = append(classes, b.Class)
		for _, kind := range b.Kinds {
			kinds = append(kinds, string(kind))
		}
	}
	slices.Sort(classes)
	if classes = slices.Compact(classes); len(classes) > 1 {
		classes = nil
	}
	slices.Sort(kinds)
	kinds = slices.Compact(kinds)
	// Which kinds lose a probe in an outage of all, or leak first, is chance.
	ofNodes := slices.ContainsFunc(kinds, func(kind string) bool { return history.Kind(kind).OfNodes() })
	if !ofNodes && slices.ContainsFunc(kinds, func(kind string) bool { return history.Kind(kind) == history.UDP || !history.Kind(kind).Arrives() }) {
		kinds = nil
	}
	usual := []*paths{
		{Between: []string{"target", failures.New}}, {Between: []string{failures.Faulted, failures.New}}, {Touching: failures.New},
		{Between: []string{"target", "peer"}}, {To: "target"}, {From: "target"}, {Touching: "target"}, {Touching: failures.Faulted}, {Touching: everyEnd},
	}
	for _, p := range usual {
		// In a lab of two, the peer is just any other node.
		if p.Classes, p.Kinds = classes, kinds; p.beyond(broken) == "" && (nodes > 2 || !slices.Contains(p.Between, "peer")) {
			return p
		}
	}
	return usual[len(usual)-1]
}
