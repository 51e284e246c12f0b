package suites

import (
	"context"

	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	. "github.com/reconverge/reconverge/runner"
)

var ipv6 = []Scenario{{
	ID:        "ipv6/ovs-restart",
	Guarantee: "Both families come back after OVS restarts, neighbour discovery included.",
	Report:    "https://github.com/antrea-io/antrea/issues/4675",
	Needs:     []fixtures.Need{"offer:ipv6"},
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RestartOVS{On: lab.Target()})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "ipv6/node-added",
	Guarantee: "A node that joins is reached in both families.",
	Report:    "https://github.com/ovn-kubernetes/ovn-kubernetes/issues/3770",
	Needs:     []fixtures.Need{"offer:ipv6"},
	Lab:       Size{Nodes: 2, Workloads: 1},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, AddNode{})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}}
