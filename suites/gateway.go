package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	. "github.com/reconverge/reconverge/runner"
)

// pair is the smallest lab in which a path of each offer crosses nodes.
var pair = Size{Nodes: 2}

// takeover outlasts the timers by which gateways find that one of them is back, such as BFD's and VRRP's.
const takeover = 4 * time.Second

var gateway = []Scenario{{
	ID:        "gateway/failover",
	Guarantee: "The outside and the workloads reach each other again when the active gateway loses power.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/5272",
	Needs:     []fixtures.Need{"standby"},
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, PowerOff{On: ActiveGateway})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "gateway/failback",
	Guarantee: "A gateway's return costs no second outage beyond the bound, and two gateways never both answer for long.",
	Report:    "https://github.com/ovn-org/ovn/commit/621f85e924377b2c440369ec08f9f95312e68e3f",
	Needs:     []fixtures.Need{"standby"},
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, PowerOff{On: ActiveGateway})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		Expect(lab.Do(ctx, Heal{})).To(Succeed())
		Expect(lab).To(Converge(ctx, Holding(takeover)))
	},
}, {
	ID:        "gateway/uplink-lost",
	Guarantee: "A gateway that is alive but cut off from the outside gives way.",
	Report:    "https://github.com/Nordix/Meridio/issues/39",
	Needs:     []fixtures.Need{"standby"},
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Blackhole{On: ActiveGateway, Network: External})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "gateway/tunnels-lost",
	Guarantee: "A gateway that the outside still reaches gives way when it is cut off from the nodes.",
	Report:    "https://phabricator.wikimedia.org/transactions/detail/PHID-XACT-TASK-zen4jmt6mxiwdjv/",
	Needs:     []fixtures.Need{"standby"},
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Blackhole{On: ActiveGateway})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "gateway/standby-rebooted",
	Guarantee: "The reboot of a gateway that stands by harms nobody.",
	Report:    "https://lists.openstack.org/pipermail/openstack-discuss/2020-March/013454.html",
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Reboot{On: StandbyGateway}, Wait{For: takeover})).To(Succeed())
		Expect(lab).To(BeHitless(ctx))
	},
}, {
	ID:        "gateway/agent-restart",
	Guarantee: "The restart of the active gateway's agent harms nobody.",
	Report:    "https://github.com/ovn-org/ovn/issues/247",
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Restart{On: ActiveGateway, Service: "agent"})).To(Succeed())
		Expect(lab).To(BeHitless(ctx))
	},
}, {
	ID:        "gateway/path-mtu",
	Guarantee: "A bulk transfer to the outside works over a smaller MTU, also after a failover.",
	Report:    "https://github.com/vexxhost/atmosphere/issues/546",
	Needs:     []fixtures.Need{"standby"},
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, NarrowWayOut{MTU: 1280})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		Expect(lab.Do(ctx, PowerOff{On: ActiveGateway})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}, {
	// As in Launchpad 1840443: no flows without the control plane, and no control plane without flows.
	ID:        "gateway/reboot-owning-uplink",
	Guarantee: "A gateway whose control traffic crosses its own provider bridge comes back from a power cut.",
	Report:    "https://github.com/crowbar/crowbar-core/pull/1161",
	Needs:     []fixtures.Need{"owns:management"},
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Reboot{On: Gateways})).To(Succeed())
		Expect(lab).To(Converge(ctx, Holding(takeover)))
	},
}}
