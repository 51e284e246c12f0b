package operator

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/topology"
)

func newReplicatedBench(t *testing.T) *bench {
	b, members := newBench(t), []string{"m1", "m2", "m3"}
	for _, id := range members {
		b.queue.model.SetHost(model.Host{ID: id, Control: true})
	}
	b.queue.model.AddQuorum(model.Quorum{Members: members, Needed: 2})
	return b
}

func TestWorkThatFailsWithAQuorumIsTheImplementationsFailure(t *testing.T) {
	b := newReplicatedBench(t)
	b.fault("m1")
	if p := blame.Problem(b.add()); p == nil || p.Invariant != history.Converge || len(b.queue.Owed()) > 0 {
		t.Errorf("got %+v, with %q owed", p, b.queue.Owed())
	}
}

func TestWorkWithoutAQuorumIsOwedUntilThereIsOne(t *testing.T) {
	b := newReplicatedBench(t)
	b.fault("m1")
	heal := b.fault("m2")
	b.did(b.add(), "add w3 fails")
	b.did(heal(), "del w3", "add w3")
}

func TestHealedMembersStartTogetherAndBeforeTheNodes(t *testing.T) {
	b := newReplicatedBench(t)
	var arrived sync.WaitGroup
	arrived.Add(2)
	majority := make(chan struct{})
	go func() { arrived.Wait(); close(majority) }()
	start := func(h *topology.Host) error {
		return b.queue.Attempt(Task{Host: h, Try: func(context.Context) error {
			if h != b.node {
				arrived.Done()
			}
			select {
			case <-majority:
				return nil
			case <-time.After(5 * time.Second):
				return Final(errors.New(h.ID + " is alone"))
			}
		}})
	}
	member := func(id string) *topology.Host { return &topology.Host{HostConfig: topology.HostConfig{ID: id}} }
	b.did(b.queue.Heal(func() error { return errors.Join(start(member("m1")), start(b.node), start(member("m2"))) }))
	if owed := b.queue.Owed(); len(owed) > 0 {
		t.Errorf("%q is still owed", owed)
	}
}
