package failures

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
)

const (
	second = time.Second
	period = 10 * time.Millisecond
	end    = 30 * second
)

// The paths of a made-up run.
const (
	intoTarget = iota
	bystander
)

// madeUp is a run that stops the target's agent at 2s and starts it at 4s, and is checked until 12s. Nothing goes wrong in it.
func madeUp() *history.History {
	h := &history.History{
		Lab:       history.Lab{Period: period, Budget: history.DefaultBudget, Conditions: history.Conditions{Nodes: 3, Target: "node-1"}},
		Endpoints: []history.Endpoint{{Name: "w1", Node: "node-1"}, {Name: "w2", Node: "node-2"}, {Name: "w3", Node: "node-3"}},
		Paths:     []history.Path{intoTarget: {From: 1, To: 0, Kind: history.UDP}, bystander: {From: 1, To: 2, Kind: history.UDP}},
		Steps: []history.Step{
			{Name: "lab", Text: "build the lab", End: second},
			{Index: 1, Name: "stop", Text: "stop it", Hosts: []string{"node-1"}, Start: 2 * second, Acted: 2 * second, End: 3 * second},
			{Index: 2, Name: "start", Text: "start it", Hosts: []string{"node-1"}, Start: 4 * second, Acted: 4 * second, End: 5 * second},
			{Index: 3, Name: "converge", Text: "check", Start: 5 * second, End: 12 * second},
		},
		Checks: []history.Check{
			{Invariant: history.Converge, Baseline: true, Clock: second / 10, End: second, Bound: 5 * second},
			{Step: 3, Invariant: history.Converge, Since: 2 * second, Clock: 4 * second, Cause: "start it", End: 12 * second, Bound: 5 * second},
		},
		Segments: []history.Segment{{From: second}},
		Excuses:  []history.Excuse{{Step: 1, Paths: []int{intoTarget}, From: 2 * second, Until: 12 * second}},
		End:      &history.End{At: 12 * second},
	}
	down(h, intoTarget)
	down(h, bystander)
	return h
}

// down makes a path lose its probes between each two of some moments.
func down(h *history.History, path int, moments ...time.Duration) {
	h.Paths[path].Spans = nil
	moments = slices.Concat([]time.Duration{period}, moments, []time.Duration{end})
	for i := 1; i < len(moments) && moments[i-1] < end; i++ {
		span := history.Span{Fate: history.Delivered, First: moments[i-1], Arrived: moments[i-1], Last: moments[i] - period, Probes: 100}
		if i%2 == 0 {
			span.Fate, span.Arrived = history.Lost, 0
		}
		h.Paths[path].Spans = append(h.Paths[path].Spans, span)
	}
}

func hitless(h *history.History) {
	c := h.Checks[1]
	c.Invariant, c.Bound = history.Hitless, history.DefaultBudget
	h.Checks = append(h.Checks, c)
}

func crash(h *history.History, at time.Duration, host, of string) {
	h.Services = append(h.Services, history.ServiceEvent{At: at, Host: host, Service: "agent", What: history.Exited, Detail: "exited with status 2", Uncaught: of},
		history.ServiceEvent{At: at + period, Host: host, Service: "agent", What: history.Ready})
}

// match adds a check that finds so many routes to workloads that have gone.
func match(h *history.History, routes int) {
	step := history.Step{Index: len(h.Steps), Name: "match", Start: h.End.At, End: h.End.At + second}
	c := h.Checks[1]
	c.Invariant, c.Stateless, c.Step, c.End = history.Match, true, step.Index, step.End
	host := history.HostState{ID: "node-1"}
	for n := range routes {
		address := fmt.Sprint("10.0.0.", n+1)
		c.Gone = append(c.Gone, history.Departed{Workload: fmt.Sprint("old", n), Node: "node-2", Addresses: []string{address}})
		host.Routes = append(host.Routes, history.Route{To: address + "/32", Link: "eth0"})
	}
	h.Steps, h.Checks, h.End.At = append(h.Steps, step), append(h.Checks, c), step.End
	h.Snapshots = append(h.Snapshots, history.Snapshot{At: step.End, Step: step.Index, Hosts: []history.HostState{host, {ID: "node-2"}}})
}

func judged(h *history.History) (run reports.Run) {
	judge.New(h).Fill(&run)
	Fill(&run, h)
	return run
}

func TestWhatHidesBehindTheFirstFailureIsFound(t *testing.T) {
	for name, c := range map[string]struct {
		build func(*history.History)
		want  string
	}{
		"nothing": {func(*history.History) {}, ""},
		"one bug": {func(h *history.History) { down(h, intoTarget, 2*second, end) }, "converge at start to target"},
		"more paths": {func(h *history.History) {
			down(h, intoTarget, 2*second, end)
			down(h, bystander, 3*second, end)
		}, "converge at start to others to target"},
		"paths with a later deadline": {func(h *history.History) {
			h.Checks[1].Earlier = []history.Deadline{{Paths: []int{intoTarget}, Clock: 2 * second, Cause: "stop it", Bound: 5 * second}}
			h.Excuses = append(h.Excuses, history.Excuse{Step: 2, Paths: []int{bystander}, From: 4 * second})
			down(h, intoTarget, 2*second, end)
			down(h, bystander, 4*second, end)
		}, "converge at stop to target, converge at start to others"},
		"a service that never gets ready": {func(h *history.History) {
			down(h, intoTarget, 2*second, end)
			h.Services = []history.ServiceEvent{{At: 4 * second, Host: "node-2", Service: "agent", What: history.Started}}
		}, "converge at start to target, converge at start"},
		"not a node's own reach that was never tried": {func(h *history.History) {
			down(h, intoTarget, 2*second, end)
			h.Paths = append(h.Paths, history.Path{From: 1, To: 2, Kind: history.Underlay, Opened: 11 * second})
		}, "converge at start to target"},
		"a gap on a bystander": {func(h *history.History) {
			down(h, intoTarget, 2*second, end)
			down(h, bystander, 2500*time.Millisecond, 3*second)
		}, "converge at start to target, hitless at stop to others"},
		"a shorter gap at another step": {func(h *history.History) {
			down(h, intoTarget, 2*second, 3*second, 4200*time.Millisecond, 4500*time.Millisecond)
			hitless(h)
		}, "hitless at stop to target, hitless at start to target"},
		"a gap that another step begins inside the first": {func(h *history.History) {
			down(h, intoTarget, 2*second, 5*second)
			down(h, bystander, 4200*time.Millisecond, 4500*time.Millisecond)
			hitless(h)
		}, "hitless at stop to target, hitless at start to others"},
		"two crashes": {func(h *history.History) {
			down(h, intoTarget, 2*second, end)
			crash(h, 3*second, "node-2", "panic: one")
			crash(h, 6*second, "node-2", "panic: one")
			crash(h, 7*second, "node-2", "panic: two")
		}, "converge at start to target, survive at stop, survive at start"},
		"a crash behind a step that failed": {func(h *history.History) {
			h.Steps[2].Problem = &history.Problem{Text: "it exited", Invariant: history.Converge}
			crash(h, 3*second, "node-2", "panic: one")
		}, "converge at start, survive at stop"},
		"an outage behind a leak": {func(h *history.History) {
			h.Leaks = []history.Sighting{{At: 3 * second, Path: bystander, Receiver: 0}}
			down(h, intoTarget, 2*second, end)
		}, "isolate at stop to target, converge at start to target"},
		"damaged probes": {func(h *history.History) {
			down(h, intoTarget, 2*second, end)
			h.Flaws = []history.Flaw{{At: 3 * second, Path: bystander, Damage: history.Repeated}}
		}, "converge at start to target, intact at stop to others"},
		"an outage behind a rule that lets probes through": {func(h *history.History) {
			h.Paths = append(h.Paths, history.Path{From: 1, To: 2, Kind: history.Denied})
			h.Flaws = []history.Flaw{{At: 3 * second, Path: 2, Damage: history.Misdelivered, Receiver: 2}}
			down(h, intoTarget, 2*second, end)
		}, "converge at start to target, isolate at stop to others"},
		"state that stays wrong": {func(h *history.History) { match(h, 2); match(h, 2) }, "match at start with 2"},
		"and gets worse":         {func(h *history.History) { match(h, 2); match(h, 3) }, "match at start with 2, match at start with 1"},
		"in more ways than four": {func(h *history.History) { match(h, 7) }, "match at start with 7"},
	} {
		h := madeUp()
		c.build(h)
		before := fmt.Sprint(*h)
		run := judged(h)
		var got []string
		for _, f := range run.Failures {
			text := fmt.Sprintf("%s at %s", f.Invariant, f.Word)
			for _, p := range f.Paths {
				text += " to " + p.To[0]
			}
			if f.Violations != nil {
				text += fmt.Sprint(" with ", len(f.Violations))
			}
			got = append(got, text)
		}
		if text := strings.Join(got, ", "); text != c.want || run.Unjudged != "" || text != "" && run.Failures[0].Reason != run.Reason {
			t.Errorf("%s: got %q and %q, want %q", name, text, run.Unjudged, c.want)
		}
		if fmt.Sprint(*h) != before {
			t.Errorf("%s: the history has changed", name)
		}
	}
}

func TestAGapThatCannotBeProvedBesideAFailureIsListed(t *testing.T) {
	h := madeUp()
	down(h, intoTarget, 2*second, 3*second)
	down(h, bystander, 6*second, 6300*time.Millisecond)
	h.Crowding = []history.Crowding{{From: 6 * second, To: 6300 * time.Millisecond, Waited: 280 * time.Millisecond}}
	hitless(h)
	if run := judged(h); len(run.Failures) != 1 || len(run.Unproved) != 1 || run.Unproved[0].Paths[0].To[0] != "others" {
		t.Errorf("got %+v and %+v", run.Unproved, run.Failures)
	}
}

func TestAScenarioIsJudgedBeyondWhatIsTolerated(t *testing.T) {
	h := madeUp()
	down(h, intoTarget, 2*second, 3*second)
	hitless(h)
	gaps := func(f reports.Failure) bool { return f.Invariant == history.Hitless }
	if f := Beyond(h, gaps); f.Verdict != reports.Pass {
		t.Errorf("after the gap: %+v", f)
	}
	if f := Beyond(h, func(reports.Failure) bool { return false }); f.Invariant != history.Hitless {
		t.Errorf("with nothing tolerated: %+v", f)
	}
	h.End.Aborted = "interrupted"
	if run := judged(h); run.Unjudged != h.End.Aborted {
		t.Errorf("after an interrupt between two steps: %+v", run)
	}
	h.End.Aborted = ""
	h.Steps = append(h.Steps, history.Step{Index: 4, Text: "add one", Start: 12 * second, End: 13 * second, Problem: &history.Problem{Text: "it did nothing"}})
	if f, run := Beyond(h, gaps), judged(h); f.Verdict != reports.Error || run.Unjudged != "add one: it did nothing" || run.Failures[0].BeganMS != 2000 {
		t.Errorf("after a step that did not land: %+v, and %+v", f, run)
	}
	h.Steps[4].Problem.Invariant = history.Converge
	if f, run := Beyond(h, gaps), judged(h); f.Verdict != reports.Fail || len(run.Failures) != 2 {
		t.Errorf("after a step that failed: %+v, and %+v", f, run)
	}
}
