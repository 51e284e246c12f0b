package known

import (
	"fmt"
	"path"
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

// covers reports whether the entry is about a scenario on an implementation.
func (e entry) covers(scenario, impl string) bool {
	// An id is no path, so a * may match its slash too.
	flat := func(text string) string { return strings.ReplaceAll(strings.ToLower(text), "/", "\x00") }
	matched, _ := path.Match(flat(e.Scenario), flat(scenario))
	return (matched || e.Scenario == scenario) && e.impl.covers(impl)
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
