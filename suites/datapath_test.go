package suites_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/topology"
)

// What needs the kernel datapath is in scripts/kernel/cases.

func TestFlowRestoreInUserspaceIsNotBlamedForTheSwitchsAbsence(t *testing.T) {
	t.Parallel()
	o := results(t, "run", "ovs/restart-with-flow-restore", "--impl", "l2pop", "--nodes", "2", "--workloads", "1", "--datapath", "Userspace")
	o.expect(t, 0)
	run := o.result.Runs[0]
	if !slices.ContainsFunc(run.Notes, func(note string) bool { return strings.Contains(note, "hitless judged") }) {
		t.Errorf("the notes are %q", run.Notes)
	}
	if o.result.Datapath != "userspace" || o.result.Runtime != "namespace" || !strings.Contains(run.Again, "--datapath=userspace") {
		t.Errorf("datapath %q, runtime %q, again: %s", o.result.Datapath, o.result.Runtime, run.Again)
	}
}

func TestKernelDatapathIsRefusedOnlyWhereItIsMissing(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	o := reconverge(t, "run", "ovs/restart", "--impl", "l2pop", "--datapath", "kernel", "--out", out)
	obstacle := topology.TryKernelDatapath()
	if obstacle == nil {
		o.expect(t, 0)
		return
	}
	o.expect(t, 3, obstacle.Problem, obstacle.Cure)
	if _, err := os.Stat(out); err == nil {
		t.Error("it made a result folder")
	}
}

func TestScenarioForTheOtherDatapathIsSkipped(t *testing.T) {
	file := filepath.Join(t.TempDir(), "kernel.yaml")
	if err := os.WriteFile(file, []byte("needs: [datapath:kernel]\nsteps: [restart-ovs, converge]\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	results(t, "run", file, "--impl", "l2pop", "--datapath", "userspace").expect(t, 3, "needs --datapath kernel")
}
