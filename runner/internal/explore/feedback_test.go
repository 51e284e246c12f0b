package explore

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// passing is the outcome of a case in whose steps the agent logs what says returns, and makes two changes when it is watched.
func passing(c Case, says func(steps.Step) string) pool.Outcome {
	o := pool.Outcome{Run: reports.Run{Verdict: reports.Pass}, History: &history.History{Steps: []history.Step{{End: 1}}, Checks: []history.Check{{Baseline: true}}}}
	for i, step := range c.Plan().Steps {
		ran := history.Step{Start: time.Duration(i+1) * time.Second}
		if _, watched := step.(steps.ListChanges); watched {
			ran.Changes = []string{"address 10.1.0.1/24 on br0", "link br0 up"}
		}
		o.History.Steps = append(o.History.Steps, ran)
		o.Logs = append(o.Logs, history.LogLine{At: ran.Start, Host: "node-1", Service: "agent", Text: fmt.Appendf(nil, "%d %s", i, says(step))})
	}
	return o
}

func TestALineIsTheSameWhateverItsTimesAndIds(t *testing.T) {
	one := gist([]byte("2024-01-02T10:00:00Z|00042|binding|INFO|Claiming lport 9c1e-dead-beef for 02:ab:00:cd:00:06 10.3.0.4"))
	same := gist([]byte("2025-03-04T11:12:13Z|00007|binding|INFO|Claiming lport face-77aa for 02:77:ef:00:00:01 10.3.0.19"))
	if one != same || one == gist([]byte("2024-01-02T10:00:00Z|00042|binding|INFO|Releasing lport 9c1e for 10.3.0.4")) {
		t.Errorf("the gists are %q and %q", one, same)
	}
}

func TestTheOrderOfEventsIsASign(t *testing.T) {
	signs := func(services ...string) map[sign]bool {
		h := &history.History{Steps: make([]history.Step, 1)}
		for _, service := range services {
			h.Services = append(h.Services, history.ServiceEvent{Host: "node-1", Service: service, What: history.Ready})
		}
		return signsOf(pool.Outcome{History: h}, 0, 1)
	}
	var b feedback
	b.seen = map[sign]int{}
	for _, order := range [][]string{{"ovs", "agent"}, {"ovs", "agent"}, {"agent", "ovs"}} {
		b.note(nil, signs(order...))
	}
	if len(b.leads) != 2 {
		t.Errorf("two orders gave %d leads", len(b.leads))
	}
}

func TestWhatShowedSomethingNewIsPreferredAndEachChangeIsStruckOnce(t *testing.T) {
	s := NewSpace(load(t, "l2pop")[0], nil, plan.Size{}, 1, nil)
	var b feedback
	for _, c := range s.sequences {
		b.learn(c, passing(c, func(step steps.Step) string { return fmt.Sprint("rare is ", steps.Word(step) == "compact-store") }))
	}
	with, points := map[string]int{}, []string{}
	for n := range 100 {
		for _, f := range b.offspring(s.random(n)).(sequence).faults() {
			if with[f.name()]++; f.point != "" {
				points = append(points, f.name()+" "+f.point)
			}
		}
	}
	if with["compact-store"] < 5*max(1, with["kill-store"]) {
		t.Errorf("the fault with a line of its own came %d times, and one without %d", with["compact-store"], with["kill-store"])
	}
	if slices.Sort(points); len(points) != 8 || len(slices.Compact(points)) != 8 || !slices.Contains(points, "crash-amid-start after: address */24 on br0") {
		t.Errorf("of two changes on four occasions it struck %q", points)
	}
}

func TestOffspringAreLegitimate(t *testing.T) {
	spaces := spaces(t)
	rapid.Check(t, func(t *rapid.T) {
		s := spaces.Draw(t, "space")
		var b feedback
		for _, n := range rapid.SliceOfN(numbers, 1, 3).Draw(t, "parents") {
			b.learn(s.Case(n), passing(s.Case(n), steps.Word))
		}
		if c := b.offspring(s.random(numbers.Draw(t, "n"))); c != nil {
			checkLegitimate(t, s, c)
		}
	})
}

func TestOptionsAreVariedUnlessTheyWereTyped(t *testing.T) {
	impl := load(t, "hostsubnet,proxy=off,defect=mtu-kept")[0]
	s, tried := NewSpace(impl, nil, plan.Size{}, 1, nil).Varying(Variations(impl)), ""
	for n := range 200 {
		if p := s.Case(n).Plan(); p.Options != nil {
			if tried += p.ID; fmt.Sprint(p.Options) != "map[members:3]" {
				t.Fatalf("%s has the options %v", p.ID, p.Options)
			}
		}
	}
	if !strings.Contains(tried, "lose-quorum") {
		t.Error("three members never lose their quorum")
	}
	varied := s.variations[0].empty(smallestLab()).closed()
	if p := shrink(varied, 1, asking(func(Case) bool { return true }, func(Case) {})).Plan(); p.Options != nil {
		t.Errorf("a bug that needs no option was left with %v", p.Options)
	}
}
