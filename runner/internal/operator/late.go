package operator

import (
	"context"
	"time"

	"github.com/reconverge/reconverge/fixtures"
)

// End ends a claimed workload without telling the implementation, and lets some time pass. Its removal is still owed.
func (r *Runtime) End(w *fixtures.Workload, late time.Duration) error {
	r.probes.Stop(w)
	if err := r.driver.Destroy(w); err != nil {
		return err
	}
	r.record.Saw("%s has ended", w.Name)
	time.Sleep(late)
	r.record.Acted()
	return nil
}

// Overtake adds a workload before the node of its claimed predecessor hears that this has gone, as when a
// scheduler is quicker than a runtime. The control plane is told in the right order.
func (r *Runtime) Overtake(next Order, late time.Duration) error {
	old := next.Predecessor
	r.probes.Stop(old)
	if err := r.driver.Silence(old); err != nil {
		return err
	}
	return r.queue.Attempt(Task{Bound: "workload", What: "replacing " + old.Name, Try: func(ctx context.Context) error {
		if err := r.driver.Abandon(ctx, old); err != nil {
			return err
		}
		return Final(r.succeed(next, late))
	}})
}

// succeed tries once to add a workload, and then removes its predecessor. A network may refuse to have both.
func (r *Runtime) succeed(next Order, late time.Duration) error {
	old, added := next.Predecessor, false
	adding, err := r.Adding(next, func(*fixtures.Workload) { added = true })
	if err != nil {
		return err
	}
	switch err := r.queue.try(adding); {
	case !added:
		r.record.Saw("the new %s was not added while the old one was there: %v", old.Name, err)
		r.record.Acted()
		return r.Remove(old, 1, func() error { return r.queue.Attempt(adding) })
	case err != nil:
		return err
	}
	time.Sleep(late)
	r.record.Acted()
	return r.Remove(old, 1, nil)
}
