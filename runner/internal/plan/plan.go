// Package plan is a scenario as data, so that it can be recorded, stored, edited and replayed.
package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/steps"
	"github.com/reconverge/reconverge/topology"
)

// Plan is a scenario as data.
type Plan struct {
	ID string
	// Guarantee says what it checks, and Report links the bug that it comes from.
	Guarantee string
	Report    string
	Labels    []string
	// Needs adds to what its steps need.
	Needs []fixtures.Need
	// Optional holds the needs of its steps that it can do without.
	Optional []fixtures.Need
	Lab      Size
	// Options are the implementation's options that the scenario sets.
	Options map[string]string
	// Bounds take the place of the manifest's, by kind of fault.
	Bounds map[string]time.Duration
	// Setup is carried out before the baseline, and Steps after it.
	Setup []steps.Step
	Steps []steps.Step
	// Source is the path of the file that it was read from, if any.
	Source string

	// LeftOut names the steps that For has left out, and says why. absent holds what the manifest lacks for them.
	LeftOut []string
	absent  map[fixtures.Need]string
}

// The size of a lab for which nobody gives one, and the most that anybody may ask for.
const (
	DefaultNodes     = 3
	DefaultWorkloads = 2
	MaxNodes         = 1000
	MaxWorkloads     = 200
)

// Range is the values that one of a lab's sizes can take.
type Range struct{ Least, Most int }

// The ranges of a lab's nodes, and of a node's workloads or tenants. In a layout a node may have no workload.
var (
	NodeRange     = Range{2, MaxNodes}
	WorkloadRange = Range{1, MaxWorkloads}
	LayoutRange   = Range{0, MaxWorkloads}
)

// Has reports whether a value is within it.
func (r Range) Has(value int) bool { return r.Least <= value && value <= r.Most }

func (r Range) String() string { return fmt.Sprintf("from %d to %d", r.Least, r.Most) }

// Size is what a scenario asks of its lab. What is zero is left to the command line's defaults.
type Size struct {
	// Nodes is from 2 to 1000, and 3 by default. `--nodes` wins.
	Nodes int `yaml:"nodes,omitempty"`
	// Workloads is from 1 to 200 per node, and 2 by default. `--workloads` wins.
	Workloads int `yaml:"workloads,omitempty"`
	// Layout gives each node's workloads in place of those two, as in `[2, 0, 1]`.
	Layout []int `yaml:"layout,omitempty"`
	// Tenants is how many tenants each node's workloads are dealt to, 1 by default.
	Tenants int `yaml:"tenants,omitempty"`
	// SecondTenant adds one where the manifest has tenants, as in the built-in scenarios. The target gets three workloads, to
	// keep a pair of one tenant; if it is given fewer, there is one tenant.
	SecondTenant bool `yaml:"second-tenant,omitempty"`
	// Target is the node that steps aim at, as in `node-2`. By default `--seed` chooses it.
	Target string `yaml:"target,omitempty"`
	// NamedByIP makes each node start out with its underlay address as its name.
	NamedByIP bool `yaml:"named-by-ip,omitempty"`
}

// On is the size without what an implementation cannot give, and the scenario can do without.
func (s Size) On(impl *fixtures.Implementation) Size {
	s.SecondTenant = s.SecondTenant && impl.Lacks("tenants") == ""
	return s
}

// Runtime is what a lab's workloads are.
type Runtime string

// The runtimes.
const (
	// NamespaceRuntime makes each workload a bare network namespace.
	NamespaceRuntime Runtime = "namespace"
	// DockerRuntime makes each a container of its node's own engine.
	DockerRuntime Runtime = "docker"
)

// Lacking lists what the implementation's manifest must gain before the plan can run on it.
func (p *Plan) Lacking(impl *fixtures.Implementation) (lacking []string) {
	needs := slices.Clone(p.Needs)
	if p.Lab.Tenants > 1 {
		needs = append(needs, "tenants")
	}
	for _, step := range slices.Concat(p.Setup, p.Steps) {
		needs = append(needs, steps.Describe(step).Needs...)
	}
	for _, need := range needs {
		if add := impl.Lacks(need); add != "" && !slices.Contains(lacking, add) {
			lacking = append(lacking, add)
		}
	}
	return lacking
}

// Datapath is the only datapath that the plan runs on, or "" if it needs neither or both of a manifest.
func (p *Plan) Datapath() topology.Datapath {
	switch kernel, userspace := slices.Contains(p.Needs, "datapath:kernel"), slices.Contains(p.Needs, "datapath:userspace"); {
	case kernel == userspace:
		return ""
	case kernel:
		return topology.Kernel
	}
	return topology.Userspace
}

// NeedsDocker reports whether the plan has a step on a container engine.
func (p *Plan) NeedsDocker() bool {
	return p.has(func(step steps.Step) bool { return steps.Describe(step).Docker })
}

// Migrates reports whether it has a step that moves a workload as a guest, which a container is not.
func (p *Plan) Migrates() bool {
	return p.has(func(step steps.Step) bool { return slices.Contains(steps.Describe(step).Needs, "offer:migration") })
}

func (p *Plan) has(such func(steps.Step) bool) bool {
	return slices.ContainsFunc(p.Setup, such) || slices.ContainsFunc(p.Steps, such)
}

// Unproved finds the last step that no check of arriving packets follows, and says so. Its index is -1 if the
// plan has neither such a step nor such a check. The error is nil if a pass would prove something.
func (p *Plan) Unproved() (index int, err error) {
	for i, step := range slices.Backward(p.Steps) {
		_, heals := step.(steps.Heal)
		if about := steps.Describe(step); about.Arrivals {
			return 0, nil
		} else if about.Bound != "" || heals {
			return i, fmt.Errorf("no check sends packets after %s, so nothing would be proved", steps.Word(step))
		}
	}
	return -1, errors.New("no check sends packets, so nothing would be proved")
}
