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
	Labels:    []string{founding, smoke},
	Needs:     []fixtures.Need{"feature:l2population"},
	Run:       restartOVS,
}, {
	ID:        "ovs/restart",
	Guarantee: "Old and new workloads work after OVS restarts and loses its flows.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1460164",
	Labels:    []string{founding, smoke},
	Run:       restartOVS,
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

		Expect(lab.Do(ctx, AddWorkload{On: lab.Target()})).To(Succeed())
		Expect(lab).To(Converge(ctx))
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
	Labels:    []string{smoke},
	Lab:       Size{Tenants: 2},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Restart{On: lab.Target(), Service: "vswitchd"})).To(Succeed())
		expectRecovery(ctx, lab)
		Expect(lab).To(StayIsolated(ctx))
	},
}, {
	ID:        "ovs/flows-deleted",
	Guarantee: "Flows that are deleted from a running switch come back.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1290486",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, DeleteFlows{On: lab.Target()})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "ovs/flows-lost-everywhere",
	Guarantee: "No broadcast circles the tunnels while every switch is without flows.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1421232",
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
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RenumberPorts{On: lab.Target()})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}}

func restartOVS(ctx context.Context, lab *Lab) {
	Expect(lab.Do(ctx, RestartOVS{On: lab.Target()})).To(Succeed())
	expectRecovery(ctx, lab)
}
