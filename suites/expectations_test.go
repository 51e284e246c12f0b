package suites_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
)

// ruling is a scenario file's options and steps, and the verdict that it must get, with a part of its text.
type ruling struct {
	options, steps string
	verdict        reports.Verdict
	says           string
}

func expectRulings(t *testing.T, impl, lab string, rulings map[string]ruling) outcome {
	t.Helper()
	args := []string{"run", "--impl", impl}
	for id, r := range rulings {
		args = append(args, writeFile(t, id+".yaml", fmt.Sprintf("lab: %s\noptions: {%s}\nsteps: [%s]", lab, r.options, r.steps)))
	}
	o := results(t, args...)
	if len(o.result.Runs) != len(rulings) {
		t.Errorf("%d of %d scenarios ran:\n%s", len(o.result.Runs), len(rulings), o.output)
	}
	for _, run := range o.result.Runs {
		text := strings.Join(slices.Concat(run.Lines(), run.Notes), "\n")
		if want := rulings[run.Scenario]; run.Verdict != want.verdict || !strings.Contains(text, want.says) {
			t.Errorf("want %s with %q, got:\n%s", want.verdict, want.says, text)
		}
	}
	return o
}

const (
	flawed  = "testdata/flawed.yaml"
	twoEach = "{nodes: 2, workloads: 2, target: node-1}"
)

func TestTheWholeRunIsJudged(t *testing.T) {
	const unexcused, postponed = "on paths that no step may disturb", "stop: {service: store}, add-workload: {name: late}, converge"
	dropping := func(protocol string) string {
		return fmt.Sprintf(`command: {run: "nft 'add table netdev t; add chain netdev t c { type filter hook ingress device vx0 priority 0; };`+
			` add rule netdev t c ip protocol %s drop'", undo: nft delete table netdev t, for: 900ms}`, protocol)
	}
	expectRulings(t, flawed, twoEach, map[string]ruling{
		"bystander":        {"flaw: removal-hurts", "remove-workload, converge", reports.Fail, unexcused},
		"stated-budget":    {"flaw: removal-hurts", "remove-workload, hitless: {budget: 3s}", reports.Pass, ""},
		"management-cut":   {"flaw: fails-closed", "blackhole: {network: management, for: 2s}, converge", reports.Fail, unexcused},
		"only-tcp":         {"", dropping("tcp") + ", hitless", reports.Fail, "(only tcp-new)"},
		"only-icmp":        {"", dropping("icmp") + ", hitless", reports.Fail, "(only icmp)"},
		"held-connections": {"", dropping("tcp") + ", hitless: {paths: {kinds: [tcp-held]}}", reports.Fail, "a gap of"},
		"nothing-to-judge": {"", "restart, hitless: {paths: {classes: [host]}}", reports.Error, "would judge nothing"},
		"reconnect":        {"flaw: breaks-on-reconnect", "restart: {service: store}, converge", reports.Fail, "still down"},
		"never-attached":   {"flaw: never-attaches", postponed, reports.Fail, "every path to late on node-1"},
		"attached-at-last": {"", postponed, reports.Pass, ""},
		"left-unchecked":   {"", "delete-link: {link: vx0}, converge: {paths: {classes: [local]}}", reports.Fail, "still down"},
		"down-for-good":    {"", "delete-link: {link: vx0}, down: {paths: {classes: [cross]}}, converge: {paths: {classes: [local]}}", reports.Pass, ""},
	})
}

func TestAFaultOfWhatIsNotUsedIsSkipped(t *testing.T) {
	t.Parallel()
	expectRulings(t, flawed, twoEach, map[string]ruling{
		"switch":     {`ovs: "on"`, "restart-ovs, converge", reports.Skip, "no probe crosses the OVS of node-1"},
		"daemon":     {`ovs: "on"`, "kill: {service: vswitchd}, converge", reports.Skip, "no probe crosses"},
		"link":       {"", "delete-link: {link: idle0}, converge", reports.Skip, "sends no packet over idle0"},
		"routes":     {"", "flush: routes, converge", reports.Skip, "no probe depends on the routes"},
		"connection": {"flaw: polls", "drop-connections, converge", reports.Skip, "keeps no connection open"},
	})
	expectRulings(t, plain, twoEach, map[string]ruling{
		"management": {"", "blackhole: {network: management, for: 1s}, converge", reports.Skip, "sends no packet over eth1"},
	})
}

func TestTheLabsOwnDoingIsNotBlamed(t *testing.T) {
	t.Parallel()
	expectRulings(t, "cni", plainLab, map[string]ruling{"resets": {"", "refuse: {for: 1s}, converge", reports.Pass, ""}})
	const meter = `command: {run: "ovs-ofctl -O OpenFlow13 add-meter br0 meter=1,pktps,band=type=drop,rate=9;` +
		` ovs-ofctl -O OpenFlow13 add-flow br0 table=200,actions=meter:1"}`
	expectRulings(t, "hostsubnet", plainLab, map[string]ruling{
		"late-refusal": {"", "blackhole: {network: management}, rename, retire-old-name, heal, recreate-lost, add-workload, converge", reports.Pass, ""},
		"refused":      {"", "rename, add-workload, converge", reports.Pass, ""},
		"meter":        {"", "pause, " + meter + ", restart-ovs: {restore-flows: true}, resume, converge", reports.Pass, "refused some of the flows"},
	})
}

func TestACheckThatIsLeftOutShowsInEveryReport(t *testing.T) {
	t.Parallel()
	o := expectRulings(t, plain, plainLab, map[string]ruling{
		"stateless": {"", "restart, converge: {hold: 50ms}, match: {if-listed: true}", reports.Pass, "1 check left out"},
	})
	const why = "the manifest lists no state"
	o.expect(t, 0, why)
	for _, name := range []string{"result.json", "junit.xml", "checklist.md", "report.html"} {
		if text, err := os.ReadFile(filepath.Join(o.dir, name)); err != nil || !strings.Contains(string(text), why) {
			t.Errorf("%s does not say so (%v)", name, err)
		}
	}
}
