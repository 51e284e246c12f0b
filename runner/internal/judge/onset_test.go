package judge

import (
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

func TestAGapIsLaidToTheStepDuringWhichItBegan(t *testing.T) {
	for name, c := range map[string]struct {
		// second is when the second step begins, firm how long the first excuses the path for good.
		second, firm time.Duration
		gaps         []outage
		want         string
	}{
		"the next step follows at once":   {5 * milli, 0, []outage{after(0, time.Second)}, "the fault"},
		"its start is excused":            {200 * milli, 300 * milli, []outage{after(0, time.Second)}, "the fault"},
		"it is the second step's":         {200 * milli, 0, []outage{after(210*milli, time.Second)}, "the second"},
		"that caught a probe on its way":  {205 * milli, 0, []outage{after(200*milli, time.Second)}, "the second"},
		"a short gap of the first before": {200 * milli, 0, []outage{after(0, 30*milli), after(210*milli, time.Second)}, "the second"},
	} {
		t.Run(name, func(t *testing.T) {
			w := excused(func(w *world) { w.path(0, 1, history.UDP, period, c.gaps...) })
			second := history.Step{Index: 2, Text: "the second", Start: clock + c.second, Acted: clock + c.second, End: clock + c.second + milli}
			w.Steps = []history.Step{w.Steps[0], w.Steps[1], second, {Index: 3, Text: "check", Start: second.End, End: time.Minute}}
			w.Excuses = append(w.Excuses, history.Excuse{Step: 1, Paths: []int{0}, From: w.check.Since, Until: w.check.Since + c.firm, Firm: true})
			w.check.Step, w.Checks[1].Step = 3, 3
			w.state(100 * milli)
			expect(t, Whole(&w.History), reports.Fail, `during "`+c.want+`"`)
		})
	}
}
