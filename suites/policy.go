package suites

import (
	"context"

	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	. "github.com/reconverge/reconverge/runner"
)

// oneTenant leaves it to the rules alone to keep packets back.
var oneTenant = Size{Nodes: 2, Workloads: 2}

var policy = []Scenario{{
	ID:        "policy/deny-survives-restart",
	Guarantee: "What is denied stays denied while the agent and OVS restart.",
	Report:    "https://github.com/antrea-io/antrea/pull/5698",
	Optional:  []fixtures.Need{"ovs"},
	Lab:       oneTenant,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Deny{From: Workloads(lab.Peer()), To: Workloads(lab.Target())})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectToRestartAll(ctx, lab)
	},
}, {
	ID:        "policy/changed-while-cut-off",
	Guarantee: "A node that missed a rule applies it when it is back.",
	Report:    "https://github.com/antrea-io/antrea/issues/666",
	Lab:       oneTenant,
	Run: func(ctx context.Context, lab *Lab) {
		expectToCatchUp(ctx, lab, Deny{From: Workloads(lab.Peer()), To: Workloads(lab.Target())})
	},
}, {
	ID:        "policy/spoofing-stays-blocked",
	Guarantee: "A workload cannot send from another's address while the agent and OVS restart.",
	Report:    "https://github.com/antrea-io/antrea/pull/658",
	Needs:     []fixtures.Need{"offer:anti-spoofing"},
	Optional:  []fixtures.Need{"ovs"},
	Lab:       oneTenant,
	Run:       expectToRestartAll,
}}

// expectToRestartAll has the agent start on a switch with no flows, and then the switch under a running agent.
func expectToRestartAll(ctx context.Context, lab *Lab) {
	node := lab.Target()
	Expect(lab.Do(ctx, Stop{On: node}, RestartOVS{On: node}, Start{On: node})).To(Succeed())
	Expect(lab).To(Converge(ctx))
	Expect(lab.Do(ctx, RestartOVS{On: node})).To(Succeed())
	Expect(lab).To(Converge(ctx))
}
