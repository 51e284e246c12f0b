package explore

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/scenariofile"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

var examples = []plan.Plan{
	{ID: "a/held", Steps: []steps.Step{steps.Stop{}, steps.Start{}, steps.Match{IfListed: true}, steps.Converge{}, steps.AddWorkload{}, steps.Converge{}}},
	{ID: "a/removal", Steps: []steps.Step{steps.RemoveWorkload{}, steps.Converge{}}},
	{ID: "a/tenants", Lab: plan.Size{Tenants: 2}, Steps: []steps.Step{steps.RestartOVS{}, steps.Converge{}, steps.Isolate{}}},
}

func load(t testing.TB, names ...string) (impls []*fixtures.Implementation) {
	for _, name := range names {
		impl, err := fixtures.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		impls = append(impls, impl)
	}
	return impls
}

func spaces(t testing.TB) *rapid.Generator[*Space] {
	impls := load(t, "hostsubnet", "l2pop", "ovn", "ovn-ha", "neutron", "cni")
	variations := map[*fixtures.Implementation][]Variation{impls[1]: Variations(impls[1]), impls[0]: Variations(impls[0])}
	return rapid.Custom(func(t *rapid.T) *Space {
		fixed := rapid.SampledFrom([]plan.Size{{}, {}, {Nodes: 2}, {Nodes: 6}, {Workloads: 1}}).Draw(t, "fixed")
		scenarios := examples[:rapid.IntRange(0, len(examples)).Draw(t, "scenarios")]
		impl := rapid.SampledFrom(impls).Draw(t, "impl")
		return NewSpace(impl, scenarios, fixed, rapid.Int64().Draw(t, "seed"), nil).Varying(variations[impl])
	})
}

var numbers = rapid.IntRange(0, 500)

func TestOneSeedGivesOnePlan(t *testing.T) {
	spaces := spaces(t)
	rapid.Check(t, func(t *rapid.T) {
		one, n := spaces.Draw(t, "space"), numbers.Draw(t, "n")
		one.Case(numbers.Draw(t, "asked for before")).smaller()
		var variations []Variation
		other := NewSpace(one.impl, one.scenarios, one.fixed, one.seed, nil)
		for _, v := range one.variations {
			variations = append(variations, Variation{v.impl, v.options})
		}
		other.Varying(variations)
		if a, b := one.Case(n).Plan(), other.Case(n).Plan(); !reflect.DeepEqual(a, b) {
			t.Fatalf("%+v\nand then\n%+v", a, b)
		}
	})
}

func TestAnotherSeedGivesOtherPlans(t *testing.T) {
	impl := load(t, "l2pop")[0]
	for _, n := range []int{0, 300} {
		if a, b := NewSpace(impl, nil, plan.Size{}, 1, nil).Case(n), NewSpace(impl, nil, plan.Size{}, 2, nil).Case(n); fingerprint(a) == fingerprint(b) {
			t.Errorf("both seeds give %s as plan %d", a.Plan().ID, n)
		}
	}
}

// holds tells from a step alone, and not from its kind, whether it must be healed.
func holds(step steps.Step) bool {
	switch s := step.(type) {
	case steps.Stop, steps.Pause, steps.Blackhole, steps.Partition, steps.Refuse, steps.Flap, steps.LosePackets, steps.PowerOff, steps.FillDisk, steps.BreakConfig:
		return true
	case steps.Kill:
		return s.KeepDown
	}
	return false
}

func checkLegitimate(t *rapid.T, s *Space, c Case) {
	p := c.Plan()
	if generated, ok := c.(sequence); ok {
		s = generated.space
	}
	if lacking := p.Lacking(s.impl); lacking != nil {
		t.Fatalf("%s needs %q", p.ID, lacking)
	}
	layout := p.Lab.Layout
	if s.fixed.Nodes > 0 && len(layout) != s.fixed.Nodes || s.fixed.Workloads > 0 && slices.Max(layout) != s.fixed.Workloads {
		t.Fatalf("the layout %v is not the %+v asked for", layout, s.fixed)
	}
	held, unjudged := 0, false
	for i, step := range p.Steps {
		if err := steps.Validate(step); err != nil {
			t.Fatalf("%s, step %d: %v", p.ID, i, err)
		}
		switch step.(type) {
		case steps.Start, steps.MendConfig:
			held--
		case steps.Heal:
			if held == 0 {
				t.Fatalf("%s heals at step %d, where no fault is active", p.ID, i)
			}
			held = 0
		case steps.Converge, steps.Hitless:
			if held != 0 {
				t.Fatalf("%s is judged at step %d, before it is healed", p.ID, i)
			}
			unjudged = false
		}
		if holds(step) {
			held++
		}
		unjudged = unjudged || steps.Describe(step).Bound != ""
	}
	if unjudged || c.Faults() == 0 {
		t.Fatalf("%s has no fault, or ends with one that no packets judge", p.ID)
	}
}

func TestEveryPlanIsHealedJudgedAndFitForAFile(t *testing.T) {
	spaces, file := spaces(t), filepath.Join(t.TempDir(), "plan.yaml")
	rapid.Check(t, func(t *rapid.T) {
		s := spaces.Draw(t, "space")
		c := s.Case(numbers.Draw(t, "n"))
		checkLegitimate(t, s, c)
		through, rest := c.split(rapid.IntRange(0, len(c.Plan().Steps)-1).Draw(t, "failing step"))
		if checkLegitimate(t, s, through); rest != nil {
			checkLegitimate(t, s, rest)
		}

		text, err := (&Finding{Case: c}).Scenario()
		if err == nil {
			err = os.WriteFile(file, text, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
		if read, err := scenariofile.Read(file); err != nil || !reflect.DeepEqual(read.Steps, c.Plan().Steps) {
			t.Fatalf("%v, reading\n%s", err, text)
		}
	})
}

func TestANewMACIsAnnouncedOnlyWhileEveryNodeCanHearIt(t *testing.T) {
	s := NewSpace(load(t, "ovn")[0], nil, plan.Size{}, 1, nil)
	for before, want := range map[string]bool{"add-workload": true, "partition-underlay": false, "pause-agent": false, "stop-vswitchd": false} {
		m := newSketch(plan.Size{Layout: []int{2, 2, 2}, Target: "node-1"})
		if !m.apply(fault{move: s.move(before), on: selector.Peer}) {
			t.Fatalf("%s cannot be done", before)
		}
		if got := m.apply(fault{move: s.move("reuse-address"), on: selector.Target}); got != want {
			t.Errorf("after %s on another node, reuse-address is legitimate: %t", before, got)
		}
	}
}

func TestEverySupportedFaultIsTriedBeforeAnyRandomPlan(t *testing.T) {
	for _, impl := range load(t, "hostsubnet", "l2pop", "ovn", "ovn-ha", "neutron", "cni") {
		s := NewSpace(impl, nil, plan.Size{}, 1, nil)
		for _, k := range s.moves {
			alone := func(r round) bool { return len(r.faults) == 1 && r.faults[0].move == k }
			if !slices.ContainsFunc(s.sequences, func(c sequence) bool { return slices.ContainsFunc(c.rounds, alone) }) {
				t.Errorf("%s: %s is never tried by itself", impl, k.Name)
			}
		}
	}
}

func TestVariantsCoverTheConditionsThatAScenarioCanBear(t *testing.T) {
	layouts, waits := map[string][][]int{}, map[string]bool{}
	for _, v := range NewSpace(load(t, "l2pop")[0], examples, plan.Size{}, 1, nil).variants {
		p := v.Plan()
		layouts[p.ID] = append(layouts[p.ID], p.Lab.Layout)
		waits[p.ID] = waits[p.ID] || slices.Contains(p.Steps, steps.Step(steps.Wait{For: time.Second}))
	}
	emptyTarget := func(layout []int) bool { return layout[0] == 0 }
	if !slices.ContainsFunc(layouts["a/held"], emptyTarget) || !waits["a/held"] {
		t.Errorf("a/held gets no empty target or no longer hold: %v", layouts["a/held"])
	}
	if slices.ContainsFunc(layouts["a/removal"], emptyTarget) {
		t.Error("a/removal is to remove a workload from a node that has none")
	}
	if slices.ContainsFunc(layouts["a/tenants"], func(layout []int) bool { return slices.Min(layout) < 2 }) {
		t.Errorf("a/tenants gets a node with one tenant: %v", layouts["a/tenants"])
	}
}
