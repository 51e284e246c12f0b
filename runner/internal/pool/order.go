package pool

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconverge/reconverge/runner/internal/steps"
)

// order lists the jobs' indexes as they are to start. The longest go first, so that the machine is not
// left with one of them at the end. If the labs run one by one, there is nothing to gain.
func (p *Pool) order(jobs []Job) []int {
	order, lengths := make([]int, len(jobs)), make([]time.Duration, len(jobs))
	for i := range jobs {
		order[i], lengths[i] = i, steps.Length(slices.Concat(jobs[i].Scenario.Setup, jobs[i].Scenario.Steps))
	}
	if p.Parallel != 1 {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(lengths[b], lengths[a]) })
	}
	return order
}
