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
	// slow marks those that wait past usual time-outs, for a minute or more.
	slow = "slow"
	// founding marks the scenarios of the two bugs that the reference implementations are modelled on.
	founding = "founding"
)

// openshiftSDN stands for the reports of openshift-sdn 3.1, for which there is no public link.
const openshiftSDN = "docs/references.md#the-openshift-sdn-31-bugs"

// updates is the service that the agents hear of changes from.
const updates Role = "bus|store|controller"

// All lists the built-in scenarios. Each has the labels "conformance" and its family, and some have
// "smoke", "slow" or "founding". Each has a second tenant, where the manifest has tenants.
func All() []Scenario {
	all := slices.Concat(ovs, agent, routing, nodes, identity, lease, crash, control, certificates, quorum, upgrade, workload, leaks, host, disk, docker, lasting, gateway, nat, service, policy, ipv6, guests)
	var families []string
	for i, scenario := range all {
		family, _, _ := strings.Cut(scenario.ID, "/")
		families, all[i].Labels = append(families, family), slices.Concat([]string{family, conformance}, scenario.Labels)
		all[i].Lab.SecondTenant = true
	}
	slices.SortStableFunc(all, func(a, b Scenario) int {
		return slices.Index(families, a.Labels[0]) - slices.Index(families, b.Labels[0])
	})
	return all
}

// expectRecovery is how most scenarios end. The old workloads are judged before a new one is added,
// because a new port can trigger the very resync that is missing.
func expectRecovery(ctx context.Context, lab *Lab) {
	Expect(lab).To(Converge(ctx))
	expectResponsive(ctx, lab)
}

// expectResponsive sees that a recovered target is not deaf. The peer's workloads change first, because
// a change of the target's own can make it catch up. Only stale state shows that a removal went unheard.
func expectResponsive(ctx context.Context, lab *Lab) {
	for _, node := range []Hosts{lab.Peer(), lab.Target()} {
		Expect(lab.Do(ctx, AddWorkload{On: node, EachTenant: node == lab.Target()}, RemoveWorkload{On: node})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		Expect(lab).To(MatchControlPlane(ctx))
	}
}

// changeWorkloads gives a node news of each kind: a workload that comes, one that goes, and one that is replaced.
func changeWorkloads(ctx context.Context, lab *Lab, on Hosts) {
	Expect(lab.Do(ctx, AddWorkload{On: on, EachTenant: true}, RemoveWorkload{On: on}, RecreateWorkload{On: on})).To(Succeed())
}

// expectAgreement checks the state. Before expectRecovery it names a cause where packets would only
// show its effect; after it, it sees that the state has stayed right.
func expectAgreement(ctx context.Context, lab *Lab) {
	Expect(lab).To(MatchControlPlane(ctx))
	Expect(lab).To(HaveUniqueOwners(ctx))
}
