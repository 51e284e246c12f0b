package operator

import (
	"context"
	"fmt"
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
// scheduler is quicker than a runtime. The control plane is told in the right order, and the node by FinishRemovals.
func (r *Runtime) Overtake(next Order) error {
	old := next.Predecessor
	r.probes.Stop(old)
	if err := r.driver.Silence(old); err != nil {
		return err
	}
	return r.queue.Attempt(Task{Bound: "workload", What: "replacing " + old.Name, Try: func(ctx context.Context) error {
		if err := r.driver.Abandon(ctx, old); err != nil {
			return err
		}
		return Final(r.succeed(next))
	}})
}

// succeed tries once to add a workload. A network may refuse to have both, and then the old one goes first.
func (r *Runtime) succeed(next Order) error {
	old, added := next.Predecessor, false
	adding, err := r.Adding(next, func(*fixtures.Workload) { added = true })
	if err != nil {
		return err
	}
	if err = r.queue.try(adding); added {
		r.register.addOvertaken(old)
		return err
	}
	r.record.Saw("the new %s was not added while the old one was there: %v", old.Name, err)
	r.record.Acted()
	return r.Remove(old, 1, func() error { return r.queue.Attempt(adding) })
}

// FinishRemovals delivers the removals that Overtake has held back.
func (r *Runtime) FinishRemovals() error {
	return r.queue.AttemptLast(Task{Bound: "workload", What: "finishing the removals", Try: func(context.Context) error {
		for _, old := range r.register.allOvertaken(true) {
			if err := r.Remove(old, 1, nil); err != nil {
				return Final(err)
			}
		}
		return nil
	}})
}

// Unfinished is an error while a removal is held back, since what the network keeps of that workload is not stale.
func (r *Runtime) Unfinished() error {
	if held := r.register.allOvertaken(false); len(held) > 0 {
		return fmt.Errorf("%s has not heard that the old %s has gone; put finish-removals first", held[0].Host.ID, held[0].Name)
	}
	return nil
}
