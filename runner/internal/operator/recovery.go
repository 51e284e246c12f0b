package operator

import (
	"context"
	"errors"
	"math"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/topology"
)

// Lose ends a node's workloads without telling the implementation. cause takes away what they run on,
// and end clears up after each. It returns how many there were.
func (r *Runtime) Lose(h *topology.Host, cause func() error, end func(*fixtures.Workload) error) (int, error) {
	for _, w := range r.On(h) {
		r.probes.Stop(w)
	}
	if err := cause(); err != nil {
		return 0, err
	}
	mine := r.On(h) // another step may have added one meanwhile
	for _, w := range mine {
		r.probes.Stop(w)
		if err := end(w); err != nil {
			return 0, err
		}
	}
	r.register.addDead(mine...)
	return len(mine), nil
}

// Dead lists the workloads that died with a node, and have not been brought back.
func (r *Runtime) Dead(h *topology.Host) []*fixtures.Workload { return r.register.deadOn(h, false) }

// Revive brings back the workloads that died with a node. Each stays dead if admitted, which is asked
// when its turn has come, says no.
func (r *Runtime) Revive(h *topology.Host, admitted func() bool) error {
	dead := r.register.deadOn(h, true)
	return blame.AtOnce(len(dead), func(i int) error {
		if r.register.isClaimed(dead[i]) {
			return nil // a step that was put off will remove or replace it
		}
		return r.queue.Attempt(Task{Host: h, Bound: "workload", What: "bringing back " + dead[i].Name, Try: func(ctx context.Context) error {
			if !admitted() {
				r.register.addDead(dead[i])
				return nil
			}
			w, err := r.driver.Revive(ctx, dead[i])
			if err != nil {
				return err
			}
			return Final(r.attached(w))
		}})
	})
}

// Drain removes the workloads of a node that is to go, and then calls last. If that is put off, it
// lapses with the node.
func (r *Runtime) Drain(h *topology.Host, last func(context.Context) error) error {
	for _, w := range r.Claim(math.MaxInt, r.On(h)) {
		r.probes.Stop(w)
	}
	return r.queue.Attempt(Task{Host: h, Bound: "node", What: "draining " + h.ID, Try: func(ctx context.Context) error {
		mine := r.On(h)
		if err := blame.AtOnce(len(mine), func(i int) error { return r.Unplug(ctx, mine[i]) }); err != nil {
			return err
		}
		return last(ctx)
	}})
}

// Abandon has the control plane forget what died with a node that has gone for good, and then calls last.
func (r *Runtime) Abandon(h *topology.Host, last func(context.Context) error) error {
	r.queue.Drop(h)
	dead := r.register.deadOn(h, true)
	return r.queue.Attempt(Task{Bound: "node", What: "unregistering " + h.ID, Try: func(ctx context.Context) error {
		for ; len(dead) > 0; dead = dead[1:] {
			if err := r.driver.Abandon(ctx, dead[0]); err != nil {
				return err
			}
		}
		return last(ctx)
	}})
}

// RecreateLost replaces the workloads of a node that the implementation reports as lost.
func (r *Runtime) RecreateLost(h *topology.Host) error {
	lost, err := r.findLost(h)
	if err != nil {
		return err
	}
	r.record.Saw("%d lost on %s", len(lost), h.ID)
	// All go before any comes, as on a node whose addresses have changed.
	gone := make([]bool, len(lost))
	successor := func(i int) error {
		_, err := r.Add(Order{Host: h, Name: lost[i].Name, Tenant: lost[i].Tenant})
		return err
	}
	step := r.record.Step().Index
	err = blame.AtOnce(len(lost), func(i int) error {
		return r.Remove(lost[i], 1, func() error {
			if gone[i] = true; r.record.Step().Index != step { // it was put off
				return successor(i)
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	return blame.AtOnce(len(lost), func(i int) error {
		if !gone[i] {
			return nil
		}
		return successor(i)
	})
}

// findLost claims the workloads that the implementation reports as lost.
func (r *Runtime) findLost(h *topology.Host) (lost []*fixtures.Workload, err error) {
	mine := r.Claim(math.MaxInt, r.On(h))
	isLost := make([]bool, len(mine))
	err = blame.AtOnce(len(mine), func(i int) (err error) {
		isLost[i], err = r.driver.Lost(context.Background(), mine[i])
		return err
	})
	if errors.Is(err, fixtures.ErrNobodyChecks) {
		r.record.Note("%v, so all on %s were recreated", err, h.ID)
		return mine, nil
	}
	for i, w := range mine {
		if isLost[i] {
			lost = append(lost, w)
		} else {
			r.Release(w)
		}
	}
	return lost, r.queue.UnlessHindered(err)
}
