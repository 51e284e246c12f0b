package judge

import (
	"strings"
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

func TestWholeHistories(t *testing.T) {
	failed := func(step int, problem history.Problem) func(*history.History) {
		return func(h *history.History) { h.Steps[step].Problem = &problem }
	}
	for name, c := range map[string]struct {
		change  func(*history.History)
		verdict reports.Verdict
		reason  string
	}{
		"complete":                         {func(*history.History) {}, reports.Pass, ""},
		"no end":                           {func(h *history.History) { h.End = nil }, reports.Error, "no end"},
		"interrupted":                      {func(h *history.History) { h.End.Aborted = "interrupted" }, reports.Error, "interrupted"},
		"a step that never ended":          {func(h *history.History) { h.Steps[1].End = 0 }, reports.Error, "during"},
		"a fault that did not land":        {failed(1, history.Problem{Text: "it did nothing"}), reports.Error, "did nothing"},
		"an operation that failed":         {failed(1, history.Problem{Text: "exited", Invariant: history.Converge}), reports.Fail, "exited"},
		"the same before the baseline":     {failed(0, history.Problem{Text: "exited", Invariant: history.Converge}), reports.Error, "exited"},
		"a fault that no packet followed":  {func(h *history.History) { h.Checks = h.Checks[:1] }, reports.Error, "nothing is proved"},
		"a leak that no check asked about": {func(h *history.History) { h.Leaks = []history.Sighting{{At: clock, Receiver: 3}} }, reports.Fail, "reached w4"},
		"a leak before the baseline":       {func(h *history.History) { h.Leaks = []history.Sighting{{At: milli, Receiver: 3}} }, reports.Error, "baseline"},
		"a broadcast heard twice":          {func(h *history.History) { h.Duplicates = []history.Sighting{{At: clock, Receiver: 1}} }, reports.Fail, "more than once"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.path(0, 1, history.UDP, period, after(0, 200*milli))
			h := w.whole()
			c.change(h)
			expect(t, Whole(h), c.verdict, c.reason)
		})
	}
}

func TestFailureOutlivesAnInterrupt(t *testing.T) {
	w := newWorld()
	w.path(0, 1, history.UDP, period, after(0, forEver))
	h := w.whole()
	h.End = nil
	expect(t, Whole(h), reports.Fail, "still down")
}

func TestRecoveryByAccidentIsNoted(t *testing.T) {
	for at, want := range map[time.Duration]bool{time.Second: true, 2500 * milli: false} {
		w := newWorld()
		w.path(0, 1, history.UDP, period, after(0, 2*time.Second))
		for i, what := range []history.ServiceChange{history.Exited, history.Respawned, history.Ready} {
			w.Services = append(w.Services, history.ServiceEvent{At: clock + at + time.Duration(i), Host: "node-1", Service: "agent", What: what})
		}
		var run reports.Run
		New(w.whole()).Fill(&run)
		if len(run.Notes) != 1 || strings.Contains(run.Notes[0], "only after an unplanned restart") != want {
			t.Errorf("an exit at %s gave the notes %q", at, run.Notes)
		}
	}
}

func TestHitless(t *testing.T) {
	for gap, verdict := range map[time.Duration]reports.Verdict{0: reports.Pass, 80 * milli: reports.Pass, 110 * milli: reports.Error, 300 * milli: reports.Fail} {
		w := newWorld()
		w.path(0, 1, history.UDP, period, after(0, gap))
		w.watch()
		w.check.Invariant, w.check.Bound = history.Hitless, 100*milli
		expect(t, (&gapJudge{h: &w.History}).stated(w.check), verdict, "")
	}
}

func TestDeniedProbesCountOnlyBesideAllowedOnes(t *testing.T) {
	for _, c := range []struct {
		allowed []outage
		verdict reports.Verdict
	}{{nil, reports.Pass}, {[]outage{after(0, forEver)}, reports.Error}} {
		w := newWorld()
		w.check.Invariant = history.Isolate
		w.path(0, 1, history.UDP, period, c.allowed...)
		w.path(3, 4, history.UDP, period)
		w.path(0, 4, history.Denied, period)
		expect(t, w.watch(), c.verdict, "")
	}
	w := newWorld()
	w.check.Invariant = history.Isolate
	w.path(0, 4, history.Denied, period)
	expect(t, w.watch(), reports.Error, "no path")
}

func TestASenderThatIsAloneInItsSubnetNeedNotBeHeard(t *testing.T) {
	for subnet, verdict := range map[string]reports.Verdict{"10.2.0.0/24": reports.Pass, "10.1.0.0/24": reports.Error} {
		w := newWorld()
		w.check.Invariant = history.NoLoop
		w.Endpoints[0].Subnet, w.Endpoints[1].Subnet, w.Endpoints[2].Subnet = "10.1.0.0/24", "10.1.0.0/24", subnet
		w.path(0, 1, history.UDP, period)
		w.path(2, 0, history.UDP, period)
		w.path(0, 0, history.Broadcast, 50*milli)
		w.path(2, 2, history.Broadcast, 50*milli, outage{0, forEver})
		expect(t, w.watch(), verdict, "")
	}
}

func TestBroadcastsCountOnlyIfHeard(t *testing.T) {
	for _, c := range []struct {
		unheard []outage
		verdict reports.Verdict
	}{{nil, reports.Pass}, {[]outage{{0, forEver}}, reports.Error}} {
		w := newWorld()
		w.check.Invariant = history.NoLoop
		w.path(0, 1, history.UDP, period)
		w.path(0, 0, history.Broadcast, 50*milli, c.unheard...)
		expect(t, w.watch(), c.verdict, "")
	}
}
