package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// For is the plan without the steps that need something optional which the implementation lacks. If the
// rest would prove nothing it is the plan itself, which is then skipped.
func (p Plan) For(impl *fixtures.Implementation) Plan {
	fitted := p
	fitted.absent = map[fixtures.Need]string{}
	for _, need := range p.Optional {
		if add := impl.Lacks(need); add != "" {
			fitted.absent[need] = add
		}
	}
	if _, lacks := fitted.absent["tenants"]; lacks {
		fitted.Lab.Tenants = 0
	}
	fitted.Setup, fitted.Steps = fitted.keep(p.Setup), fitted.keep(p.Steps)
	_, unproved := fitted.Unproved()
	acts := slices.ContainsFunc(fitted.Steps, func(step steps.Step) bool { return steps.Describe(step).Bound != "" })
	if len(fitted.absent) == 0 || unproved != nil || !acts {
		return p
	}
	for _, step := range slices.Concat(p.Setup, p.Steps) {
		for _, part := range parts(step) {
			about := steps.Describe(part)
			text := strings.Replace(about.Text, "{on}", string(cmp.Or(about.On, selector.Target)), 1)
			line := strings.TrimPrefix(text, "check ") + ", because the manifest lacks " + fitted.misses(part)
			if fitted.misses(part) != "" && !slices.Contains(fitted.LeftOut, line) {
				fitted.LeftOut = append(fitted.LeftOut, line)
			}
		}
	}
	return fitted
}

// Keep is what For has kept of a step: all of it, some of its parts, or nil.
func (p Plan) Keep(step steps.Step) steps.Step {
	if p.misses(step) == "" {
		return step
	}
	together, ok := step.(steps.Together)
	if !ok {
		return nil
	}
	switch together.Steps = p.keep(together.Steps); len(together.Steps) {
	case 0:
		return nil
	case 1:
		return together.Steps[0]
	}
	return together
}

func (p Plan) keep(all []steps.Step) (kept []steps.Step) {
	for _, step := range all {
		if step = p.Keep(step); step != nil {
			kept = append(kept, step)
		}
	}
	return kept
}

// misses says what the manifest lacks of the optional needs of a step, or is empty.
func (p Plan) misses(step steps.Step) string {
	for _, need := range steps.Describe(step).Needs {
		if add, lacks := p.absent[need]; lacks {
			return add
		}
	}
	return ""
}

func parts(step steps.Step) []steps.Step {
	if together, ok := step.(steps.Together); ok {
		return together.Steps
	}
	return []steps.Step{step}
}
