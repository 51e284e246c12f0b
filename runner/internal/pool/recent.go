package pool

import (
	"cmp"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
)

// maxKept bounds the lines of one service that wait for the end of a job.
const maxKept = 10_000

// recentLines holds the latest lines of each service, so that one which floods its log costs the others nothing.
type recentLines map[[2]string][]history.LogLine

func (r recentLines) add(line history.LogLine) {
	key := [2]string{line.Host, line.Service}
	r[key] = append(r[key][max(0, len(r[key])+1-maxKept):], line)
}

// take removes all lines, and returns them in the order in which they were logged.
func (r recentLines) take() (all []history.LogLine) {
	for _, lines := range r {
		all = append(all, lines...)
	}
	clear(r)
	slices.SortStableFunc(all, func(a, b history.LogLine) int { return cmp.Compare(a.At, b.At) })
	return all
}
