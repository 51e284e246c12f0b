package judge

import (
	"flag"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still choose another
	os.Exit(m.Run())
}

func expect(t *testing.T, f Finding, verdict reports.Verdict, reason string) {
	t.Helper()
	if text := f.Reason + "\n" + strings.Join(f.Details, "\n"); f.Verdict != verdict || !strings.Contains(text, reason) {
		t.Errorf("got %s %q, want %s with %q", f.Verdict, text, verdict, reason)
	}
}

func after(from, to time.Duration) outage { return outage{clock + from, clock + to} }

const milli = time.Millisecond

func TestConverge(t *testing.T) {
	udp := func(outages ...outage) func(*world) {
		return func(w *world) { w.path(0, 1, history.UDP, period, outages...) }
	}
	service := func(w *world, at time.Duration, role string, what history.ServiceChange) {
		w.Services = append(w.Services, history.ServiceEvent{At: clock + at, Host: "node-1", Service: "s", Role: role, What: what, Detail: "s gave up"})
	}
	for name, c := range map[string]struct {
		build   func(*world)
		verdict reports.Verdict
		reason  string
	}{
		"nothing breaks":      {udp(), reports.Pass, ""},
		"recovers in time":    {udp(after(0, 4*time.Second)), reports.Pass, ""},
		"recovers too late":   {udp(after(0, 6*time.Second)), reports.Fail, "still down 5s after"},
		"never recovers":      {udp(after(0, forEver)), reports.Fail, "1 of 1 paths"},
		"stumbles on its way": {udp(after(0, 200*milli), after(600*milli, 900*milli)), reports.Pass, ""},
		"no path":             {func(*world) {}, reports.Error, "no path"},
		"breaks again within settle": {func(w *world) {
			w.check.Settle = 3 * time.Second
			udp(after(0, 200*milli), after(2*time.Second, 2300*milli))(w)
		}, reports.Fail, "broke again"},
		"breaks again while the machine is crowded": {func(w *world) {
			w.check.Settle = 4 * time.Second
			udp(after(0, 200*milli), after(2*time.Second, 2200*milli))(w)
			w.Crowding = []history.Crowding{{From: clock + 2*time.Second, To: clock + 2300*milli, Waited: 300 * milli}}
		}, reports.Error, "too busy to tell why"},
		"and once more when it is not": {func(w *world) {
			w.check.Settle = 4 * time.Second
			udp(after(0, 200*milli), after(2*time.Second, 2200*milli), after(3500*milli, 3600*milli))(w)
			w.Crowding = []history.Crowding{{From: clock + 2*time.Second, To: clock + 2300*milli, Waited: 300 * milli}}
		}, reports.Fail, "broke again"},
		"breaks only late within settle": {func(w *world) {
			w.check.Settle = 3 * time.Second
			udp()(w)
			w.path(0, 1, history.FullMTU, 400*milli, after(2900*milli, forEver))
		}, reports.Fail, "only full-mtu"},
		"too close to the bound to tell": {func(w *world) {
			w.path(0, 1, history.ICMP, 900*milli, after(0, 4900*milli))
		}, reports.Error, "too close"},
		"late because of a stall": {func(w *world) {
			udp(after(0, 6*time.Second))(w)
			w.Stalls = []history.Stall{{From: clock + time.Second, To: clock + 3*time.Second}}
		}, reports.Error, "too busy"},
		"late on a crowded machine": {func(w *world) {
			udp(after(0, 8*time.Second))(w)
			w.Crowding = []history.Crowding{{From: 0, To: time.Minute, Waited: 30 * time.Second}}
		}, reports.Error, "too busy"},
		"broken on a crowded machine": {func(w *world) {
			udp(after(0, forEver))(w)
			w.Crowding = []history.Crowding{{From: 0, To: time.Minute, Waited: 30 * time.Second}}
		}, reports.Fail, "still down"},
		"blind while holding": {func(w *world) {
			udp()(w)
			w.Stalls = []history.Stall{{From: clock + 200*milli, To: clock + 2200*milli}}
		}, reports.Error, "stalled"},
		"own sockets overflowed": {func(w *world) {
			udp(after(0, forEver))(w)
			w.Stalls = []history.Stall{{From: clock + time.Second, To: clock + time.Second, Overflow: true}}
		}, reports.Error, "overflowed"},
		"a held connection backs off": {func(w *world) {
			udp(after(0, 4*time.Second))(w)
			w.path(0, 1, history.HeldTCP, 250*milli, after(0, 7*time.Second))
		}, reports.Pass, ""},
		"a held connection stays stuck": {func(w *world) {
			udp(after(0, time.Second))(w)
			w.path(0, 1, history.HeldTCP, 250*milli, after(0, forEver))
		}, reports.Fail, "did not resume"},
		"a path that must be down is up": {func(w *world) {
			udp()(w)
			w.check.Down = []int{0}
		}, reports.Error, "did not land"},
		"a path that must be down is": {func(w *world) {
			udp(after(0, forEver))(w)
			w.check.Down = []int{0}
		}, reports.Pass, ""},
		"an agent never gets ready": {func(w *world) { udp()(w); service(w, 0, "agent", history.Started) }, reports.Fail, "not ready"},
		"an agent gives up":         {func(w *world) { udp()(w); service(w, 0, "agent", history.GaveUp) }, reports.Fail, "gave up"},
		"OVS gives up": {func(w *world) {
			udp(after(0, forEver))(w)
			service(w, 0, "vswitchd", history.GaveUp)
		}, reports.Error, "gave up"},
		"OVS never gets ready": {func(w *world) {
			udp(after(0, forEver))(w)
			service(w, 0, "vswitchd", history.Respawned)
		}, reports.Error, "not ready"},
		"the baseline is broken": {func(w *world) { udp(after(0, forEver))(w); w.check.Baseline = true }, reports.Error, "baseline"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			c.build(w)
			expect(t, w.watch(), c.verdict, c.reason)
		})
	}
}

func TestNoPassBeforeServicesAreReadyAndSettled(t *testing.T) {
	w := newWorld()
	w.path(0, 1, history.UDP, period)
	w.check.Settle = 2 * time.Second
	w.Services = []history.ServiceEvent{{At: clock, Service: "s", What: history.Started}, {At: clock + 3*time.Second, Service: "s", What: history.Ready}}
	expect(t, w.watch(), reports.Pass, "")
	if w.check.End < clock+5*time.Second {
		t.Errorf("passed %s after the fault", w.check.End-clock)
	}
}

func TestPatternNamesTheNode(t *testing.T) {
	w := newWorld()
	for from := range 3 {
		for to := range 3 {
			switch {
			case from == to:
			case to == 0:
				w.path(from, to, history.UDP, period, after(0, forEver))
			default:
				w.path(from, to, history.UDP, period, after(0, 200*milli))
			}
		}
	}
	expect(t, w.watch(), reports.Fail, "down: every path from another node into node-1; all else recovered in 201ms")
}

func duration(t *rapid.T, name string, least, most time.Duration) time.Duration {
	return time.Duration(rapid.Int64Range(int64(least), int64(most)).Draw(t, name))
}

// Whatever the machine does, a network that recovers in time never fails, and one that does not never passes.
func TestVerdictsAreNeverWrong(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld()
		var last time.Duration
		for range rapid.IntRange(1, 4).Draw(t, "paths") {
			end := duration(t, "end", 0, 7*time.Second)
			last = max(last, end)
			every := rapid.SampledFrom([]time.Duration{period, 250 * milli, 700 * milli}).Draw(t, "every")
			w.path(0, 1, history.UDP, every, after(-20*milli, end))
		}
		if rapid.Bool().Draw(t, "stall") {
			from := clock + duration(t, "from", 0, 6*time.Second)
			w.Stalls = []history.Stall{{From: from, To: from + duration(t, "length", 20*milli, 2*time.Second)}}
		}
		f := w.watch()
		if f.Verdict == reports.Pass && last > bound || f.Verdict == reports.Fail && last <= bound {
			t.Fatalf("%s (%s) for a recovery after %s", f.Verdict, f.Reason, last)
		}
		if f.Verdict == reports.Error && w.Stalls == nil && (last-bound).Abs() > 700*milli {
			t.Fatalf("no verdict (%s) for a recovery after %s", f.Reason, last)
		}
	})
}

func TestTimesAreWithinTheirResolution(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld()
		from, to := duration(t, "from", -40*milli, 0), duration(t, "to", 2*period, 4*time.Second)
		w.path(0, 1, history.UDP, period, after(from, to))
		w.path(0, 1, history.ICMP, 250*milli, after(from, to))
		f := w.watch()
		const rounding = 0.1
		if f.Verdict != reports.Pass || f.ResolutionMS > ms(period) ||
			math.Abs(f.ConvergedMS-ms(to)) > f.ResolutionMS+rounding || math.Abs(f.OutageMS-ms(to-from)) > f.ResolutionMS+rounding {
			t.Fatalf("%+v for an outage from %s to %s", f, from, to)
		}
	})
}

func TestTheResolutionCoversAnOutageBetweenThinnedProbes(t *testing.T) {
	w := newWorld()
	w.path(0, 1, history.UDP, 6*period, after(45*milli, 95*milli))
	w.Crowding = []history.Crowding{{From: clock, To: clock + 100*milli, Spacing: 6 * period}}
	if f := w.watch(); f.Verdict != reports.Pass || f.OutageMS != 0 || f.ResolutionMS != 60 {
		t.Errorf("got %+v", f)
	}
}

func TestTheResolutionCoversProbesLostOnTheirWay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld()
		length, transit := duration(t, "length", 2*period, time.Second), duration(t, "transit", 0, 40*milli)
		// A probe that is sent before the outage is lost too, if it gets there in it.
		w.path(0, 1, history.UDP, period, after(-transit, length))
		w.Paths[0].Spans[0].Transit = transit
		if f := w.watch(); math.Abs(f.OutageMS-ms(length)) > f.ResolutionMS+0.1 {
			t.Fatalf("%+v for an outage of %s", f, length)
		}
	})
}

func TestAHeldConnectionKeepsTheTimerOfAnEarlierOutage(t *testing.T) {
	earlier := outage{100 * milli, 1700 * milli}
	for _, c := range []struct {
		outages []outage
		verdict reports.Verdict
	}{
		{[]outage{after(0, 7*time.Second)}, reports.Fail},
		{[]outage{earlier, after(0, 7*time.Second)}, reports.Pass},
		{[]outage{earlier, after(0, forEver)}, reports.Fail},
	} {
		w := newWorld()
		w.path(0, 1, history.UDP, period, after(0, 2*time.Second))
		w.path(0, 1, history.HeldTCP, period, c.outages...)
		expect(t, w.watch(), c.verdict, "")
	}
}
