package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/reports"
)

// coverage lists what a manifest may do without, though a reader of a pass would take it as tested.
var coverage = []struct {
	need fixtures.Need
	what string
}{
	{"path:local", "paths between workloads on one node"},
	{"path:cross", "paths between workloads on two nodes"},
	{"path:host", "paths between a node and a workload"},
	{"feature:broadcast", "broadcasts"},
	{"tenants", "isolation between tenants"},
	{"state", "agreement with the control plane"},
}

// uncovered lists what no scenario can test on an implementation. Its offers are those that fixtures knows.
func uncovered(impl *fixtures.Implementation) (lines []string) {
	for _, part := range coverage {
		if add := impl.Lacks(part.need); add != "" {
			lines = append(lines, part.what+": the manifest lacks "+add)
		}
	}
	var lacking []string
	for _, need := range fixtures.OfferNeeds() {
		key := strings.TrimPrefix(need, "offer:")
		if whole, _, _ := strings.Cut(key, "."); !impl.Offers(key) && !slices.Contains(lacking, whole) {
			lacking = append(lacking, key)
		}
	}
	if lacking != nil {
		lines = append(lines, "offers: the manifest lacks "+strings.Join(lacking, ", "))
	}
	return lines
}

// identify describes implementations for a result, each once.
func identify(impls []*fixtures.Implementation) (all []reports.Implementation, err error) {
	for _, impl := range impls {
		if slices.ContainsFunc(all, func(other reports.Implementation) bool { return other.Name == impl.String() }) {
			continue
		}
		identity, err := impl.Identify()
		if err != nil {
			return nil, err
		}
		tested := reports.Implementation{Name: impl.String(), Digest: identity.Digest, Notes: identity.Notes, Uncovered: uncovered(impl)}
		for _, component := range identity.Components {
			tested.Components = append(tested.Components, reports.Component(component))
		}
		all = append(all, tested)
	}
	label(all)
	return all, nil
}

// label gives each implementation a name that holds no more of its paths than tells it from the others.
func label(all []reports.Implementation) {
	for i := range all {
		for depth := 0; depth <= len(all[i].Name) && all[i].Label == ""; depth++ {
			text := shorten(all[i], depth)
			if !slices.ContainsFunc(all, func(other reports.Implementation) bool {
				return other.Name != all[i].Name && shorten(other, depth) == text
			}) {
				all[i].Label = text
			}
		}
		if all[i].Label == all[i].Name {
			all[i].Label = ""
		}
	}
}

// shorten keeps the last depth elements of each path in an implementation's name. At 0 it keeps one, and a
// manifest that has a name goes by that.
func shorten(impl reports.Implementation, depth int) string {
	name, options, _ := fixtures.ParseSpec(impl.Name) // it has been loaded
	tail := func(path string) string {
		elements := strings.Split(filepath.Clean(path), "/")
		return strings.Join(elements[max(0, len(elements)-max(depth, 1)):], "/")
	}
	short, rest := tail(name), strings.TrimPrefix(impl.Name, name)
	if depth == 0 && (short != name || filepath.Ext(name) != "") {
		if root, err := yamlfile.Read(name); err == nil && root.At("name").Text() != "" {
			short = root.At("name").Text()
		}
	}
	for key, value := range options {
		if _, err := os.Stat(value); err == nil && key != "image" && strings.Contains(value, "/") {
			rest = strings.Replace(rest, key+"="+value, key+"="+tail(value), 1)
		}
	}
	return short + rest
}
