package watch

import (
	"fmt"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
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
