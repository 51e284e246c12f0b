package operator

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/probe"
	"github.com/reconverge/reconverge/runner/internal/record"
	"github.com/reconverge/reconverge/topology"
)

// fakeDriver attaches nothing while it is away, and logs what it is asked.
type fakeDriver struct {
	mu        sync.Mutex
	away      bool
	lost      map[string]bool
	workloads []*fixtures.Workload
	log       []string
}

func (d *fakeDriver) ask(verb string, w *fixtures.Workload) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.away {
		d.log = append(d.log, verb+" "+w.Name+" fails")
		return &topology.ProgramError{Problem: "has no controller"}
	}
	d.log = append(d.log, verb+" "+w.Name)
	return nil
}

func (d *fakeDriver) Workloads() []*fixtures.Workload {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.workloads)
}

func (d *fakeDriver) NewWorkload(h *topology.Host, name string, tenant int, _ netip.Addr) (*fixtures.Workload, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := &fixtures.Workload{Workload: &topology.Workload{Host: h}, Name: name, Tenant: tenant}
	d.workloads = append(d.workloads, w)
	return w, nil
}

func (d *fakeDriver) Destroy(w *fixtures.Workload) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.workloads = slices.DeleteFunc(d.workloads, func(other *fixtures.Workload) bool { return other == w })
	return nil
}

func (d *fakeDriver) Silence(w *fixtures.Workload) error { return d.Destroy(w) }

func (d *fakeDriver) Revive(_ context.Context, dead *fixtures.Workload) (*fixtures.Workload, error) {
	if err := d.ask("revive", dead); err != nil {
		return nil, err
	}
	return d.NewWorkload(dead.Host, dead.Name, dead.Tenant, netip.Addr{})
}

func (d *fakeDriver) Attach(_ context.Context, w *fixtures.Workload) error { return d.ask("add", w) }
func (d *fakeDriver) Detach(_ context.Context, w *fixtures.Workload) error { return d.ask("del", w) }
func (d *fakeDriver) Abandon(_ context.Context, w *fixtures.Workload) error {
	return d.ask("abandon", w)
}

func (d *fakeDriver) Lost(_ context.Context, w *fixtures.Workload) (bool, error) {
	return d.lost[w.Name], nil
}

type noProbes struct{}

func (noProbes) Start(...*fixtures.Workload) error { return nil }
func (noProbes) Stop(*fixtures.Workload)           {}
func (noProbes) Endpoints() []history.Endpoint     { return nil }

// bench is a node with the workloads w1 and w2, a control host and a monitor.
type bench struct {
	*Runtime
	t      *testing.T
	driver *fakeDriver
	node   *topology.Host
}

func newBench(t *testing.T) *bench {
	started, m := time.Now(), model.New(model.Config{Bound: func(kind string) time.Duration { return map[string]time.Duration{"slow": time.Minute}[kind] }})
	for _, h := range []model.Host{{ID: "node-1", Node: true}, {ID: "control", Control: true}, {ID: "monitor"}} {
		m.SetHost(h)
	}
	r := record.New(func() time.Duration { return time.Since(started) }, m, func() (probe.News, error) { return probe.News{}, nil }, func(history.Event) {})
	q := NewQueue(Pace{Blocked: time.Millisecond, Retry: time.Millisecond, Bound: func(string) time.Duration { return 0 }}, m, r)
	b := &bench{t: t, driver: &fakeDriver{}, node: &topology.Host{HostConfig: topology.HostConfig{ID: "node-1", Group: fixtures.NodeGroup}}}
	b.Runtime = NewRuntime(b.driver, noProbes{}, q)
	b.did(b.Populate([]*topology.Host{b.node}, history.Conditions{Workloads: 2, Tenants: 1}), "add w1", "add w2")
	return b
}

// did checks that something succeeded, and what it asked of the driver.
func (b *bench) did(err error, want ...string) {
	b.t.Helper()
	if err != nil || !slices.Equal(b.driver.log, want) {
		b.t.Fatalf("got %q, %v; want %q", b.driver.log, err, want)
	}
	b.driver.log = nil
}

func (b *bench) fault(host string) (heal func() error) {
	f := &model.Fault{Host: host, Reach: model.OfHost}
	b.queue.model.Inject(b.record.Now(), f)
	b.driver.away = true
	return func() error {
		return b.queue.Heal(func() error {
			b.queue.model.Release(b.record.Now(), func(other *model.Fault) bool { return other == f })
			b.driver.away = false
			return nil
		})
	}
}

func (b *bench) add() error {
	_, err := b.Add(Order{Host: b.node})
	return err
}

func TestWorkThatAFaultIsInTheWayOfIsOwedAndThenDoneInOrder(t *testing.T) {
	b := newBench(t)
	heal := b.fault("control")
	b.did(b.add(), "add w3 fails")
	b.did(b.Remove(b.Claim(1, b.On(b.node))[0], 2, nil), "del w1 fails")
	if owed := b.queue.Owed(); !slices.Equal(owed, []string{"adding w3", "removing w1"}) {
		t.Errorf("%q is owed", owed)
	}
	// An ADD that failed is followed by a DEL, and never repeated in the same sandbox.
	if b.did(heal(), "del w3", "add w3", "del w1", "del w1"); len(b.queue.Owed()) > 0 || len(b.On(b.node)) != 2 {
		t.Errorf("%q is still owed, with %d workloads", b.queue.Owed(), len(b.On(b.node)))
	}
}

func TestAFaultElsewhereExcusesNoFailure(t *testing.T) {
	b := newBench(t)
	b.fault("monitor")
	if p := blame.Problem(b.add()); p == nil || p.Invariant != history.Converge || len(b.queue.Owed()) > 0 {
		t.Errorf("got %+v, with %q owed", p, b.queue.Owed())
	}
}

func TestWorkThatStillFailsAfterItsFaultIsTheImplementationsFailure(t *testing.T) {
	b := newBench(t)
	b.fault("control")
	b.did(b.add(), "add w3 fails")
	b.queue.model.Release(b.record.Now(), func(*model.Fault) bool { return true })
	if p := blame.Problem(b.queue.CatchUp()); p == nil || p.Invariant != history.Converge {
		t.Errorf("got %+v", p)
	}
}

func TestWorkHasAsLongAsTheFaultThatWasInItsWay(t *testing.T) {
	b := newBench(t)
	b.queue.model.Inject(b.record.Now(), &model.Fault{Host: "control", Reach: model.OfHost, Bound: "slow"})
	b.queue.model.Release(b.record.Now(), func(*model.Fault) bool { return true })
	tries := 0
	b.did(b.queue.Attempt(Task{Host: b.node, Try: func(context.Context) error {
		if tries++; tries < 5 {
			return errors.New("the agent is taken for dead")
		}
		return nil
	}}))
}

func TestATryThatHangsIsPutOffAndWhatDependsOnItWaits(t *testing.T) {
	b := newBench(t)
	heal := b.fault("node-1")
	note := func(ctx context.Context, text string) error {
		if b.driver.away {
			<-ctx.Done()
			return ctx.Err()
		}
		b.driver.log = append(b.driver.log, text)
		return nil
	}
	b.did(b.queue.Attempt(Task{Host: b.node, Try: func(ctx context.Context) error { return note(ctx, "first") }}))
	b.did(b.queue.AttemptLast(Task{Host: b.node, Heeds: func(*model.Fault) bool { return false }, Try: func(ctx context.Context) error { return note(ctx, "second") }}))
	b.did(b.queue.CatchUp())
	b.did(heal(), "first", "second")
}

func TestOnlyLostWorkloadsAreRecreated(t *testing.T) {
	b := newBench(t)
	b.driver.lost = map[string]bool{"w2": true}
	b.did(b.RecreateLost(b.node), "del w2", "add w2")
}

func TestTheDeadKeepTheirNamesUntilTheyAreRevivedOrAbandoned(t *testing.T) {
	b := newBench(t)
	b.did(b.Remove(b.Claim(1, b.Named("w2"))[0], 1, nil), "del w2")
	lose := func() {
		_, err := b.Lose(b.node, func() error { return nil }, b.driver.Destroy)
		b.did(err)
	}
	lose()
	if _, err := b.Add(Order{Host: b.node, Name: "w1"}); err == nil {
		t.Error("a dead workload's name was given away")
	}
	b.did(b.Revive(b.node, func() bool { return false }))
	b.did(b.Revive(b.node, func() bool { return true }), "revive w1")
	lose()
	b.did(b.Abandon(b.node, func(context.Context) error { return nil }), "abandon w1")
}

func TestAnAddressMayBeRefusedWhileItsLastHoldersNodeIsCutOff(t *testing.T) {
	for _, address := range []netip.Addr{netip.MustParseAddr("10.0.0.7"), {}} {
		b := newBench(t)
		b.queue.model.SetHost(model.Host{ID: "node-2", Node: true})
		b.fault("node-1")
		peer := &topology.Host{HostConfig: topology.HostConfig{ID: "node-2", Group: fixtures.NodeGroup}}
		_, err := b.Add(Order{Host: peer, Address: address, Predecessor: b.On(b.node)[0]})
		if putOff := err == nil && len(b.queue.Owed()) == 1; putOff != address.IsValid() {
			t.Errorf("asking for %v: got %v, with %q owed", address, err, b.queue.Owed())
		}
	}
}
