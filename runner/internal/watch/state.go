package watch

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/evidence"
	"github.com/reconverge/reconverge/runner/internal/judge"
)

// stateReading is a snapshot that consecutive checks of state can share.
type stateReading struct {
	*history.Snapshot
	// full is set if it covers OVS.
	full     bool
	recorded bool
}

func (w *Watcher) readState(full bool) {
	w.state = &stateReading{Snapshot: evidence.Snapshot(w.driver, w.record, full), full: full}
}

// Outdate says that a step may have changed the state.
func (w *Watcher) Outdate() { w.state = nil }

// State reads the state until it is right or overdue. Only the reading that decides is kept.
func (w *Watcher) State(invariant history.Invariant, within time.Duration) (passed bool, err error) {
	return w.settle(w.newCheck(invariant, within))
}

// Match is State for the invariant match, which leaves nothing of those that have gone.
func (w *Watcher) Match(within time.Duration, gone []history.Departed) error {
	c := w.newCheck(history.Match, within)
	c.Gone, c.Stateless = gone, w.config.Impl.Lacks("state") != ""
	_, err := w.settle(c)
	return err
}

func (w *Watcher) settle(c history.Check) (passed bool, err error) {
	full, began := c.Invariant == history.Match, w.record.Now()
	var found judge.Finding
	for limit := began + 10*c.Bound + time.Minute; ; {
		if w.state == nil || full && !w.state.full {
			w.readState(full)
		}
		if _, err := w.record.Collect(); err != nil {
			return false, err
		}
		c.End = w.state.At
		w.record.Read(func(h *history.History) {
			trial := *h
			trial.Snapshots = append(slices.Clip(trial.Snapshots), *w.state.Snapshot)
			found = judge.Check(&trial, c)
		})
		now := w.record.Now()
		if !found.Open || now > limit {
			break
		}
		c.Unsettled = c.End
		// Reading costs processes, and the implementation needs the machine more.
		time.Sleep(min(50*time.Millisecond+(now-began)/2, (c.Clock+c.Bound-now).Abs()/2+50*time.Millisecond))
		w.state = nil
	}
	if !w.state.recorded {
		w.state.recorded = true
		w.record.Add(history.Event{Snapshot: w.state.Snapshot})
	}
	w.record.Add(history.Event{Check: &c})
	return found.Verdict == reports.Pass, nil
}
