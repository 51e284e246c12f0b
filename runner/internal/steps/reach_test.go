package steps

import (
	"flag"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still choose another
	os.Exit(m.Run())
}

func TestWhatAPlanExcusesAtItsEnd(t *testing.T) {
	// Each letter stands for a path: within node-1, out of it, into it, and between two others.
	paths := map[rune]int{'l': pathOf(1, 1), 'o': pathOf(1, 2), 'i': pathOf(2, 1), 'b': pathOf(2, 3)}
	cutOff := Blackhole{Network: Management}
	for name, c := range map[string]struct {
		plan    []Step
		excused string
	}{
		"a fault of a node":                  {[]Step{RestartOVS{}}, "ilo"},
		"a command on another":               {[]Step{Command{On: "node-3", Run: "x"}}, "b"},
		"its underlay":                       {[]Step{Flap{For: time.Second}}, "io"},
		"its management network":             {[]Step{cutOff, Heal{}}, ""},
		"the control plane":                  {[]Step{Stop{Service: "store"}, Reboot{On: selector.Control}, CompactStore{}, DropConnections{}}, ""},
		"a host with no part":                {[]Step{PowerOff{On: "monitor"}}, ""},
		"a workload that comes, and goes":    {[]Step{AddWorkload{}, AddWorkload{On: "node-3"}, Churn{}}, ""},
		"a check ends it":                    {[]Step{RestartOVS{}, Converge{}}, ""},
		"only for the paths that it sees":    {[]Step{RestartOVS{}, Converge{Paths: Paths{Touching: "node-2"}}}, "l"},
		"also while the agent is stopped":    {[]Step{Stop{}, Converge{}}, ""},
		"but not while the switch is":        {[]Step{Stop{Service: "vswitchd"}, Converge{}}, "ilo"},
		"nor across a cut":                   {[]Step{Blackhole{}, Converge{}}, "io"},
		"a heal has the reach of its faults": {[]Step{Stop{}, Converge{}, Heal{}}, "ilo"},
		"what changed during a cut":          {[]Step{cutOff, Restart{}, Converge{}, Heal{}}, "ilo"},
		"and not what changed elsewhere":     {[]Step{cutOff, Restart{On: "node-3"}, Converge{}, Heal{}}, ""},
	} {
		r := newDryRun().perform(c.plan...)
		var excused []rune
		for letter, path := range paths {
			if r.Expected(path, r.now) == history.Excused {
				excused = append(excused, letter)
			}
		}
		if slices.Sort(excused); string(excused) != c.excused {
			t.Errorf("%s excuses %q, not %q", name, string(excused), c.excused)
		}
	}
}

func TestANewWorkloadMayWaitOnlyForWhatItDependsOn(t *testing.T) {
	for fault, waiting := range map[Step]int{
		Stop{Service: "store"}: 12, Stop{}: 12, Stop{On: "node-2"}: 4, Blackhole{On: "node-2", Network: Management}: 4,
		PowerOff{On: "monitor"}: 0, Blackhole{On: selector.Control}: 0,
	} {
		r := newDryRun().perform(fault, AddWorkload{}, Converge{})
		if got := len(r.Checks[1].Ignored); got != waiting {
			t.Errorf("%#v leaves %d paths unjudged, not %d", fault, got, waiting)
		}
		if _, owed := r.model.Owed(); owed != (waiting > 0) {
			t.Errorf("%#v: owed is %t", fault, owed)
		}
	}
}

func TestAStepElsewhereGivesNoMoreTime(t *testing.T) {
	for later, want := range map[Step]reports.Verdict{
		AddWorkload{}: reports.Fail, Kill{On: "node-3"}: reports.Fail, Kill{}: reports.Pass, Kill{Service: "store"}: reports.Pass,
	} {
		r := newDryRun()
		r.outages = []outage{{pathOf(1, 2), r.now + 3*tick, r.now + 8*time.Second}}
		if found := r.perform(DeleteFlows{}, Wait{For: 8 * time.Second}, later, Converge{}).finish(); found.Verdict != want {
			t.Errorf("an outage of 8s before %#v is %s: %s", later, found.Verdict, found.Reason)
		}
	}
}

// anyStep draws from the whole vocabulary, so that a new step is covered as soon as it is defined.
func anyStep(t *rapid.T) Step {
	hosts := rapid.SampledFrom([]selector.Hosts{"node-1", "node-2", "node-3", selector.Nodes, selector.Control, "monitor"})
	node := rapid.SampledFrom([]selector.Hosts{"node-1", "node-2", "node-3"}).Draw(t, "node")
	usual := []Step{
		Heal{}, Converge{}, Converge{Paths: Paths{Touching: node}}, Wait{For: 2 * time.Second}, AddWorkload{On: node}, RemoveWorkload{On: node},
	}
	entry := rapid.SampledFrom(Vocabulary()).Draw(t, "entry")
	if about := entry.Zero.about(); about.Bound == "" || about.Reach == model.Nothing || rapid.Bool().Draw(t, "usual") {
		return rapid.SampledFrom(usual).Draw(t, "step")
	}
	step := reflect.New(reflect.TypeOf(entry.Zero)).Elem()
	for name, value := range map[string]reflect.Value{
		"On":      reflect.ValueOf(hosts.Draw(t, "on")),
		"For":     reflect.ValueOf(rapid.SampledFrom([]time.Duration{0, time.Second}).Draw(t, "for")),
		"Network": reflect.ValueOf(rapid.SampledFrom([]Network{Underlay, Management}).Draw(t, "network")),
		"Service": reflect.ValueOf(rapid.SampledFrom([]selector.Role{"", "vswitchd", "ovsdb"}).Draw(t, "service")),
		"Undo":    reflect.ValueOf("undo"),
	} {
		if field := step.FieldByName(name); field.IsValid() {
			field.Set(value)
		}
	}
	return step.Interface().(Step)
}

func anyPlan(t *rapid.T) []Step {
	return append(rapid.SliceOfN(rapid.Custom(anyStep), 1, 10).Draw(t, "plan"), Converge{})
}

func TestEveryPathHasAnExpectationAndOnlyAStepExcusesIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plan := anyPlan(t)
		r := newDryRun().perform(plan...)
		r.finish()
		for index, p := range r.Paths {
			// reached is when the first step began that may disturb the path, by the manual's table.
			reached := forEver
			for i, step := range slices.Backward(plan) {
				about, path := step.about(), r.path(index)
				touches := about.Aimed && slices.ContainsFunc(r.pick(about.On), func(id string) bool { return id == path.From.Node || id == path.To.Node })
				if own := r.Steps[i+1]; touches && (about.Reach == model.OfHost || about.Reach == model.OfUnderlay && path.From.Node != path.To.Node) {
					if reached = own.Start; p.OpenAt(own.Acted) && r.Expected(index, own.Acted) != history.Excused {
						t.Fatalf("%q does not excuse %+v", own.Text, path)
					}
				}
			}
			for at := max(p.Opened, r.Segments[0].From); at < r.End.At && p.OpenAt(at); at += 20 * tick {
				isNew := p.Opened > r.Segments[0].From
				if got := r.Expected(index, at); got != history.Up && (got != history.Excused || at < reached && !isNew) {
					t.Fatalf("%+v is %q at %s", r.path(index), got, at)
				}
			}
		}
	})
}

func TestEveryExcuseEndsAndACorrectNetworkPasses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newDryRun().perform(anyPlan(t)...)
		if found := r.finish(); found.Verdict != reports.Pass {
			t.Fatalf("%s: %s", found.Verdict, found.Reason)
		}
		for _, excuse := range r.Excuses {
			spans := func(s history.Segment) bool { return excuse.From < s.From && s.From < excuse.Until }
			if excuse.Until == 0 || slices.ContainsFunc(r.Segments, spans) {
				t.Fatalf("%+v does not end in its segment", excuse)
			}
		}
	})
}

func TestAnOutageAnywhereOutsideAnExcuseFails(t *testing.T) {
	judged := 0
	rapid.Check(t, func(t *rapid.T) {
		plan := anyPlan(t)
		clean := newDryRun().perform(plan...)
		clean.finish()
		for range 5 {
			from := time.Duration(rapid.IntRange(int(clean.Segments[0].From/tick), int(clean.End.At/tick)).Draw(t, "from")) * tick
			o := outage{rapid.IntRange(0, len(clean.Paths)-1).Draw(t, "path"), from, from + 15*tick}
			r := newDryRun(o).perform(plan...)
			found, unexcused := r.finish(), o.to < r.End.At
			for at := o.from; at <= o.to; at += tick {
				unexcused = unexcused && r.Paths[o.path].OpenAt(at) && r.Expected(o.path, at) == history.Up
			}
			if !unexcused {
				continue
			}
			if judged++; found.Verdict != reports.Fail || !slices.Equal(found.Broken, []int{o.path}) {
				t.Fatalf("%+v is %s: %s", o, found.Verdict, found.Reason)
			}
		}
	})
	if judged < 100 {
		t.Errorf("only %d outages fell outside an excuse", judged)
	}
}
