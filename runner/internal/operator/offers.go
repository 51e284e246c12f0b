package operator

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/probe"
)

// Offers plays the operator, or the cloud's controller, towards the offers: it keeps what the implementation has
// been told in step with what the scenario wants and with the workloads that exist. It is safe for concurrent use.
type Offers struct {
	impl    *fixtures.Implementation
	runtime *Runtime
	// provide tells the implementation, and probe the lab's traffic.
	provide func(ctx context.Context, from, to *fixtures.Provision) error
	probe   func(model.Wanted) error

	mu     sync.Mutex
	wanted model.Wanted
	// owed is set while a task that tells the implementation is running, or has been put off.
	owed bool

	// telling guards told, which is what the implementation has been told.
	telling sync.Mutex
	told    map[string]fixtures.Provision
}

// NewOffers returns an operator that has asked for nothing.
func NewOffers(
	impl *fixtures.Implementation, r *Runtime, provide func(ctx context.Context, from, to *fixtures.Provision) error, probe func(model.Wanted) error,
) *Offers {
	return &Offers{impl: impl, runtime: r, provide: provide, probe: probe, told: map[string]fixtures.Provision{}}
}

// Wanted is what the scenario has asked for so far.
func (o *Offers) Wanted() model.Wanted {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.wanted.Clone()
}

// Change edits what is wanted, and has that probed. Tell passes it on to the implementation.
func (o *Offers) Change(edit func(*model.Wanted) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	next := o.wanted.Clone()
	if err := edit(&next); err != nil {
		return err
	}
	o.wanted = next
	return o.probe(next)
}

// Tell brings the implementation up to date. If a fault of its control plane is in the way, that is put off.
func (o *Offers) Tell() error { return o.tell(func() {}) }

// Request is Tell for a step that is no fault. Each change restarts that step's clock, since the network
// cannot carry one out while the lab is still asking for those before it.
func (o *Offers) Request() error {
	record := o.runtime.record
	step := record.Step().Index
	return o.tell(func() {
		if record.Step().Index == step {
			record.Acted()
		}
	})
}

func (o *Offers) tell(asking func()) error {
	changes := o.changes()
	if len(changes) == 0 || o.owe(true) {
		return nil
	}
	return o.runtime.queue.Attempt(Task{Bound: "workload", What: "the change of " + changes[0].what, Try: func(ctx context.Context) error {
		for _, c := range o.changes() {
			asking()
			if err := o.provide(ctx, c.from, c.to); err != nil {
				return err
			}
			o.note(c)
		}
		o.owe(false)
		return nil
	}})
}

func (o *Offers) owe(owed bool) (was bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	was, o.owed = o.owed, owed
	return was
}

// change takes the implementation from one provision to another. Either may be nil.
type change struct {
	what     string
	from, to *fixtures.Provision
}

func (o *Offers) note(c change) {
	o.telling.Lock()
	defer o.telling.Unlock()
	if delete(o.told, c.what); c.to != nil {
		o.told[c.what] = *c.to
	}
}

// changes lists what the implementation has yet to be told. What goes comes first, since it may hold an address that is wanted again.
func (o *Offers) changes() (changes []change) {
	due := o.provisions(o.Wanted())
	o.telling.Lock()
	defer o.telling.Unlock()
	for _, what := range slices.Sorted(maps.Keys(o.told)) {
		if !slices.ContainsFunc(due, func(p fixtures.Provision) bool { return p.What == what }) {
			changes = append(changes, change{what: what, from: new(o.told[what])})
		}
	}
	for _, p := range due {
		if old, has := o.told[p.What]; !has {
			changes = append(changes, change{what: p.What, to: &p})
		} else if !old.Same(p) {
			changes = append(changes, change{p.What, &old, &p})
		}
	}
	return changes
}

// provisions is what is wanted, as far as its workloads exist. One that died with its node keeps its addresses and
// rules, as a machine that is switched off does, but is no backend.
func (o *Offers) provisions(wanted model.Wanted) (due []fixtures.Provision) {
	if len(wanted.Public)+len(wanted.Services)+len(wanted.Rules)+wanted.MTU == 0 {
		return nil
	}
	live, known := map[string]*fixtures.Workload{}, map[string]*fixtures.Workload{}
	probed := o.runtime.probes.Endpoints()
	for _, w := range o.runtime.register.allDead() {
		known[w.Name] = w
	}
	for _, w := range o.runtime.driver.Workloads() {
		if slices.ContainsFunc(probed, func(e history.Endpoint) bool { return e.Name == w.Name && e.Address == w.Address.Addr().String() }) {
			live[w.Name], known[w.Name] = w, w
		}
	}
	for _, public := range wanted.Public {
		for _, address := range o.impl.PublicAddresses(public.Address) {
			if holder := known[public.Holder]; holder != nil && !public.Released && holder.AddressLike(address).IsValid() {
				due = append(due, o.impl.PublicAddress(address, holder))
			}
		}
	}
	for _, service := range wanted.Services {
		for _, at := range o.impl.ServiceAddresses(service.Address) {
			var backends []netip.AddrPort
			for _, name := range service.Backends {
				if w := live[name]; w != nil && w.AddressLike(at.Addr()).IsValid() {
					backends = append(backends, netip.AddrPortFrom(w.AddressLike(at.Addr()), probe.Port))
				}
			}
			if len(backends) > 0 && !service.Removed {
				due = append(due, o.impl.Service(service.Name, at, service.Tenant, backends))
			}
		}
	}
	for _, rule := range wanted.Rules {
		if from, to := known[rule.From], known[rule.To]; from != nil && to != nil && !rule.Allowed {
			for _, source := range from.Addresses() {
				if source.Addr().Is4() || o.impl.OffersInIPv6("policy") {
					due = append(due, o.impl.Rule(from, to, source.Addr(), rule.Protocol, rule.Port))
				}
			}
		}
	}
	if wanted.MTU > 0 {
		due = append(due, o.impl.ExternalMTU(wanted.MTU))
	}
	return due
}
