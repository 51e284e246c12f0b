package pool

import (
	"maps"
	"strings"

	"github.com/reconverge/reconverge/fixtures"
)

// Fit suits the job's implementation to its scenario, and then the scenario to what the implementation has.
func (j *Job) Fit() {
	j.setOptions()
	asked := j.Scenario.Lab.Tenants
	if j.Scenario.Plan = j.Scenario.For(j.Impl); j.Scenario.Lab.Tenants != asked {
		j.Conditions.Tenants = 1
	}
}

// setOptions sets the scenario's options, but for those that were typed with the implementation's name.
// A job whose implementation does not take them is skipped.
func (j *Job) setOptions() {
	options := maps.Clone(j.Scenario.Options)
	maps.DeleteFunc(options, func(name, _ string) bool { return typed(j.Impl, name) })
	if len(options) == 0 {
		return
	}
	fitted, err := j.Impl.With(options)
	if err != nil {
		j.unfit = "the scenario's options do not fit: " + err.Error()
		return
	}
	j.Impl = fitted
}

func typed(impl *fixtures.Implementation, option string) bool {
	for _, part := range strings.Split(impl.String(), ",")[1:] {
		if name, _, _ := strings.Cut(part, "="); strings.EqualFold(strings.TrimSpace(name), option) {
			return true
		}
	}
	return false
}
