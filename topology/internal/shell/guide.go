package shell

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

// Guide is all that "on" knows of a lab.
type Guide struct {
	Places []Place
	// Home names the place that the shell starts in.
	Home string
	// Path is the hosts' own search path, and Env what else their programs get by default.
	Path string
	Env  []string
}

// Place is a host or a workload.
type Place struct {
	Name string
	// About follows the name in a list.
	About string
	// Namespaces are files in the sandbox's /proc.
	Namespaces []string
	Workload   bool
	Env        []string
}

// inside marks the environment of what runs in a place.
const inside = "RC_PLACE"

// readGuide takes dir or source.
func readGuide(folder string) (guide Guide, err error) {
	data, err := os.ReadFile(folder + guideFile)
	if err == nil {
		err = json.Unmarshal(data, &guide)
	}
	return guide, err
}

func (g Guide) find(name string) (Place, error) {
	at := slices.IndexFunc(g.Places, func(p Place) bool { return strings.EqualFold(p.Name, name) })
	if at < 0 {
		return Place{}, fmt.Errorf(`no running host or workload is called %q; "on" alone lists them`, name)
	}
	return g.Places[at], nil
}

// environment keeps what the user has exported, but nothing that described the place before.
func (g Guide) environment(p Place, exported []string) (env []string, path string) {
	values := map[string]string{}
	set := func(entries []string) {
		for _, entry := range slices.Backward(entries) { // the first entry for a name wins
			name, value, _ := strings.Cut(entry, "=")
			values[name] = value
		}
	}
	set(exported)
	if before, err := g.find(values[inside]); err == nil {
		for _, entry := range before.Env {
			name, _, _ := strings.Cut(entry, "=")
			delete(values, name)
		}
	}
	set(slices.Concat([]string{inside + "=" + p.Name, "PS1=" + p.Name + "# "}, p.Env, g.Env))
	values["PATH"] = dir + ":" + values["PATH"]
	for name, value := range values {
		env = append(env, name+"="+value)
	}
	return env, values["PATH"]
}

func (g Guide) print(w io.Writer, limit int) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, p := range g.Places[:min(limit, len(g.Places))] {
		fmt.Fprintf(table, "  %s\t%s\n", p.Name, p.About)
	}
	if more := len(g.Places) - limit; more > 0 {
		fmt.Fprintf(table, "  and %d more, which \"on\" lists\n", more)
	}
	fmt.Fprintf(table, "\"on NAME [COMMAND...]\" enters any of these. Their logs are in %s.\n", Log)
	fmt.Fprintf(table, "The lab goes when the first shell, on %s, ends.\n", g.Home)
	return table.Flush()
}
