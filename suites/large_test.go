package suites_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports/history"
)

func TestALargeLabProbesAllThroughTheFaultAndASampleOfTheRest(t *testing.T) {
	onlyInFull(t)
	const nodes = 21
	scenario := writeFile(t, "restart.yaml", "steps: [restart-ovs, converge, add-workload, converge]")
	o := results(t, "run", scenario, "--impl", "hostsubnet", "--nodes", "21", "--workloads", "1", "--seed", "5")
	if reason := o.result.Runs[0].Reason; strings.Contains(reason, "the lab needs about") && os.Getenv("CI") == "" {
		t.Skip(reason)
	}
	o.expect(t, 0, "pairs of endpoints", "had a turn within")
	if t.Failed() {
		return
	}
	h := historyOf(t, o, o.result.Runs[0])
	through, rest, touched := 0, 0, map[int]bool{}
	for _, p := range h.Paths {
		switch from, to := h.Endpoints[p.From], h.Endpoints[p.To]; {
		case len(p.Spans) == 0 && p.Kind.OfNodes(): // it was only sounded, at the baseline
		case p.Spans[len(p.Spans)-1].Fate == history.Lost:
			t.Errorf("%s from %s to %s ended down", p.Kind, from.Name, to.Name)
		case p.Kind != history.UDP:
		case from.Node == "node-5" || to.Node == "node-5":
			through++
		default:
			rest, touched[p.From] = rest+1, true
		}
	}
	// The target ends with two workloads, and each other node has one. A node reaches no other node.
	const others = 2 * (nodes - 1)
	if want := 3*2 + 2*(2*others+nodes-1); through != want || len(touched) != others || rest > 2*others {
		t.Errorf("%d pairs go through the fault, not %d; %d others touch %d of %d endpoints", through, want, rest, len(touched), others)
	}
}

func TestALabPastTheLimitOfDescriptorsIsRefused(t *testing.T) {
	cmd := command("run", "ovs/restart", "--impl", "hostsubnet", "--nodes", "20", "--out", filepath.Join(t.TempDir(), "out"))
	limited := exec.Command("bash", append([]string{"-c", `ulimit -n 1024 && exec -a "$0" "$@"`, commandName, cmd.Path}, cmd.Args[1:]...)...)
	o, err := execute(limited)
	if err != nil {
		t.Fatal(err)
	}
	if o.expect(t, 3, "file descriptors, where the machine has 1024", "ulimit -Hn"); strings.Contains(o.output, "build the lab") {
		t.Errorf("a lab was started:\n%s", o.output)
	}
}
