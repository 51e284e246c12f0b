package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	. "github.com/reconverge/reconverge/runner"
)

var nodes = []Scenario{{
	ID:        "node/reboot",
	Guarantee: "A rebooted node reaches the others again, although its workloads come back later than its services.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1853613",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Reboot{On: lab.Target(), Late: 500 * time.Millisecond})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "node/reboot-leaks-nothing",
	Guarantee: "No address stays reserved for the workloads that a reboot ended, though the runtime has forgotten them and sends no removal.",
	Report:    "https://github.com/containernetworking/plugins/issues/252",
	Labels:    []string{smoke},
	Needs:     []fixtures.Need{"state"},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Reboot{On: lab.Target(), ForgetSandboxes: true})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "node/reboot-without-control",
	Guarantee: "A node that boots while the control plane is away makes no loop, and joins when it is back.",
	Report:    "https://bugs.launchpad.net/neutron/+bug/1887148",
	Optional:  []fixtures.Need{"feature:broadcast"},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Pause{Service: updates}, Reboot{On: lab.Target()}, Wait{For: time.Second}, Heal{})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		Expect(lab).To(NotLoop(ctx))
	},
}, {
	ID:        "node/new-host-ip",
	Guarantee: "The other nodes follow a node that boots with another host IP.",
	Report:    "https://github.com/openshift/openshift-sdn/pull/119",
	Labels:    []string{smoke},
	Needs:     []fixtures.Need{"role:agent"},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Reboot{On: lab.Target(), IP: "new"})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "node/removed-while-agent-down",
	Guarantee: "An agent that was down when another node left keeps nothing of that node.",
	Report:    "https://github.com/flannel-io/flannel/issues/2554",
	Labels:    []string{smoke},
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, Stop{On: node}, RemoveNode{On: lab.Peer()}, Start{On: node})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "node/reboot-all",
	Guarantee: "The network comes back after every host has lost power at once, and a node survives a second reboot.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/4730",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Reboot{On: "all"})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)

		Expect(lab.Do(ctx, Reboot{On: lab.Target()})).To(Succeed())
		Expect(lab).To(Converge(ctx))
	},
}, {
	ID:        "node/off-while-others-change",
	Guarantee: "A node that is off holds up no change on the others, and learns of each when it is back.",
	Report:    "https://github.com/antrea-io/antrea/issues/311",
	Lab:       Size{Nodes: 3},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, PowerOff{On: lab.Target()})).To(Succeed())
		changeWorkloads(ctx, lab, lab.Peer())
		Expect(lab).To(Converge(ctx))

		Expect(lab.Do(ctx, PowerOn{On: lab.Target()})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "node/replaced-under-its-name",
	Guarantee: "The others follow a node that dies, is removed, and comes back under its name with another host IP, and forget it when it dies for good.",
	Report:    "https://github.com/projectcalico/calico/issues/7281",
	Run: func(ctx context.Context, lab *Lab) {
		replaced := lab.Peer()

		Expect(lab.Do(ctx, RemoveNode{On: replaced, Abrupt: true}, AddNode{NameOf: replaced})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)

		Expect(lab.Do(ctx, RemoveNode{On: Newest, Abrupt: true})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "node/registered-again",
	Guarantee: "A running node that is removed and registered again is served again, and its bare record harms no other node.",
	Report:    "https://github.com/openshift/origin/issues/17125",
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		// The agent is frozen, so that it cannot register itself first.
		Expect(lab.Do(ctx, Pause{On: node}, Unregister{On: node}, Operate{On: node, Name: fixtures.RegisterNode})).To(Succeed())
		Expect(lab.Do(ctx, Wait{For: 500 * time.Millisecond}, Resume{On: node}, RecreateLost{On: node})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "node/readdressed",
	Guarantee: "The other nodes follow a node whose uplink gets another address while its workloads keep running.",
	Report:    "https://github.com/openshift/openshift-sdn/pull/119",
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, ChangeAddress{On: node, Link: "{uplink}"}, RecreateLost{On: node})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}}
