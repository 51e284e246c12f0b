package judge

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// excused is a run in which the fault excuses the first path, and the second is a bystander.
func excused(build func(*world)) *world {
	w := newWorld()
	w.Lab.Budget, w.Segments = history.DefaultBudget, []history.Segment{{From: time.Second}}
	w.Excuses = []history.Excuse{{Step: 1, Paths: []int{0}, From: w.check.Since}}
	build(w)
	w.whole()
	w.Excuses[0].Until, w.End.At = w.check.End, 20*time.Second
	return w
}

// state adds a check of hitless to the one of converge.
func (w *world) state(budget time.Duration) {
	c := w.check
	c.Invariant, c.Bound = history.Hitless, budget
	w.Checks = append(w.Checks, c)
}

func TestGaps(t *testing.T) {
	paths := func(own, bystander outage) func(*world) {
		return func(w *world) {
			w.path(0, 1, history.UDP, period, own)
			w.path(1, 2, history.ICMP, 50*milli, bystander)
		}
	}
	none, second := outage{}, after(0, time.Second)
	for name, c := range map[string]struct {
		build   func(*world)
		then    func(*world)
		verdict reports.Verdict
		reason  string
	}{
		"within the step's reach":    {paths(second, none), nil, reports.Pass, ""},
		"on a bystander":             {paths(none, second), nil, reports.Fail, `after "the fault", on paths that no step may disturb`},
		"a short one there":          {paths(none, after(0, 90*milli)), nil, reports.Pass, ""},
		"before the fault":           {paths(after(-800*milli, -400*milli), none), nil, reports.Fail, "no step may disturb"},
		"after the last check":       {paths(after(10*time.Second, 11*time.Second), none), nil, reports.Fail, "no step may disturb"},
		"on a path that then closes": {paths(none, after(-900*milli, -300*milli)), func(w *world) { w.Paths[1].Closed = clock }, reports.Fail, "gap"},
		"while the machine stalled": {paths(after(10*time.Second, 11*time.Second), none), func(w *world) {
			w.Crowding = []history.Crowding{{From: clock + 10*time.Second, To: clock + 11*time.Second, Waited: time.Second}}
		}, reports.Error, "too busy"},
		"while it was swamped": {paths(after(10*time.Second, 12*time.Second), none), func(w *world) {
			w.Crowding = []history.Crowding{{From: clock + 10*time.Second, To: clock + 12*time.Second, Waited: 1600 * milli}}
		}, reports.Error, "too busy"},
		"while it was only busy": {paths(after(10*time.Second, 12*time.Second), none), func(w *world) {
			w.Crowding = []history.Crowding{{From: clock + 10*time.Second, To: clock + 12*time.Second, Waited: 1300 * milli}}
		}, reports.Fail, "no step may disturb"},
		"unseen in a stall": {paths(none, none), func(w *world) {
			w.Stalls = []history.Stall{{From: 10 * time.Second, To: 12 * time.Second}}
		}, reports.Error, "could have hidden"},
		"an excuse that never ends": {paths(none, none), func(w *world) { w.Excuses[0].Until = 0 }, reports.Error, "no check judged"},

		"hitless withdraws the excuse":     {paths(second, none), func(w *world) { w.state(100 * milli) }, reports.Fail, `during "the fault"`},
		"a stated budget counts both ways": {paths(second, second), func(w *world) { w.state(2 * time.Second) }, reports.Pass, ""},
		"a long gap on a swamped machine is not called close": {paths(second, none), func(w *world) {
			w.state(100 * milli)
			w.Crowding = []history.Crowding{{From: clock, To: clock + time.Second, Waited: 800 * milli}}
		}, reports.Error, "too busy"},
		"what nobody can help is left out": {paths(second, none), func(w *world) {
			w.Excuses = append(w.Excuses, history.Excuse{Step: 1, Paths: []int{0}, From: w.check.Since, Until: clock + 950*milli, Firm: true})
			w.state(100 * milli)
		}, reports.Pass, ""},
		"and the rest of that gap is not": {paths(second, none), func(w *world) {
			w.Excuses = append(w.Excuses, history.Excuse{Step: 1, Paths: []int{0}, From: w.check.Since, Until: clock + 500*milli, Firm: true})
			w.state(100 * milli)
		}, reports.Fail, "a gap of 49"},
		"probes too far apart for it": {paths(none, none), func(w *world) { w.check.Sampled = 10 * milli; w.state(5 * milli) }, reports.Error, "apart"},
		"with no path left to judge":  {paths(none, none), func(w *world) { w.check.Ignored = []int{0, 1}; w.state(time.Second) }, reports.Error, "judge nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			w := excused(c.build)
			if c.then != nil {
				c.then(w)
			}
			expect(t, Whole(&w.History), c.verdict, c.reason)
		})
	}
}

func TestAHeldConnectionsGapCountsOnlyIfNamedAndLessItsTimers(t *testing.T) {
	for _, c := range []struct {
		gap     time.Duration
		named   bool
		busy    time.Duration
		verdict reports.Verdict
	}{
		{2 * time.Second, false, 0, reports.Pass}, {2 * time.Second, true, 0, reports.Fail}, {250 * milli, true, 0, reports.Pass},
		{2 * time.Second, true, time.Second, reports.Fail}, {2 * time.Second, true, 1900 * milli, reports.Error},
	} {
		w := excused(func(w *world) {
			w.path(0, 1, history.HeldTCP, period, after(0, c.gap))
			w.path(0, 1, history.UDP, period)
		})
		w.check.NamesHeld, w.Crowding = c.named, []history.Crowding{{From: clock, To: clock + c.gap, Waited: c.busy}}
		w.state(100 * milli)
		expect(t, Whole(&w.History), c.verdict, "")
	}
}

func TestRoundTripsThatTimeOutOnAStarvedMachineProveNoGap(t *testing.T) {
	for _, c := range []struct {
		kind    history.Kind
		busy    time.Duration
		then    history.Fate
		verdict reports.Verdict
	}{
		{history.NewTCP, 700 * milli, history.Late, reports.Error}, {history.ICMP, 700 * milli, history.Late, reports.Error},
		{history.UDP, 700 * milli, history.Late, reports.Fail}, {history.NewTCP, 300 * milli, history.Late, reports.Fail},
		{history.NewTCP, 700 * milli, history.Delivered, reports.Fail},
	} {
		w := excused(func(w *world) {
			w.path(0, 1, c.kind, period, after(0, time.Second))
			back := w.Paths[0].Spans[2]
			first := history.Span{Fate: c.then, First: back.First - milli, Last: back.First - milli, Arrived: back.First, Probes: 1}
			w.Paths[0].Spans = slices.Insert(w.Paths[0].Spans, 2, first)
		})
		w.Crowding = []history.Crowding{{From: clock, To: clock + time.Second, Waited: c.busy}}
		w.state(100 * milli)
		expect(t, Whole(&w.History), c.verdict, "")
	}
}

func TestANewConnectionThatWaitsForItsTimerIsNoGap(t *testing.T) {
	for kind, verdict := range map[history.Kind]reports.Verdict{history.NewTCP: reports.Pass, history.UDP: reports.Fail} {
		w := excused(func(w *world) {
			w.path(0, 1, kind, period, after(0, period))
			w.Paths[0].Spans[1].Fate, w.Paths[0].Spans[1].Arrived = history.Late, clock+210*milli
		})
		w.state(100 * milli)
		expect(t, Whole(&w.History), verdict, "")
	}
}

func TestAHeldConnectionMayBackOffThoughTheCheckIsAboutItAlone(t *testing.T) {
	for network, verdict := range map[time.Duration]reports.Verdict{4 * time.Second: reports.Pass, time.Second: reports.Fail, 6 * time.Second: reports.Fail} {
		w := newWorld()
		w.path(0, 1, history.HeldTCP, 250*milli, after(0, 8*time.Second))
		w.path(1, 0, history.UDP, period, after(0, network))
		w.check.Ignored = []int{1}
		expect(t, w.watch(), verdict, "")
	}
}

func TestNoPassBeforeAServiceHasReconnected(t *testing.T) {
	for at, least := range map[time.Duration]time.Duration{clock + 3*time.Second: 3500 * milli, 0: bound} {
		w := newWorld()
		w.path(0, 1, history.UDP, period)
		w.check.Reconnections = []history.Reconnection{{Host: "node-1", Service: "agent", To: "port 6642", At: at}}
		f := w.watch()
		if expect(t, f, reports.Pass, ""); w.check.End < clock+least || strings.Contains(f.note, "had not reconnected") != (at == 0) {
			t.Errorf("passed %s after the fault, with the note %q", w.check.End-clock, f.note)
		}
	}
}

func TestWhenTheJudgeReadsMakesNoDifference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from := duration(t, "from", -time.Second, 6*time.Second)
		w := excused(func(w *world) {
			w.path(0, 1, history.UDP, period, after(0, duration(t, "own", 0, 6*time.Second)))
			w.path(1, 2, history.UDP, period, after(from, from+duration(t, "other", 0, time.Second)))
		})
		growing := w.History
		j := New(&growing)
		for n := range w.Steps {
			growing.Steps, growing.End = w.Steps[:n+1], nil
			j.Advance()
		}
		growing.End = w.End
		if got, want := j.Conclude(), Whole(&w.History); got.Verdict != want.Verdict || got.Reason != want.Reason {
			t.Fatalf("%s (%s) step by step, and %s (%s) at once", got.Verdict, got.Reason, want.Verdict, want.Reason)
		}
	})
}

func TestOnlyPathsSeenUpProveAnything(t *testing.T) {
	w := newWorld()
	w.path(0, 1, history.UDP, period, after(0, forEver))
	w.check.Down = []int{0}
	expect(t, Whole(w.whole()), reports.Error, "nothing is proved")
}

func TestOneLostProbeIsNoGapThoughItsPathHasJustJoinedTheSample(t *testing.T) {
	w := excused(func(w *world) {
		w.path(0, 1, history.UDP, period, after(0, period))
		w.Paths[0].Spans[0].Last -= 300 * milli
	})
	w.state(100 * milli)
	expect(t, Whole(&w.History), reports.Pass, "")
}
