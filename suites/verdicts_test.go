package suites_test

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

func historyOf(t *testing.T, o outcome, run reports.Run) *history.History {
	t.Helper()
	stored, err := reports.Open(o.dir)
	if err != nil {
		t.Fatal(err)
	}
	h, err := stored.History(run)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// If a packet could get round the switch, as by the kernel hearing its ports, a dead node would pass.
func TestEveryPathThroughADeadNodeIsSeenDown(t *testing.T) {
	scenario := writeFile(t, "dead-node.yaml", `
steps:
  - pause
  - delete-flows
  - down: {paths: {touching: target}}
  - resume
  - converge
`)
	o := results(t, "run", scenario, "--impl", "hostsubnet", "--impl", "l2pop")
	o.expect(t, 0)
	// Of 6 workloads, 2 are on the node: 18 ordered pairs. With the 3 hosts, 20 more. Each has 5 kinds.
	for impl, want := range map[int]int{0: 38 * 5, 1: 18 * 5} {
		run := o.result.Runs[impl]
		h := historyOf(t, o, run)
		down := 0
		for _, c := range h.Checks {
			for _, index := range c.Down {
				if !h.Paths[index].Kind.OnDemand() {
					down++
				}
			}
		}
		if down != want {
			t.Errorf("%s: %d paths were seen down, not %d", run.Impl, down, want)
		}
	}
}

func TestWhatCannotBeJudgedIsAnError(t *testing.T) {
	idle := writeFile(t, "idle.yaml", "steps: [pause, delete-flows, delete-flows, converge]")
	stillUp := writeFile(t, "still-up.yaml", "steps: [pause, {down: {paths: {touching: target}}}, converge]")
	o := results(t, "run", idle, stillUp, "--impl", "l2pop", "--within", "1s")
	o.expect(t, 3, "had no such flows to delete", "did not land", "2 errors")
}

func TestAnOVSThatWillNotStartIsAnError(t *testing.T) {
	manifest := func(name, script string) string {
		return writeFile(t, name, `
extends: l2pop
groups:
  - name: node
    services:
      - name: own-vswitchd
        role: vswitchd
        run: |
          `+script+`
          printf 'no \033[31mswitch\001 today <&> \377\n'
          exit 1
`)
	}
	never := manifest("never.yaml", ":")
	once := manifest("once.yaml", "mkdir /run/once && exec ovs-vswitchd --disable-system --pidfile -vsyslog:off")
	o := results(t, "run", "ovs/restart", "--impl", never, "--impl", once)
	o.expect(t, 3, "build the lab: own-vswitchd on node-", "restart OVS on node-1: own-vswitchd on node-1 exited", "today <&>", "2 errors")
	if strings.ContainsAny(o.output, "\x1b\x01") {
		t.Errorf("a log's control characters reached the terminal: %q", o.output)
	}
}

func TestANetworkThatBreaksAgainWithinSettleFails(t *testing.T) {
	t.Parallel()
	// Beside the agent runs a program that, 3s after OVS has restarted, breaks the tunnels for a while.
	manifest := writeFile(t, "relapsing.yaml", `
extends: l2pop
settle: 4s
groups:
  - name: node
    services:
      - name: timer
        run: |
          tail --pid="$(cat /run/openvswitch/ovs-vswitchd.pid)" -s 0.1 -f /dev/null
          sleep 3
          ip link set eth0 down
          sleep 1
          ip link set eth0 up
          exec sleep infinity
`)
	o := results(t, "run", "ovs/restart", "--impl", manifest)
	o.expect(t, 1, "then broke again")
}

func TestAKnownOutageIsMeasured(t *testing.T) {
	o := results(t, "run", writeFile(t, "cut.yaml", "steps: [{blackhole: {for: 300ms}}, converge]"), "--impl", "hostsubnet")
	o.expect(t, 0)
	run := o.result.Runs[0]
	// A stall of the machine lengthens the cut itself.
	slack := 20.0
	h := historyOf(t, o, run)
	for _, stall := range h.Stalls {
		if cut := h.Steps[1]; stall.To > cut.Start && stall.From < cut.End+h.Lab.Period {
			slack += float64((stall.To - stall.From).Milliseconds())
		}
	}
	if math.Abs(run.OutageMS-300) > slack {
		t.Errorf("a cut of 300 ms was measured as %v ms, at a resolution of %v ms", run.OutageMS, run.ResolutionMS)
	}
}

func TestMistakesAreRefusedBeforeAnythingStarts(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	for args, text := range map[string]string{
		"ovs/restrat":                     "did you mean ovs/restart?",
		"--impl l2pop,defect=stale-ports": "stale-ofports",
		"--impl l2pop,tunel=gre":          "tunnel",
		"--impl hostsubent":               "hostsubnet",
		"--node 4":                        "did you mean --nodes?",
		"--nodes 1":                       "--nodes must be from 2",
		"--within 5":                      "has no unit",
	} {
		reconverge(t, append([]string{"run", "--out", out}, strings.Fields(args)...)...).expect(t, 2, text)
	}
	if left, _ := filepath.Glob(out); left != nil {
		t.Errorf("%s was created", out)
	}
}

func TestNothingButSkipsIsNoSuccess(t *testing.T) {
	results(t, "run", "lease/edit-while-stopped", "--impl", "l2pop").expect(t, 3, "SKIP", "operations.edit-lease")
}
