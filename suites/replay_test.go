package suites_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/suites"
)

// Package scenariofile tests that writing loses nothing, so the same text means the same plan.
func TestEveryScenarioSurvivesAFile(t *testing.T) {
	t.Parallel()
	for _, scenario := range suites.All() {
		written := reconverge(t, "list", scenario.ID, "--yaml")
		written.expect(t, 0, "id: "+scenario.ID+"\n", "steps:\n")
		if again := reconverge(t, "list", writeFile(t, "plan.yaml", written.output), "--yaml"); again.output != written.output {
			t.Errorf("this file:\n%s\nwas read as:\n%s", written.output, again.output)
		}
	}
}

// laidOut gives each node's count of workloads, as a stored plan may.
func laidOut(c history.Conditions) history.Conditions {
	layout := make([]int, c.Nodes)
	for n := range layout {
		layout[n] = c.WorkloadsOn(n)
	}
	c.Workloads, c.OnTarget, c.Layout = 0, 0, layout
	return c
}

// replayed runs the plan that a run stored, with no flag but its implementation.
func replayed(t *testing.T, dir string, first reports.Run) reports.Run {
	t.Helper()
	return results(t, "run", filepath.Join(dir, first.Evidence, "plan.yaml"), "--impl", first.Impl).result.Runs[0]
}

func expectReplay(t *testing.T, dir string, first reports.Run) {
	t.Helper()
	second := replayed(t, dir, first)
	second.Conditions.Seed = first.Conditions.Seed
	sameCheck := func(a, b reports.Check) bool {
		return a.Step == b.Step && a.Invariant == b.Invariant && a.Verdict == b.Verdict
	}
	if second.Scenario != first.Scenario || second.Verdict != first.Verdict || second.Invariant != first.Invariant ||
		!slices.EqualFunc(first.Checks, second.Checks, sameCheck) {
		t.Errorf("the run:\n%s\nits replay:\n%s", strings.Join(first.Lines(), "\n"), strings.Join(second.Lines(), "\n"))
	}
	if !reflect.DeepEqual(laidOut(second.Conditions), laidOut(first.Conditions)) {
		t.Errorf("the replay ran under %+v, not %+v", second.Conditions, first.Conditions)
	}
}

func TestStoredPlansReplayToTheSameVerdict(t *testing.T) {
	o := results(t, "run", "ovs/restart-l2pop", "--impl", "l2pop", "--impl", "l2pop,defect=stale-ofports", "--nodes", "2", "--seed", "2")
	o.expect(t, 1, "1 passed, 1 failed")
	for _, run := range o.result.Runs {
		t.Run(run.Impl, func(t *testing.T) {
			t.Parallel()
			expectReplay(t, o.dir, run)
		})
	}
}

func TestEveryStoredPlanReplaysToTheSameVerdict(t *testing.T) {
	onlyInFull(t)
	replay := func(dir string, run reports.Run) {
		t.Run(run.Scenario+"/"+run.Impl, func(t *testing.T) {
			t.Parallel()
			expectReplay(t, dir, run)
		})
	}
	o := results(t, "run", "--label-filter", "!slow")
	o.expect(t, 0)
	for _, run := range o.result.Runs {
		if run.Verdict != reports.Skip {
			replay(o.dir, run)
		}
	}
	for i, c := range matrix() {
		// Which of that scenario's two reboots shows this defect depends on the order in which the nodes come up.
		racy := c.defect == "entries-asked-once" && c.scenario == "node/reboot-all"
		// A program that dies by itself does so in whichever step has begun by then.
		racy = racy || breaks[c.defect] == history.Survive
		switch {
		case labelled(c.scenario, "slow"):
		case racy || orBreaks[c.defect] != nil: // it must fail again, but need not at the same check
			t.Run(c.scenario+"/"+c.impl(), func(t *testing.T) {
				t.Parallel()
				c.expectCaught(t, replayed(t, c.dir(), defectRuns()[i]))
			})
		default:
			replay(c.dir(), defectRuns()[i])
		}
	}
}

func TestAFileSetsUpItsLab(t *testing.T) {
	t.Parallel()
	file := writeFile(t, "my-bug.yaml", "\ufeff"+strings.ReplaceAll(`lab: {nodes: 2, workloads: 1, target: node-2}
options: {tunnel: gre}
bounds: {network: 9s}
setup:
  - add-workload: {on: peer, name: web}
steps:
  - blackhole
  - converge: {paths: {to: web, classes: [local], kinds: [udp]}}
  - heal
  - converge
`, "\n", "\r\n"))
	o := results(t, "run", file, "--impl", "l2pop")
	o.expect(t, 0, "PASS my-bug", "l2pop,tunnel=gre")
	run := o.result.Runs[0]
	if c := run.Conditions; c.Nodes != 2 || c.Workloads != 1 || c.Target != "node-2" || !strings.Contains(run.Again, file) {
		t.Errorf("it ran under %+v, and is repeated by %s", c, run.Again)
	}
	checks := slices.DeleteFunc(run.Checks, func(c reports.Check) bool { return c.Baseline })
	if len(checks) != 2 || checks[0].Paths != 1 || checks[1].Paths < 6 || checks[0].BoundMS != 9000 {
		t.Errorf("want a check of one path within 9s, and one of all; got %+v", checks)
	}
}

func TestABadFileStartsNoLab(t *testing.T) {
	for text, want := range map[string]string{
		"steps:\n  - restart-os\n  - converge\n":      `bad.yaml:2: unknown step "restart-os"; did you mean "restart-ovs"?`,
		"steps: [converge]\noptions:\n  tunel: gre\n": `bad.yaml:3: `,
	} {
		out := filepath.Join(t.TempDir(), "out")
		reconverge(t, "run", writeFile(t, "bad.yaml", text), "--impl", "l2pop", "--out", out).expect(t, 2, want)
		if _, err := os.Stat(out); err == nil {
			t.Errorf("%s was made for:\n%s", out, text)
		}
	}
}
