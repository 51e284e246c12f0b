package suites_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/runner"
	"github.com/reconverge/reconverge/suites"
)

func TestTheFindingsNameScenariosThatExist(t *testing.T) {
	shownBy := regexp.MustCompile("(?m)(?:\\| `|^reconverge run )([^`\n]+) --impl ")
	text := textOf(t, "../docs/findings.md")
	reports, _ := fs.Glob(os.DirFS(".."), "docs/findings/*.md") // the pattern is good
	for _, report := range reports {
		if !strings.Contains(text, "("+strings.TrimPrefix(report, "docs/")+")") {
			t.Errorf("no finding links to %s", report)
		}
		text += textOf(t, "../"+report)
	}
	commands := shownBy.FindAllStringSubmatch(text, -1)
	if len(commands) <= len(reports) {
		t.Fatalf("the findings have %d commands", len(commands))
	}
	all := suites.All()
	for _, command := range commands {
		for name := range strings.FieldsSeq(strings.ReplaceAll(command[1], "'", "")) {
			named := func(s runner.Scenario) bool { ok, _ := path.Match(name, s.ID); return ok }
			if _, err := os.Stat("../" + name); err != nil && !slices.ContainsFunc(all, named) {
				t.Errorf("%s is no scenario and no file", name)
			}
		}
	}
}
