package steps

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/runner/internal/selector"
)

func TestTurnsFollowTheManifestAndBeginWithTheTarget(t *testing.T) {
	var hosts []selector.Host
	for _, id := range []string{"control-1", "control-2", "node-1", "node-2", "node-3", "gateway"} {
		group, _, _ := strings.Cut(id, "-")
		hosts = append(hosts, selector.Host{ID: id, Group: group})
	}
	upgrade, add := Steps{Upgrade{}}, Steps{AddWorkload{}}
	for want, c := range map[string]struct {
		step  Rolling
		order []string
	}{
		"node-2 node-1 node-3 gateway control-1 control-2":       {Rolling{Steps: upgrade}, []string{"node", "gateway", "control"}},
		"control-2 * control-1 gateway * node-2 * node-3 node-1": {Rolling{Steps: upgrade, Midway: add, Reverse: true}, []string{"node", "gateway", "control"}},
		"control-1 * control-2 node-2 * node-1 node-3 gateway":   {Rolling{Steps: upgrade, Midway: add}, []string{"control", "node", "gateway"}},
	} {
		var got []string
		for _, turn := range c.step.turns(hosts, c.order, "node-2") {
			wantSteps := Steps{Upgrade{On: selector.Hosts(turn.Host)}, Converge{}}
			if turn.Host == "" {
				turn.Host, wantSteps = "*", Steps{AddWorkload{}, Converge{}}
			}
			if got = append(got, turn.Host); !reflect.DeepEqual(turn.Steps, wantSteps) {
				t.Errorf("the turn of %s is %#v", turn.Host, turn.Steps)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestATurnAimsItsStepsAndEndsInACheckOfPackets(t *testing.T) {
	for _, c := range []struct{ steps, want Steps }{
		{Steps{Kill{}, AddWorkload{On: "peer"}, Hitless{}, Match{}}, Steps{Kill{On: "h"}, AddWorkload{On: "peer"}, Hitless{}, Match{}}},
		{Steps{Stop{}, Converge{}, Heal{}}, Steps{Stop{On: "h"}, Converge{}, Heal{On: "h"}, Converge{}}},
		{Steps{Together{Steps: Steps{Kill{}, RestartOVS{}}}}, Steps{Together{Steps: Steps{Kill{On: "h"}, RestartOVS{On: "h"}}}, Converge{}}},
	} {
		if got := (Rolling{Steps: c.steps}).turns([]selector.Host{{ID: "h"}}, nil, "")[0].Steps; !reflect.DeepEqual(got, c.want) {
			t.Errorf("got %#v, want %#v", got, c.want)
		}
	}
}

func TestWhatARollingCannotHold(t *testing.T) {
	kill := Steps{Kill{}}
	for _, c := range []struct {
		step Step
		key  string
	}{
		{Rolling{}, "steps"}, {Rolling{Steps: Steps{Converge{}}}, "steps"}, {Rolling{Steps: Steps{Kill{}, Rolling{Steps: kill}}}, "steps"},
		{Rolling{Steps: kill, Midway: Steps{Repeat{Times: 2, Steps: kill}}}, "midway"}, {Rolling{Steps: Steps{Churn{Rounds: 101}}}, "rounds"},
		{Together{Steps: Steps{Kill{}, Rolling{Steps: kill}}}, "steps"},
	} {
		if bad, ok := errors.AsType[*FieldError](Validate(c.step)); !ok || bad.Key != c.key {
			t.Errorf("%#v: got %v, want an error of %s", c.step, bad, c.key)
		}
	}
}
