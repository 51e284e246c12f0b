package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	. "github.com/reconverge/reconverge/runner"
)

var host = []Scenario{{
	ID:        "host/gateway-address-changed",
	Guarantee: "A restarted agent puts back a gateway address that someone changed by hand.",
	Report:    openshiftSDN,
	Labels:    []string{founding},
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, ChangeAddress{On: node, Link: "{gateway}"}, Restart{On: node})).To(Succeed())
		expectAgreement(ctx, lab)
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "host/mac-changed",
	Guarantee: "The agent puts right, or publishes, a gateway's MAC that something else changed.",
	Report:    "https://github.com/flannel-io/flannel/issues/1330",
	Needs:     []fixtures.Need{"role:agent"},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, ChangeMAC{On: lab.Target(), Link: "{gateway}"})).To(Succeed())
		expectRecovery(ctx, lab)
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "host/tunnel-mac-changed",
	Guarantee: "The agent puts right, or publishes, the MAC of a tunnel device that something else changed.",
	Report:    "https://github.com/flannel-io/flannel/issues/1330",
	Needs:     []fixtures.Need{"role:agent"},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, ChangeMAC{On: lab.Target(), Link: "{tunnel}"})).To(Succeed())
		expectRecovery(ctx, lab)
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "host/routes-flushed",
	Guarantee: "The agent puts back the host's routes to the workloads.",
	Report:    "https://github.com/flannel-io/flannel/issues/1070",
	Needs:     []fixtures.Need{"role:agent", "path:host"},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Flush{On: lab.Target(), Table: Routes})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "host/firewall-flushed",
	Guarantee: "Traffic that depends on the host's firewall rules returns after they are flushed.",
	Report:    "https://github.com/containernetworking/plugins/issues/512",
	Needs:     []fixtures.Need{"feature:firewall"},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Flush{On: lab.Target(), Table: Firewall})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "host/uplink-recreated",
	Guarantee: "The tunnels work again after the uplink is removed and created anew.",
	Report:    "https://github.com/flannel-io/flannel/issues/877",
	Needs:     []fixtures.Need{"role:agent"},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RecreateLink{On: lab.Target(), Link: "{uplink}"})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "host/cable-pulled",
	Guarantee: "Traffic returns after the uplink has lost and regained its carrier a few times.",
	Report:    "https://github.com/flannel-io/flannel/issues/1434",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Flap{On: lab.Target(), Network: Underlay, For: time.Second})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "host/mtu-reconfigured",
	Guarantee: "Every link follows when the agents restart with another MTU, and full-size packets pass.",
	Report:    "https://github.com/antrea-io/antrea/issues/6456",
	Lab:       Size{Workloads: 1},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Restart{On: Nodes, Options: map[string]string{"mtu": "1300"}}, RecreateLost{On: Nodes})).To(Succeed())
		expectAgreement(ctx, lab)
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "host/gateway-link-down",
	Guarantee: "The routes that go with a gateway link which is set down come back, each time.",
	Report:    "https://github.com/flannel-io/flannel/issues/1070",
	Labels:    []string{smoke},
	Needs:     []fixtures.Need{"role:agent"},
	Run: func(ctx context.Context, lab *Lab) {
		for range 2 {
			Expect(lab.Do(ctx, LinkDown{On: lab.Target(), Link: "{gateway}", For: 200 * time.Millisecond})).To(Succeed())
			Expect(lab).To(Converge(ctx))
		}
	},
}}
