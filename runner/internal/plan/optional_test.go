package plan

import (
	"reflect"
	"slices"
	"testing"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

func TestAPlanRunsWithWhatTheManifestHas(t *testing.T) {
	impl, err := fixtures.Load("vtep") // no OVS, tenants or controller
	if err != nil {
		t.Fatal(err)
	}
	type list = []steps.Step
	var (
		agent, controller = steps.Restart{}, steps.Restart{Service: "controller"}
		ovs, converge     = steps.RestartOVS{}, steps.Converge{}
		all               = []fixtures.Need{"ovs", "tenants", "role:controller"}
	)
	for name, c := range map[string]struct {
		optional []fixtures.Need
		// runs is nil if the plan is to be skipped.
		steps, runs list
		leftOut     []string
	}{
		"a check": {all, list{agent, converge, steps.Isolate{}}, list{agent, converge}, []string{"isolate, because the manifest lacks workloads.tenants"}},
		"a fault, twice": {all, list{ovs, agent, ovs, converge}, list{agent, converge},
			[]string{"restart OVS on target, because the manifest lacks Open vSwitch on the nodes (ovs: true)"}},
		"a part": {all, list{steps.Together{Steps: list{controller, agent}}, converge}, list{agent, converge},
			[]string{"restart controller on role:controller, because the manifest lacks a service with role: controller"}},
		"not optional":      {all[1:], list{agent, ovs, converge}, nil, nil},
		"the only fault":    {all, list{ovs, converge}, nil, nil},
		"the closing check": {all, list{agent, steps.Isolate{}}, nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			got := Plan{Optional: c.optional, Lab: Size{Tenants: 2}, Steps: c.steps}.For(impl)
			if lacking := got.Lacking(impl); (len(lacking) > 0) != (c.runs == nil) {
				t.Fatalf("the manifest lacks %q", lacking)
			}
			if c.runs == nil {
				return
			}
			if !reflect.DeepEqual(got.Steps, c.runs) || !slices.Equal(got.LeftOut, c.leftOut) {
				t.Errorf("it runs %v, and leaves out %q", got.Steps, got.LeftOut)
			}
			if played := got.keep(c.steps); !reflect.DeepEqual(played, c.runs) {
				t.Errorf("a scenario in Go runs %v", played)
			}
		})
	}
}
