package pool

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// lacks lists the needs of the job's scenario that its implementation does not meet.
func (j *Job) lacks() (unmet []string) {
	needs := append(slices.Clone(j.Scenario.Needs), onDatapath(j.datapath()))
	if j.Scenario.Lab.Tenants > 1 {
		needs = append(needs, "tenants")
	}
	for _, step := range slices.Concat(j.Scenario.Setup, j.Scenario.Steps) {
		needs = append(needs, steps.Describe(step).Needs...)
	}
	for _, need := range needs {
		if j.Impl.Lacks(need) != "" && !slices.Contains(unmet, string(need)) {
			unmet = append(unmet, string(need))
		}
	}
	return unmet
}

// upgrades identifies the files that the job's steps bring in by setting options. Reports name a build
// by its checksums, so a job whose second build cannot be read must not run.
func (j *Job) upgrades() (brought []reports.Component, err error) {
	var had []reports.Component
	for _, step := range slices.Concat(j.Scenario.Setup, j.Scenario.Steps) {
		for _, need := range steps.Describe(step).Needs {
			setting, isOption := strings.CutPrefix(string(need), "option:")
			if !isOption {
				continue
			}
			if had == nil {
				if had, err = components(j.Impl, nil); err != nil {
					return nil, err
				}
			}
			name, value, _ := strings.Cut(setting, "=")
			has, err := components(j.Impl, map[string]string{name: value})
			if err != nil {
				return nil, err
			}
			has = slices.DeleteFunc(has, func(c reports.Component) bool { return slices.Contains(had, c) })
			had, brought = append(had, has...), append(brought, has...)
		}
	}
	return brought, nil
}

func components(impl *fixtures.Implementation, options map[string]string) ([]reports.Component, error) {
	impl, err := impl.With(options)
	if err != nil {
		return nil, err
	}
	r, err := release(impl)
	return r.Components, err
}

// after describes the scenario's steps but for the first few.
func (s *Scenario) after(done int) (texts []string) {
	for _, step := range s.Steps[min(done, len(s.Steps)):] {
		about := steps.Describe(step)
		texts = append(texts, strings.Replace(about.Text, "{on}", string(cmp.Or(about.On, selector.Target)), 1))
	}
	return texts
}
