// Package known reads the files that list accepted failures, and waives the runs that they list.
package known

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// format is the newest version of the file format.
const format = 1

type file struct {
	Format int     `yaml:"format"`
	Issues []issue `yaml:"issues"`
}

// issue is an entry as it is written.
type issue struct {
	// Scenario is an id or a glob, or a list of them.
	Scenario words `yaml:"scenario"`
	// Impl is a name, then the options that a run must have, typed or by default. Its other options may be anything, `defect`
	// included. A manifest goes by the end of its path, or by its file's name without the extension.
	Impl string `yaml:"impl,required"`
	// Invariant is the one that breaks. See docs/verdicts.md#invariants.
	Invariant history.Invariant `yaml:"invariant" enum:"converge,hitless,isolate,unique,match,noloop,intact,survive,noleak,check"`
	// Skip is true if the scenario is skipped.
	Skip bool `yaml:"skip"`
	// Lacks goes with `skip`, and lists needs or globs of them, such as `role:agent`. It accepts each skip for want of one, and
	// needs no `scenario`. See docs/scenario-files.md#needs.
	Lacks words `yaml:"lacks"`
	// Except lists the needs that `lacks` does not stand for. With `lacks: "*"` and what the manifest has today here, a new
	// scenario needs no new entry, and a manifest that loses something is still refused.
	Except words `yaml:"except"`
	// Step is the word of the step during or after which the failure begins, or a list of them.
	Step words `yaml:"step"`
	// Paths is the most that it may break. See docs/known-issues.md#paths.
	Paths *paths `yaml:"paths"`
	// Cause, Matches and Note are patterns for a line of the diagnosis, for the reason, and for one of the run's notes. Where
	// the state is wrong in several ways, each needs an entry that `matches` it. An entry says nothing about a run without its
	// `note`.
	Cause string `yaml:"cause"`
	// Log is a `service`, and a pattern for a `line` that it printed on any host since the paths were last checked.
	Log *logLine `yaml:"log"`
	// Versions holds one or more versions for a file that the checklist lists, such as `ovs-vswitchd`. `3.1` stands for
	// `3.1.0-2`, and 8 or more digits for a SHA-256.
	Versions map[string]words `yaml:"versions"`
	// Intermittent is true if the bug comes only in some runs, so that a pass is no news.
	Intermittent bool   `yaml:"intermittent"`
	Matches      string `yaml:"matches"`
	Note         string `yaml:"note"`
	// Reason, Owner and Report are why it is accepted, who looks after it, and the bug's address.
	Reason string `yaml:"reason,required"`
	Owner  string `yaml:"owner"`
	Report string `yaml:"report"`
	// Expires is the last day on which it holds, in UTC.
	Expires string `yaml:"expires"`
	// Ceiling is the time by which `converge` must hold after all, and for which the lab watches. For `hitless` it is the
	// longest gap.
	Ceiling time.Duration `yaml:"ceiling"`
}

// words is one word, or a list of them.
type words []string

func (w *words) UnmarshalNode(n yamlfile.Node) error {
	if n.Kind() == yamlfile.Scalar {
		*w = words{n.Text()}
		return nil
	}
	return n.Decode((*[]string)(w))
}

func (*words) YAMLForms() []any { return []any{"", []string{}} }

func (w *words) checkGlobs(at yamlfile.Node) error {
	for _, glob := range *w {
		if strings.TrimSpace(glob) == "" {
			return at.Errorf("%s is empty", at.Key())
		}
		if _, err := path.Match(glob, ""); err != nil {
			return at.Errorf("%s: %w", at.Key(), err)
		}
	}
	return nil
}

// logLine is a line that a bug makes a service print.
type logLine struct {
	Service string `yaml:"service,required"`
	Line    string `yaml:"line,required"`
}

// entry is an issue that has been checked.
type entry struct {
	issue
	// place is its file and line.
	place                      string
	impl                       spec
	matches, note, cause, line *regexp.Regexp
	expired                    bool
}

// List is the entries of some files. It never changes, and a nil one lists nothing.
type List struct {
	entries []entry
	builds  []reports.Implementation
}

// Read reads known-issue files. Whether an entry has expired is decided now, for the whole command.
func Read(paths ...string) (*List, error) {
	list := &List{}
	for _, path := range paths {
		root, err := yamlfile.Read(path)
		if err != nil {
			return nil, err
		}
		entries, err := decode(root, time.Now())
		if err != nil {
			return nil, err
		}
		list.entries = append(list.entries, entries...)
	}
	return list, nil
}

func decode(root yamlfile.Node, now time.Time) (entries []entry, err error) {
	// A newer file may have keys that this build does not know, so its version is looked at first.
	if at := root.At("format"); at.Kind() == yamlfile.Scalar {
		if version, err := strconv.Atoi(at.Text()); err == nil && version != format {
			return nil, at.Errorf("this build of reconverge reads known-issue files of format %d, not %d", format, version)
		}
	}
	if root.Kind() == yamlfile.List {
		return nil, root.Errorf(`the list must stand under the key "issues"`)
	}
	var f file
	if err := root.Decode(&f); err != nil {
		return nil, err
	}
	for i, written := range f.Issues {
		at := root.At("issues", i)
		if err := written.check(at); err != nil {
			return nil, err
		}
		e, err := written.compile(at, now)
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (i issue) check(at yamlfile.Node) error {
	if at.At("scenario").Kind() == yamlfile.Null && i.Lacks == nil {
		return at.Errorf(`the key "scenario" is missing`)
	}
	for _, key := range []string{"impl", "reason"} {
		if strings.TrimSpace(at.At(key).Text()) == "" {
			return at.At(key).Errorf("%s is empty", key)
		}
	}
	if err := cmp.Or(i.Scenario.checkGlobs(at.At("scenario")), i.Lacks.checkGlobs(at.At("lacks")), i.Except.checkGlobs(at.At("except"))); err != nil {
		return err
	}
	hasCeiling := at.At("ceiling").Kind() != yamlfile.Null
	switch {
	case i.Skip && i.Invariant != "":
		return at.At("invariant").Errorf("an entry lists a failure or a skip; give invariant or skip, not both")
	case !i.Skip && i.Invariant == "":
		return at.Errorf(`the key "invariant" is missing; for a skip, write skip: true`)
	case hasCeiling && i.Invariant != history.Converge && i.Invariant != history.Hitless:
		return at.At("ceiling").Errorf("only converge and hitless measure a time that a ceiling could limit")
	case hasCeiling && i.Ceiling == 0:
		return at.At("ceiling").Errorf("ceiling must be longer than 0")
	case !i.Skip && i.Lacks != nil:
		return at.At("lacks").Errorf("lacks tells why a scenario is skipped, so it goes with skip: true")
	case i.Lacks == nil && i.Except != nil:
		return at.At("except").Errorf("except narrows lacks, which this entry does not have")
	}
	return cmp.Or(i.checkBug(at), i.Paths.check(at.At("paths")))
}

// checkBug checks the keys that tell one bug from another. One that is there and says nothing would widen the entry unseen.
func (i issue) checkBug(at yamlfile.Node) error {
	for _, item := range at.Items() {
		key := item.Key()
		ofFailure := slices.Contains([]string{"step", "paths", "cause", "log"}, key)
		switch empty := len(item.Items()) == 0 && strings.TrimSpace(item.Text()) == ""; {
		case ofFailure && i.Skip:
			return item.Errorf("%s is about a failure, and this entry lists a skip", key)
		case empty && (ofFailure || slices.Contains([]string{"scenario", "versions", "lacks", "except"}, key)):
			return item.Errorf("%s is empty", key)
		}
	}
	for _, word := range i.Step {
		if !slices.Contains(stepWords(), word) {
			return at.At("step").Errorf("step: there is no step %.60q%s", word, yamlfile.Hint(word, stepWords()))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(i.Versions)) {
		if len(i.Versions[name]) == 0 || slices.Contains(i.Versions[name], "") {
			return at.At("versions", name).Errorf("versions: %.60s has no version", name)
		}
	}
	return nil
}

// stepWords lists the steps at which a failure can begin.
func stepWords() []string {
	all := []string{"lab"}
	for _, step := range steps.Vocabulary() {
		all = append(all, step.Word)
	}
	return all
}

func (i issue) compile(at yamlfile.Node, now time.Time) (e entry, err error) {
	name, line := at.Position()
	e = entry{issue: i, place: fmt.Sprintf("%s:%d", name, line)}
	if e.impl, err = parseSpec(i.Impl); err != nil {
		return e, at.At("impl").Errorf("impl: %w", err)
	}
	if e.matches, err = regexp.Compile(i.Matches); err != nil {
		return e, at.At("matches").Errorf("matches: %w", err)
	}
	if e.note, err = regexp.Compile(i.Note); err != nil {
		return e, at.At("note").Errorf("note: %w", err)
	}
	if e.cause, err = regexp.Compile(i.Cause); err != nil {
		return e, at.At("cause").Errorf("cause: %w", err)
	}
	if e.line, err = regexp.Compile(cmp.Or(i.Log, &logLine{}).Line); err != nil {
		return e, at.At("log", "line").Errorf("line: %w", err)
	}
	if i.Expires != "" {
		day, err := time.Parse(time.DateOnly, i.Expires)
		if err != nil {
			return e, at.At("expires").Errorf("expires: expected a date like 2030-12-31, found %.60q", i.Expires)
		}
		e.expired = !now.Before(day.AddDate(0, 0, 1))
	}
	return e, nil
}
