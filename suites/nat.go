package suites

import (
	"context"

	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	. "github.com/reconverge/reconverge/runner"
)

var nat = []Scenario{{
	ID:        "nat/floating-ip-moved",
	Guarantee: "A public address follows its move, for an outside client that had the old MAC cached, and the old holder gets nothing.",
	Report:    "https://github.com/mulgadc/spinifex/pull/521",
	Lab:       Size{Nodes: 2, Workloads: 2, Target: "node-1"},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, MoveAddress{To: Workloads(lab.Peer())})).To(Succeed())
		Expect(lab).To(Converge(ctx))

		// w2 is another tenant's, where there are tenants, and so behind another router and MAC.
		Expect(lab.Do(ctx, MoveAddress{To: "w2"})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "nat/floating-ip-released",
	Guarantee: "A public address that is taken away leads nowhere, and its holder still reaches the outside.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/5115",
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, TakeAddress{})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "nat/holder-recreated",
	Guarantee: "A public address leads to the workload that takes its holder's place.",
	Report:    "https://github.com/mulgadc/spinifex/pull/538",
	Needs:     []fixtures.Need{"offer:public-addresses"},
	Lab:       Size{Nodes: 2, Workloads: 1},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RecreateWorkload{On: lab.Target()})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "nat/ovs-restart",
	Guarantee: "SNAT and public addresses work after OVS restarts, and no packet leaves with its private source.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/4193",
	Needs:     []fixtures.Need{"offer:way-out.source", "ovs@gateways"},
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RestartOVS{On: Gateways + "," + lab.Target()})).To(Succeed())
		Expect(lab).To(Converge(ctx, Holding(takeover)))
	},
}, {
	ID:        "nat/power-cut",
	Guarantee: "SNAT and public addresses work after the gateways and the control plane have lost power together.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/2090",
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Together{Steps: []Step{Reboot{On: Gateways}, Reboot{On: Control}}})).To(Succeed())
		Expect(lab).To(Converge(ctx, Holding(takeover)))
	},
}}
