package reports_test

import (
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

func TestTheChecklistShowsWhatWasProvedAndWhatWasNot(t *testing.T) {
	dir, runs := t.TempDir(), sampleRuns()
	runs[0].Guarantee, runs[0].Upgrades = "It comes back.", []reports.Component{{Name: "agent=new", SHA256: "4c4c"}}
	runs[1].ConvergedMS = 6500
	runs[4].Broad, runs[4].Untested = true, []string{"add a workload on target", "check converge"}
	hitless := sampleRun("f", "agent/hitless", "l2pop", reports.Pass)
	hitless.Times = reports.Times{BoundMS: 100, OutageMS: 390}
	hitless.Checks = append(hitless.Checks, reports.Check{Invariant: history.Hitless, Times: reports.Times{BoundMS: 100, OutageMS: 80}})
	contains(t, hitless.Lines()[0], "a gap of 0.08s (bound 0.1s), outage 0.39s")
	header := sampleHeader(append(runs, hitless)...)
	header.Implementations[0].Uncovered = []string{"broadcasts: the manifest lacks them"}
	store(t, dir, header)
	contains(t, read(t, dir, "checklist.md"),
		"| pass | `ovs/restart-l2pop` | `l2pop` | It comes back. | 0.21s | 5s | 4.79s (96%) | 0.39s |",
		"| a gap of 0.08s | 0.1s (others up to 5s) | 0.02s (20%) |", "| 6.5s | 5s | missed by 1.5s |",
		"| known **(broad)** | `ovs/restart` | `./my.sdn.yaml` |  |  | 5s |  | 5.2s |", "1 had a broad waiver",
		"the steps after its known failure: add a workload on target; check converge",
		"| `l2pop` | broadcasts: the manifest lacks them |", "| upgraded to agent=new |  | `4c4c` |")
}

func TestAFileCannotPoseAsABuiltInScenario(t *testing.T) {
	builtin, file := sampleRun("a", "ovs/restart", "l2pop", reports.Fail), sampleRun("b", "ovs/restart", "l2pop", reports.Pass)
	file.File = &reports.ScenarioFile{Path: "easy.yaml", SHA256: strings.Repeat("5b", 32), Shadows: true}
	dir := t.TempDir()
	before := store(t, t.TempDir(), sampleHeader(builtin))
	f, err := reports.Create(dir, sampleHeader(file))
	check(t, err)
	f.Compare(before)
	record(t, f, file)
	r, err := f.Finish()
	check(t, err)
	contains(t, read(t, dir, "checklist.md"), "| `ovs/restart (file)`, from the file `easy.yaml` (SHA-256 `5b5b5b5b5b5b`) |", file.File.SHA256)
	contains(t, read(t, dir, "junit.xml"), `name="ovs/restart (file) [l2pop]"`, file.File.SHA256)
	contains(t, file.Lines()[0], "PASS ovs/restart (file)")
	equal(t, r.Baseline.Changes[0].Kind, "unjudged")
}

func TestJUnitHasLastingNamesAndTimesAsNumbers(t *testing.T) {
	dir, header := t.TempDir(), sampleHeader(sampleRuns()...)
	header.Implementations[1].Label = "mine"
	store(t, dir, header)
	junit := read(t, dir, "junit.xml")
	contains(t, junit, `<testsuite name="mine"`, `<testcase name="ovs/restart-l2pop [mine]" classname="reconverge.mine"`,
		`name="ovs/restart-l2pop.converged_ms" value="210.0"`, `name="ovs/restart-l2pop.margin_ms" value="4790.0"`,
		"<system-out>converged_ms=210.0&#xA;outage_ms=390.0&#xA;bound_ms=5000.0&#xA;margin_ms=4790.0&#xA;",
		"<system-out>outage_ms=5200.0&#xA;bound_ms=5000.0&#xA;evidence") // it never converged
}
