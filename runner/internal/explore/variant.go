package explore

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// variant is an existing scenario under other conditions.
type variant struct {
	space    *Space
	scenario plan.Plan
	lab      plan.Size
	// delay comes before its first step, and hold is added to each fault that lasts.
	delay, hold time.Duration
	// steps is how many of the scenario's steps it keeps.
	steps int
}

// asWritten is the scenario in the lab that "run" would give it, but for a second tenant, which explore adds by itself.
func (s *Space) asWritten(p plan.Plan) variant {
	size := p.Lab
	if size.Layout == nil {
		size.Layout = slices.Repeat([]int{cmp.Or(size.Workloads, plan.DefaultWorkloads)}, cmp.Or(size.Nodes, plan.DefaultNodes))
	}
	size.Nodes, size.Workloads, size.SecondTenant = 0, 0, false
	size = s.fit(size)
	size.Tenants = p.Lab.Tenants
	return variant{space: s, scenario: p, lab: size, steps: len(p.Steps)}
}

// tolerant lists the steps that land on a node without workloads, and leave its peers' alone.
var tolerant = []string{
	"stop", "start", "restart", "kill", "pause", "resume", "heal", "wait", "break-config", "mend-config", "restart-ovs",
	"lose-database", "reboot", "rename", "retire-old-name", "edit-lease", "delete-lease", "unregister", "require-new-subnet",
	"recreate-lost", "add-node", "add-workload", "compact-store", "converge", "hitless", "match", "unique",
}

// modest reports whether steps fit any lab. A removal does if it follows an addition on its node.
func modest(list []steps.Step) bool {
	for i, step := range list {
		about := steps.Describe(step)
		added, _ := list[max(0, i-1)].(steps.AddWorkload)
		removed, _ := step.(steps.RemoveWorkload)
		replaces := added.On != "" && removed == steps.RemoveWorkload{On: added.On}
		if !replaces && !slices.Contains(tolerant, steps.Word(step)) || about.Paths.From+about.Paths.To+about.Paths.Touching != "" || about.Paths.Classes != nil {
			return false
		}
	}
	return true
}

// in moves the variant to another lab, if the scenario still has there what it relies on.
func (v variant) in(size plan.Size) (variant, bool) {
	asked := v.scenario.Lab
	size.Tenants, size.NamedByIP = max(size.Tenants, asked.Tenants), size.NamedByIP || asked.NamedByIP
	v.lab = v.space.fit(size)
	nodes, fewest, m := len(v.lab.Layout), slices.Min(v.lab.Layout), newSketch(v.lab)
	switch {
	case asked.Layout != nil || asked.Target != "" || nodes < asked.Nodes || fewest < asked.Workloads:
		return v, false
	case asked.Tenants > 1 && fewest < asked.Tenants:
		return v, false
	}
	return v, m.heal() && (modest(slices.Concat(v.scenario.Setup, v.scenario.Steps)) || nodes >= plan.DefaultNodes && fewest > 0)
}

func (s *Space) systematicVariants(random *rand.Rand) (all []variant) {
	scenarios, unit := shuffled(random, slices.Clone(s.scenarios)), s.settle()
	seen := map[string]bool{}
	pass := func(vary func(variant) (variant, bool)) {
		for _, p := range scenarios {
			if v, ok := vary(s.asWritten(p)); ok && !seen[fingerprint(v)] {
				seen[fingerprint(v)], all = true, append(all, v)
			}
		}
	}
	for _, size := range cheapLabs() {
		pass(func(v variant) (variant, bool) { return v.in(size) })
	}
	for _, times := range [][2]time.Duration{{0, 0}, {unit / 4, 0}, {unit / 2, 0}, {unit * 3 / 4, 0}, {0, 2 * unit}, {0, 6 * unit}} {
		pass(func(v variant) (variant, bool) {
			v.delay, v.hold = times[0], times[1]
			return v, true
		})
	}
	return all
}

func (s *Space) randomVariant(random *rand.Rand) variant {
	return s.varied(random, pick(random, s.scenarios...))
}

func (s *Space) varied(random *rand.Rand, scenario plan.Plan) variant {
	v := s.asWritten(scenario)
	if moved, ok := v.in(s.randomLab(random)); ok {
		v = moved
	}
	v.delay = time.Duration(random.Int64N(int64(s.settle()))).Round(10 * time.Millisecond)
	v.hold = s.settle() * pick[time.Duration](random, 0, 1, 2, 6)
	return v
}

// Plan keeps the scenario's id, so that what is known of the scenario holds for it.
func (v variant) Plan() plan.Plan {
	p := v.scenario
	p.Lab, p.Source = v.lab, ""
	p.Steps, _ = v.timed()
	return p
}

// timed returns the steps, and for each the index of the scenario's step that it belongs to.
func (v variant) timed() (list []steps.Step, origins []int) {
	for i, step := range v.scenario.Steps {
		add := func(step steps.Step) { list, origins = append(list, step), append(origins, i) }
		if i == 0 && v.delay > 0 {
			add(steps.Wait{For: v.delay})
		}
		switch s := step.(type) {
		case steps.Heal, steps.Start, steps.Resume, steps.PowerOn, steps.MendConfig:
			if v.hold > 0 && i < v.steps {
				add(steps.Wait{For: v.hold})
			}
		case steps.RestartOVS:
			s.For += v.hold
			step = s
		case steps.Reboot:
			s.For += v.hold
			step = s
		}
		// A lab sends broadcasts only if its plan has this check.
		if _, enables := step.(steps.NoLoop); i < v.steps || enables {
			add(step)
		}
	}
	return list, origins
}

// Faults counts the steps that restart the clock.
func (v variant) Faults() (faults int) {
	for _, step := range v.scenario.Steps[:v.steps] {
		if steps.Describe(step).Bound != "" {
			faults++
		}
	}
	return faults
}

// split keeps the next check of packets too, without which no run can pass.
func (v variant) split(step int) (through, rest Case) {
	_, origins := v.timed()
	for i := origins[max(0, min(step, len(origins)-1))]; i < v.steps; i++ {
		if word := steps.Word(v.scenario.Steps[i]); word == "converge" || word == "hitless" {
			v.steps = i + 1
		}
	}
	return v, nil
}

func (v variant) suspect() Case { return v }

func (v variant) without(failing Case, _ bool) Case {
	if other, ok := failing.(variant); ok && other.scenario.ID == v.scenario.ID {
		return nil
	}
	return v
}

// smaller leaves the scenario's steps alone: only their author knows which of them excuse which.
func (v variant) smaller() (all []candidate) {
	prompt := v
	prompt.delay, prompt.hold = 0, 0
	if c, ok := prompt.in(smallestLab()); ok {
		all = append(all, candidate{"everything", c})
	}
	all = append(all, candidate{"no waiting", prompt})
	for _, lab := range v.space.smallerLabs(v.lab) {
		if c, ok := v.in(lab.size); ok {
			all = append(all, candidate{lab.idea, c})
		}
	}
	return all
}
