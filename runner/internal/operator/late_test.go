package operator

import (
	"context"
	"errors"
	"testing"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/topology"
)

// strictDriver refuses every addition until a workload has been detached.
type strictDriver struct {
	*fakeDriver
	holder *fixtures.Workload
}

func (d *strictDriver) Attach(ctx context.Context, w *fixtures.Workload) error {
	if d.holder != nil {
		d.log = append(d.log, "add "+w.Name+" is refused")
		return &topology.ProgramError{Problem: "has that name already"}
	}
	return d.fakeDriver.Attach(ctx, w)
}

func (d *strictDriver) Detach(ctx context.Context, w *fixtures.Workload) error {
	if w == d.holder {
		d.holder = nil
	}
	return d.fakeDriver.Detach(ctx, w)
}

func (b *bench) overtake() error {
	old := b.Claim(1, b.Named("w1"))[0]
	return b.Overtake(Order{Host: b.node, Name: old.Name, Predecessor: old})
}

func TestASuccessorComesBeforeTheNodeHearsOfTheRemoval(t *testing.T) {
	b := newBench(t)
	b.did(b.overtake(), "abandon w1", "add w1")
	if b.Unfinished() == nil {
		t.Error("the state could be judged while the removal is held back")
	}
	b.did(errors.Join(b.FinishRemovals(), b.Unfinished()), "del w1")
	if len(b.Named("w1")) != 1 || b.LastRemoved("w1") == b.Named("w1")[0] {
		t.Errorf("the new w1 is not the only one: %v", b.Named("w1"))
	}
}

func TestARefusedSuccessorIsAddedAgainAfterTheRemoval(t *testing.T) {
	b := newBench(t)
	b.Runtime.driver = &strictDriver{b.driver, b.Named("w1")[0]}
	b.did(b.overtake(), "abandon w1", "add w1 is refused", "del w1", "del w1", "add w1")
	b.did(b.FinishRemovals())
}

func TestOvertakingWaitsForTheControlPlane(t *testing.T) {
	b := newBench(t)
	heal := b.fault("control")
	b.did(b.overtake(), "abandon w1 fails")
	b.did(b.FinishRemovals())
	b.did(heal(), "abandon w1", "add w1", "del w1")
}
