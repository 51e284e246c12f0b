package suites_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
)

// spoiling is a scenario that runs a script on a node whose agent cannot undo it.
func spoiling(t *testing.T, name, lab, script string) string {
	return writeFile(t, name+".yaml", fmt.Sprintf("lab: {nodes: 2%s}\nsteps:\n  - stop\n  - command: {run: %q}\n  - converge: {within: 2s}\n", lab, script))
}

// filtering drops what a rule matches as it enters the node's workloads.
func filtering(rule string) string {
	return `for w in $(ls /run/netns); do ip netns exec $w nft "table ip t { chain c { type filter hook prerouting priority -500; ` + rule + ` drop; }; }"; done`
}

func expectRuns(t *testing.T, o outcome, want map[string]string) {
	t.Helper()
	if len(o.result.Runs) != len(want) {
		t.Errorf("%d runs in place of %d", len(o.result.Runs), len(want))
	}
	for _, run := range o.result.Runs {
		verdict, text, _ := strings.Cut(want[run.Scenario], " ")
		if lines := strings.Join(append(run.Lines(), run.Notes...), "\n"); run.Verdict != reports.Verdict(verdict) || !strings.Contains(lines, text) {
			t.Errorf("want %s, got:\n%s", want[run.Scenario], lines)
		}
	}
}

func TestWhatSmallWarmProbesMissFails(t *testing.T) {
	o := results(t, "run", "--impl", "l2pop",
		spoiling(t, "source-ports", "", filtering("udp sport 32768-46000")),
		spoiling(t, "large-share", "", filtering("meta l4proto udp ip frag-off 0x4000 meta length gt 1000 numgen inc mod 12 0")),
		spoiling(t, "bulk", "", filtering("meta l4proto tcp meta length gt 1000")),
		spoiling(t, "broadcast", "", "ovs-ofctl add-flow br-int priority=9,udp,dl_dst=ff:ff:ff:ff:ff:ff,actions=drop"),
		spoiling(t, "ecn", "", filtering("ip ecn != 0")),
		spoiling(t, "arp", "", "ovs-ofctl add-flow br-int priority=9,arp,actions=drop"),
		spoiling(t, "arp-leaks", ", tenants: 2", "ovs-ofctl add-flow br-int priority=9,arp,vlan_tci=0,actions=normal,all"),
	)
	expectRuns(t, o, map[string]string{
		"source-ports": "fail converge", "large-share": "fail (only full-mtu)", "bulk": "fail (only tcp-bulk)",
		"broadcast": "fail (only udp-broadcast)", "ecn": "fail converge", "arp": "fail converge", "arp-leaks": "fail as ARP",
	})
}

const cutManagement = "ip route replace blackhole $(ip route show dev eth1 scope link | cut -d' ' -f1)"

func TestOnlyTheImplementationIsBlamedForCuttingANodeOff(t *testing.T) {
	t.Parallel()
	manifest := writeFile(t, "cuts.yaml", fmt.Sprintf("extends: l2pop\ngroups: [{name: node, services: [{name: agent, stop: %q}]}]\n", cutManagement))
	expectRuns(t, results(t, "run", "--impl", manifest, spoiling(t, "agent", "", "true")), map[string]string{"agent": "fail (only management)"})
	expectRuns(t, results(t, "run", "--impl", "l2pop", spoiling(t, "scenario", "", cutManagement)), map[string]string{"scenario": "pass judged no more"})
}

func TestWhatAManifestDeclaresIsReportedAsLeftOut(t *testing.T) {
	t.Parallel()
	manifest := writeFile(t, "modest.yaml", "extends: l2pop\nfeatures: [masquerade, shared-segment, no-fragments]\n")
	o := results(t, "run", "--impl", manifest, spoiling(t, "fragments", "", filtering("ip frag-off and 0x3fff != 0")))
	o.expect(t, 0, "declares masquerade", "declares shared-segment", "declares no-fragments")
}

// The workloads of the other node are made to remember a wrong MAC for the address that is given out next.
// The newcomer's first ARP request would set that right.
func TestANewWorkloadIsReachedBeforeItSpeaks(t *testing.T) {
	t.Parallel()
	scenario := writeFile(t, "idle.yaml", `
lab: {nodes: 2, target: node-1}
steps:
  - command:
      on: node-2
      run: for w in $(ls /run/netns); do ip -n $w neigh replace 10.2.0.99 dev eth0 lladdr 02:00:00:00:00:99 nud reachable; done
  - add-workload: {ip: 10.2.0.99}
  - converge: {within: 2s}
`)
	expectRuns(t, results(t, "run", "--impl", "l2pop", scenario), map[string]string{"idle": "fail still down"})
}

// The flows go on, and their packets wait for ARP in the buffer of a socket that also probes.
func TestFlowsToRemovedWorkloadsLeaveRoomForProbes(t *testing.T) {
	onlyInFull(t)
	var added, removed []landing
	for i := range 12 {
		added = append(added, landing{step: fmt.Sprintf("add-workload: {name: x%d}", i)})
		removed = append(removed, landing{step: fmt.Sprintf("remove-workload: {name: x%d}", i)})
	}
	flows := landing{step: "converge: {hold: 5s, paths: {kinds: [udp-flow]}}"}
	chain(t, "hostsubnet", plainLab, slices.Concat(added, []landing{flows}, removed, []landing{shows("target", "ip neigh flush all"), flows, converges})...)
}
