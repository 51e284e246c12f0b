package pool

import (
	"fmt"
	"slices"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// Upgrades reports whether the scenario has a step that goes to the build of --upgrade-to.
func (s *Scenario) Upgrades() bool {
	return slices.ContainsFunc(steps.Flatten(slices.Concat(s.Setup, s.Steps)), func(step steps.Step) bool {
		_, upgrades := step.(steps.Upgrade)
		return upgrades
	})
}

// Upgrade identifies an implementation, and the build that options make of it. Without options that is the
// same one. It refuses options that lead to no other build, or to one that lacks a file.
func Upgrade(impl *fixtures.Implementation, options map[string]string) (*reports.Upgrade, error) {
	next, err := impl.With(options)
	if err != nil {
		return nil, err
	}
	if missing := next.Missing(); len(missing) > 0 && len(options) > 0 {
		return nil, fmt.Errorf(`%s lacks %s; "reconverge doctor --impl" with that name tells how to get it`, next, missing[0].File)
	}
	from, err := release(impl)
	if err != nil {
		return nil, err
	}
	to, err := release(next)
	if err != nil {
		return nil, err
	}
	u := &reports.Upgrade{From: apart(from, to), To: apart(to, from)}
	if u.Same() && len(options) > 0 {
		return nil, fmt.Errorf("%s is the build that the lab starts with: the same options and files (digest %.12s)", next, to.Digest)
	}
	return u, nil
}

func release(impl *fixtures.Implementation) (reports.Release, error) {
	identity, err := impl.Identify()
	r := reports.Release{Name: impl.String(), Digest: identity.Digest}
	for _, c := range identity.Components {
		r.Components = append(r.Components, reports.Component(c))
	}
	return r, err
}

// apart leaves out of a release what it shares with another.
func apart(r, other reports.Release) reports.Release {
	r.Components = slices.DeleteFunc(slices.Clone(r.Components), func(c reports.Component) bool { return slices.Contains(other.Components, c) })
	return r
}
