package operator

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/record"
	"github.com/reconverge/reconverge/topology"
)

// Driver is what the runtime needs of the implementation's driver.
type Driver interface {
	Workloads() []*fixtures.Workload
	NewWorkload(h *topology.Host, name string, tenant int, address netip.Addr) (*fixtures.Workload, error)
	Attach(context.Context, *fixtures.Workload) error
	Detach(context.Context, *fixtures.Workload) error
	Destroy(*fixtures.Workload) error
	Lost(context.Context, *fixtures.Workload) (bool, error)
	Revive(context.Context, *fixtures.Workload) (*fixtures.Workload, error)
	Abandon(context.Context, *fixtures.Workload) error
	Silence(*fixtures.Workload) error
}

// Probes is what the runtime needs of the lab's traffic.
type Probes interface {
	Start(...*fixtures.Workload) error
	Stop(*fixtures.Workload)
	Endpoints() []history.Endpoint
}

// Runtime adds and removes workloads as a container runtime does. It is safe for concurrent use.
type Runtime struct {
	driver   Driver
	probes   Probes
	queue    *Queue
	record   *record.Recorder
	register register
}

// NewRuntime returns the runtime of a lab with no workloads.
func NewRuntime(driver Driver, probes Probes, q *Queue) *Runtime {
	return &Runtime{driver: driver, probes: probes, queue: q, record: q.record}
}

// Populate attaches the first workloads: each node's in turn, so that they get the same addresses in every run.
func (r *Runtime) Populate(nodes []*topology.Host, c history.Conditions) error {
	var all errgroup.Group
	all.SetLimit(fixtures.Concurrency())
	for n, node := range nodes {
		var mine []*fixtures.Workload
		for i := range c.WorkloadsOn(n) {
			name, _ := r.register.promise("", nil) // only a chosen name can be taken
			r.register.fulfil(name)
			w, err := r.driver.NewWorkload(node, name, i%c.Tenants+1, netip.Addr{})
			if err != nil {
				return err
			}
			mine = append(mine, w)
		}
		all.Go(func() error {
			for _, w := range mine {
				if err := r.driver.Attach(context.Background(), w); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := all.Wait(); err != nil {
		return err
	}
	return r.probes.Start(r.driver.Workloads()...)
}

// Order is a workload to add.
type Order struct {
	Host *topology.Host
	// Name is chosen by the lab if it is empty.
	Name   string
	Tenant int
	// Address, if set, is asked for. Predecessor had it before, unless the scenario made it up.
	Address     netip.Addr
	Predecessor *fixtures.Workload
	// MAC, if set, is given to the link that the lab makes.
	MAC net.HardwareAddr
}

func (o Order) releaser() *topology.Host {
	if o.Predecessor == nil || !o.Address.IsValid() {
		return nil
	}
	return o.Predecessor.Host
}

// Add adds a workload. It returns nil if that was put off.
func (r *Runtime) Add(o Order) (*fixtures.Workload, error) {
	added := make(chan *fixtures.Workload, 1)
	task, err := r.Adding(o, func(w *fixtures.Workload) { added <- w })
	if err != nil {
		return nil, err
	}
	err = r.queue.Attempt(task)
	if err != nil && o.Address.IsValid() && o.Predecessor == nil {
		return nil, blame.Harness(err) // nothing says that the implementation has this address to give
	}
	select {
	case w := <-added:
		return w, err
	default:
		return nil, err
	}
}

// Adding returns the task that adds a workload and then calls added, for a caller that decides by itself
// when to try. It refuses one that no implementation could be asked for.
func (r *Runtime) Adding(o Order, added func(*fixtures.Workload)) (Task, error) {
	if o.Host.Group != fixtures.NodeGroup {
		return Task{}, fmt.Errorf("%s is no node, and so has no workloads", o.Host.ID)
	}
	for _, end := range r.probes.Endpoints() {
		if end.Address == o.Address.String() && (end.Host || end.Tenant == o.Tenant) {
			return Task{}, fmt.Errorf("%s still has %s", end.Name, o.Address)
		}
	}
	name, err := r.register.promise(o.Name, r.driver.Workloads())
	var botched *fixtures.Workload
	return Task{Host: o.Host, Releaser: o.releaser(), Bound: "workload", What: "adding " + name, Try: func(ctx context.Context) error {
		if botched != nil { // a runtime never repeats an ADD: it sends DEL, and begins again
			if err := r.Unplug(ctx, botched); err != nil {
				return err
			}
			botched = nil
		}
		w, err := r.driver.NewWorkload(o.Host, name, o.Tenant, o.Address)
		if err != nil {
			return err
		}
		if r.register.claim(1, []*fixtures.Workload{w}); o.MAC != nil {
			w.MAC = o.MAC
		}
		if err := r.driver.Attach(ctx, w); err != nil {
			botched = w
			return err
		}
		if o.Address.IsValid() && w.Address.Addr() != o.Address {
			botched = w
			return Final(fmt.Errorf("%s asked for %s and got %s, so the address was not reused", name, o.Address, w.Address.Addr()))
		}
		defer r.register.release(w)
		added(w)
		return Final(r.attached(w))
	}}, err
}

// attached begins to probe a workload that the implementation has connected.
func (r *Runtime) attached(w *fixtures.Workload) error {
	r.register.fulfil(w.Name)
	r.record.Saw("%s has %s", w.Name, w.Address)
	return r.probes.Start(w)
}

// Remove removes a claimed workload, and delivers that so many times. then, if set, follows it.
func (r *Runtime) Remove(w *fixtures.Workload, times int, then func() error) error {
	r.probes.Stop(w)
	return r.queue.Attempt(Task{Host: w.Host, Bound: "workload", What: "removing " + w.Name, Try: func(ctx context.Context) error {
		if err := r.Unplug(ctx, w); err != nil {
			return err
		}
		for range times - 1 {
			r.record.Acted()
			if err := r.driver.Detach(ctx, w); err != nil {
				return fmt.Errorf("the repeated removal: %w", err)
			}
		}
		r.record.Saw("%s is gone", w.Name)
		if r.register.addRemoved(w); then == nil {
			return nil
		}
		return Final(then())
	}})
}

// RemoveAgain delivers the removal of a workload that has gone.
func (r *Runtime) RemoveAgain(w *fixtures.Workload) error {
	return r.queue.Attempt(Task{Host: w.Host, Bound: "workload", What: "removing " + w.Name + " again", Try: func(ctx context.Context) error {
		if err := r.driver.Detach(ctx, w); err != nil {
			return fmt.Errorf("the repeated removal: %w", err)
		}
		r.record.Saw("the removal of %s succeeded again", w.Name)
		return nil
	}})
}

// Unplug removes a workload at once, with no allowance for faults. The network hears of it first.
func (r *Runtime) Unplug(ctx context.Context, w *fixtures.Workload) error {
	r.probes.Stop(w)
	if err := r.driver.Detach(ctx, w); err != nil {
		return err
	}
	return r.driver.Destroy(w)
}

// On lists the workloads of a node, the oldest first.
func (r *Runtime) On(h *topology.Host) []*fixtures.Workload {
	return slices.DeleteFunc(r.driver.Workloads(), func(w *fixtures.Workload) bool { return w.Host != h })
}

// Named lists the workload that has a name, if there is one.
func (r *Runtime) Named(name string) []*fixtures.Workload {
	return slices.DeleteFunc(r.driver.Workloads(), func(w *fixtures.Workload) bool { return w.Name != name })
}

// Claim takes up to count of some workloads that no other step is busy with, in their order.
func (r *Runtime) Claim(count int, among []*fixtures.Workload) []*fixtures.Workload {
	return r.register.claim(count, among)
}

// Release gives claimed workloads back.
func (r *Runtime) Release(workloads ...*fixtures.Workload) { r.register.release(workloads...) }

// LastRemoved is the workload with a name that was removed last, or any for "". It is nil if there is none.
func (r *Runtime) LastRemoved(name string) *fixtures.Workload { return r.register.lastRemoved(name) }
