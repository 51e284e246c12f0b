package pool

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/engine"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/session"
	"github.com/reconverge/reconverge/topology"
)

func onDatapath(datapath topology.Datapath) fixtures.Need {
	return fixtures.Need("datapath:" + datapath)
}

func (j *Job) datapath() topology.Datapath { return cmp.Or(j.Settings.Datapath, topology.Userspace) }

// ChooseDatapath picks the kernel's if the machine has it, and all the implementations and scenarios run on it.
// why is set if it was one of those that ruled it out.
func ChooseDatapath(
	ctx context.Context, runtime plan.Runtime, impls []*fixtures.Implementation, scenarios []Scenario,
) (datapath topology.Datapath, why string) {
	if topology.TryKernelDatapath() != nil {
		return topology.Userspace, ""
	}
	for _, scenario := range scenarios {
		if scenario.Datapath() == topology.Userspace {
			return topology.Userspace, scenario.ID + " needs it"
		}
	}
	for _, impl := range impls {
		if why := kernelObstacle(ctx, runtime, impl); why != "" {
			return topology.Userspace, why
		}
	}
	return topology.Kernel, ""
}

// kernelObstacle builds a small lab for a user's manifest. One that is silent on datapaths claims both, and
// may yet have datapath_type=netdev written into any of its programs.
func kernelObstacle(ctx context.Context, runtime plan.Runtime, impl *fixtures.Implementation) string {
	if impl.Lacks(onDatapath(topology.Kernel)) != "" {
		return fmt.Sprintf("the manifest of %s lists no other", impl)
	}
	name, _, _ := strings.Cut(impl.String(), ",")
	builtin := slices.ContainsFunc(fixtures.Builtins(), func(b fixtures.Builtin) bool { return b.Name == name })
	if builtin || impl.Lacks(onDatapath(topology.Userspace)) != "" || len(impl.Missing()) > 0 {
		return ""
	}
	lab := session.Start(ctx, engine.Setup{
		Impl: impl, Conditions: Conditions(plan.Size{}, plan.Size{Nodes: 2, Workloads: 1}, 1),
		Settings: engine.Settings{Datapath: topology.Kernel, Runtime: runtime},
	}, session.Observer{})
	defer lab.Destroy()
	if baseline := lab.Last(); baseline.Verdict != reports.Pass {
		return fmt.Sprintf("a lab of %s did not come up on the kernel's: %s", impl, baseline.Reason)
	}
	return ""
}
