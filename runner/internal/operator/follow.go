package operator

import (
	"context"
	"slices"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/topology"
)

// Engine is what the runtime needs of a driver whose workloads end with a service of their node.
type Engine interface {
	Ended(*fixtures.Workload) bool
	Regain(context.Context, *fixtures.Workload) error
}

// Outlived stops probing the workloads of a node that have ended with their service, and lists them. They
// stay on the node, as stopped containers do, so a step can still remove them.
func (r *Runtime) Outlived(h *topology.Host, engine Engine) []*fixtures.Workload {
	ended := slices.DeleteFunc(r.On(h), func(w *fixtures.Workload) bool { return !engine.Ended(w) })
	for _, w := range ended {
		r.probes.Stop(w)
	}
	return ended
}

// Regain waits for workloads that have ended with their service to be back, and probes them again.
func (r *Runtime) Regain(ended []*fixtures.Workload, engine Engine) error {
	owed := r.queue.Owed()
	return blame.AtOnce(len(ended), func(i int) error {
		w := ended[i]
		what := "the return of " + w.Name
		if slices.Contains(owed, what) {
			return nil
		}
		return r.queue.Attempt(Task{Host: w.Host, Bound: "workload", What: what, Try: func(ctx context.Context) error {
			if r.register.isClaimed(w) || !slices.Contains(r.On(w.Host), w) {
				return nil // a step has removed it or is to, or it has died with its node
			}
			if err := engine.Regain(ctx, w); err != nil {
				return err
			}
			return Final(r.attached(w))
		}})
	})
}
