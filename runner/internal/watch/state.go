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

// NoLeak ends a round of work, and is State for the comparison with the rounds before.
func (w *Watcher) NoLeak(within time.Duration) error {
	_, err := w.settle(w.newCheck(history.NoLeak, within))
	return err
}

func (w *Watcher) settle(c history.Check) (passed bool, err error) {
	full, began := c.Invariant == history.Match, w.record.Now()
	var found judge.Finding
	for limit := began + 10*c.Bound + time.Minute; ; {
		if c.Invariant == history.NoLeak {
			w.state = &stateReading{Snapshot: evidence.Inventory(w.driver, w.record), full: true}
		} else if w.state == nil || full && !w.state.full {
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
		if !found.Open || w.record.Now() > limit {
			break
		}
		c.Unsettled = c.End
		w.pause(c, began)
		w.state = nil
	}
	if !w.state.recorded {
		w.state.recorded = true
		w.record.Add(history.Event{Snapshot: w.state.Snapshot})
	}
	w.record.Add(history.Event{Check: &c})
	return found.Verdict == reports.Pass, nil
}

// pause spaces the looks of a check. They cost processes, and the implementation needs the machine more.
func (w *Watcher) pause(c history.Check, began time.Duration) {
	now := w.record.Now()
	time.Sleep(50*time.Millisecond + min(now-began, (c.Clock+c.Bound-now).Abs())/2)
}
