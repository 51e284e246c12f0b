package suites_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const unsafeWindow = `unsafe from "after: address 10.1.254.1/24 on lbr0"`

func TestSweepMarksTheWindowAfterTheBridgeIsAddressed(t *testing.T) {
	args := []string{"sweep", "--impl", "hostsubnet,defect=lbr0-only-check"}
	if !full() {
		args = append(args, "--phase", "lease-change", "--nodes", "2")
	}
	o := results(t, args...)
	o.expect(t, 1, unsafeWindow, "Unsafe windows: 1.")
	if stored, err := os.ReadFile(filepath.Join(o.dir, "sweep.md")); err != nil || !strings.Contains(string(stored), unsafeWindow) {
		t.Errorf("sweep.md does not mark the window: %v\n%s", err, stored)
	}
}

func TestSweepFindsNoWindowInTheReferences(t *testing.T) {
	onlyInFull(t)
	for _, impl := range []string{"hostsubnet", "l2pop"} {
		results(t, "sweep", "--impl", impl).expect(t, 0, "Unsafe windows: 0.")
	}
}

func TestSweepRepeatsAnOperationThatItCutShort(t *testing.T) {
	t.Parallel()
	o := results(t, "sweep", "--impl", "hostsubnet", "--phase", "workload-add", "--at", "after: create link eth0")
	o.expect(t, 0, "Points: 1 safe.")
}

func TestAPointThatIsNotReachedIsNoPass(t *testing.T) {
	t.Parallel()
	o := results(t, "sweep", "--impl", "l2pop", "--phase", "restart", "--at", "after: address * on no-such-link")
	o.expect(t, 3, "Points: 1 not reached.")
}

func TestAnAgentThatIsFasterDoesNotTakeAnOperationsCrash(t *testing.T) {
	t.Parallel()
	eager := writeFile(t, "eager.yaml", `
extends: l2pop
bounds: {agent: 2s}
groups: [{name: node, services: [{name: eager, role: agent, run: [bash, -c, 'while sleep 0.005; do echo >/var/lib/beat; done']}]}]
`)
	results(t, "run", "crash/amid-an-operation", "--impl", eager+",defect=unplug-not-idempotent").expect(t, 1, "no port named")
}

func TestTheAgentIsCrashedWhereAnOperationsProgramsDoNotGetToThePoint(t *testing.T) {
	t.Parallel()
	const step = "steps: [{crash-at: {point: 'after: openflow: *', programs-first: true%s}}, converge]"
	results(t, "run", "--impl", "l2pop", writeFile(t, "flows.yaml", fmt.Sprintf(step, ", during: remove-workload"))).expect(t, 0, "1 passed")
	reconverge(t, "run", "--impl", "l2pop", writeFile(t, "start.yaml", fmt.Sprintf(step, ""))).expect(t, 2, "programs-first needs during")
}

func TestSweepWatchesShellScripts(t *testing.T) {
	onlyInFull(t)
	// On a node with no workloads, sync.sh makes these two changes and no other.
	o := results(t, "sweep", "--impl", shellnet, "--phase", "first-start")
	o.expect(t, 0, "after: ovsdb: add bridge br0, add port tunnel to br0", "after: openflow: commit bundle on br0", "Points: 2 safe.")
}

func TestSweepRefusesBadFlagsBeforeAnyLab(t *testing.T) {
	reconverge(t, "sweep", "--phase", "restrat").expect(t, 2, `did you mean "restart"?`)
	reconverge(t, "sweep", "--at", "address * on lbr0").expect(t, 2, `"after: NAME"`)
}

func TestTheChangesOfAnotherUsersServiceAreSeen(t *testing.T) {
	needRoot(t)
	manifest := writeFile(t, "manifest.yaml", `
extends: l2pop
groups:
  - name: control
    services: [{name: scribe, user: nobody, run: 'echo a >/var/scribe/page; exec sleep infinity'}]
    setup: [{name: desk, run: mkdir -m 777 /var/scribe}]`)
	scenario := writeFile(t, "s.yaml", `
lab: {nodes: 2, workloads: 1}
steps: [crash-at: {on: control, service: scribe, point: "before: file: write *"}, converge]`)
	results(t, "run", scenario, "--impl", manifest).expect(t, 0, "1 passed")
}
