package judge

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

func TestATurnCostsItsLongestGap(t *testing.T) {
	for gap, recovered := range map[time.Duration]bool{0: true, 1200 * time.Millisecond: true, forEver: false} {
		w := newWorld()
		w.path(0, 1, history.UDP, period, outage{clock, clock + gap})
		w.path(1, 2, history.UDP, period, outage{clock, clock + gap/2})
		w.Turns = []history.Turn{{Host: "node-1", Step: 1, Steps: 2}}
		run := reports.Run{Upgrade: &reports.Upgrade{To: reports.Release{Digest: "new"}}}
		New(w.whole()).Fill(&run)
		turn := run.Turns[0]
		if turn.Recovered != recovered || recovered && math.Abs(turn.GapMS-ms(gap)) > turn.ResolutionMS {
			t.Errorf("a gap of %s gave %+v", gap, turn)
		}
		if !slices.Contains(run.Notes, "no process was seen to run a file that differs between the two builds") {
			t.Errorf("the notes are %q", run.Notes)
		}
	}
}
