package engine

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/probe"
	"github.com/reconverge/reconverge/topology"
)

// traffic is which paths are being probed.
type traffic struct {
	// changing is held while endpoints come and go.
	changing sync.Mutex
	live     []*endpoint
	// udp holds the one-way paths, from which those to watch closely are picked.
	udp     []oneWay
	watched []int
	pairs   struct{ probed, possible int }
}

type endpoint struct {
	history.Endpoint
	index int
	host  *topology.Host
	// workload is nil for a host's own stack.
	workload   *fixtures.Workload
	broadcasts bool
}

type oneWay struct {
	index    int
	from, to *endpoint
	denied   bool
}

// startProbing opens the paths of workloads that have been attached.
func (e *engine) startProbing(workloads ...*fixtures.Workload) error {
	var hosts []*topology.Host
	for _, w := range workloads {
		if !slices.Contains(hosts, w.Host) {
			hosts = append(hosts, w.Host)
		}
	}
	e.capture(hosts)
	if err := each(hosts, e.syncHost); err != nil {
		return err
	}
	e.changing.Lock()
	defer e.changing.Unlock()
	var fresh []*endpoint
	gateways := map[*topology.Host]netip.Addr{}
	for _, w := range workloads {
		gateways[w.Host] = w.Gateway
		fresh = append(fresh, &endpoint{host: w.Host, workload: w, Endpoint: history.Endpoint{
			Name: w.Name, Node: w.Host.ID, Address: w.Address.Addr().String(), MAC: w.MAC.String(), MTU: w.MTU, Tenant: w.Tenant,
		}})
	}
	// A node's address on the overlay is the gateway that it gave its newest workload.
	for _, h := range hosts {
		if e.Impl.Lacks("path:host") != "" {
			break
		}
		if !gateways[h].IsValid() {
			return &topology.ProgramError{Host: h.ID, Program: "attaching a workload", Problem: "gave it no gateway, which paths of the class host lead to"}
		}
		address := gateways[h].String()
		e.drop(func(old *endpoint) bool { return old.Host && old.host == h && old.Address != address })
		if !slices.ContainsFunc(e.live, func(old *endpoint) bool { return old.Host && old.host == h }) {
			fresh = append(fresh, &endpoint{host: h, Endpoint: history.Endpoint{Name: h.ID, Node: h.ID, Host: true, Address: address}})
		}
	}
	for _, added := range fresh {
		config := probe.Endpoint{Stack: added.host, Address: netip.PrefixFrom(gateways[added.host], 32)}
		if w := added.workload; w != nil {
			config = probe.Endpoint{Stack: w, Address: w.Address, MTU: w.MTU, Tenant: w.Tenant}
		}
		var err error
		if added.index, err = e.prober.AddEndpoint(config); err != nil {
			return err
		}
		e.record(history.Event{Endpoint: &added.Endpoint})
	}
	err := e.connect(fresh)
	e.broadcast()
	e.refocus()
	return err
}

// connect opens the paths between fresh endpoints and all others.
func (e *engine) connect(fresh []*endpoint) error {
	old := len(e.live)
	e.live = append(e.live, fresh...)
	classes := map[string]bool{}
	for _, class := range []string{"local", "cross", "host"} {
		classes[class] = e.Impl.Lacks(fixtures.Need("path:"+class)) == ""
	}
	exists := func(a, b *endpoint) bool {
		return a != b && classes[classOf(a.Endpoint, b.Endpoint)] && (!a.Host || !b.Host)
	}
	allowed := func(a, b *endpoint) bool { return exists(a, b) && (a.Host || b.Host || a.Tenant == b.Tenant) }
	wanted, kinds := e.sample(fresh, allowed), e.kinds()
	for i, a := range e.live {
		for j, b := range e.live {
			if i < old && j < old || !exists(a, b) {
				continue
			}
			if e.pairs.possible++; !wanted(a, b) {
				continue
			}
			e.pairs.probed++
			if !allowed(a, b) {
				if err := e.deny(a, b); err != nil {
					return err
				}
				continue
			}
			for _, kind := range kinds {
				if index := e.prober.Open(a.index, b.index, kind); kind == history.UDP {
					e.udp = append(e.udp, oneWay{index: index, from: a, to: b})
				}
			}
		}
	}
	return nil
}

// kinds lists the five kinds that every lab probes, and flows if a check asks for them.
func (e *engine) kinds() []history.Kind {
	kinds := []history.Kind{history.UDP, history.ICMP, history.NewTCP, history.HeldTCP, history.FullMTU}
	if slices.ContainsFunc(e.Steps, func(step plan.Envelope) bool {
		return slices.Contains(plan.PathsOf(step.Step).Kinds, string(history.Flow))
	}) {
		kinds = append(kinds, history.Flow)
	}
	return kinds
}

// stopProbing closes a workload's paths, and with the last workload of a node those of the node.
func (e *engine) stopProbing(w *fixtures.Workload) {
	e.changing.Lock()
	defer e.changing.Unlock()
	e.drop(func(old *endpoint) bool { return old.workload == w })
	if !slices.ContainsFunc(e.live, func(other *endpoint) bool { return other.host == w.Host && !other.Host }) {
		e.drop(func(old *endpoint) bool { return old.host == w.Host })
	}
	e.refocus()
}

func (e *engine) drop(gone func(*endpoint) bool) {
	e.udp = slices.DeleteFunc(e.udp, func(p oneWay) bool {
		if p.denied && gone(p.to) && !gone(p.from) {
			undeny(p)
		}
		return gone(p.from) || gone(p.to)
	})
	e.live = slices.DeleteFunc(e.live, func(old *endpoint) bool {
		if gone(old) {
			e.prober.RemoveEndpoint(old.index)
		}
		return gone(old)
	})
}

// syncHosts prepares whatever links and ports a step has led to.
func (e *engine) syncHosts() error {
	return each(slices.DeleteFunc(e.driver.Lab.Hosts(), func(h *topology.Host) bool { return !h.Running() }), e.syncHost)
}

func (e *engine) syncHost(h *topology.Host) error {
	ctx, cancel := context.WithTimeout(e.ctx, labTimeout)
	defer cancel()
	return h.Sync(ctx)
}

// labTimeout bounds the lab's own operations.
const labTimeout = 30 * time.Second
