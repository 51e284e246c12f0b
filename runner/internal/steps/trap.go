package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/operator"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

// trap watches the programs of one host through an occasion. With a point, it crashes the one that gets there.
type trap struct {
	lab   *Lab
	role  selector.Role
	point string
	// ifMade says that not every implementation gets to the point.
	ifMade bool
	// programsOnly leaves the services out of an operation's trap, which then need not spring.
	programsOnly bool
	// The watcher stays for the rest of the run: closing it would kill what it watches.
	watcher  *topology.Watcher
	services []*topology.Service
	// crashed is closed when the trap has sprung, and victim is then the program that was killed.
	crashed chan struct{}
	victim  int
}

// arm starts the list of changes, and sets the trap if there is a point.
func (t *trap) arm() error {
	if t.point == "" {
		return t.watcher.Record()
	}
	sprung, err := t.watcher.Arm(t.point)
	if err != nil {
		return err
	}
	go func() {
		change := <-sprung
		t.unwatch() // the respawn runs as it would anywhere
		t.victim = change.Program
		t.lab.Record.Acted()
		t.lab.Record.Saw("pid %d was killed at %q", change.Program, change.Name)
		close(t.crashed)
	}()
	return nil
}

func (t *trap) sprung() bool {
	select {
	case <-t.crashed:
		return true
	default:
		return false
	}
}

func (t *trap) watch() {
	for _, service := range t.services {
		service.Watch(t.watcher)
	}
}

func (t *trap) unwatch() {
	for _, service := range t.services {
		service.Watch(nil)
	}
}

// lull is longer than any timer of the implementation: after it without a change, none is to come.
func (t *trap) lull() time.Duration { return t.lab.Impl.Settle() + time.Second/2 }

// await reports whether the trap springs before the programs have been quiet for a time.
func (t *trap) await(quiet time.Duration) bool {
	limit := time.Now().Add(quiet + t.lab.Impl.Bound("agent"))
	for seen := -1; ; {
		made := len(t.watcher.Changes())
		if made == seen || time.Now().After(limit) {
			return false
		}
		seen = made
		select {
		case <-t.crashed:
			return true
		case <-time.After(quiet):
		}
	}
}

// conclude follows the occasion, whose error is failed. It reports whether there was a crash, and
// returns once a service that died of it is back.
func (t *trap) conclude(failed error) (crashed bool, err error) {
	quiet := t.lull()
	if t.point != "" { // a change that just made it into a list must be reached too
		quiet *= 3
	}
	crashed = t.await(quiet)
	t.unwatch()
	t.watcher.Disarm()
	changes := t.watcher.Changes()
	t.lab.Record.Amend(func(step *history.Step) {
		for _, change := range changes {
			step.Changes = append(step.Changes, change.Name)
		}
	})
	switch {
	case t.watcher.Err() != nil:
		return false, t.watcher.Err()
	case crashed:
		return true, t.awaitVictim()
	case failed != nil && t.point != "":
		return false, blame.Harness(fmt.Errorf("before any crash: %w", failed))
	case failed != nil:
		return false, failed
	case t.programsOnly:
		t.lab.Record.Saw("the operation's own programs did not get there")
		return false, nil
	case t.ifMade:
		return false, blame.Unused("none of the %d changes that were seen is %q", len(changes), t.point)
	case t.point != "":
		return false, fmt.Errorf("%s in %d changes", NotReached, len(changes))
	}
	// Watched programs are slow and the list was waited for. Neither may be on the clock.
	t.lab.Record.Acted()
	t.lab.Record.Saw("%d changes", len(changes))
	return false, nil
}

func (t *trap) awaitVictim() error {
	for _, service := range t.services {
		ctx, cancel := patience(t.lab, service)
		err := service.WaitEnded(ctx, t.victim)
		if err == nil {
			err = service.WaitReady(ctx)
		}
		cancel()
		if err != nil && service.Config().Restart == "never" {
			err = startService(t.lab, service) // as its operator would
		}
		if err != nil {
			return err
		}
		t.lab.Record.Saw("%s is ready as pid %d", service, service.PID())
	}
	return nil
}

// restart starts the services anew under the watcher. prepare is called while they are down.
func (t *trap) restart(prepare func() error) (failed, err error) {
	for _, service := range slices.Backward(t.services) {
		service.Stop()
	}
	t.watch()
	if err := prepare(); err != nil {
		return nil, err
	}
	for _, service := range t.services {
		t.lab.letGo(service) // a step before may have stopped it
		failed = cmp.Or(failed, fixtures.StartService(context.Background(), service))
	}
	return failed, nil
}

func (t *trap) starting(h *topology.Host) (err error) {
	if t.services, err = victims(t.lab, h, &model.Fault{}, t.role); err != nil {
		return err
	}
	failed, err := t.restart(t.arm)
	if err == nil {
		_, err = t.conclude(failed)
	}
	return err
}

func (t *trap) addingNode() error {
	armed := errors.New("the node was not switched on")
	t.lab.Driver.BeforeJoin = func(h *topology.Host) {
		if t.services, armed = servicesOf(h, t.role); armed == nil {
			t.watch()
			armed = t.arm()
		}
	}
	failed := AddNode{Empty: true}.run(t.lab, nil)
	t.lab.Driver.BeforeJoin = nil
	if armed != nil {
		return cmp.Or(failed, armed)
	}
	crashed, err := t.conclude(failed)
	if crashed && err == nil && failed != nil {
		// The service is back, so what failed is a job of the installation, which nobody repeats.
		return blame.Harness(fmt.Errorf("the crash cut the node's installation short: %w", failed))
	}
	return err
}

// watchServices brings the host's services under the watcher, if it has any.
func (t *trap) watchServices(h *topology.Host) (err error) {
	if t.services, err = servicesOf(h, t.role); err != nil && t.role != "" {
		return err
	}
	failed, err := t.restart(t.watcher.Record)
	if err := cmp.Or(err, failed); err != nil {
		return blame.Harness(err)
	}
	t.await(t.lull()) // what the start still changes does not belong to the operation
	return nil
}

// operating sets the trap for the host's services, and for what the operation runs on it.
func (t *trap) operating(h *topology.Host, operation func() error) (cutShort bool, err error) {
	if !t.programsOnly {
		if err := t.watchServices(h); err != nil {
			return false, err
		}
	}
	if err := t.arm(); err != nil {
		return false, err
	}
	h.Watch(t.watcher)
	failed := operation()
	h.Watch(nil)
	crashed, err := t.conclude(failed)
	if cutShort = crashed && err == nil && failed != nil; cutShort {
		t.lab.Record.Saw("that cut the operation short, so it is repeated: %v", failed)
		t.lab.Record.Acted()
	}
	return cutShort, err
}

func (t *trap) addingWorkload(h *topology.Host) error {
	task, err := t.lab.Runtime.Adding(operator.Order{Host: h, Tenant: 1}, func(*fixtures.Workload) {})
	if err != nil {
		return err
	}
	cutShort, err := t.operating(h, func() error { return task.Try(context.Background()) })
	if cutShort {
		err = task.Try(context.Background())
	}
	return err
}

// servingAddition sets the trap on a host that is no node, and adds a workload on the target. That is tried
// until the restarted services serve it or crash, and after a crash for as long as they may take to come back.
func (t *trap) servingAddition(h *topology.Host) error {
	l := t.lab
	nodes, err := l.Resolve(selector.Target)
	if err != nil {
		return err
	}
	task, err := l.Runtime.Adding(operator.Order{Host: nodes[0], Tenant: 1}, func(*fixtures.Workload) {})
	if err != nil {
		return err
	}
	untilSprung := func() error {
		for limit := time.After(l.Impl.Bound("control")); ; {
			err := task.Try(context.Background())
			if err == nil {
				return nil
			}
			select {
			case <-t.crashed:
				return err
			case <-limit:
				return err
			case <-time.After(t.lull()):
			}
		}
	}
	restart, cutShort := Restart{On: selector.Hosts(h.ID), Service: t.role}, false
	l.disturb(restart.about().Disturbance([]string{h.ID}))
	err = l.inject(faultOf(restart, h), func() (err error) {
		cutShort, err = t.operating(h, untilSprung)
		return err
	}, nil)
	if cutShort && err == nil {
		err = l.Queue.Attempt(task)
	}
	return err
}

func (t *trap) removingWorkload(h *topology.Host) error {
	mine := t.lab.Runtime.On(h)
	if len(mine) == 0 {
		return fmt.Errorf("%s has no workload", h.ID)
	}
	remove := func() error { return t.lab.Runtime.Unplug(context.Background(), mine[0]) }
	cutShort, err := t.operating(h, remove)
	if cutShort {
		err = remove()
	}
	if err == nil {
		t.lab.Record.Saw("%s is gone", mine[0].Name)
	}
	return err
}
