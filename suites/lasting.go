package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	. "github.com/reconverge/reconverge/runner"
)

// longOutage is past the usual time-outs, retries and back-offs of up to a minute.
const longOutage = 65 * time.Second

// lasting holds the scenarios of every family that show only what time does.
var lasting = []Scenario{{
	ID:        "ovs/long-outage",
	Guarantee: "The agent sets up a switch that was away for longer than it retries at first.",
	Report:    "https://github.com/antrea-io/antrea/issues/475",
	Labels:    []string{slow},
	Run: func(ctx context.Context, lab *Lab) {
		// Half as long, since the held connections may then take as long again.
		// A workload elsewhere gives the agent something to write, which it must keep trying.
		outage := RestartOVS{On: lab.Target(), For: longOutage / 2}
		Expect(lab.Do(ctx, Together{Steps: []Step{outage, AddWorkload{On: lab.Peer()}}, Stagger: 2 * time.Second})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "ovs/restored-flows-last",
	Guarantee: "What a restarted agent and switch have restored does not expire, and no late clean-up takes it away.",
	Report:    "https://github.com/antrea-io/antrea/pull/313",
	Labels:    []string{slow},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RestartOVS{On: lab.Target()}, Restart{On: lab.Peer()})).To(Succeed())
		Expect(lab).To(Converge(ctx))

		Expect(lab.Do(ctx, Outlast{})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "workload/idle",
	Guarantee: "Workloads and connections that have been idle for long work at once, also on a switch that has restarted.",
	Report:    "https://github.com/moby/moby/issues/31208",
	Labels:    []string{slow},
	Optional:  []fixtures.Need{"ovs"},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RestartOVS{On: lab.Target()})).To(Succeed())
		Expect(lab).To(Converge(ctx))

		Expect(lab.Do(ctx, Outlast{Idle: true})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "agent/long-absence",
	Guarantee: "A node's workloads go on working while its agent is frozen for long, and the agent then catches up.",
	Report:    "https://github.com/kubernetes/kubernetes/issues/24200",
	Labels:    []string{slow},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Pause{On: lab.Target(), For: longOutage})).To(Succeed())
		Expect(lab).To(BeHitless(ctx))
		expectResponsive(ctx, lab)
	},
}, {
	ID:        "control/long-outage",
	Guarantee: "Traffic notices neither a long outage of the control plane nor its return, and the agents have not given up.",
	Report:    "https://github.com/projectcalico/typha/issues/337",
	Labels:    []string{slow},
	Needs:     controlTraffic,
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		// What a node has accepted meanwhile must wait for as long as it takes.
		Expect(lab.Do(ctx, Stop{Service: updates}, Together{Steps: []Step{AddWorkload{On: node}, RemoveWorkload{On: node}}})).To(Succeed())
		Expect(lab.Do(ctx, Wait{For: longOutage}, Heal{}, AddWorkload{On: lab.Peer()})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "control/long-partition",
	Guarantee: "A node that is cut off from the control plane for long keeps forwarding, and then learns what it missed.",
	Report:    "https://github.com/projectcalico/calico/issues/7403",
	Labels:    []string{slow},
	Needs:     controlTraffic,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Blackhole{On: lab.Target(), Network: Management}, Wait{For: longOutage})).To(Succeed())
		changeWorkloads(ctx, lab, lab.Peer())
		Expect(lab.Do(ctx, Heal{})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "node/long-absence",
	Guarantee: "A node that was off for so long that it counted as dead joins again.",
	Report:    "https://github.com/flannel-io/flannel/issues/520",
	Labels:    []string{slow},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Reboot{On: lab.Target(), For: longOutage})).To(Succeed())
		expectRecovery(ctx, lab)
		Expect(lab).To(HaveUniqueOwners(ctx))
	},
}}
