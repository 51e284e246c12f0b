package suites

import (
	"context"

	. "github.com/onsi/gomega"

	. "github.com/reconverge/reconverge/runner"
)

var guests = []Scenario{{
	ID:        "dhcp/renew-after-restart",
	Guarantee: "After the controller and an agent restart, a workload renews its lease, and a new one gets an address and resolves a name.",
	Report:    "https://github.com/ovn-kubernetes/ovn-kubernetes/pull/6063",
	Lab:       Size{Nodes: 2, Workloads: 1},
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()
		Expect(lab.Do(ctx, Restart{On: Control, Service: "controller"}, Restart{On: node})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		Expect(lab.Do(ctx, Renew{On: node}, AddWorkload{On: node})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "workload/migrate",
	Guarantee: "A workload that moves to another node, and back, keeps its addresses and its connections, and harms no other.",
	Report:    "https://github.com/canonical/lxd/pull/11573",
	Lab:       Size{Nodes: 3, Workloads: 1},
	Setup:     []Step{AddWorkload{Name: "guest"}},
	Run: func(ctx context.Context, lab *Lab) {
		for _, to := range []Hosts{lab.Peer(), lab.Target()} {
			Expect(lab.Do(ctx, Migrate{Name: "guest", To: to})).To(Succeed())
			Expect(lab).To(Converge(ctx))
			Expect(lab).To(MatchControlPlane(ctx))
		}
	},
}}
