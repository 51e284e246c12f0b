package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/known"
	"github.com/reconverge/reconverge/runner/internal/known/failures"
)

// tighten judges stored runs again by a shorter bound. A longer one cannot be applied, because a lab
// is watched only until its bound has been missed.
func tighten(sources []*reports.Stored, within time.Duration) error {
	var longest time.Duration
	for _, source := range sources {
		for i := range source.Result.Runs {
			run := &source.Result.Runs[i]
			var own time.Duration
			for _, check := range run.Checks {
				own = max(own, boundOf(check))
			}
			if longest = max(longest, own); own <= within {
				continue
			}
			h, err := source.History(*run)
			if errors.Is(err, fs.ErrNotExist) && (run.Verdict == reports.Fail || run.Verdict == reports.Error) {
				continue
			}
			if err != nil {
				return fmt.Errorf("--within needs each run's history: %w", err)
			}
			if len(run.Checks) < len(h.Checks) || len(run.Checks) > len(h.Checks)+1 { // one more can be for a gap that no check asked about
				return fmt.Errorf("the history in %s is not that of run %s", run.Evidence, run.ID)
			}
			judgeAgain(run, h, within)
		}
	}
	if 0 < longest && longest < within {
		return fmt.Errorf("--within %s is looser than every bound in these results (at most %s); only a new run can apply it", within, longest)
	}
	return nil
}

// boundOf is the bound that --within replaces in a check, or 0 if it has none.
func boundOf(check reports.Check) time.Duration {
	if check.Baseline || !slices.Contains([]history.Invariant{history.Converge, history.Unique, history.Match}, check.Invariant) {
		return 0
	}
	return time.Duration(check.BoundMS * float64(time.Millisecond))
}

// judgeAgain never improves a verdict.
func judgeAgain(run *reports.Run, h *history.History, within time.Duration) {
	why := fmt.Sprintf("judged again with a bound of %s", within)
	if h.MigratedFrom != 0 && run.Verdict == reports.Pass && judge.Whole(h).Verdict != reports.Pass {
		why = fmt.Sprintf("judged again over the whole run, with %s for a gap that no step excuses, though format %d was judged only inside its checks",
			h.Lab.Budget, h.MigratedFrom)
	}
	for i := range h.Checks {
		// The run's own bound counts, not the history's: it may have been tightened before.
		c := &h.Checks[i]
		at := slices.IndexFunc(run.Checks, func(judged reports.Check) bool { return judged.Step == c.Step && judged.Invariant == c.Invariant })
		if at >= 0 && boundOf(run.Checks[at]) > 0 {
			c.Bound = min(boundOf(run.Checks[at]), within)
		}
		for n := range c.Earlier {
			c.Earlier[n].Bound = min(c.Earlier[n].Bound, within)
		}
	}
	again := *run
	judge.New(h).Fill(&again)
	failures.Fill(&again, h)
	failed := run.Verdict == reports.Fail || run.Verdict == reports.Known
	noMore := run.Failures == nil || len(again.Failures) <= len(run.Failures)
	switch {
	case failed && (again.Verdict != reports.Fail || firstFailure(again) == firstFailure(*run) && noMore):
		return // it stands as it was seen, with its diagnosis and its waiver
	case (run.Verdict == reports.Error || run.Verdict == reports.Skip) && again.Verdict != reports.Fail:
		return
	}
	// The lab was examined after this check had been met, if at all.
	again.Diagnosis = nil
	for i := range again.Failures {
		again.Failures[i].Diagnosis = nil
	}
	if again.Verdict == reports.Fail {
		new(known.List).Apply(&again, nil)
	}
	if again.Again != "" {
		again.Again += " --within=" + within.String()
	}
	if again.Verdict != run.Verdict {
		again.Notes = append(again.Notes, fmt.Sprintf("%s; its verdict was %s", why, run.Verdict))
	}
	*run = again
}

func firstFailure(run reports.Run) int {
	return slices.IndexFunc(run.Checks, func(c reports.Check) bool { return c.Verdict == reports.Fail })
}
