package probe

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports/history"
)

// bench is a prober without sockets, whose probes all arrive at once.
type bench struct {
	*Prober
	sent []*path
}

func newBench(pairs, watched int) *bench {
	b := &bench{Prober: &Prober{now: time.Second}}
	for pair := range pairs {
		for _, kind := range []history.Kind{history.UDP, history.ICMP, history.NewTCP, history.HeldTCP, history.FullMTU} {
			t := &path{Path: history.Path{Kind: kind}, close: kind == history.UDP && pair < watched}
			if b.schedule.add(t); t.close {
				b.schedule.close = append(b.schedule.close, t)
			}
		}
	}
	return b
}

// run returns the packets that were sent in that time.
func (b *bench) run(d time.Duration) (total int) {
	b.watch(d, func(t *path) { b.sent, total = append(b.sent, t), total+packets[t.Kind] })
	return total
}

// watch shows each probe that is sent in that time.
func (b *bench) watch(d time.Duration, sent func(*path)) {
	for end := b.now + d; b.now < end; b.now += Period {
		b.schedule.tick(b.Prober, func(t *path) {
			t.count(b.now)
			sent(t)
		})
	}
}

func TestTheUsualPaceKeepsToTheBudgetAndReachesEveryPath(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := newBench(rapid.IntRange(1, 150).Draw(t, "pairs"), rapid.IntRange(0, 18).Draw(t, "watched"))
		const ticks = 200
		if sent := b.run(ticks * Period); sent > ticks*budget+packets[history.NewTCP] {
			t.Fatalf("%d packets were sent", sent)
		}
		for _, p := range b.schedule.rotation {
			if p.numbered == 0 || p.close && p.numbered != ticks {
				t.Fatalf("%+v had %d probes", p.Path, p.numbered)
			}
		}
	})
}

func TestALastRoundSpendsTheWholeBudgetHoweverCrowded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		watched, slowdown, sparse := rapid.IntRange(1, 18).Draw(t, "watched"), rapid.Float64Range(0, maxSlowdown).Draw(t, "slowdown"), rapid.Bool().Draw(t, "sparse")
		usual, rushed := newBench(150, watched), newBench(150, watched)
		for _, b := range []*bench{usual, rushed} {
			b.crowding.slowdown, b.schedule.sparse = slowdown, sparse
		}
		const ticks = 200
		rushed.Rush(true)
		total := 0
		for range ticks {
			usual.run(Period)
			sent := rushed.run(Period)
			if total += sent; sent > batchTicks*budget+packets[history.NewTCP] {
				t.Fatalf("%d packets were sent at once", sent)
			}
		}
		if total < ticks*budget || total > ticks*budget+packets[history.NewTCP] {
			t.Fatalf("%d packets were sent", total)
		}
		if got, want := rushed.schedule.close[0].numbered, usual.schedule.close[0].numbered; got != want {
			t.Fatalf("a watched path had %d probes, and otherwise %d", got, want)
		}
	})
}

func TestStallsDoNotAddUpBetweenTwoProbesForABudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := newBench(10, 1)
		b.crowding.slowdown = rapid.Float64Range(0, maxSlowdown).Draw(t, "slowdown")
		b.schedule.sampled, b.schedule.every = b.schedule.rotation[1:2], 3*Period
		b.run(Period)
		for _, stall := range rapid.SliceOfN(rapid.IntRange(0, 5), 1, 30).Draw(t, "stalls") {
			b.now += time.Duration(stall) * Period
			if b.run(Period); b.now-b.schedule.close[0].lastSent > batchTicks*Period {
				t.Fatalf("it was last probed %s ago", b.now-b.schedule.close[0].lastSent)
			}
		}
	})
}

func TestASurveyTriesEveryPairFirstAndTellsItsPace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pairs := rapid.IntRange(251, 400).Draw(t, "pairs")
		b := newBench(pairs, rapid.IntRange(0, 18).Draw(t, "watched"))
		b.run(time.Duration(rapid.IntRange(0, 50).Draw(t, "ticks before")) * Period)
		b.now, b.sent = b.now+rest, nil
		b.Survey()
		b.run(time.Second)
		tried := map[*path]bool{}
		for _, p := range b.sent {
			if p.Kind == history.UDP {
				tried[p] = true
			} else if len(tried) < pairs {
				t.Fatalf("%s came after only %d pairs", p.Kind, len(tried))
			}
		}
		seen, surveyed := b.EndSurvey()
		if !surveyed || seen.Probed != 5*pairs || seen.Paths != 5*pairs || seen.Pairs > 6*Period || seen.Round < 25*Period {
			t.Fatalf("%+v", seen)
		}
	})
}

func TestASurveyDoesNotOutrunTheSwitches(t *testing.T) {
	b := newBench(1000, 0)
	b.Survey()
	b.waiting = b.schedule.rotation[:backlog]
	if sent := b.run(batchTicks * Period); sent > batchTicks*budget {
		t.Errorf("%d packets were sent on top of a backlog", sent)
	}
	if seen, _ := b.EndSurvey(); seen.Probed != batchTicks*budget || seen.Pairs != batchTicks*Period {
		t.Errorf("what was left out counts as seen: %+v", seen)
	}
}

func TestAPathThatWasLostDoesNotWaitForTheRotation(t *testing.T) {
	b := newBench(1000, 0)
	lost := b.schedule.rotation[4000]
	lost.count(b.now)
	lost.record(&probe{fate: history.Lost})
	if b.run(rest + batchTicks*Period); lost.numbered < 2 {
		t.Error("it was not tried again")
	}
}

func TestAPathThatFaltersIsTriedAgainWithEachBatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := newBench(100, 1)
		b.crowding.slowdown = rapid.Float64Range(0, maxSlowdown).Draw(t, "slowdown")
		b.run(time.Duration(rapid.IntRange(1, 50).Draw(t, "ticks before")) * Period)
		for b.run(Period); b.schedule.sinceBatch > 0; {
			b.run(Period)
		}
		silent, lost := b.schedule.rotation[301], b.now-Period
		silent.record(&probe{fate: history.Delivered})
		silent.count(lost)
		silent.flight = []*probe{{sent: lost, departed: lost}}
		for b.run(Period); b.schedule.sinceBatch > 0; {
			b.run(Period)
		}
		if silent.lastSent == lost {
			t.Fatalf("the batch %s later left it out", b.now-Period-lost)
		}
	})
}
