package judge

import (
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

func TestSurvive(t *testing.T) {
	const clean, soon = "exited with status 1", clock + 100*time.Millisecond
	exit := func(w *world, at time.Duration, detail, uncaught string) {
		event := history.ServiceEvent{At: at, Host: "node-1", Service: "agent", What: history.Exited, Detail: detail, Uncaught: uncaught}
		w.Services = append(w.Services, event, history.ServiceEvent{At: at + 1, Host: "node-1", Service: "agent", What: history.Ready})
	}
	dies := func(w *world, at time.Duration) {
		exit(w, at, "exited with status 0", "")
		last := &w.Services[len(w.Services)-1]
		last.What, last.Detail = history.Stopped, notRestarted
	}
	twice := func(w *world) {
		exit(w, soon, clean, "")
		exit(w, soon+time.Millisecond, clean, "")
	}
	spin := func(used time.Duration) func(*world) {
		return func(w *world) {
			w.Spins = []history.Spin{{Host: "node-1", Service: "agent", From: 10 * time.Second, To: 15 * time.Second, Used: used}}
		}
	}
	for name, c := range map[string]struct {
		build   func(*world)
		verdict reports.Verdict
		reason  string
	}{
		"one clean exit":    {func(w *world) { exit(w, soon, clean, "") }, reports.Pass, ""},
		"a signal":          {func(w *world) { exit(w, soon, "was killed by SIGSEGV", "") }, reports.Fail, `agent on node-1 was killed by SIGSEGV after "the fault"`},
		"one under a shell": {func(w *world) { exit(w, soon, "exited with status 139", "") }, reports.Fail, "139"},
		"a panic":           {func(w *world) { exit(w, soon, "exited with status 2", "panic: boom") }, reports.Fail, `died of "panic: boom"`},
		"two exits":         {twice, reports.Fail, "keeps exiting"},
		"two under a fault": {func(w *world) { twice(w); w.check.Excused = []string{"node-1"} }, reports.Pass, ""},
		"two while the store starts": {func(w *world) {
			w.Services = []history.ServiceEvent{{At: clock, Host: "control-1", Service: "store", What: history.Started}}
			twice(w)
			w.Services = append(w.Services, history.ServiceEvent{At: soon + time.Second/10, Host: "control-1", Service: "store", What: history.Ready})
		}, reports.Pass, ""},
		"an end for good":        {func(w *world) { dies(w, soon) }, reports.Fail, "stays dead"},
		"a job that always ends": {func(w *world) { dies(w, time.Millisecond); dies(w, soon) }, reports.Pass, ""},
		"the lab's kill":         {func(w *world) { w.Steps[1].Crashes = true; exit(w, clock, "was killed by SIGKILL", "") }, reports.Pass, ""},
		"a panic at another's crash point": {func(w *world) {
			w.Steps[1].Name, w.Steps[1].Crashes = "crash-at", true
			exit(w, clock, "exited with status 2", "panic: boom")
		}, reports.Fail, "boom"},
		"a script's": {func(w *world) {
			w.Steps[1].Scripts = []string{"kill -ABRT 7"}
			exit(w, soon, "was killed by SIGABRT", "")
		}, reports.Pass, ""},
		"a crash after a script": {func(w *world) {
			w.Steps[1].Scripts = []string{"ip link del vx"}
			exit(w, soon, "was killed by SIGABRT", "")
		}, reports.Fail, "SIGABRT"},
		"an end that a script asks for": {func(w *world) { w.Steps[1].Scripts = []string{"ovn-appctl exit"}; dies(w, soon) }, reports.Pass, ""},
		"a spin":                        {spin(4 * time.Second), reports.Fail, "spins at rest"},
		"one on a busy machine":         {spin(time.Second), reports.Error, "too busy"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.path(0, 1, history.UDP, period)
			c.build(w)
			f := Whole(w.whole())
			if expect(t, f, c.verdict, c.reason); f.Verdict == reports.Fail && f.Invariant != history.Survive {
				t.Errorf("it broke %s", f.Invariant)
			}
		})
	}
}

func TestACrashDoesNotHideAnOutage(t *testing.T) {
	w := newWorld()
	w.path(0, 1, history.UDP, period, after(0, forEver))
	w.Services = []history.ServiceEvent{{At: clock + 1, Service: "agent", What: history.Exited, Uncaught: "boom"}, {At: clock + 2, Service: "agent", What: history.Ready}}
	expect(t, Whole(w.whole()), reports.Fail, "still down")
}

func TestOwnCheck(t *testing.T) {
	fails, hangs := &history.Problem{Invariant: history.Converge}, &history.Problem{Invariant: history.Converge, TimedOut: true}
	for name, c := range map[string]struct {
		failed, began, ended time.Duration
		problem              *history.Problem
		busy                 bool
		verdict              reports.Verdict
		open                 bool
	}{
		"in time":                  {1, 3, 4, nil, false, reports.Pass, false},
		"at a first, late look":    {0, 8, 9, nil, false, reports.Pass, false},
		"around the bound":         {4, 6, 7, nil, false, reports.Error, false},
		"not yet":                  {0, 4, 6, fails, false, reports.Error, true},
		"never":                    {4, 6, 7, fails, false, reports.Fail, false},
		"not yet, on a busy one":   {4, 6, 7, fails, true, reports.Error, true},
		"it hangs":                 {0, 1, 6, hangs, false, reports.Fail, false},
		"it hangs on a busy one":   {0, 1, 6, hangs, true, reports.Error, false},
		"it cannot even be called": {0, 6, 7, &history.Problem{}, false, reports.Error, false},
	} {
		var h history.History
		if c.busy {
			h.Crowding = []history.Crowding{{To: 10 * time.Second, Waited: 5 * time.Second}}
		}
		f := Check(&h, history.Check{
			Invariant: history.OwnCheck, Bound: bound, Unsettled: c.failed * time.Second, End: c.ended * time.Second,
			Attempt: &history.Attempt{Began: c.began * time.Second, Problem: c.problem},
		})
		if f.Verdict != c.verdict || f.Open != c.open {
			t.Errorf("%s: got %s, open %v: %s", name, f.Verdict, f.Open, f.Reason)
		}
	}
}
