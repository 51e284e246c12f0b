package judge

import (
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

func TestOnlyAFailureThatAFlushEndsIsBlamedOnTheCache(t *testing.T) {
	const from, to = bound + 300*milli, bound + 350*milli
	cured := after(0, to)
	// It loses one probe in 40.
	leaky := func(until time.Duration) (outages []outage) {
		for at := time.Duration(0); at < until; at += 400 * milli {
			outages = append(outages, after(at, at+period))
		}
		return outages
	}
	for name, c := range map[string]struct {
		paths   [][]outage
		verdict reports.Verdict
	}{
		"all come back with it":     {[][]outage{{cured}, {cured}, nil}, reports.Error},
		"a few are lost until then": {[][]outage{leaky(from)}, reports.Error},
		"a few are lost for good":   {[][]outage{leaky(20 * time.Second)}, reports.Fail},
		"none does":                 {[][]outage{{after(0, forEver)}}, reports.Fail},
		"one stays down":            {[][]outage{{cured}, {after(0, forEver)}}, reports.Fail},
		"it came back just before":  {[][]outage{{after(0, from-50*milli)}}, reports.Fail},
		"it comes back just after":  {[][]outage{{after(0, to+50*milli)}}, reports.Fail},
		"it breaks again":           {[][]outage{{cured, after(to+800*milli, forEver)}}, reports.Fail},
		"it comes and goes at will": {[][]outage{{after(0, bound-400*milli), after(bound-300*milli, to)}}, reports.Fail},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			for _, outages := range c.paths {
				w.path(0, 1, history.UDP, period, outages...)
			}
			expect(t, w.watch(), reports.Fail, "")
			w.check.CacheFlush = &history.CacheFlush{Version: "3.1.0", From: clock + from, To: clock + to, Watched: clock + to + 3*time.Second}
			f := Check(&w.History, w.check)
			if expect(t, f, c.verdict, map[reports.Verdict]string{reports.Error: "cached flows of OVS 3.1.0"}[c.verdict]); f.Open || f.Stuck {
				t.Errorf("the judge wants more: %+v", f)
			}
		})
	}
}

func TestAFlushIsAskedForOnceAndWatched(t *testing.T) {
	w := newWorld()
	w.path(0, 1, history.UDP, period, after(0, bound+time.Second))
	if f := w.watch(); !f.Stuck {
		t.Errorf("no flush is asked for: %+v", f)
	}
	at := clock + bound + time.Second
	w.check.CacheFlush = &history.CacheFlush{From: at - period, To: at, Watched: at + 500*milli}
	if f := Check(&w.History, w.check); f.Verdict != reports.Fail || !f.Open || f.Stuck {
		t.Errorf("half a second after it: %+v", f)
	}
}

func TestAFlushTakesBackNoFailureOfHeldConnectionsAlone(t *testing.T) {
	w := newWorld()
	w.path(0, 1, history.UDP, period)
	w.path(0, 1, history.HeldTCP, period, after(0, forEver))
	expect(t, w.watch(), reports.Fail, "did not resume")
	w.check.CacheFlush = &history.CacheFlush{From: w.check.End, To: w.check.End + period, Watched: w.check.End + 3*time.Second}
	expect(t, Check(&w.History, w.check), reports.Fail, "did not resume")
}
