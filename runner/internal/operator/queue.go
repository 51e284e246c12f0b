// Package operator does what a container runtime and an operator owe an implementation: it attaches
// workloads, tries again, recreates what was lost, and puts off what a fault is in the way of.
package operator

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/record"
	"github.com/reconverge/reconverge/topology"
)

// Task is an operation that the implementation must carry out, unless the scenario itself is in its way.
type Task struct {
	// Host is where it happens, or nil if only the control plane has a part in it.
	Host *topology.Host
	// Releaser is the host that had the address that it asks for. A network may refuse until it hears from that.
	Releaser *topology.Host
	// What names it in a step's outcome, and Bound is its kind of bound.
	What, Bound string
	// Try is called again, as a runtime or an operator would, for as long as a fault can explain its failure.
	Try func(context.Context) error
	// Heeds, if set, limits the faults that count as being in its way.
	Heeds func(*model.Fault) bool
	// Waits is set if Try only waits, so that a failure other than a time-out is final.
	Waits bool
}

func (t Task) work() model.Work {
	w := model.Work{Heeds: t.Heeds, Waits: t.Waits}
	if t.Host != nil {
		w.Host = t.Host.ID
	}
	if t.Releaser != nil {
		w.Releaser = t.Releaser.ID
	}
	return w
}

type finalError struct{ error }

func (f finalError) Unwrap() error { return f.error }

// Final marks an error after which a task is not tried again.
func Final(err error) error {
	if err == nil {
		return nil
	}
	return finalError{err}
}

// Pace is how long the operator goes on trying.
type Pace struct {
	// Blocked is how long a try may take while a fault in its way is active, and Retry the time between two tries.
	Blocked, Retry time.Duration
	// Bound is how long it tries after such a fault has ended, by the task's kind of bound.
	Bound func(kind string) time.Duration
}

// Queue carries out tasks, and keeps those that have to wait. It is safe for concurrent use.
type Queue struct {
	pace   Pace
	model  *model.Model
	record *record.Recorder

	mu sync.Mutex
	// postponed is in the order in which it was asked for.
	postponed []Task
	// healing is set while several faults are being ended.
	healing bool
}

// NewQueue returns an empty queue.
func NewQueue(pace Pace, m *model.Model, r *record.Recorder) *Queue {
	return &Queue{pace: pace, model: m, record: r}
}

// Attempt carries out a task. If it does not succeed while a fault in its way is active, it is
// postponed until that has ended. If such a fault has only just ended, it has its bound from then, or
// the fault's if that is longer.
func (q *Queue) Attempt(t Task) error {
	for {
		began := q.record.Now()
		err := q.try(t)
		if end, ok := errors.AsType[finalError](err); ok || err == nil {
			return end.error
		}
		if q.postpone(t, func() bool { return q.model.Blocked(t.work()) || q.awaitsMembers(t) }) {
			return nil
		}
		now := q.record.Now()
		switch last, recovery := q.model.Hindered(now, t.work()); {
		case errors.Is(err, context.Canceled): // its fault ended just as it was given up
		case last == 0:
			return err
		case t.Waits && (last < began || !blame.Problem(err).TimedOut):
			return err
		case last < began && now > last+max(q.pace.Bound(t.Bound), recovery):
			return err
		}
		time.Sleep(q.pace.Retry)
	}
}

// AttemptLast is Attempt for a task that depends on what has been asked of its host before.
func (q *Queue) AttemptLast(t Task) error {
	if q.postpone(t, func() bool {
		return slices.ContainsFunc(q.postponed, func(other Task) bool { return other.Host == t.Host })
	}) {
		return nil
	}
	return q.Attempt(t)
}

// try gives up a try that takes long while a fault in its way is active: it may hang until that ends,
// and only a later step will end it.
func (q *Queue) try(t Task) error {
	q.mu.Lock()
	early := q.healing && q.model.Blocked(t.work()) || q.awaitsMembers(t)
	q.mu.Unlock()
	if early { // the rest of the same step is about to end what is in its way
		return context.Canceled
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	// A network that is only slow must not be kept from taking an address over before its release.
	work := t.work()
	work.Releaser = ""
	go func() {
		for pause := q.pace.Blocked; ; pause = q.pace.Retry {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			if q.model.Blocked(work) {
				cancel()
			}
		}
	}()
	err := t.Try(ctx)
	if _, isFinal := errors.AsType[finalError](err); err == nil || isFinal || ctx.Err() == nil {
		return err
	}
	return context.Canceled
}

// awaitsMembers reports whether a task must wait for the end of a healing. Members may get ready only
// together, so they all start then, and before any host that needs them. The caller holds q.mu.
func (q *Queue) awaitsMembers(t Task) bool {
	ofMember := func(t Task) bool { return t.Host != nil && q.model.Member(t.Host.ID) }
	return q.healing && (ofMember(t) || slices.ContainsFunc(q.postponed, ofMember))
}

// postpone keeps a task for CatchUp if it must wait, and reports whether it must.
func (q *Queue) postpone(t Task, mustWait func() bool) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !mustWait() {
		return false
	}
	q.postponed = append(q.postponed, t)
	q.record.Saw("%s is put off until the fault in its way has ended", t.What)
	return true
}

// Heal calls end, which ends several faults, and then catches up. What one end leads to may have to wait
// for a fault that ends after it, as a boot does for a cut.
func (q *Queue) Heal(end func() error) error {
	set := func(healing bool) {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.healing = healing
	}
	set(true)
	err := end()
	if set(false); err != nil {
		return err
	}
	return q.CatchUp()
}

// CatchUp finishes the tasks that nothing is in the way of any more: those of the control plane
// first, and each host's in their order.
func (q *Queue) CatchUp() error {
	for _, queues := range q.takeDue() {
		err := blame.AtOnce(len(queues), func(i int) error {
			for _, t := range queues[i] {
				if err := q.Attempt(t); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) takeDue() (turns [2][][]Task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	waiting := map[*topology.Host]bool{}
	q.postponed = slices.DeleteFunc(q.postponed, func(t Task) bool {
		if q.healing || waiting[t.Host] || q.model.Blocked(t.work()) {
			waiting[t.Host] = true
			return false
		}
		queues := &turns[0]
		if t.Host != nil && t.Host.Group == fixtures.NodeGroup {
			queues = &turns[1]
		}
		at := slices.IndexFunc(*queues, func(queue []Task) bool { return queue[0].Host == t.Host })
		if at < 0 {
			at, *queues = len(*queues), append(*queues, nil)
		}
		(*queues)[at] = append((*queues)[at], t)
		q.model.Disturb(q.record.Now(), model.Disturbance{Bound: t.Bound})
		return true
	})
	return turns
}

// Drop forgets the tasks of a host that has gone.
func (q *Queue) Drop(h *topology.Host) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.postponed = slices.DeleteFunc(q.postponed, func(t Task) bool { return t.Host == h })
}

// Owed names the tasks that have been put off.
func (q *Queue) Owed() (tasks []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, t := range q.postponed {
		tasks = append(tasks, t.What)
	}
	return tasks
}

// UnlessHindered keeps the implementation from being blamed for an operation that failed while the
// scenario had a fault on its control plane.
func (q *Queue) UnlessHindered(err error) error {
	if last, _ := q.model.Hindered(q.record.Now(), model.Work{}); last != 0 {
		return blame.Harness(err)
	}
	return err
}
