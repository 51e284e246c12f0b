package watch

import (
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/judge"
)

// Own repeats a scenario's own script until it succeeds or is overdue. Only the run that decides is kept.
func (w *Watcher) Own(script string, within time.Duration, run func(limit time.Duration) error) error {
	c, began := w.newCheck(history.OwnCheck, within), w.record.Now()
	for limit := began + 10*c.Bound + time.Minute; ; {
		c.Attempt = &history.Attempt{Script: script, Began: w.record.Now()}
		c.Attempt.Problem = blame.Problem(run(c.Bound))
		c.End = w.record.Now()
		if _, err := w.record.Collect(); err != nil {
			return err
		}
		var found judge.Finding
		if w.record.Read(func(h *history.History) { found = judge.Check(h, c) }); !found.Open || c.End > limit {
			break
		}
		c.Unsettled = c.Attempt.Began
		w.pause(c, began)
	}
	w.record.Add(history.Event{Check: &c})
	return nil
}
