package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	. "github.com/reconverge/reconverge/runner"
)

// controlTraffic is what a fault of the management network needs to have anything to drop.
var controlTraffic = []fixtures.Need{"role:agent", "role:" + fixtures.Need(updates)}

var control = []Scenario{{
	ID:        "control/missed-update",
	Guarantee: "A node that was cut off while the bus or store restarted learns what changed meanwhile.",
	Report:    "https://github.com/gravitational/gravity/issues/1017",
	Labels:    []string{smoke},
	Needs:     controlTraffic,
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		// A store that keeps its history in memory cannot replay what changed before its restart.
		Expect(lab.Do(ctx, Blackhole{On: node, Network: Management})).To(Succeed())
		changeWorkloads(ctx, lab, lab.Peer())
		Expect(lab.Do(ctx, Restart{Service: updates}, AddNode{}, Heal{On: node})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "control/watch-compacted",
	Guarantee: "A node that was cut off catches up although the store's history is gone.",
	Report:    "https://github.com/flannel-io/flannel/issues/2470",
	Labels:    []string{smoke},
	Needs:     controlTraffic,
	Optional:  []fixtures.Need{"mobile-ip"},
	Lab:       Size{Workloads: 2},
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		// A connection that outlived the cut would deliver the changes, and nobody would ask for the history.
		Expect(lab.Do(ctx, Refuse{On: node, Network: Management}, AddNode{})).To(Succeed())
		Expect(lab.Do(ctx, RecreateWorkload{On: lab.Peer(), To: Newest, KeepIP: true})).To(Succeed())
		changeWorkloads(ctx, lab, lab.Peer())
		Expect(lab.Do(ctx, CompactStore{}, Heal{On: node})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "control/silent-drop",
	Guarantee: "A node whose control connections are dropped without a word notices, and hears of a new node.",
	Report:    "https://github.com/projectcalico/felix/issues/1537",
	Labels:    []string{smoke},
	Needs:     controlTraffic,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, DropConnections{On: lab.Target()}, AddNode{})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "control/node-replaced",
	Guarantee: "A node that was cut off while another was replaced reaches the successor, which has the same host IP.",
	Report:    "https://github.com/antrea-io/antrea/issues/1527",
	Needs:     controlTraffic,
	Run: func(ctx context.Context, lab *Lab) {
		node, replaced := lab.Target(), lab.Peer()

		Expect(lab.Do(ctx, Blackhole{On: node, Network: Management}, Wait{For: time.Second})).To(Succeed())
		Expect(lab.Do(ctx, RemoveNode{On: replaced}, AddNode{IPOf: replaced})).To(Succeed())
		Expect(lab.Do(ctx, Heal{On: node})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "control/address-moved",
	Guarantee: "A node that hears late of an address that moved sends its traffic to the new place.",
	Report:    "https://github.com/moby/moby/issues/33789",
	Run: func(ctx context.Context, lab *Lab) {
		slow := lab.Peer()

		Expect(lab.Do(ctx, AddNode{Empty: true}, Pause{On: slow})).To(Succeed())
		Expect(lab.Do(ctx, RecreateWorkload{On: lab.Target(), To: Newest, KeepIP: true})).To(Succeed())
		Expect(lab.Do(ctx, Resume{On: slow})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "control/node-joins-and-leaves",
	Guarantee: "A node that joins and leaves before all have heard of it leaves no range with two owners.",
	Report:    "https://github.com/weaveworks/weave/issues/3628",
	Needs:     controlTraffic,
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, Blackhole{On: node, Network: Management})).To(Succeed())
		Expect(lab.Do(ctx, AddNode{Empty: true}, RemoveNode{On: Newest}, AddNode{})).To(Succeed())
		Expect(lab.Do(ctx, Heal{On: node})).To(Succeed())
		Expect(lab).To(HaveUniqueOwners(ctx))
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)

		// The control plane removes a node that it has not heard from since it started.
		Expect(lab.Do(ctx, PowerOff{On: Newest}, Restart{Service: updates}, RemoveNode{On: Newest})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "control/controller-restart",
	Guarantee: "A restarted controller gives a new node nothing that an old one has.",
	Report:    "https://github.com/openshift/origin/issues/2834",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Restart{Service: "controller"}, AddNode{})).To(Succeed())
		Expect(lab).To(HaveUniqueOwners(ctx))
		expectRecovery(ctx, lab)
		Expect(lab).To(HaveUniqueOwners(ctx))
	},
}, {
	ID:        "control/crash-again",
	Guarantee: "Traffic does not notice a control plane that crashes again and again, and what it acknowledged last is not lost.",
	Report:    "https://github.com/projectcalico/typha/issues/196",
	Needs:     controlTraffic,
	Run: func(ctx context.Context, lab *Lab) {
		peer := lab.Peer()

		for _, change := range [][]Step{{AddWorkload{On: peer}}, {AddWorkload{On: peer}, RemoveWorkload{On: peer}}} {
			Expect(lab.Do(ctx, change...)).To(Succeed())
			Expect(lab.Do(ctx, Kill{Service: updates, For: 500 * time.Millisecond})).To(Succeed())
			Expect(lab).To(Converge(ctx))
			expectAgreement(ctx, lab)
		}
		expectResponsive(ctx, lab)
	},
}, {
	ID:        "control/reconnects-again",
	Guarantee: "An agent whose connection breaks again and again is back as soon each time, and keeps nothing of the broken ones.",
	Report:    "https://github.com/grafana/pdc-agent/issues/118",
	Needs:     controlTraffic,
	Run: func(ctx context.Context, lab *Lab) {
		for range 6 {
			Expect(lab.Do(ctx, Restart{Service: updates})).To(Succeed())
			Expect(lab).To(Converge(ctx))
			Expect(lab).To(NotLeak(ctx))
		}
		// The change is on the clock of the last break, which a back-off that has grown would miss.
		Expect(lab.Do(ctx, Restart{Service: updates}, AddWorkload{On: lab.Peer()})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "control/missed-removal",
	Guarantee: "A node whose connection was refused keeps nothing of the workloads and the node that went meanwhile.",
	Report:    "https://github.com/antrea-io/antrea/issues/666",
	Needs:     controlTraffic,
	Optional:  []fixtures.Need{"operation:compact-store"},
	Run: func(ctx context.Context, lab *Lab) {
		node, peer := lab.Target(), lab.Peer()

		// The first time it can replay what it has missed. The second time only a new list shows it.
		for _, meanwhile := range [][]Step{{}, {CompactStore{}}} {
			Expect(lab.Do(ctx, AddNode{}, AddWorkload{On: peer})).To(Succeed())
			Expect(lab).To(Converge(ctx))

			Expect(lab.Do(ctx, Refuse{On: node, Network: Management}, RemoveWorkload{On: peer}, RemoveNode{On: Newest})).To(Succeed())
			Expect(lab.Do(ctx, RecreateWorkload{On: peer})).To(Succeed())
			Expect(lab.Do(ctx, append(meanwhile, Wait{For: time.Second}, Heal{})...)).To(Succeed())
			Expect(lab).To(Converge(ctx))
			expectAgreement(ctx, lab)
		}
	},
}, {
	ID:        "control/changes-while-away",
	Guarantee: "Workloads that come and go on a node while the control plane is away are put right when it is back.",
	Report:    "https://github.com/ovn-kubernetes/ovn-kubernetes/pull/3046",
	Needs:     controlTraffic,
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, Stop{Service: updates}, Together{Steps: []Step{AddWorkload{On: node}, RemoveWorkload{On: node}}}, Heal{})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "control/reboot",
	Guarantee: "Traffic does not notice a reboot of the control host, and every node hears from it again.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/4730",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Reboot{On: Control, For: time.Second})).To(Succeed())
		expectRecovery(ctx, lab)
		Expect(lab).To(HaveUniqueOwners(ctx))
	},
}, {
	ID:        "control/late-withdrawal",
	Guarantee: "A node that reports late that an address has left it takes nothing from the address's new holder.",
	Report:    "https://github.com/k3s-io/k3s/issues/13225",
	Labels:    []string{smoke},
	Needs:     controlTraffic,
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, Refuse{On: node, Network: Management}, RecreateWorkload{On: node, To: lab.Peer(), KeepIP: true, Early: true})).To(Succeed())
		Expect(lab.Do(ctx, Wait{For: aMoment}, FinishRemovals{}, Wait{For: 200 * time.Millisecond}, Heal{})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "control/backup-restored",
	Guarantee: "The nodes follow a control plane that is back from an older backup, though they have heard of later changes.",
	Report:    "https://github.com/kubernetes/kubernetes/issues/107457",
	Needs:     controlTraffic,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, PowerOff{On: Control}, BackUpDisk{On: Control}, PowerOn{On: Control})).To(Succeed())
		// The backup loses nothing but history: what comes after it also goes.
		Expect(lab.Do(ctx, AddNode{})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		Expect(lab.Do(ctx, RemoveNode{On: Newest})).To(Succeed())
		Expect(lab).To(Converge(ctx))

		Expect(lab.Do(ctx, PowerOff{On: Control}, RestoreDisk{On: Control}, PowerOn{On: Control}, AddNode{})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}}
