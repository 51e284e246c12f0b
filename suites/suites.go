// Package suites holds the built-in scenarios, one file per family. Importing it registers nothing.
package suites

import (
	"context"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	. "github.com/reconverge/reconverge/runner"
)

// The labels, beside each scenario's family.
const (
	// conformance is the profile for a release: every scenario.
	conformance = "conformance"
	// smoke is the profile for each commit.
	smoke = "smoke"
	// founding marks the scenarios of the two bugs that the reference implementations are modelled on.
	founding = "founding"
)

// openshiftSDN stands for the reports of openshift-sdn 3.1, for which there is no public link.
const openshiftSDN = "docs/references.md#the-openshift-sdn-31-bugs"

// updates is the service that the agents hear of changes from.
const updates Role = "bus|store|controller"

// All lists the built-in scenarios. Each has the labels "conformance" and its family, and some have
// "smoke" or "founding".
func All() []Scenario {
	all := slices.Concat(ovs, agent, nodes, identity, lease, crash, control, workload, leaks, host, disk, docker, gateway, nat, service, policy)
	for i, scenario := range all {
		family, _, _ := strings.Cut(scenario.ID, "/")
		all[i].Labels = slices.Concat([]string{family, conformance}, scenario.Labels)
	}
	return all
}

// expectRecovery is how most scenarios end. The old workloads are judged before a new one is added,
// because a new port can trigger the very resync that is missing.
func expectRecovery(ctx context.Context, lab *Lab) {
	Expect(lab).To(Converge(ctx))

	Expect(lab.Do(ctx, AddWorkload{On: lab.Target()})).To(Succeed())
	Expect(lab).To(Converge(ctx))
}

// expectAgreement checks the state. Before expectRecovery it names a cause where packets would only
// show its effect; after it, it sees that the state has stayed right.
func expectAgreement(ctx context.Context, lab *Lab) {
	Expect(lab).To(MatchControlPlane(ctx))
	Expect(lab).To(HaveUniqueOwners(ctx))
}
