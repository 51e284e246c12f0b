package traffic

import (
	"fmt"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/probe"
)

// Survey hurries the rotation of a large lab, for a check that begins.
func (t *Traffic) Survey() { t.prober.Survey() }

// EndSurvey fills in and notes how finely a check has really looked.
func (t *Traffic) EndSurvey(c *history.Check) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	c.Rotation = t.prober.Rotation()
	seen, surveyed := t.prober.EndSurvey()
	if !surveyed || c.Baseline || c.Invariant != history.Converge {
		return nil
	}
	about := func(d time.Duration) time.Duration { return d.Round(probe.Period) }
	pace := fmt.Sprintf("all %d had a turn within %s, each pair by UDP within %s", seen.Paths, about(seen.Round), about(seen.Pairs))
	if seen.Probed < seen.Paths {
		pace = fmt.Sprintf("%d of %d had a turn before the check ended", seen.Probed, seen.Paths)
	}
	t.record.Note("after %q, the times come from %d paths that were watched closely; %s", c.Cause, len(t.focus.watched), pace)
	if seen.Pairs > c.Bound {
		return fmt.Errorf("it took %s to try every pair, so a bound of %s cannot be judged; raise it with --within, or probe fewer pairs",
			about(seen.Pairs), c.Bound)
	}
	return nil
}
