package scenariofile

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// scope is what the steps so far have made it possible to name.
type scope struct {
	needs  []fixtures.Need
	groups []string
	nodes  int
	// grown is set once a step has added nodes.
	grown bool
	// workloads are the names that steps have given.
	workloads []string
	// addresses and services are the names of the public addresses and of the services.
	addresses, services []string
}

func checkSteps(root yamlfile.Node, p plan.Plan) error {
	s := scope{needs: p.Needs, groups: []string{fixtures.NodeGroup, string(selector.Control)}, nodes: nodes(p.Lab)}
	s.addresses, s.services = []string{steps.Standing}, []string{steps.Standing}
	for _, need := range p.Needs {
		if group, ok := strings.CutPrefix(string(need), "group:"); ok {
			s.groups = append(s.groups, group)
		}
	}
	for i, step := range p.Setup {
		if repeat, ok := step.(steps.Repeat); ok {
			if at := slices.IndexFunc(repeat.Steps, func(step steps.Step) bool { return steps.Describe(step).Check }); at >= 0 {
				step = repeat.Steps[at]
			}
		}
		if steps.Describe(step).Check {
			return root.At("setup", i).Errorf("%s is a check, and nothing is judged before the baseline; move it to steps", steps.Word(step))
		}
	}
	return cmp.Or(
		s.value(root.At("setup"), reflect.ValueOf(p.Setup), false),
		s.value(root.At("steps"), reflect.ValueOf(p.Steps), false),
		checkJudged(root.At("steps"), p),
	)
}

// checkRounds refuses checks of noleak that are too few to judge anything.
func checkRounds(at yamlfile.Node, list []steps.Step) error {
	rounds := 0
	for _, step := range list {
		if _, ok := step.(steps.NoLeak); ok {
			rounds++
		}
	}
	if 0 < rounds && rounds < judge.LeastRounds {
		return at.Errorf("steps: noleak compares at least %d rounds of the same work, not %d; put the work and noleak under repeat", judge.LeastRounds, rounds)
	}
	return nil
}

// checkJudged refuses a plan that could only end in the error that nothing was proved.
func checkJudged(at yamlfile.Node, p plan.Plan) error {
	switch index, err := p.Unproved(); {
	case err == nil:
		return nil
	case index < 0:
		return at.Errorf(`steps: %w; add "- converge"`, err)
	default:
		return at.At(index).Errorf(`%w; add "- converge"`, err)
	}
}

func (s *scope) step(at yamlfile.Node, step steps.Step) error {
	word := steps.Word(step)
	at = at.At(word)
	if err := s.value(at, reflect.ValueOf(step), false); err != nil {
		return err
	}
	if err := steps.Validate(step); err != nil {
		if field, ok := errors.AsType[*steps.FieldError](err); ok {
			at = at.At(field.Key)
		}
		return at.Errorf("%s: %w", word, err)
	}
	if about := steps.Describe(step); about.Bound == "node" && !about.Aimed { // its node does not exist yet
		s.grown = true
	}
	switch step := step.(type) {
	case steps.Wait:
		if step.For == 0 {
			return at.Errorf("wait needs a time, as in wait: 5s")
		}
	case steps.AddWorkload:
		err := s.workload(at.At("ip-of"), step.IPOf, steps.LastRemoved)
		if step.Name != "" {
			s.workloads = append(s.workloads, step.Name)
		}
		return err
	case steps.GiveAddress:
		s.addresses = append(s.addresses, step.Name)
	case steps.MoveAddress:
		return known(at.At("name"), "public address", step.Name, s.addresses)
	case steps.TakeAddress:
		return known(at.At("name"), "public address", step.Name, s.addresses)
	case steps.AddService:
		if slices.Contains(s.services, step.Name) {
			return at.At("name").Errorf("there is a service %q already", step.Name)
		}
		s.services = append(s.services, step.Name)
	case steps.SetBackends:
		return known(at.At("name"), "service", step.Name, s.services)
	case steps.RemoveService:
		return known(at.At("name"), "service", step.Name, s.services)
	case steps.RemoveWorkload:
		return s.workload(at.At("name"), step.Name)
	case steps.Renew:
		return s.workload(at.At("name"), step.Name)
	case steps.Migrate:
		return s.workload(at.At("name"), step.Name)
	case steps.RecreateWorkload:
		return s.workload(at.At("name"), step.Name)
	}
	return nil
}

// value checks what was written at a node. Among paths, a selector may name a workload too.
func (s *scope) value(at yamlfile.Node, v reflect.Value, amongPaths bool) error {
	if step, ok := heldStep(v); ok {
		return s.step(at, step)
	}
	if at.Kind() == yamlfile.Null {
		return nil
	}
	switch value := v.Interface().(type) {
	case selector.Hosts:
		return s.hosts(at, value, amongPaths)
	case steps.Workloads:
		return s.selected(at, value)
	case selector.Role:
		return s.roles(at, value)
	case steps.Paths:
		amongPaths = true
	}
	var first error
	switch {
	case v.CanInt() && v.IsZero() && at.Key() != "size":
		// A step takes zero for its default, which for all but a size is something else.
		return at.Errorf("%s must be more than 0; leave it out for the default", at.Key())
	case v.Kind() == reflect.Slice && v.Len() == 0 && amongPaths:
		return at.Errorf("%s: an empty list selects no path; leave it out for all", at.Key())
	case v.Kind() == reflect.Slice:
		for i, item := range at.Items() {
			first = cmp.Or(first, s.value(item, v.Index(i), amongPaths))
		}
	case v.Kind() == reflect.Struct:
		for _, f := range fieldsOf(v) {
			written := at.At(f.key)
			if f.shorthand && at.Kind() != yamlfile.Map {
				written = at
			}
			first = cmp.Or(first, s.value(written, f.value, amongPaths))
		}
	}
	return first
}
