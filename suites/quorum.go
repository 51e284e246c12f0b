package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	. "github.com/reconverge/reconverge/runner"
)

// canLoseOne and needsMajority are what the scenarios ask of the leader's group.
var (
	canLoseOne    = []fixtures.Need{"spare"}
	needsMajority = []fixtures.Need{"spare", "majority"}
)

// onePerMember puts an agent on the leader, if the agents spread over three members.
var onePerMember = Size{Nodes: 3}

// smallNode is news to every network, as a new workload is only to some.
var smallNode = AddNode{Workloads: 1}

var quorum = []Scenario{{
	ID:        "quorum/leader-killed",
	Guarantee: "Traffic does not notice that the leader dies, and a workload added at once works within the bound.",
	Report:    "https://github.com/kubernetes/kops/issues/2073",
	Needs:     canLoseOne,
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		// The second majority has the first leader in it, which must have caught up.
		for range 2 {
			expectStandIn(ctx, lab, Kill{On: Leader, KeepDown: true})
		}
	},
}, {
	ID:        "quorum/leader-cut-off",
	Guarantee: "Agents leave a leader that has lost its majority, though they still reach it.",
	Report:    "https://github.com/cilium/cilium/pull/23590",
	Needs:     needsMajority,
	Lab:       onePerMember,
	Run: func(ctx context.Context, lab *Lab) {
		expectStandIn(ctx, lab, Partition{On: Leader, From: Members, Network: Management})
	},
}, {
	ID:        "quorum/leader-frozen",
	Guarantee: "Agents leave a leader that hangs with its connections open, and it undoes nothing when it wakes.",
	Report:    "https://github.com/kubernetes/kubernetes/issues/5589",
	Needs:     canLoseOne,
	Lab:       onePerMember,
	Run: func(ctx context.Context, lab *Lab) {
		expectStandIn(ctx, lab, Pause{On: Leader})
	},
}, {
	ID:        "quorum/leader-unheard",
	Guarantee: "Nodes that the leader's packets no longer reach are served by the other members, which still follow it.",
	Report:    "https://github.com/flannel-io/flannel/pull/62",
	Needs:     needsMajority,
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		expectStandIn(ctx, lab, Partition{On: Leader, From: Nodes, Network: Management, Direction: Out})
	},
}, {
	ID:        "quorum/standby-takes-over",
	Guarantee: "Whichever member's controller hangs, that of another does its work.",
	Report:    "https://github.com/openshift/cluster-network-operator/pull/636",
	Needs:     needsMajority,
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		// The active controller need not be on the member that leads.
		for _, member := range []Hosts{Leader, Follower, Follower + "-2"} {
			Expect(lab.Do(ctx, Pause{On: member, Service: "controller"}, AddWorkload{On: lab.Peer()})).To(Succeed())
			Expect(lab).To(Converge(ctx))
			Expect(lab.Do(ctx, Heal{})).To(Succeed())
			Expect(lab).To(Converge(ctx))
		}
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "quorum/lost",
	Guarantee: "With no majority, what worked goes on working; afterwards nothing that was acknowledged is missing.",
	Report:    "https://github.com/projectcontour/contour/issues/1128",
	Needs:     needsMajority,
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		// The last changes are acknowledged just before the majority goes, and one more is asked for without it.
		Expect(lab.Do(ctx, smallNode, AddWorkload{On: lab.Peer()}, PowerOff{On: Followers})).To(Succeed())
		Expect(lab.Do(ctx, AddWorkload{On: lab.Target()}, Wait{For: 5 * time.Second})).To(Succeed())
		Expect(lab).To(Converge(ctx))

		Expect(lab.Do(ctx, Heal{})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "quorum/majority-restarted",
	Guarantee: "After a power cut a majority serves again, without waiting for the member that led.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/6815",
	Needs:     needsMajority,
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		// What the leader has just acknowledged must be on one of the other disks.
		expectStandIn(ctx, lab, AddWorkload{On: lab.Target()}, PowerOff{On: Leader}, Reboot{On: Leader + "," + Followers})
	},
}, {
	ID:        "quorum/member-wiped",
	Guarantee: "A member that comes back empty does not empty the network, and counts towards the majority again.",
	Report:    "https://github.com/ovn-kubernetes/ovn-kubernetes/pull/3587",
	Needs:     needsMajority,
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		// One of the two is the first host, which installers tend to treat as the founder.
		for _, member := range []Hosts{Follower, Leader} {
			Expect(lab.Do(ctx, Reboot{On: member, Wipe: true}, AddWorkload{On: lab.Peer()})).To(Succeed())
			Expect(lab).To(Converge(ctx))
			expectAgreement(ctx, lab)
		}
		expectStandIn(ctx, lab, Kill{On: Leader, KeepDown: true})
	},
}, {
	ID:        "quorum/backup-restored",
	Guarantee: "After an older backup is restored, the nodes agree with it, and what it still lists works.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/1805",
	Needs:     canLoseOne,
	Lab:       pair,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, PowerOff{On: Members}, BackUpDisk{On: Members}, PowerOn{On: Members}, smallNode)).To(Succeed())
		changeWorkloads(ctx, lab, Newest)
		Expect(lab).To(Converge(ctx))

		// The backup has never heard of that node, so nothing tells the others that it has gone.
		Expect(lab.Do(ctx, PowerOff{On: Newest + "," + Members}, RestoreDisk{On: Members}, PowerOn{On: Members}, RemoveNode{On: Newest})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
		expectResponsive(ctx, lab)
	},
}}

// expectStandIn sees that the other members do all the work while some faults are active, and that their end harms nothing.
func expectStandIn(ctx context.Context, lab *Lab, faults ...Step) {
	Expect(lab.Do(ctx, append(faults, AddWorkload{On: lab.Peer()}, smallNode)...)).To(Succeed())
	Expect(lab).To(Converge(ctx))
	expectAgreement(ctx, lab)

	Expect(lab.Do(ctx, Heal{}, RecreateWorkload{On: lab.Peer()})).To(Succeed())
	Expect(lab).To(Converge(ctx))
	expectAgreement(ctx, lab)
}
