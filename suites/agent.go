package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	. "github.com/reconverge/reconverge/runner"
)

var agent = []Scenario{{
	ID:        "agent/restart-with-bad-config",
	Guarantee: "An agent that cannot start leaves the running workloads alone, and works again once it is mended.",
	Report:    openshiftSDN,
	Labels:    []string{founding},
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
	Run: func(ctx context.Context, lab *Lab) {
		restartBeforeSlowControlPlane(ctx, lab)
		Expect(lab).To(BeHitless(ctx))
	},
}, {
	ID:        "agent/crash-hitless",
	Guarantee: "Traffic does not notice an agent that crashes and is started again.",
	Report:    "https://github.com/ovn-org/ovn/issues/247",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Kill{On: lab.Target()})).To(Succeed())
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
}}

// restartBeforeSlowControlPlane stretches the time between an agent's start and its first answer. In
// a small lab that is too short for any probe to fall into, and in a large cluster it is minutes.
func restartBeforeSlowControlPlane(ctx context.Context, lab *Lab) {
	node := lab.Target()

	Expect(lab.Do(ctx, Stop{On: node}, Pause{Service: updates}, Start{On: node, NoWait: true})).To(Succeed())
	Expect(lab.Do(ctx, Wait{For: time.Second}, Resume{Service: updates})).To(Succeed())
}
