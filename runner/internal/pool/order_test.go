package pool

import (
	"slices"
	"testing"
	"time"

	"github.com/reconverge/reconverge/runner/internal/steps"
)

func TestTheLongestJobsStartFirstUnlessAllRunInTurn(t *testing.T) {
	once := []steps.Step{steps.RestartOVS{}, steps.Converge{}}
	var jobs []Job
	for _, list := range [][]steps.Step{
		once, slices.Concat(once, once), once, {steps.Outlast{}, steps.Converge{}}, {steps.Wait{For: 9 * time.Second}, steps.Converge{}},
	} {
		jobs = append(jobs, Job{})
		jobs[len(jobs)-1].Scenario.Steps = list
	}
	for parallel, want := range [][]int{0: {3, 4, 1, 0, 2}, 1: {0, 1, 2, 3, 4}, 2: {3, 4, 1, 0, 2}} {
		if got := (&Pool{Parallel: parallel}).order(jobs); !slices.Equal(got, want) {
			t.Errorf("with Parallel %d the order is %v, want %v", parallel, got, want)
		}
	}
}
