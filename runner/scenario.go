// Package runner is what a scenario is written with: Scenario, Lab, the steps and the matchers.
//
// A lab is this same executable, started again. So main, and the TestMain of every package that runs
// scenarios, must call Dispatch before anything else.
package runner

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/onsi/gomega"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/cli"
	"github.com/reconverge/reconverge/runner/internal/engine"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/session"
	"github.com/reconverge/reconverge/topology"
)

// Scenario is a fault, and the checks that judge what follows it.
type Scenario struct {
	// ID is a family, a slash and a name: ovs/restart.
	ID string
	// Guarantee says in one sentence what a pass shows. Report links the bug that it comes from.
	Guarantee string
	Report    string
	Labels    []string
	// Needs adds to what the steps need. On an implementation that lacks any, the scenario is skipped.
	Needs []fixtures.Need
	// Optional holds needs that it can do without. Where one is lacking, the steps that have it are left
	// out, and the reports say so.
	Optional []fixtures.Need
	Lab      Size
	// Setup is carried out before the baseline.
	Setup []Step
	// Bounds take the place of the manifest's, by kind of fault.
	Bounds map[string]time.Duration
	// Run hands steps to the lab, and checks with the matchers. It must not branch on what it sees,
	// because it is first called without a lab, to record its plan.
	Run func(ctx context.Context, lab *Lab)
}

// Size is what a scenario asks of its lab. What is zero is left to the defaults.
type Size = plan.Size

// record calls the scenario without a lab, where every step succeeds.
func (s Scenario) record() pool.Scenario {
	dry := &Lab{}
	s.Run(context.Background(), dry)
	return pool.Scenario{
		Plan: plan.Plan{
			ID: s.ID, Guarantee: s.Guarantee, Report: s.Report, Labels: s.Labels, Needs: s.Needs, Optional: s.Optional,
			Lab: s.Lab, Bounds: s.Bounds, Setup: s.Setup, Steps: dry.steps,
		},
		Play: func(ctx context.Context, lab *session.Session) { s.Run(ctx, &Lab{session: lab}) },
	}
}

// dispatched guards against a lab that would start the caller's own main or tests again.
var dispatched bool

// Dispatch returns at once, unless this process was started as a part of a lab. Then it plays that
// part, and never returns.
func Dispatch() {
	topology.Dispatch(engine.Serve)
	fixtures.Dispatch()
	dispatched = true
}

// Main is the reconverge command, with the given scenarios. It does not return.
func Main(scenarios []Scenario) {
	Dispatch()
	// Outside Ginkgo a failed expectation only has to end its scenario. The verdict is the judge's.
	gomega.RegisterFailHandler(func(message string, _ ...int) { panic(message) })
	recorded := make([]pool.Scenario, len(scenarios))
	for i, scenario := range scenarios {
		recorded[i] = scenario.record()
	}
	os.Exit(cli.Main(recorded))
}

func mustHaveDispatched() error {
	if !dispatched {
		return fmt.Errorf("TestMain must call runner.Dispatch() first, because %s is started again as the lab", os.Args[0])
	}
	return nil
}
