package main

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

func TestAPartIsMetOnlyWithinItsTarget(t *testing.T) {
	for _, c := range []struct {
		part      string
		want, got reports.Verdict
		times     int
		met       bool
	}{
		{"idle", reports.Fail, reports.Fail, 100, true},
		{"idle", reports.Pass, reports.Error, 1, false},
		{"busy", reports.Pass, reports.Error, 2, true},
		{"busy", reports.Pass, reports.Error, 3, false},
		{"busy", reports.Pass, reports.Fail, 1, false},
		{"freezes", reports.Fail, reports.Error, 100, true},
		{"freezes", reports.Fail, reports.Pass, 1, false},
	} {
		chosen, err := choose([]string{c.part})
		if err != nil {
			t.Fatal(err)
		}
		counts := tally{part: chosen[0], runs: 100}
		for range c.times {
			counts.judge(reports.Run{Verdict: c.got}, c.want, "")
		}
		if counts.met() != c.met {
			t.Errorf("%+v: %s", c, counts.lines()[0])
		}
	}
}

func TestADefectIsTriedOnlyInTheScenariosThatCatchIt(t *testing.T) {
	got, err := trialsOf([]byte(`{"scenarios": [{"id": "a"}, {"id": "b"}], "implementations": [
		{"name": "l2pop", "defects": [{"name": "d", "caught_by": ["b", "c"]}]}, {"name": "ovn"}]}`))
	want := []trial{{"a", "l2pop", reports.Pass}, {"b", "l2pop", reports.Pass}, {"b", "l2pop,defect=d", reports.Fail}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestGrowthIsToldFromWarmingUpAndFromSpikes(t *testing.T) {
	steady, leaking := gauge{slack: 2}, gauge{slack: 2}
	for i := range 100 {
		steady.samples = append(steady.samples, min(i, 20)+50*(i%10/9))
		leaking.samples = append(leaking.samples, 20+i/10)
	}
	if steady.grew() || !leaking.grew() {
		t.Errorf("the quarters are %v and %v", steady.quarters(), leaking.quarters())
	}
}

func TestTheMeasurementStartsAfterTheBaseline(t *testing.T) {
	h := &history.History{Checks: []history.Check{{Baseline: true, End: 10}}}
	if _, found := measurement(h); found {
		t.Error("a baseline counts as a measurement")
	}
	h.Checks = append(h.Checks, history.Check{End: 20}, history.Check{End: 30})
	if w, _ := measurement(h); w != (window{h.Lab.Started.Add(10), h.Lab.Started.Add(30)}) {
		t.Errorf("the window is %v", w)
	}
}

func TestAProcessThatStaysIsNamedAndEnded(t *testing.T) {
	stray := exec.Command("sleep", "60")
	if err := stray.Start(); err != nil {
		t.Fatal(err)
	}
	if names := survivors(100 * time.Millisecond); len(names) != 1 || status(stray.Process.Pid, "Threads") != 0 {
		t.Errorf("the survivors are %q", names)
	}
}
