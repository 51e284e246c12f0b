package suites_test

import (
	"regexp"
	"testing"

	"github.com/reconverge/reconverge/reports"
)

func TestADeposedLeaderIsNotTakenForTheLeader(t *testing.T) {
	const deposed = "command: {on: leader, run: touch /run/deposed}, partition: {on: leader, from: members, network: management}, "
	expectRulings(t, "testdata/proud-leader.yaml", "{nodes: 2, workloads: 1}", map[string]ruling{
		"passed-over": {"", deposed + `command: {on: "leader,followers,control", run: "test ! -e /run/deposed"}, add-node, converge`, reports.Pass, ""},
		"no-quorum":   {"", deposed + "power-off: {on: follower}, kill: {on: leader}, converge", reports.Error, "has no quorum, and so no leader"},
	})
}

func TestPartitionsCutWhatTheyName(t *testing.T) {
	onlyInFull(t)
	const three = "{nodes: 3, workloads: 1, target: node-1}"
	expectRulings(t, "hostsubnet,members=3", three, map[string]ruling{
		"across":   {"", "partition: {from: peer}, down: {paths: {from: node-1, to: node-2}}, converge", reports.Pass, ""},
		"beside":   {"", "partition: {from: peer}, down: {paths: {from: node-1, to: node-3}}, converge", reports.Error, "on node-3 still works"},
		"unserved": {"", "partition: {from: members, network: management}, add-node, converge, heal, converge", reports.Pass, ""},
		"one-link": {"", "partition: {on: leader, from: follower, network: management}, add-node, converge, heal, converge", reports.Pass, ""},
	})
	example := regexp.MustCompile("(?s)```yaml\n(steps.*?)```").FindStringSubmatch(readFile(t, "../docs/redundancy.md"))[1]
	results(t, "run", writeFile(t, "example.yaml", example), "--impl", "hostsubnet,members=3").expect(t, 0, "1 passed")
}

func TestAReplicatedReferenceKeepsEveryGuaranteeOfAQuorum(t *testing.T) {
	onlyInFull(t)
	results(t, "run", "--label-filter", "quorum || smoke", "--impl", "hostsubnet,members=3").expect(t, 0)
}
