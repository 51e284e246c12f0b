package scenariofile

import (
	"reflect"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/runner/internal/steps"
)

func TestRepeatIsWrittenOut(t *testing.T) {
	p := must(parse("steps: [repeat: {times: 2, steps: [kill, converge]}, check: x]"))
	if want := []steps.Step{steps.Kill{}, steps.Converge{}, steps.Kill{}, steps.Converge{}, steps.Check{Run: "x"}}; !reflect.DeepEqual(p.Steps, want) {
		t.Errorf("got %#v", p.Steps)
	}
}

func TestRoundsThatWouldProveNothingAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"steps: [repeat: {times: 2, steps: [converge, kill]}]":                        "nothing would be proved",
		"steps: [repeat: {times: 2, steps: [kill, converge, noleak]}]":                "at least 3 rounds",
		"steps: [repeat: {times: 101, steps: [converge]}]":                            "between 2 and 100",
		"steps: [repeat: {times: 2, steps: [kill: {on: node-9}, converge]}]":          "no node-9",
		"steps: [repeat: {times: 2, steps: [repeat: {times: 2, steps: [converge]}]}]": "part of another",
		"steps: [together: [kill, repeat: {times: 2, steps: [kill]}], converge]":      "cannot be a part of together",
		"{setup: [repeat: {times: 2, steps: [converge]}], steps: [converge]}":         "is a check",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
