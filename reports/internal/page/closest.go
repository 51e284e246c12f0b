package page

import (
	"cmp"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

const closestLimit = 10

// margin is how near a pass came to its bound.
type margin struct {
	result.Margin
	Run            int
	Scenario, Impl string
}

func (m margin) Percent() float64 { return 100 * m.Used() }

// measured says what a check of an invariant measured.
func measured(m result.Margin) string {
	what := "converged in "
	if m.Invariant == history.Hitless {
		what = "longest gap "
	}
	return what + plain.Seconds(m.MeasuredMS) + " of " + plain.Seconds(m.BoundMS)
}

// closest lists the passes that came closest to their bounds, one of each group.
func closest(groups []*result.Group, index map[*result.Run]int) (list []margin) {
	for _, g := range groups {
		var best margin
		for _, run := range g.Runs {
			if m, timed := result.MarginOf(run); timed && run.Verdict == result.Pass && (best.MeasuredMS == 0 || m.Used() > best.Used()) {
				best = margin{m, index[run], g.Label, g.Impl}
			}
		}
		if best.MeasuredMS > 0 {
			list = append(list, best)
		}
	}
	slices.SortStableFunc(list, func(a, b margin) int { return cmp.Compare(b.Used(), a.Used()) })
	return list[:min(len(list), closestLimit)]
}
