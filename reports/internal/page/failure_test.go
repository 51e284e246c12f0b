package page

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/result"
)

const second = time.Second

// twoRestarts has one path, which each of two steps excuses, and whose probes were lost in the given periods.
func twoRestarts(lost ...period) *history.History {
	h := &history.History{
		Lab:       history.Lab{Period: 10 * time.Millisecond},
		Endpoints: []history.Endpoint{{Name: "w1", Node: "node-1"}, {Name: "w2", Node: "node-2"}, {Name: "w3", Node: "node-3"}},
		Paths:     []history.Path{{From: 0, To: 1, Kind: history.UDP}},
		Steps: []history.Step{
			{Text: "build the lab", End: second},
			{Index: 1, Text: "restart", Start: 2 * second, Acted: 2 * second, End: 3 * second},
			{Index: 2, Text: "restart", Start: 4 * second, Acted: 4 * second, End: 5 * second},
			{Index: 3, Text: "check", Start: 5 * second, End: 9 * second},
		},
		Checks:  []history.Check{{Step: 3, Invariant: history.Converge, Since: 2 * second, Clock: 4 * second, End: 9 * second, Bound: 3 * second}},
		Excuses: []history.Excuse{{Step: 1, Paths: []int{0}, From: 2 * second}, {Step: 2, Paths: []int{0}, From: 4 * second}},
	}
	var at time.Duration
	for _, p := range lost {
		h.Paths[0].Spans = append(h.Paths[0].Spans,
			history.Span{Fate: history.Delivered, First: at, Last: p.from - h.Lab.Period}, history.Span{Fate: history.Lost, First: p.from, Last: p.to - h.Lab.Period})
		at = p.to
	}
	h.Paths[0].Spans = append(h.Paths[0].Spans, history.Span{Fate: history.Delivered, First: at, Last: 9 * second})
	return h
}

func failed(invariant history.Invariant, boundMS float64) *result.Run {
	check := result.Check{Step: 3, Invariant: invariant, After: "restart", Verdict: result.Fail, Times: result.Times{BoundMS: boundMS}}
	return &result.Run{Verdict: result.Fail, Invariant: invariant, Checks: []result.Check{check}}
}

func withHitless(h *history.History) *history.History {
	h.Checks = append(h.Checks, history.Check{Step: 3, Invariant: history.Hitless, Since: 2 * second, Clock: 4 * second, End: 9 * second})
	return h
}

func TestAFailureIsFoundWhereItBegan(t *testing.T) {
	unexcused := twoRestarts(period{2 * second, 3 * second}, period{7 * second, 8 * second})
	unexcused.Excuses = []history.Excuse{{Step: 1, Paths: []int{0}, From: 2 * second, Until: 4 * second}}
	looped := twoRestarts()
	looped.Paths = append(looped.Paths, history.Path{Kind: history.Broadcast})
	looped.Duplicates = []history.Sighting{{At: 3 * second, Path: 1, Receiver: 2}, {At: 3 * second, Path: 99}}
	flawed := twoRestarts()
	flawed.Flaws = []history.Flaw{{At: 3 * second, Damage: history.Changed}, {At: 8 * second, Damage: history.Repeated}}
	intact := failed(history.Converge, 3000)
	intact.Invariant = history.Intact
	stuck := twoRestarts()
	stuck.Steps[2].Problem = &history.Problem{Text: "no such service"}

	for name, c := range map[string]struct {
		h    *history.History
		run  *result.Run
		want string
	}{
		"the bound": {twoRestarts(period{4 * second, 9 * second}), failed(history.Converge, 3000),
			"2: the bound ran out at 7.000s [{w1 on node-1 w2 on node-2 [udp]}]"},
		"a tighter bound": {twoRestarts(period{4 * second, 6 * second}), failed(history.Converge, 1000),
			"2: the bound ran out at 5.000s [{w1 on node-1 w2 on node-2 [udp]}]"},
		"a relapse": {twoRestarts(period{4 * second, 5 * second}, period{8 * second, 9 * second}), failed(history.Converge, 3000),
			"2: paths were last lost at 8.000s [{w1 on node-1 w2 on node-2 [udp]}]"},
		"the first gap that is too long": {
			withHitless(twoRestarts(period{second, second + 50*time.Millisecond}, period{2 * second, 3 * second}, period{4 * second, 8 * second})),
			failed(history.Hitless, 100), "1: the gap began at 2.000s and lasted until 3.000s [{w1 on node-1 w2 on node-2 [udp]}]"},
		"a gap that no check asked about": {unexcused, failed(history.Hitless, 100),
			"2: the gap began at 7.000s and lasted until 8.000s [{w1 on node-1 w2 on node-2 [udp]}]"},
		"a loop": {looped, &result.Run{Verdict: result.Known, Invariant: history.NoLoop},
			"1: first seen at 3.000s [{w1 on node-1 w3 on node-3 [a broadcast arrived more than once]}]"},
		"a flaw past the bound": {flawed, intact, "2: first seen at 8.000s [{w1 on node-1 w2 on node-2 [udp arrived more than once]}]"},
		"a step":                {stuck, &result.Run{Verdict: result.Error}, "2: the step ended at 5.000s []"},
	} {
		states := newPathStates(c.h, c.run)
		f := locate(states, c.run, nil)
		if got := fmt.Sprint(f.Step, ": ", f.When, " ", f.Pairs); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
		rows := slices.DeleteFunc(actsOf(states, c.run, f), func(a act) bool { return a.Verdict == "" || !wrong(a.Verdict) })
		if len(rows) != 1 {
			t.Errorf("%s: the rows that went wrong are %+v", name, rows)
		}
	}
}

func TestAnExcuseSaysWhatBecameOfIt(t *testing.T) {
	passed, firm := twoRestarts(), withHitless(twoRestarts())
	passed.Excuses[0].Until, firm.Excuses[0].Firm, firm.Excuses[0].Until = 9*second, true, 3*second
	for want, x := range map[string]*excuses{
		"until 9.000s, when step 3 had seen them work": newExcuses(passed, &result.Run{}, 9*second),
		"until the end of the run":                     newExcuses(twoRestarts(), &result.Run{}, 9*second),
		"until the bound ran out at 7.000s":            newExcuses(twoRestarts(), failed(history.Converge, 3000), 9*second),
		"withdrawn by the check of hitless":            newExcuses(withHitless(twoRestarts()), &result.Run{}, 9*second),
		"the fault itself cuts them; until 3.000s":     newExcuses(firm, &result.Run{}, 9*second),
	} {
		acts := x.acts(1)
		if len(acts) != 1 || acts[0].Remark != want || acts[0].From != 2000 || x.covers(0, 2500*time.Millisecond) == acts[0].Withdrawn {
			t.Errorf("want %q, got %+v", want, acts)
		}
	}
}

func TestALossIsDrawnOnceAndAsExcusedOnlyWhileItIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		moment := rapid.Map(rapid.IntRange(1, 80), func(n int) time.Duration { return time.Duration(n) * 100 * time.Millisecond })
		h := twoRestarts(period{second / 10, 9 * second})
		h.Excuses = nil
		for _, from := range rapid.SliceOfN(moment, 0, 5).Draw(t, "starts") {
			h.Excuses = append(h.Excuses, history.Excuse{Step: 1, Paths: []int{0}, From: from, Until: from + moment.Draw(t, "length")/4})
		}
		at := moment.Draw(t, "at")
		p := pointAt(series(newPathStates(h, &result.Run{}).intervals(0), 1000), at)
		if p[down]+p[excused] != 1 || (p[excused] == 1) != (h.Expected(0, at) == history.Excused) {
			t.Fatalf("at %s the path is %s, and the point is %v", at, h.Expected(0, at), p)
		}
	})
}

func TestAPathInRotationIsNotDrawnUpBetweenAFaultAndItsLostProbe(t *testing.T) {
	h := twoRestarts(period{8 * second, 9 * second})
	h.Paths[0].Spans[0].Last = second
	points := series(newPathStates(h, failed(history.Converge, 3000)).intervals(0), 100)
	for at, want := range map[time.Duration][3]int{3 * second: {}, 5 * second: {2: 1}, 7 * second: {1: 1}, 8 * second: {0: 1}} {
		if p := pointAt(points, at); [3]int{p[down], p[unsure], p[excused]} != want {
			t.Errorf("at %s the point is %v", at, p)
		}
	}
}

func TestASampleThatOnceArrivedDoesNotHideThatAPairIsDown(t *testing.T) {
	h := twoRestarts(period{4 * second, 9 * second})
	h.Paths = append(h.Paths,
		history.Path{To: 1, Kind: history.Bulk, Spans: []history.Span{{Fate: history.Delivered, First: second, Last: second}}},
		history.Path{To: 2, Kind: history.Bulk, Spans: []history.Span{{Fate: history.Lost, First: 6 * second, Last: 9 * second}}})
	states := newPathStates(h, failed(history.Converge, 3000))
	for _, paths := range [][]int{{0, 1}, {2}} {
		if p := pointAt(series(states.intervals(paths...), 100), 8*second); p[expected] != 1 || p[down] != 1 {
			t.Errorf("of the paths %v the point is %v", paths, p)
		}
	}
}

func TestAServiceThatWasGivenUpIsShownAtItsPanic(t *testing.T) {
	h := twoRestarts()
	h.Steps[2].Problem = &history.Problem{Text: "agent on node-1 hit its limit of starts"}
	h.Services = []history.ServiceEvent{{At: 4500 * time.Millisecond, Host: "node-1", Service: "agent", What: history.Exited, Uncaught: "panic: nil map"}}
	run := &result.Run{Verdict: result.Fail, Reason: h.Steps[2].Problem.Text, Details: []string{"its last lines:", "\twatch.go:88"}}
	lines := []history.LogLine{{At: 4400 * time.Millisecond, Host: "node-1", Service: "agent", Text: []byte("\twatch.go:88")}}
	crashes := crashesOf(h, run, lines)
	got := fmt.Sprint(locate(newPathStates(h, run), run, crashes).When, withoutTail(run.Details, crashes, lines))
	if got != "the service ended at 4.500s[its last lines:]" {
		t.Error(got)
	}
}

func TestACrashIsQuotedFromItsOwnFirstLine(t *testing.T) {
	stack := strings.Repeat("\nmain.watch()\n\twatch.go:88", 100)
	for name, c := range map[string]struct{ log, uncaught, first, last string }{
		"Go":      {"error: a decoy\npanic: nil map" + stack, "panic: nil map", "panic: nil map", "main.watch()"},
		"Python":  {"Traceback:\n  old\nKeyError: 1\nup\nTraceback:\n  File a\n    x()\nKeyError: 1", "KeyError: 1", "Traceback:", "KeyError: 1"},
		"deep":    {"Traceback:" + strings.Repeat("\n  File a", 100) + "\nKeyError: 1", "KeyError: 1", "  File a", "KeyError: 1"},
		"cut log": {"one line", "panic: nil map", "panic: nil map", "one line"},
		"signal":  {"starting\nabout to fail", "", "starting", "about to fail"},
	} {
		h := &history.History{Services: []history.ServiceEvent{
			{At: second, Host: "node-1", Service: "agent", What: history.Stopped},
			{At: 3 * second, Host: "node-1", Service: "agent", What: history.Exited, Uncaught: c.uncaught},
			{At: 3 * second, Host: "node-2", Service: "agent", What: history.Exited},
		}}
		line := func(at time.Duration, text string) history.LogLine {
			return history.LogLine{At: at, Host: "node-1", Service: "agent", Text: []byte(text)}
		}
		lines := []history.LogLine{line(second/2, "an earlier process")}
		for text := range strings.SplitSeq(c.log, "\n") {
			lines = append(lines, line(2*second, text))
		}
		crashes := crashesOf(h, &result.Run{Reason: "agent on node-1 died"}, append(lines, line(4*second, "the next process")))
		if len(crashes) != 1 || crashes[0].Lines[0] != c.first || crashes[0].Lines[len(crashes[0].Lines)-1] != c.last {
			t.Errorf("%s: %+v", name, crashes)
		}
	}
}
