package cli

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/scenariofile"
)

// selectScenarios finds what the arguments name, each once and in their order. None means all.
func selectScenarios(builtin []pool.Scenario, args []string) (selected []pool.Scenario, err error) {
	if len(args) == 0 {
		return builtin, nil
	}
	for _, arg := range args {
		var found []pool.Scenario
		if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(arg))) {
			found, err = readScenarios(builtin, arg)
		} else {
			found, err = matchScenarios(builtin, arg)
		}
		if err != nil {
			return nil, err
		}
		for _, scenario := range found {
			i := slices.IndexFunc(selected, func(other pool.Scenario) bool { return other.ID == scenario.ID })
			if i < 0 {
				selected = append(selected, scenario)
			} else if first := selected[i].Source; !sameSource(first, scenario.Source) {
				return nil, fmt.Errorf("%s and %s both have the id %s, so reports could not tell them apart; set another with \"id:\"",
					cmp.Or(first, "a built-in scenario"), cmp.Or(scenario.Source, "a built-in scenario"), quote(scenario.ID))
			}
		}
	}
	return selected, nil
}

func sameSource(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return a == b || os.SameFile(first, second)
}

// readScenarios reads a file, or those that match a pattern which no shell has expanded.
func readScenarios(builtin []pool.Scenario, arg string) (found []pool.Scenario, err error) {
	paths := []string{arg}
	if _, err := os.Stat(arg); err != nil {
		if matches, _ := filepath.Glob(arg); len(matches) > 0 {
			paths = matches
		}
	}
	for _, path := range paths {
		read, err := scenariofile.Read(path)
		if err != nil {
			return nil, err
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		shadows := slices.ContainsFunc(builtin, func(other pool.Scenario) bool { return strings.EqualFold(other.ID, strings.TrimSpace(read.ID)) })
		file := &reports.ScenarioFile{Path: path, SHA256: fmt.Sprintf("%x", sha256.Sum256(text)), Shadows: shadows}
		found = append(found, pool.Scenario{Plan: read, File: file})
	}
	return found, nil
}

func matchScenarios(builtin []pool.Scenario, pattern string) (found []pool.Scenario, err error) {
	// An id is no path, so a * may match its slash too.
	flat := strings.NewReplacer("/", "\x00")
	var known []string
	for _, scenario := range builtin {
		matches, err := path.Match(flat.Replace(strings.ToLower(pattern)), flat.Replace(scenario.ID))
		if err != nil {
			return nil, fmt.Errorf("%q: %w", pattern, err)
		}
		if matches {
			found = append(found, scenario)
		}
		known = append(known, scenario.ID, path.Dir(scenario.ID)+"/*")
	}
	if len(found) == 0 {
		var guess string
		if nearest := yamlfile.Nearest(pattern, known); nearest != "" {
			guess = fmt.Sprintf("did you mean %s? ", quote(nearest))
		}
		return nil, fmt.Errorf(`there is no scenario %q; %s"reconverge list" shows them all`, pattern, guess)
	}
	return found, nil
}

// filterTerm matches a regular expression or a label in a filter.
var filterTerm = regexp.MustCompile(`/[^/]*/|[^&|!,()/:]+(:[^&|!,(){/]*(\{[^}]*\})?)?`)

// filterByLabel keeps the scenarios that a Ginkgo label filter selects. An empty one keeps all.
// It may name only labels that one of them, or of the others, has.
func filterByLabel(scenarios []pool.Scenario, expression string, others ...pool.Scenario) (kept []pool.Scenario, err error) {
	if strings.TrimSpace(expression) == "" {
		return scenarios, nil
	}
	selects, err := types.ParseLabelFilter(expression)
	if syntax, ok := errors.AsType[types.GinkgoError](err); ok {
		lines := strings.Split(strings.TrimSpace(syntax.Message), "\n")
		return nil, fmt.Errorf("--label-filter %s: %s", quote(expression), lines[len(lines)-1])
	} else if err != nil {
		return nil, err
	}
	for _, scenario := range scenarios {
		if selects(scenario.Labels) {
			kept = append(kept, scenario)
		}
	}
	var labels []string
	for _, scenario := range slices.Concat(scenarios, others) {
		labels = append(labels, scenario.Labels...)
	}
	// To Ginkgo a misspelt label is just false, and "smoke || ovss" would test less without a word.
	for _, term := range filterTerm.FindAllString(expression, -1) {
		term = strings.TrimSpace(term)
		isLabel := func(label string) bool { return strings.EqualFold(strings.TrimSpace(label), term) }
		if term != "" && !strings.ContainsAny(term, "/:") && len(labels) > 0 && !slices.ContainsFunc(labels, isLabel) {
			return nil, fmt.Errorf("--label-filter: no scenario has the label %q%s", term, yamlfile.Hint(term, labels))
		}
	}
	if len(kept) == 0 {
		return nil, fmt.Errorf("--label-filter %s selects no scenario; \"reconverge list\" shows the labels", quote(expression))
	}
	return kept, nil
}
