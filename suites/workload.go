package suites

import (
	"context"

	. "github.com/onsi/gomega"

	. "github.com/reconverge/reconverge/runner"
)

var workload = []Scenario{{
	ID:        "workload/remove-twice",
	Guarantee: "A removal that is delivered twice succeeds twice, and harms no other workload.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1531963",
	Labels:    []string{founding, smoke},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RemoveWorkload{On: lab.Target(), Times: 2})).To(Succeed())
		Expect(lab).To(BeHitless(ctx))

		Expect(lab.Do(ctx, AddWorkload{On: lab.Target()})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "workload/add-during-remove",
	Guarantee: "The clean-up after one workload takes nothing from another that is added at the same time.",
	Report:    "https://github.com/antrea-io/antrea/issues/430",
	Labels:    []string{smoke},
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, Together{Steps: []Step{RemoveWorkload{On: node}, AddWorkload{On: node}}})).To(Succeed())
		Expect(lab).To(BeHitless(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "workload/recreate-under-udp",
	Guarantee: "A steady UDP flow reaches a workload that is recreated with the same address.",
	Report:    "https://github.com/containernetworking/plugins/issues/123",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RecreateWorkload{On: lab.Target(), KeepIP: true})).To(Succeed())
		Expect(lab).To(Converge(ctx, Only(Paths{Kinds: []string{"udp-flow"}})))
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "workload/churn-during-restart",
	Guarantee: "No two workloads get one address when the controller and the agent restart while workloads come and go.",
	Report:    "https://github.com/ovn-kubernetes/ovn-kubernetes/pull/3919",
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, Together{Steps: []Step{Churn{On: node}, Restart{Service: "controller"}, Restart{On: node}}})).To(Succeed())
		Expect(lab).To(HaveUniqueOwners(ctx))
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}}
