package known

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/fixtures"
)

// spec is an implementation as the command line names it.
type spec struct {
	name    string
	options map[string]string
}

func parseSpec(text string) (spec, error) {
	name, options, err := fixtures.ParseSpec(text)
	s := spec{name: strings.TrimSpace(name), options: options}
	if err == nil && (s.name == "" || strings.Contains(path.Base(s.name), "=")) {
		err = fmt.Errorf("%.60q does not start with a name", text)
	}
	return s, err
}

func (e entry) coversScenario(id string) bool {
	return e.Scenario == nil || slices.ContainsFunc(e.Scenario, func(glob string) bool { return glob == id || globs(glob, id) })
}

// occasional reports whether a run may pass although its bug is there.
func (e entry) occasional() bool { return e.Intermittent || e.Note != "" }

// lacks reports whether the entry accepts a skip for want of a need.
func (e entry) lacks(need string) bool { return namesNeed(e.Lacks, need) && !namesNeed(e.Except, need) }

// namesNeed lets a role stand for itself in any group, and among alternatives.
func namesNeed(patterns []string, need string) bool {
	kind, name, _ := strings.Cut(need, ":")
	forms := []string{need}
	if kind == "role" {
		roles, _, _ := strings.Cut(name, "@")
		for role := range strings.SplitSeq(roles, "|") {
			forms = append(forms, "role:"+role)
		}
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(forms, func(form string) bool { return globs(pattern, form) })
	})
}

// globs lets a * match a slash too, since an id is no path.
func globs(pattern, text string) bool {
	flat := func(text string) string { return strings.ReplaceAll(strings.ToLower(text), "/", "\x00") }
	matched, _ := path.Match(flat(pattern), flat(text))
	return matched
}

func (s spec) covers(impl string) bool {
	ran, err := parseSpec(impl)
	if err != nil || !s.names(ran.name) {
		return false
	}
	for key, want := range s.options {
		value, given := ran.options[key]
		if !given {
			value, given = defaultOf(impl, key)
		}
		if !given || value != want {
			return false
		}
	}
	return true
}

// names lets "my-sdn" and "my-sdn.yaml" stand for that manifest in any folder, so that a file holds
// wherever the project is checked out.
func (s spec) names(ran string) bool {
	name, ran := path.Clean(s.name), path.Clean(ran)
	base := path.Base(ran)
	return name == ran || strings.HasSuffix(ran, "/"+name) || name == strings.TrimSuffix(base, path.Ext(base))
}

func defaultOf(impl, option string) (value string, ok bool) {
	loaded, err := fixtures.Load(impl)
	if err != nil {
		return "", false
	}
	value, ok = loaded.Options()[option]
	return value, ok
}
