package suites_test

import (
	"regexp"
	"testing"
)

func TestWhatInitSuggestsPasses(t *testing.T) {
	suggestion := regexp.MustCompile(`reconverge run (\S+) --impl (\S+)`)
	for _, from := range []string{"daemon", "cni", "kubernetes", "ovn"} {
		t.Run(from, func(t *testing.T) {
			if from != "daemon" {
				onlyInFull(t)
			}
			o := reconverge(t, "init", "--from", from, t.TempDir())
			words := suggestion.FindStringSubmatch(o.output)
			if words == nil {
				t.Fatalf("init says:\n%s", o.output)
			}
			scenario, impl := words[1], words[2]
			if from == "kubernetes" {
				impl += ",tools=" + kubeTools(t)
			}
			results(t, "run", scenario, "--impl", impl, "--nodes", "2").expect(t, 0, "1 passed")
		})
	}
}
