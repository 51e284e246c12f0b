package suites_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
)

func TestExploreLeavesAFileThatTellsBrokenFromFixed(t *testing.T) {
	const broken = "l2pop,defect=unplug-not-idempotent"
	o := results(t, "explore", "--impl", broken, "--no-scenarios", "--seed", "1", "--findings", "1", "--repeat", "1", "--for", "2m")
	o.expect(t, 1, "Findings: 1.", "faults: 1,")
	files, _ := filepath.Glob(filepath.Join(o.dir, "findings", "*.yaml"))
	if len(files) != 1 {
		t.Fatalf("the findings are %q", files)
	}
	results(t, "run", files[0], "--impl", "l2pop").expect(t, 0)
	if full() {
		reconverge(t, "verify", files[0], "--broken", broken, "--fixed", "l2pop", "--out", filepath.Join(t.TempDir(), "out")).expect(t, 0)
	}
}

func TestAPlanOfAWarmLabIsRepeatedAloneAndWithItsPast(t *testing.T) {
	onlyInFull(t)
	o := results(t, "explore", "--impl", "l2pop", "--no-scenarios", "--plans", "2", "--parallel", "1")
	o.expect(t, 0, "Plans: 2 passed", "Labs built for them: 1.")
	alone, _ := filepath.Glob(filepath.Join(o.dir, "evidence", "*", "alone.yaml"))
	if len(alone) != 1 {
		t.Fatalf("the plans with a past are %q", alone)
	}
	for _, file := range []string{alone[0], filepath.Join(filepath.Dir(alone[0]), "plan.yaml")} {
		results(t, "run", file, "--impl", "l2pop").expect(t, 0)
	}
	reconverge(t, "report", o.dir, "--within", "4s", "--out", filepath.Join(t.TempDir(), "out")).expect(t, 0)
}

func TestExploreFindsNothingInTheReferences(t *testing.T) {
	onlyInFull(t)
	// A search crowds the machine and spares probes, so it cannot judge every plan.
	o, count := results(t, "explore", "--for", "10m"), map[reports.Verdict]int{}
	for _, run := range o.result.Runs {
		count[run.Verdict]++
	}
	if !strings.Contains(o.output, "Findings: 0.") || count[reports.Fail] > 0 || count[reports.Pass] <= 20*count[reports.Error] {
		t.Errorf("the verdicts are %v:\n%s", count, o.output)
	}
}

func TestExploreRefusesBadFlagsBeforeAnyLab(t *testing.T) {
	reconverge(t, "explore", "--for", "0s").expect(t, 2, "--for must be longer than 0")
	reconverge(t, "explore", "--no-scenarios", "ovs/restart").expect(t, 2, "--no-scenarios")
}
