package cli

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
)

const (
	tick     = 10 * time.Millisecond
	faultAt  = time.Second
	watchEnd = 10 * time.Second
)

// recovering is a lab with one path, which is down for a time after a fault that has a bound of 5 s.
func recovering(outage time.Duration) *history.History {
	back := faultAt + outage
	return &history.History{
		Lab:       history.Lab{Period: tick},
		Endpoints: []history.Endpoint{{Name: "w1", Node: "node-1"}, {Name: "w2", Node: "node-2"}},
		Steps: []history.Step{
			{End: faultAt}, {Index: 1, Start: faultAt, Acted: faultAt, End: faultAt}, {Index: 2, Start: faultAt, End: watchEnd},
		},
		Checks: []history.Check{{
			Step: 2, Invariant: history.Converge, Since: faultAt, Clock: faultAt, End: watchEnd, Bound: 5 * time.Second, Declared: 5 * time.Second,
		}},
		Paths: []history.Path{{To: 1, Kind: history.UDP, Spans: []history.Span{
			{Fate: history.Delivered, First: tick, Last: faultAt - tick, Arrived: tick, Probes: 99},
			{Fate: history.Lost, First: faultAt, Last: back - tick, Probes: int(outage / tick)},
			{Fate: history.Delivered, First: back, Last: watchEnd, Arrived: back, Probes: 100},
		}}},
		End: &history.End{At: watchEnd},
	}
}

func TestTheTightestBoundSoFarDecides(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		outage := time.Duration(rapid.IntRange(1, 70).Draw(t, "outage"))*100*time.Millisecond + 5*tick
		var run reports.Run
		judge.New(recovering(outage)).Fill(&run)
		tightest := 5 * time.Second
		for _, tenths := range rapid.SliceOfN(rapid.IntRange(1, 90), 1, 3).Draw(t, "bounds") {
			within := time.Duration(tenths) * 100 * time.Millisecond
			tightest = min(tightest, within)
			judgeAgain(&run, recovering(outage), within)
			if want := map[bool]reports.Verdict{true: reports.Pass, false: reports.Fail}[outage < tightest]; run.Verdict != want {
				t.Fatalf("an outage of %s against %s is %s: %s", outage, tightest, run.Verdict, run.Reason)
			}
		}
	})
}

func TestJudgingAgainImprovesNoVerdict(t *testing.T) {
	for _, verdict := range []reports.Verdict{reports.Fail, reports.Known, reports.Error} {
		var run reports.Run
		judge.New(recovering(time.Second)).Fill(&run)
		run.Verdict = verdict
		if judgeAgain(&run, recovering(time.Second), 2*time.Second); run.Verdict != verdict {
			t.Errorf("%s became %s", verdict, run.Verdict)
		}
	}
}

func TestStateThatCameRightLateIsNoPass(t *testing.T) {
	for unsettled, want := range map[time.Duration]reports.Verdict{0: reports.Pass, watchEnd: reports.Error} {
		h, read := recovering(time.Second), watchEnd+time.Second
		h.Steps = append(h.Steps, history.Step{Index: 3, Start: watchEnd, End: read})
		h.Checks = append(h.Checks, history.Check{Step: 3, Invariant: history.Unique, Clock: faultAt, End: read, Unsettled: unsettled, Bound: time.Minute})
		h.Snapshots = []history.Snapshot{{At: read}}
		var run reports.Run
		judge.New(h).Fill(&run)
		if judgeAgain(&run, h, 2*time.Second); run.Verdict != want {
			t.Errorf("if last seen wrong at %s, it is %s: %s", unsettled, run.Verdict, run.Reason)
		}
	}
}
