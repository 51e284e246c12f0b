package suites

import (
	"context"

	. "github.com/onsi/gomega"

	. "github.com/reconverge/reconverge/runner"
)

// smallest has two nodes with a workload each. Every host takes a turn, and each turn waits for all paths.
var smallest = Size{Nodes: 2, Workloads: 1}

var upgrade = []Scenario{{
	ID:        "upgrade/rolling",
	Guarantee: "The hosts get the new build one by one, in the manifest's order, and workloads added while the versions are mixed work.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/4795",
	Lab:       smallest,
	Setup:     []Step{AddWorkload{Name: "near"}, AddWorkload{On: "peer", Name: "far"}},
	Run: func(ctx context.Context, lab *Lab) {
		// Each node has one workload that lives through all turns, and one that is replaced in each mix of versions.
		replace := []Step{RecreateWorkload{On: lab.Target(), Name: "near"}, RecreateWorkload{On: lab.Peer(), Name: "far"}}
		Expect(lab.Do(ctx, Rolling{Steps: []Step{Upgrade{}}, Midway: replace})).To(Succeed())
		expectChangesHeard(ctx, lab)
	},
}, {
	ID:        "upgrade/rollback",
	Guarantee: "The hosts return to the old build one by one, in the opposite order, and nothing that the new one did is lost.",
	Report:    "https://github.com/ovn-kubernetes/ovn-kubernetes/pull/3246",
	Lab:       smallest,
	Setup:     []Step{Upgrade{On: "all"}},
	Run: func(ctx context.Context, lab *Lab) {
		// The old build will have to read what the new one writes for this workload.
		Expect(lab.Do(ctx, AddWorkload{On: lab.Target()})).To(Succeed())
		Expect(lab.Do(ctx, Rolling{Steps: []Step{Upgrade{Back: true}}, Midway: addOnBoth(lab), Reverse: true})).To(Succeed())
		expectChangesHeard(ctx, lab)
	},
}}

// addOnBoth adds a workload to the first node to change its build, and to one that follows it.
func addOnBoth(lab *Lab) []Step {
	return []Step{AddWorkload{On: lab.Target() + "," + lab.Peer()}}
}

// expectChangesHeard sees that the build that the hosts have ended in can add and remove a workload on each side.
func expectChangesHeard(ctx context.Context, lab *Lab) {
	Expect(lab.Do(ctx, append(addOnBoth(lab), RemoveWorkload{On: lab.Target() + "," + lab.Peer()})...)).To(Succeed())
	Expect(lab).To(Converge(ctx))
	expectAgreement(ctx, lab)
}
