package judge

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

func (w *world) repeat(path int, from, to time.Duration) {
	for at := from; at <= to; at += history.FlawSpacing {
		w.Flaws = append(w.Flaws, history.Flaw{At: at, Path: path, Damage: history.Repeated})
	}
}

func TestFlawsMustStopWithinTheBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, lasts := newWorld(), time.Duration(rapid.IntRange(0, 100).Draw(t, "flaws"))*history.FlawSpacing
		w.path(0, 1, history.UDP, period)
		w.repeat(0, clock, clock+lasts)
		f := w.watch()
		if lasts <= bound && (f.Verdict != reports.Pass || f.ConvergedMS != ms(lasts)) || lasts > bound && (f.Verdict != reports.Fail || f.Invariant != history.Intact) {
			t.Fatalf("flaws for %s gave %+v", lasts, f)
		}
	})
}

func TestALateRecordOfABusyMachineReopensNoFailureOfIntact(t *testing.T) {
	const step = 100 * time.Millisecond
	for lasts := bound; lasts < 8*bound; lasts += step {
		w := newWorld()
		w.path(0, 1, history.UDP, period)
		w.repeat(0, clock, clock+lasts)
		h, c := w.whole(), w.check
		c.End = clock + lasts
		h.Crowding = []history.Crowding{{From: clock, To: c.End - step, Waited: (lasts - step) * 3 / 4}}
		_, watched := mended(h, c, about(c), nil)
		h.Crowding = append(h.Crowding, history.Crowding{From: c.End - step, To: c.End + step, Waited: step * 3 / 2})
		_, stored := mended(h, c, about(c), nil)
		if failed := watched.Verdict == reports.Fail; failed != (stored.Verdict == reports.Fail) || lasts > 5*bound && !failed {
			t.Errorf("flaws for %s gave %+v, and then %+v", lasts, watched, stored)
		}
	}
}

func TestOneFlawBreaksIntactUnlessItsPathIsExcused(t *testing.T) {
	for path, want := range []reports.Verdict{reports.Pass, reports.Fail} {
		w := newWorld()
		w.path(0, 1, history.UDP, period)
		w.path(1, 2, history.UDP, period)
		w.repeat(path, clock+period, clock+period)
		h := w.whole()
		h.Excuses = []history.Excuse{{Step: 1, Paths: []int{0}, From: clock, Until: w.check.End}}
		if f := Whole(h); f.Verdict != want || want == reports.Fail && f.Invariant != history.Intact {
			t.Errorf("a flaw on path %d gave %+v", path, f)
		}
	}
}
