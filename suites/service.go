package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	. "github.com/reconverge/reconverge/runner"
)

var service = []Scenario{{
	ID:        "service/backend-replaced",
	Guarantee: "A steady UDP client reaches the new backend, a removed one gets nothing, and one that stays keeps its connections.",
	Report:    "https://github.com/antrea-io/antrea/pull/5112",
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, AddWorkload{On: lab.Peer(), Name: "fresh"}, SetBackends{Backends: "target,fresh"})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		Expect(lab.Do(ctx, SetBackends{Backends: "fresh"})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "service/backend-node-lost",
	Guarantee: "A service's clients go over to the other backends when one's node loses power.",
	Report:    "https://github.com/ovn-kubernetes/ovn-kubernetes/pull/1074",
	Needs:     []fixtures.Need{"offer:services"},
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, AddWorkload{On: lab.Peer(), Name: "client"})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		// After a change of workloads, a client keeps to its ports only once a check has passed.
		Expect(lab.Do(ctx, Wait{For: time.Second}, PowerOff{On: lab.Target()})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		Expect(lab.Do(ctx, Wait{For: time.Second})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "service/removed",
	Guarantee: "The address of a service that is removed leads nowhere.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/2332",
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RemoveService{})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "service/changed-while-cut-off",
	Guarantee: "A node that missed a change of backends follows it when it is back.",
	Report:    "https://github.com/ovn-kubernetes/ovn-kubernetes/pull/3578",
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		expectToCatchUp(ctx, lab, SetBackends{Backends: Workloads(lab.Peer())})
	},
}}

// expectToCatchUp makes a change that the target cannot hear of. The reboot ends its connection unbeknown to it,
// so that TCP does not deliver the news late.
func expectToCatchUp(ctx context.Context, lab *Lab, change Step) {
	Expect(lab.Do(ctx, Blackhole{On: lab.Target(), Network: Management}, Reboot{On: Control}, change, Heal{})).To(Succeed())
	Expect(lab).To(Converge(ctx))
}
