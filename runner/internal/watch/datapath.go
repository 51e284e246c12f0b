package watch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/probe"
	"github.com/reconverge/reconverge/topology"
)

// ridesOnCache reports whether a pass must wait, because the probes may have crossed flows that the kernel
// cached before a restart, and not the tables. Every switch must have been in charge for the hold time.
func (w *Watcher) ridesOnCache(c history.Check) (rides bool, err error) {
	if w.driver.Lab.Datapath() != topology.Kernel || c.Hold == 0 {
		return false, nil
	}
	for _, h := range w.driver.Lab.Hosts() {
		o := h.OVS()
		if o == nil || !o.Responsive() {
			continue
		}
		switch since, ok := o.InCharge(); {
		case ok:
			rides = rides || c.End < since.Sub(w.config.Started)+c.Hold
		case slices.Contains(c.Excused, h.ID):
		case c.End <= c.Clock+c.Bound:
			rides = true
		default:
			return false, &topology.ProgramError{
				Host: h.ID, Program: "ovs-vswitchd", TimedOut: true,
				Problem: fmt.Sprintf("still has flow-restore-wait set %s after %q, so only cached flows forward", c.Bound, c.Cause),
			}
		}
	}
	return rides, nil
}

// flushLimit bounds a flush of the caches, and the watch after it.
const flushLimit = 10 * time.Second

// flushFaulty has the switches that can keep a wrong cached flow drop theirs. The version is empty if none did.
func (w *Watcher) flushFaulty() history.CacheFlush {
	ctx, cancel := context.WithTimeout(context.Background(), flushLimit)
	defer cancel()
	var faulty []*topology.OVS
	for _, h := range w.driver.Lab.Hosts() {
		if o := h.OVS(); o != nil && o.FaultyCache() && o.Responsive() {
			w.config.Flushing(ctx, h.ID)
			faulty = append(faulty, o)
		}
	}
	flush := history.CacheFlush{From: w.record.Now()}
	for _, o := range faulty {
		if o.FlushCache(ctx) == nil {
			flush.Version = o.Version()
		}
	}
	flush.To = w.record.Now()
	return flush
}

// unstickBaseline flushes those caches if paths are stuck halfway through the baseline, and reports whether they were.
// Nothing is timed yet, and a cache only repeats the tables, so this makes no wrong network pass.
func (w *Watcher) unstickBaseline(c history.Check) (stuck bool) {
	if c.Bound /= 2; !c.Baseline || c.End < c.Clock+c.Bound {
		return false
	}
	w.record.Read(func(h *history.History) {
		calm := *h
		calm.Crowding = nil // or the time that a busy machine gives back would put this past the bound
		stuck = judge.Check(&calm, c).Stuck
	})
	if !stuck {
		return false
	}
	if flush := w.flushFaulty(); flush.Version != "" {
		w.record.Note("paths were stuck in the baseline, so the lab dropped the cached flows of OVS %s, which can keep a wrong one", flush.Version)
	}
	return true
}

// flushCaches shows the judge what becomes of a failed check's paths after such a flush.
func (w *Watcher) flushCaches(c *history.Check) (err error) {
	flush := w.flushFaulty()
	if flush.Version == "" {
		return nil
	}
	c.CacheFlush = &flush
	for open := true; open && flush.Watched < flush.To+flushLimit; {
		time.Sleep(2 * probe.Period)
		if flush.Watched, err = w.record.Collect(); err != nil {
			return err
		}
		w.record.Read(func(h *history.History) { open = flush.Watched < flush.To || judge.Check(h, *c).Open })
	}
	return nil
}
