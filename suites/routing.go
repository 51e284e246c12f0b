package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	. "github.com/reconverge/reconverge/runner"
)

// rib is the daemon of a routing stack that writes to the kernel, such as zebra. The agent is its speaker, such as bgpd.
const rib Role = "rib"

var (
	routingStack    = []fixtures.Need{"role:agent", "role:" + fixtures.Need(rib)}
	gracefulRouting = append([]fixtures.Need{"feature:graceful-restart"}, routingStack...)
)

var routing = []Scenario{{
	ID:        "routing/speaker-restart",
	Guarantee: "A BGP speaker that is restarted, or that crashes, announces its node's workloads again and learns the others'.",
	Report:    "https://github.com/FRRouting/frr/issues/4044",
	Needs:     routingStack,
	Run: func(ctx context.Context, lab *Lab) {
		expectToRecoverFromEitherEnd(ctx, lab, "agent")
	},
}, {
	ID:        "routing/rib-restart",
	Guarantee: "The routes that the speaker has learned are in the kernel again after the daemon that writes them is restarted, or crashes.",
	Report:    "https://github.com/FRRouting/frr/issues/22362",
	Needs:     routingStack,
	Run: func(ctx context.Context, lab *Lab) {
		expectToRecoverFromEitherEnd(ctx, lab, rib)
	},
}, {
	ID:        "routing/speaker-restart-graceful",
	Guarantee: "With graceful restart, traffic does not notice a BGP speaker that is away for a second.",
	Report:    "https://github.com/FRRouting/frr/issues/9749",
	Needs:     gracefulRouting,
	Run: func(ctx context.Context, lab *Lab) {
		// A speaker that is stopped cleanly may take leave of its peers, and so ask for no grace.
		Expect(lab.Do(ctx, Kill{On: lab.Target(), For: time.Second})).To(Succeed())
		Expect(lab).To(BeHitless(ctx))
		expectResponsive(ctx, lab)
	},
}, {
	ID:        "routing/rib-restart-graceful",
	Guarantee: "With graceful restart, traffic does not notice a restart of the daemon that writes the routes, nor its sweep of the old ones.",
	Report:    "https://github.com/FRRouting/frr/issues/9112",
	Needs:     gracefulRouting,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, Restart{On: lab.Target(), Service: rib})).To(Succeed())
		Expect(lab).To(BeHitless(ctx))
		expectResponsive(ctx, lab)
	},
}}

// expectToRecoverFromEitherEnd restarts a daemon, which lets it clean up, and then kills it, which does not.
func expectToRecoverFromEitherEnd(ctx context.Context, lab *Lab, daemon Role) {
	Expect(lab.Do(ctx, Restart{On: lab.Target(), Service: daemon})).To(Succeed())
	Expect(lab).To(Converge(ctx))

	Expect(lab.Do(ctx, Kill{On: lab.Target(), Service: daemon})).To(Succeed())
	expectRecovery(ctx, lab)
}
