// Package sweep makes the plans that crash an agent at each change that it makes, and reads their
// results. It knows no implementation.
package sweep

import (
	"fmt"
	"slices"

	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// Phase is a part of an agent's life.
type Phase struct {
	Name   string
	during steps.Occasion
	// before leads up to the occasion, and after is what the runtime owes it.
	before, after []steps.Step
	// node is where it happens.
	node selector.Hosts
	// reset gives a lab that has been through the phase its first size again. once is set if the phase's changes
	// have other names the second time, so that no lab can be used again.
	reset []steps.Step
	once  bool
}

// Phases lists the phases in the order of a node's life.
func Phases() []Phase {
	removed := func(count int) []steps.Step {
		return []steps.Step{steps.RemoveWorkload{Count: count}, steps.Converge{}}
	}
	return []Phase{
		{Name: "first-start", during: steps.AddingNode, node: selector.Newest, reset: []steps.Step{steps.RemoveNode{On: selector.Newest}, steps.Converge{}}},
		{Name: "restart", reset: removed(1)},
		{Name: "lease-change", before: []steps.Step{steps.Stop{}, steps.EditLease{}}, after: []steps.Step{steps.RecreateLost{}}, once: true},
		{Name: "workload-add", during: steps.AddingWorkload, reset: removed(2)},
		{Name: "workload-remove", during: steps.RemovingWorkload},
	}
}

// Listing goes through the phase with no crash. It finds the points, and shows that what fails at one
// of them is the crash's doing.
func (p Phase) Listing() plan.Plan {
	return p.around(steps.ListChanges{During: p.during}, "00 no crash")
}

// Crash goes through the phase with a crash at a point. number is its place in the phase's list, from
// 1, or 0 if no list was made.
func (p Phase) Crash(number int, point string) plan.Plan {
	name := point
	if number > 0 {
		name = fmt.Sprintf("%02d %s", number, point)
	}
	return p.around(steps.CrashAt{During: p.during, Point: point}, name)
}

// around judges the state first, because that names a cause where packets show only its effect, and
// the old workloads before a new one, because a new port can trigger the very repair that is missing.
func (p Phase) around(step steps.Step, name string) plan.Plan {
	state := []steps.Step{steps.Match{IfListed: true}, steps.Unique{}}
	packets := []steps.Step{steps.Converge{}, steps.AddWorkload{On: p.node}, steps.Converge{}}
	return plan.Plan{
		ID:        "sweep/" + p.Name + "/" + name,
		Guarantee: "A crash at any change leaves nothing that the next start does not put right.",
		Steps:     slices.Concat(p.before, []steps.Step{step}, p.after, state, packets, state),
	}
}
