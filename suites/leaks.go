package suites

import (
	"context"

	. "github.com/onsi/gomega"

	. "github.com/reconverge/reconverge/runner"
)

var leaks = []Scenario{{
	ID:        "workload/churn-leaks-nothing",
	Guarantee: "Workloads that come and go leave no ports, flows, routes, records or open files to pile up.",
	Report:    "https://github.com/canonical/lxd/pull/7478",
	Run: func(ctx context.Context, lab *Lab) {
		expectNoLeak(ctx, lab, AddWorkload{On: lab.Target()}, RemoveWorkload{On: lab.Target()})
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "agent/restarts-leak-nothing",
	Guarantee: "An agent that starts again and again adds nothing that is there already.",
	Report:    "https://github.com/moby/moby/issues/13956",
	Run: func(ctx context.Context, lab *Lab) {
		expectNoLeak(ctx, lab, Restart{On: lab.Target()})
	},
}, {
	ID:        "node/churn-leaks-nothing",
	Guarantee: "Nodes that join and leave, also on the address of one that has left, work and leave no tunnels, flows or routes to pile up.",
	Report:    "https://github.com/cilium/cilium/pull/5752",
	Run: func(ctx context.Context, lab *Lab) {
		for _, join := range []AddNode{{}, {}, {}, {IPOf: Newest}} {
			Expect(lab.Do(ctx, join)).To(Succeed())
			Expect(lab).To(Converge(ctx))

			Expect(lab.Do(ctx, RemoveNode{On: Newest})).To(Succeed())
			Expect(lab).To(Converge(ctx))
			Expect(lab).To(NotLeak(ctx))
		}
		expectAgreement(ctx, lab)
	},
}}

// expectNoLeak does the same work in as many rounds as noleak needs to judge open files too.
func expectNoLeak(ctx context.Context, lab *Lab, work ...Step) {
	for range 4 {
		Expect(lab.Do(ctx, work...)).To(Succeed())
		Expect(lab).To(Converge(ctx))
		Expect(lab).To(NotLeak(ctx))
	}
}
