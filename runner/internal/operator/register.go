package operator

import (
	"fmt"
	"slices"
	"sync"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/topology"
)

// register is what the runtime knows of workloads beyond those that exist. Its zero value is ready for concurrent use.
type register struct {
	mu    sync.Mutex
	named int
	// claimed holds those that a step is busy with, and promised the names of those that one is adding.
	claimed  []*fixtures.Workload
	promised []string
	// dead holds those that went with their node or its engine, and removed those that a step removed.
	dead, removed []*fixtures.Workload
	// overtaken holds those that have a successor, and whose node has yet to hear of their removal.
	overtaken []*fixtures.Workload
}

// promise reserves a name, or the next free one for "". existing holds the workloads that exist.
func (r *register) promise(name string, existing []*fixtures.Workload) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	free := func(name string) bool {
		return !slices.Contains(r.promised, name) &&
			!slices.ContainsFunc(slices.Concat(existing, r.dead), func(w *fixtures.Workload) bool { return w.Name == name })
	}
	if name != "" && !free(name) {
		return "", fmt.Errorf("there is a workload %s already", name)
	}
	for name == "" || !free(name) {
		r.named++
		name = fmt.Sprint("w", r.named)
	}
	r.promised = append(r.promised, name)
	return name, nil
}

// fulfil ends a promise, since the workload now exists.
func (r *register) fulfil(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.promised = slices.DeleteFunc(r.promised, func(other string) bool { return other == name })
}

func (r *register) claim(count int, among []*fixtures.Workload) (claimed []*fixtures.Workload) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range among {
		if len(claimed) < count && !slices.Contains(r.claimed, w) {
			claimed = append(claimed, w)
		}
	}
	r.claimed = append(r.claimed, claimed...)
	return claimed
}

func (r *register) release(workloads ...*fixtures.Workload) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.claimed = slices.DeleteFunc(r.claimed, func(w *fixtures.Workload) bool { return slices.Contains(workloads, w) })
}

func (r *register) isClaimed(w *fixtures.Workload) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Contains(r.claimed, w)
}

func (r *register) addDead(workloads ...*fixtures.Workload) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dead = append(r.dead, workloads...)
}

// deadOn lists the workloads that died with a node and, with take, forgets them.
func (r *register) deadOn(h *topology.Host, take bool) (dead []*fixtures.Workload) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dead = slices.DeleteFunc(r.dead, func(w *fixtures.Workload) bool {
		if w.Host == h {
			dead = append(dead, w)
		}
		return take && w.Host == h
	})
	return dead
}

func (r *register) allDead() []*fixtures.Workload {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.dead)
}

func (r *register) addRemoved(w *fixtures.Workload) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.removed = append(r.removed, w)
}

func (r *register) lastRemoved(name string) *fixtures.Workload {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range slices.Backward(r.removed) {
		if name == "" || w.Name == name {
			return w
		}
	}
	return nil
}

func (r *register) addOvertaken(w *fixtures.Workload) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.overtaken = append(r.overtaken, w)
}

// allOvertaken lists them and, with take, forgets them.
func (r *register) allOvertaken(take bool) []*fixtures.Workload {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := slices.Clone(r.overtaken)
	if take {
		r.overtaken = nil
	}
	return all
}
