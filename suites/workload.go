package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	. "github.com/reconverge/reconverge/runner"
)

// aMoment is long enough for news to reach every node of a quick network.
const aMoment = 300 * time.Millisecond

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
	Optional:  []fixtures.Need{"role:controller"},
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, Together{Steps: []Step{Churn{On: node}, Restart{Service: "controller"}, Restart{On: node}}})).To(Succeed())
		Expect(lab).To(HaveUniqueOwners(ctx))
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "workload/address-reused",
	Guarantee: "A workload that takes over an address with another MAC is reached, on the same node and on another.",
	Report:    "https://github.com/moby/moby/issues/36069",
	Labels:    []string{smoke},
	Needs:     []fixtures.Need{"mobile-ip"},
	Run: func(ctx context.Context, lab *Lab) {
		for _, to := range []Hosts{lab.Target(), lab.Peer()} {
			Expect(lab.Do(ctx, RemoveWorkload{On: lab.Target()}, AddWorkload{On: to, IPOf: "removed", MAC: "new"})).To(Succeed())
			Expect(lab).To(Converge(ctx))
		}
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "workload/moves-and-returns",
	Guarantee: "Traffic follows an address that moves to another node, and back again.",
	Report:    "https://github.com/moby/libnetwork/pull/1792",
	Setup:     []Step{AddWorkload{Name: "mover"}},
	Run: func(ctx context.Context, lab *Lab) {
		for _, to := range []Hosts{lab.Peer(), lab.Target()} {
			Expect(lab.Do(ctx, RecreateWorkload{Name: "mover", To: to, KeepIP: true})).To(Succeed())
			Expect(lab).To(Converge(ctx))
			expectAgreement(ctx, lab)
		}
	},
}, {
	ID:        "workload/address-changes-tenant",
	Guarantee: "A workload that takes over the address of another tenant's belongs to its own tenant alone.",
	Report:    "https://github.com/moby/moby/issues/35401",
	Labels:    []string{smoke},
	Needs:     []fixtures.Need{"shared-subnet"},
	Lab:       Size{Tenants: 2},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RemoveWorkload{On: lab.Target()}, AddWorkload{On: lab.Target(), IPOf: "removed", Tenant: 2})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		Expect(lab).To(StayIsolated(ctx))
	},
}, {
	ID:        "workload/last-one-leaves",
	Guarantee: "A node that has lost a tenant's last workload, or all, serves the rest, and serves new ones again.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1372438",
	Lab:       Size{Nodes: 3},
	Run: func(ctx context.Context, lab *Lab) {
		for _, removal := range []RemoveWorkload{{On: lab.Peer()}, {On: lab.Target(), All: true}} {
			Expect(lab.Do(ctx, removal)).To(Succeed())
			Expect(lab).To(Converge(ctx))
			Expect(lab).To(MatchControlPlane(ctx))

			Expect(lab.Do(ctx, AddWorkload{On: removal.On, EachTenant: true})).To(Succeed())
			Expect(lab).To(Converge(ctx))
		}
	},
}, {
	ID:        "workload/burst",
	Guarantee: "Many workloads that are added at once all work, also for a node that boots afterwards, and leave nothing when they go at once.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1742401",
	Run: func(ctx context.Context, lab *Lab) {
		const many = 12
		peer := lab.Peer()

		Expect(lab.Do(ctx, AddWorkload{On: peer, Count: many})).To(Succeed())
		Expect(lab).To(Converge(ctx))

		Expect(lab.Do(ctx, Reboot{On: lab.Target()})).To(Succeed())
		Expect(lab).To(Converge(ctx))

		Expect(lab.Do(ctx, RemoveWorkload{On: peer, Count: many})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "workload/late-removal",
	Guarantee: "A removal that is delivered again, after another workload has got the address or the name, takes nothing from that one.",
	Report:    "https://github.com/cilium/cilium/issues/10065",
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, RemoveWorkload{On: node}, AddWorkload{On: node, IPOf: "removed"})).To(Succeed())
		Expect(lab).To(Converge(ctx))

		Expect(lab.Do(ctx, RemoveAgain{}, RecreateWorkload{On: node}, RemoveAgain{}, AddWorkload{On: node})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "workload/ends-before-removal",
	Guarantee: "The removal of a workload that has ended already, and whose link has gone, leaves nothing behind.",
	Report:    "https://github.com/containernetworking/plugins/issues/810",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RemoveWorkload{On: lab.Target(), Late: aMoment})).To(Succeed())
		Expect(lab).To(BeHitless(ctx))
		expectAgreement(ctx, lab)

		Expect(lab.Do(ctx, AddWorkload{On: lab.Target()})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "workload/overtaken",
	Guarantee: "A workload that gets another's name or address before that one's node has removed it is refused, or works from then on.",
	Report:    "https://github.com/cilium/cilium/issues/10065",
	Optional:  []fixtures.Need{"chosen-ip", "mobile-ip", "role:agent@node"},
	Setup:     []Step{AddWorkload{Name: "mover"}},
	Run: func(ctx context.Context, lab *Lab) {
		for _, next := range []RecreateWorkload{{}, {KeepIP: true}, {KeepIP: true, To: lab.Peer()}} {
			next.Name, next.Early = "mover", true
			Expect(lab.Do(ctx, next)).To(Succeed())
			Expect(lab).To(Converge(ctx))

			if next.To != "" { // an agent that starts reports what it has
				Expect(lab.Do(ctx, Restart{On: lab.Target()})).To(Succeed())
				Expect(lab).To(Converge(ctx))
			}

			Expect(lab.Do(ctx, FinishRemovals{})).To(Succeed())
			Expect(lab).To(Converge(ctx))
			expectAgreement(ctx, lab)
		}
	},
}}
