package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	. "github.com/reconverge/reconverge/runner"
)

// someRetries is how long a disk stays full, so that what tries again also fails again.
const someRetries = time.Second

var disk = []Scenario{{
	ID:        "disk/full",
	Guarantee: "A node whose disk was full while a workload was added recovers, and its OVS database still starts.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/1968",
	Optional:  []fixtures.Need{"ovs"},
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, FillDisk{On: node}, AddWorkload{On: lab.Peer()}, AddWorkload{On: node})).To(Succeed())
		Expect(lab.Do(ctx, Wait{For: someRetries}, Heal{On: node})).To(Succeed())
		Expect(lab).To(Converge(ctx))

		Expect(lab.Do(ctx, RestartOVS{On: node})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "disk/full-then-agent-crash",
	Guarantee: "An agent that could not save a change, because its disk was full, still starts again after a crash.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/1968",
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, FillDisk{On: node}, AddWorkload{On: lab.Peer()}, Wait{For: 500 * time.Millisecond})).To(Succeed())
		Expect(lab.Do(ctx, Heal{}, Kill{On: node})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}, {
	ID:        "disk/control-full",
	Guarantee: "A control plane whose disk was full loses nothing that it has acknowledged, and starts again.",
	Report:    "https://github.com/kubeovn/kube-ovn/issues/1968",
	Needs:     controlTraffic,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, FillDisk{On: Control}, AddWorkload{On: lab.Target()}, Wait{For: someRetries})).To(Succeed())
		Expect(lab.Do(ctx, Heal{}, Kill{Service: updates})).To(Succeed())
		expectRecovery(ctx, lab)
		Expect(lab).To(HaveUniqueOwners(ctx))
	},
}}
