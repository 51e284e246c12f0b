package runner

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/onsi/ginkgo/v2"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/engine"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/session"
	"github.com/reconverge/reconverge/topology"
)

// Specs makes each scenario a Ginkgo spec on an implementation, which is named as on the command
// line. Each spec has a lab of its own, so they can run in parallel. Ginkgo has no verdict for what
// could not be judged, so an error fails its spec too, and says that it is one.
func Specs(impl string, scenarios ...Scenario) bool {
	ginkgo.GinkgoHelper()
	return ginkgo.Describe(impl, func() {
		for _, scenario := range scenarios {
			ginkgo.It(scenario.ID, ginkgo.Label(scenario.Labels...), func(ctx ginkgo.SpecContext) { runSpec(ctx, impl, scenario) })
		}
	})
}

func runSpec(ctx ginkgo.SpecContext, impl string, scenario Scenario) {
	err := mustHaveDispatched()
	job := pool.Job{Scenario: scenario.record(), Repeat: 1}
	if err == nil {
		job.Impl, err = fixtures.Load(impl)
	}
	if err == nil {
		job.Conditions = pool.Conditions(scenario.Lab.On(job.Impl), plan.Size{}, 1)
		job.Fit()
		job.Settings, err = settingsFromEnvironment()
	}
	if err != nil {
		ginkgo.Fail("error: " + err.Error())
	}
	// Ginkgo shows what is written here if the spec fails, or with -v.
	run, _ := job.Run(ctx, session.Observer{
		Log: func(line history.LogLine) {
			fmt.Fprintf(ginkgo.GinkgoWriter, "%8.3f %s %s: %q\n", line.At.Seconds(), line.Host, line.Service, line.Text)
		},
		Step: func(step history.Step) {
			if step.End == 0 {
				fmt.Fprintf(ginkgo.GinkgoWriter, "%8.3f STEP %s\n", step.Start.Seconds(), step.Text)
			}
		},
	})
	report := strings.Join(run.Lines(), "\n")
	switch run.Verdict {
	case reports.Skip:
		ginkgo.Skip(run.Reason)
	case reports.Pass:
		ginkgo.AddReportEntry("verdict", report, ginkgo.ReportEntryVisibilityFailureOrVerbose)
	default:
		ginkgo.AddReportEntry("verdict", report)
		ginkgo.Fail(report)
	}
}

// settingsFromEnvironment stands for --datapath, --runtime and --upgrade-to.
func settingsFromEnvironment() (engine.Settings, error) {
	s := engine.Settings{
		Datapath: cmp.Or(topology.Datapath(strings.ToLower(os.Getenv("RECONVERGE_DATAPATH"))), topology.Userspace),
		Runtime:  cmp.Or(plan.Runtime(strings.ToLower(os.Getenv("RECONVERGE_RUNTIME"))), plan.NamespaceRuntime),
	}
	if typed := os.Getenv("RECONVERGE_UPGRADE_TO"); typed != "" {
		var err error
		if s.UpgradeTo, err = fixtures.ParseOptions(typed); err != nil {
			return s, fmt.Errorf("RECONVERGE_UPGRADE_TO: %w", err)
		}
	}
	switch {
	case s.Runtime != plan.NamespaceRuntime && s.Runtime != plan.DockerRuntime:
		return s, fmt.Errorf("RECONVERGE_RUNTIME must be namespace or docker, not %q", s.Runtime)
	case s.Datapath == topology.Userspace:
		return s, nil
	case s.Datapath != topology.Kernel:
		return s, fmt.Errorf("RECONVERGE_DATAPATH must be kernel or userspace, not %q", s.Datapath)
	}
	if obstacle := topology.TryKernelDatapath(); obstacle != nil {
		return s, fmt.Errorf("the kernel datapath is not to be had: %s; cure: %s", obstacle.Problem, obstacle.Cure)
	}
	return s, nil
}
