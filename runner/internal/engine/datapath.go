package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/topology"
)

// ridesOnCache reports whether a pass must wait, because the probes may have crossed flows that the kernel
// cached before a restart, and not the tables. Every switch must have been in charge for the hold time.
func (e *engine) ridesOnCache(c history.Check) (rides bool, err error) {
	if e.driver.Lab.Datapath() != topology.Kernel || c.Hold == 0 {
		return false, nil
	}
	for _, h := range e.driver.Lab.Hosts() {
		o := h.OVS()
		if o == nil || !o.Responsive() {
			continue
		}
		switch since, ok := o.InCharge(); {
		case ok:
			rides = rides || c.End < since.Sub(e.started)+c.Hold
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

// flowRestore is the kind of the fault that restartRestoringFlows holds.
const flowRestore = "flow-restore"

// restartRestoringFlows follows "ovs-ctl restart": the database first, so that the switch is away for less time.
func (e *engine) restartRestoringFlows(h *topology.Host, down time.Duration) error {
	o, err := switchOf(h)
	if err != nil {
		return err
	}
	if !o.Responsive() {
		return fmt.Errorf("OVS is not running on %s", h.ID)
	}
	inTime := func(do func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(e.ctx, labTimeout)
		defer cancel()
		return do(ctx)
	}
	var await, restore func(context.Context) error
	stages := []func() error{
		func() error {
			return inTime(func(ctx context.Context) (err error) {
				await, restore, err = o.SaveFlows(ctx)
				return err
			})
		},
		func() error { return e.stopService(o.Database) },
		func() error { return e.startService(o.Database) },
		func() error { return e.stopService(o.Switch) },
		func() error { time.Sleep(down); return inTime(await) },
		func() error { return e.startService(o.Switch) },
		func() error { return inTime(restore) },
	}
	return e.hold(&holding{host: h, kind: flowRestore, duration: passing}, func() error {
		for _, stage := range stages {
			if err := stage(); err != nil {
				return err
			}
		}
		e.acted()
		e.saw("the flows of %s are restored", h.ID)
		return nil
	})
}

// restoredInUserspace reports whether the window holds such a restart where it cannot be hitless.
func (e *engine) restoredInUserspace() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.driver.Lab.Datapath() == topology.Userspace &&
		slices.ContainsFunc(e.holdings, func(f *holding) bool { return f.kind == flowRestore && f.began >= e.window.since })
}
