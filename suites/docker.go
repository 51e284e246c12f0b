package suites

import (
	"context"

	. "github.com/onsi/gomega"

	. "github.com/reconverge/reconverge/runner"
)

var docker = []Scenario{{
	ID:        "docker/restart",
	Guarantee: "Workloads that end with their container engine are attached again when it is back, each with an address of its own.",
	Report:    openshiftSDN,
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, StopDocker{On: node}, StartDocker{On: node})).To(Succeed())
		expectRecovery(ctx, lab)
		Expect(lab).To(HaveUniqueOwners(ctx))
	},
}, {
	ID:        "docker/full-cure",
	Guarantee: "Stopping the agent and Docker, restarting OVS and starting both brings every workload back.",
	Report:    openshiftSDN,
	Labels:    []string{founding},
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		Expect(lab.Do(ctx, Stop{On: node}, StopDocker{On: node}, RestartOVS{On: node})).To(Succeed())
		Expect(lab.Do(ctx, Start{On: node}, StartDocker{On: node})).To(Succeed())
		expectRecovery(ctx, lab)
	},
}}
