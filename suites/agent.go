package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	. "github.com/reconverge/reconverge/runner"
)

// outliveAgent is what it takes for traffic not to notice that an agent has ended.
var outliveAgent = []fixtures.Need{"outlives:agent"}

var agent = []Scenario{{
	ID:        "agent/restart-with-bad-config",
	Guarantee: "An agent that cannot start leaves the running workloads alone, and works again once it is mended.",
	Report:    openshiftSDN,
	Labels:    []string{founding},
	Needs:     outliveAgent,
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, BreakConfig{On: node})).To(Succeed())
		Expect(lab).To(BeHitless(ctx))

		Expect(lab.Do(ctx, MendConfig{On: node})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "agent/restart-hitless",
	Guarantee: "Traffic does not notice a restart of the agent, even if the control plane is slow to answer it.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1383674",
	Labels:    []string{smoke},
	Optional:  []fixtures.Need{"role:" + fixtures.Need(updates)},
	Needs:     outliveAgent,
	Run: func(ctx context.Context, lab *Lab) {
		restartBeforeSlowControlPlane(ctx, lab)
		Expect(lab).To(BeHitless(ctx))
		expectResponsive(ctx, lab)

		// The second start finds what the first has left, and workloads that came and went since.
		Expect(lab.Do(ctx, Restart{On: lab.Target()})).To(Succeed())
		Expect(lab).To(BeHitless(ctx))
	},
}, {
	ID:        "agent/crash-hitless",
	Guarantee: "Traffic does not notice an agent that crashes and is started again, each time.",
	Report:    "https://github.com/ovn-org/ovn/issues/247",
	Needs:     outliveAgent,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Kill{On: lab.Target()})).To(Succeed())
		Expect(lab).To(BeHitless(ctx))
		expectResponsive(ctx, lab)

		Expect(lab.Do(ctx, OutOfMemory{On: lab.Target()})).To(Succeed())
		Expect(lab).To(BeHitless(ctx))
	},
}, {
	ID:        "agent/restart-isolated",
	Guarantee: "The tenants stay apart while a restarted agent has yet to hear from the control plane.",
	Report:    "https://github.com/antrea-io/antrea/pull/5777",
	Lab:       Size{Tenants: 2},
	Run: func(ctx context.Context, lab *Lab) {
		restartBeforeSlowControlPlane(ctx, lab)
		Expect(lab).To(Converge(ctx))
		Expect(lab).To(StayIsolated(ctx))
	},
}, {
	ID:        "agent/restart-without-control",
	Guarantee: "An agent that starts while the control plane refuses it leaves the traffic alone, and joins when that is back.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/1575",
	Needs:     outliveAgent,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Stop{Service: updates}, Restart{On: lab.Target(), NoWait: true}, Wait{For: 2 * time.Second}, Heal{})).To(Succeed())
		Expect(lab).To(BeHitless(ctx))
		expectResponsive(ctx, lab)
	},
}, {
	ID:        "agent/changes-while-down",
	Guarantee: "An agent that had crashed serves the workloads that came meanwhile, here and elsewhere, and keeps nothing of those that went.",
	Report:    "https://github.com/antrea-io/antrea/issues/311",
	Labels:    []string{smoke},
	Setup:     []Step{AddWorkload{}},
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, Kill{On: node, KeepDown: true})).To(Succeed())
		changeWorkloads(ctx, lab, lab.Peer())
		// A tenant's last workload there goes, and the others hear of that and of its successor at once.
		swap := Together{Steps: []Step{RemoveWorkload{On: node, Count: 2}, AddWorkload{On: node, EachTenant: true}}}
		Expect(lab.Do(ctx, swap, Start{On: node})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "agent/new-tenant-after-restart",
	Guarantee: "A tenant that is new to a restarted agent and controller, or that returns after its last workload has gone, gets nothing that another has.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1526974",
	Optional:  []fixtures.Need{"role:controller"},
	Lab:       Size{Tenants: 2},
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, Restart{Service: "controller"}, Restart{On: node})).To(Succeed())
		Expect(lab).To(Converge(ctx))

		arrive := []Step{AddWorkload{On: node, Name: "near", Tenant: 3}, AddWorkload{On: lab.Peer(), Name: "far", Tenant: 3}}
		Expect(lab.Do(ctx, arrive...)).To(Succeed())
		Expect(lab).To(Converge(ctx))
		Expect(lab).To(StayIsolated(ctx))

		Expect(lab.Do(ctx, RemoveWorkload{On: node, Name: "near"}, RemoveWorkload{On: lab.Peer(), Name: "far"})).To(Succeed())
		Expect(lab).To(MatchControlPlane(ctx))

		Expect(lab.Do(ctx, arrive...)).To(Succeed())
		Expect(lab).To(Converge(ctx))
		Expect(lab).To(StayIsolated(ctx))
	},
}}

// restartBeforeSlowControlPlane stretches the time between an agent's start and its first answer. In
// a small lab that is too short for any probe to fall into, and in a large cluster it is minutes.
func restartBeforeSlowControlPlane(ctx context.Context, lab *Lab) {
	node := lab.Target()

	// The pause excuses a network that needs its control plane, so what the stop alone does must show before it.
	Expect(lab.Do(ctx, Stop{On: node}, Wait{For: 300 * time.Millisecond})).To(Succeed())
	Expect(lab.Do(ctx, Pause{Service: updates}, Start{On: node, NoWait: true})).To(Succeed())
	Expect(lab.Do(ctx, Wait{For: time.Second}, Resume{Service: updates})).To(Succeed())
}
