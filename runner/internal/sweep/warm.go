package sweep

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// pointsPerLab bounds what a replay has to go through.
const pointsPerLab = 8

// crash is one that is to be tried, and the runs that it took.
type crash struct {
	job   pool.Job
	phase Phase
	point *Point
	runs  []reports.Run
}

// labs is what the crashes need of package pool.
type labs interface {
	Continue(context.Context, *pool.Lab, pool.Job) (pool.Outcome, error)
	Width(pool.Job) int
}

// crashAt tries the crashes in their order, in as many labs at once as the machine carries.
func (s *Sweep) crashAt(ctx context.Context, labs labs, crashes []*crash) error {
	if len(crashes) == 0 {
		return nil
	}
	todo := make(chan *crash, len(crashes))
	for _, c := range crashes {
		todo <- c
	}
	close(todo)
	var all sync.WaitGroup
	var cold sync.Map
	workers := make([]worker, min(max(1, labs.Width(crashes[0].job)), len(crashes)))
	for i := range workers {
		w := &workers[i]
		w.Sweep, w.labs, w.cold, w.lab = s, labs, &cold, &pool.Lab{}
		all.Go(func() {
			for c := range todo {
				w.try(ctx, c)
			}
			w.lab.Close()
		})
	}
	all.Wait()
	var err error
	for _, w := range workers {
		err = errors.Join(err, w.stored)
	}
	return err
}

// worker takes one lab through the points of a phase, for as long as each is safe.
type worker struct {
	*Sweep
	labs labs
	// cold holds the names of the phases in which a warm lab has missed a point that a fresh one reached.
	cold *sync.Map

	lab *pool.Lab
	// past holds the steps of the points that the lab has passed, all of them of one phase.
	past   []steps.Step
	points int
	phase  string
	stored error
}

// try takes only a pass from a warm lab. Anything else is tried alone in a fresh one, and a failure that
// does not come there is replayed with all that came before it.
func (w *worker) try(ctx context.Context, c *crash) {
	if _, cold := w.cold.Load(c.phase.Name); w.points == 0 || w.points >= pointsPerLab || w.phase != c.phase.Name || w.Fresh || c.phase.once || cold {
		w.afresh(ctx, c, c.job)
		return
	}
	next := c.job.Scenario.Plan
	next.Steps = slices.Concat(c.phase.reset, next.Steps)
	job, whole := w.Replay(next, c.job.Repeat), next
	job.Tentative, whole.Steps = true, slices.Concat(w.past, next.Steps)
	warm := w.run(ctx, c, job)
	if warm.Run.Verdict == reports.Pass || warm.Before == 0 {
		return
	}
	switch alone := w.afresh(ctx, c, c.job); {
	case alone.Run.Verdict == reports.Pass && warm.Run.Verdict == reports.Fail:
		w.afresh(ctx, c, w.Replay(whole, c.job.Repeat))
		w.points = 0
	case missed(warm.Run) && !missed(alone.Run):
		w.cold.Store(c.phase.Name, true)
	}
}

func (w *worker) afresh(ctx context.Context, c *crash, job pool.Job) pool.Outcome {
	w.lab.Close()
	w.lab = &pool.Lab{}
	return w.run(ctx, c, job)
}

func (w *worker) run(ctx context.Context, c *crash, job pool.Job) pool.Outcome {
	o, err := w.labs.Continue(ctx, w.lab, job)
	if w.stored = errors.Join(w.stored, err); !job.Withheld(o) {
		c.runs = append(c.runs, o.Run)
	}
	if o.Before == 0 {
		w.past = nil
	}
	w.past, w.points, w.phase = slices.Concat(w.past, job.Scenario.Steps), o.Before+1, c.phase.Name
	if o.Run.Verdict != reports.Pass {
		w.points = 0
	}
	return o
}
