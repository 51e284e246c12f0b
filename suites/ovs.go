package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	. "github.com/reconverge/reconverge/runner"
)

var ovs = []Scenario{{
	ID:        "ovs/restart-l2pop",
	Guarantee: "An agent that learns its tunnels from the server sets them up again once the switch has forgotten them.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1460164",
	Labels:    []string{founding},
	Needs:     []fixtures.Need{"feature:l2population"},
	Run:       restartOVS,
}, {
	ID:        "ovs/restart",
	Guarantee: "Old and new workloads work after OVS restarts and loses its flows.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1460164",
	Labels:    []string{founding, smoke},
	Run:       restartOVS,
}, {
	ID:        "ovs/restart-with-many",
	Guarantee: "A restart of OVS is also survived by a node that has more than a tenant's first two workloads.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1460164",
	Lab:       Size{Nodes: 2, Workloads: 3, Tenants: 1},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RestartOVS{On: lab.Target()})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "ovs/restart-whole-stack",
	Guarantee: "Stopping the agent, restarting OVS and starting the agent brings every workload back.",
	Report:    "https://github.com/openshift/sdn/issues/47",
	Labels:    []string{founding},
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, Stop{On: node}, RestartOVS{On: node}, Start{On: node})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "ovs/restart-with-flow-restore",
	Guarantee: "A restart of OVS that saves and restores the flows is hitless, but for the time for which a userspace switch is away.",
	Report:    "https://docs.openvswitch.org/en/latest/intro/install/general/#hot-upgrading",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RestartOVS{On: lab.Target(), RestoreFlows: true})).To(Succeed())
		Expect(lab).To(BeHitless(ctx))
		expectResponsive(ctx, lab)
	},
}, {
	ID:        "ovs/restart-under-connection",
	Guarantee: "A TCP connection that was open before OVS went down carries data again afterwards.",
	Report:    "https://github.com/antrea-io/antrea/issues/625",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RestartOVS{On: lab.Target(), For: time.Second})).To(Succeed())
		Expect(lab).To(Converge(ctx, Only(Paths{Kinds: []string{"tcp-held"}})))
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "ovs/vswitchd-restart",
	Guarantee: "The agent notices when ovs-vswitchd alone restarts, and the tenants stay apart meanwhile.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1290486",
	Optional:  []fixtures.Need{"tenants"},
	Lab:       Size{Tenants: 2},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Restart{On: lab.Target(), Service: "vswitchd"})).To(Succeed())
		expectRecovery(ctx, lab)
		Expect(lab).To(StayIsolated(ctx))
	},
}, {
	ID:        "ovs/flows-deleted",
	Guarantee: "Flows that are deleted from a running switch come back, each time.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1290486",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, DeleteFlows{On: lab.Target()})).To(Succeed())
		expectRecovery(ctx, lab)

		Expect(lab.Do(ctx, DeleteFlows{On: lab.Target()})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "ovs/flows-lost-everywhere",
	Guarantee: "The network comes back after every switch was without flows, and no broadcast circles the tunnels meanwhile.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1421232",
	Optional:  []fixtures.Need{"feature:broadcast"},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Pause{On: Nodes}, RestartOVS{On: Nodes}, Wait{For: 500 * time.Millisecond}, Resume{On: Nodes})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		Expect(lab).To(NotLoop(ctx))
	},
}, {
	ID:        "ovs/database-lost",
	Guarantee: "The running workloads are plugged in again after the OVS database is lost.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/1950",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, LoseDatabase{On: lab.Target()})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "ovs/ports-renumbered",
	Guarantee: "The flows follow ports whose OpenFlow numbers change.",
	Report:    "https://github.com/ovn-kubernetes/ovn-kubernetes/pull/1310",
	Labels:    []string{smoke},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RenumberPorts{On: lab.Target()})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "ovs/restart-again",
	Guarantee: "Every restart of OVS is survived as the first is, also one that comes while the last is being mended.",
	Report:    "https://github.com/openshift/cluster-network-operator/pull/683",
	Run: func(ctx context.Context, lab *Lab) {
		restart := RestartOVS{On: lab.Target()}

		// What was saved or cached at the start is out of date by the second restart.
		Expect(lab.Do(ctx, restart)).To(Succeed())
		expectRecovery(ctx, lab)
		Expect(lab).To(NotLeak(ctx))
		for _, steps := range [][]Step{{restart}, {restart, restart}, {restart, Wait{For: 400 * time.Millisecond}, restart}} {
			Expect(lab.Do(ctx, steps...)).To(Succeed())
			Expect(lab).To(Converge(ctx))
			Expect(lab).To(NotLeak(ctx))
		}
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "ovs/crash",
	Guarantee: "The flows come back after ovs-vswitchd is killed, and again after both daemons are.",
	Report:    "https://github.com/antrea-io/antrea/issues/274",
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, Kill{On: node, Service: "vswitchd"})).To(Succeed())
		Expect(lab).To(Converge(ctx))

		Expect(lab.Do(ctx, Kill{On: node, Service: "ovsdb"}, Kill{On: node, Service: "vswitchd"})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "ovs/ovsdb-restart",
	Guarantee: "The agent goes on seeing ports come and go after ovsdb-server alone has restarted.",
	Report:    "https://github.com/everoute/everoute/pull/555",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Restart{On: lab.Target(), Service: "ovsdb"})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "ovs/down-during-update",
	Guarantee: "Changes that a node could not write, because OVS was frozen or down, are written when it is back.",
	Report:    "https://github.com/antrea-io/antrea/issues/442",
	Run: func(ctx context.Context, lab *Lab) {
		node, peer := lab.Target(), lab.Peer()

		// Without OVSDB the flows stay, so that no resync hides a write that is not tried again.
		for _, steps := range [][]Step{
			{Stop{On: node, Service: "ovsdb"}, AddNode{}},
			{Pause{On: node, Service: "vswitchd"}, AddWorkload{On: peer}, RemoveWorkload{On: peer}},
			{Stop{On: node, Service: "vswitchd"}, AddWorkload{On: peer}, RemoveWorkload{On: peer}},
		} {
			Expect(lab.Do(ctx, steps...)).To(Succeed())
			Expect(lab.Do(ctx, Wait{For: time.Second}, Heal{})).To(Succeed())
			Expect(lab).To(Converge(ctx))
			Expect(lab).To(MatchControlPlane(ctx))
		}
	},
}, {
	ID:        "ovs/restart-without-control",
	Guarantee: "A switch that restarts while the control plane is away has its flows at the latest when that is back.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/1575",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Stop{Service: updates}, RestartOVS{On: lab.Target()}, Wait{For: time.Second}, Heal{})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "ovs/starts-after-agent",
	Guarantee: "An agent that is started before its switch sets the switch up once it is there.",
	Report:    "https://github.com/antrea-io/antrea/issues/475",
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, Stop{On: node}, Together{Stagger: 300 * time.Millisecond, Steps: []Step{
			RestartOVS{On: node, For: 1500 * time.Millisecond}, Start{On: node, NoWait: true},
		}})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}}

func restartOVS(ctx context.Context, lab *Lab) {
	Expect(lab.Do(ctx, RestartOVS{On: lab.Target()})).To(Succeed())
	expectRecovery(ctx, lab)
}
