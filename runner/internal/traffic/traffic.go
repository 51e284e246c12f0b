// Package traffic decides which paths are probed, and how the probing budget is spent on them.
package traffic

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/probe"
	"github.com/reconverge/reconverge/runner/internal/record"
	"github.com/reconverge/reconverge/topology"
)

// Config says what a run's plan and manifest ask to be probed.
type Config struct {
	Impl       *fixtures.Implementation
	Conditions history.Conditions
	// Userspace is set if the lab's switches use that datapath.
	Userspace bool
	// Flows adds the kind udp-flow, and Broadcasts counted broadcasts.
	Flows, Broadcasts bool
	// Aimed, if set, limits a large lab to the pairs through the hosts that it returns, and a sample of the rest.
	Aimed func() []*topology.Host
	// Joining is called with the nodes on which probing is about to begin.
	Joining func([]*topology.Host)
	// Outside is nil unless an offer leads there, and WayOut tells how a workload gets there.
	Outside *topology.Outside
	WayOut  func(*fixtures.Workload, netip.Addr) (fixtures.WayOut, error)
	// Servers tells whom a workload asks for its lease and for names.
	Servers func(*fixtures.Workload) (fixtures.Servers, error)
}

// Traffic is the paths that are being probed. It is safe for concurrent use.
type Traffic struct {
	Uplinks *Uplinks
	Offers  *Offers

	config Config
	prober *probe.Prober
	model  *model.Model
	record *record.Recorder

	mu   sync.Mutex
	live []*endpoint
	// paths holds those that are open, but for broadcasts and the offers', the oldest first.
	paths []path
	focus focus
	// addresses holds all that workloads have had.
	addresses map[string]bool
	pairs     struct{ probed, possible int }
	linkLocal sync.Once
	// holdGateways tells, for each family that has had a workload, whether nodes hold their workloads' gateway.
	holdGateways map[history.Family]bool
}

type endpoint struct {
	history.Endpoint
	index int
	host  *topology.Host
	// workload is nil for a host's own stack. own is what it has in the endpoint's family.
	workload            *fixtures.Workload
	own                 topology.Address
	broadcasts, guarded bool
	// idle is set if it began by only answering, until the awaited paths had reached it.
	idle    bool
	awaited []int
	// source holds what the outside may see it as, and published is where that reaches it.
	source    netip.Prefix
	published netip.AddrPort
	servers   fixtures.Servers
}

type path struct {
	index    int
	from, to *endpoint
	kind     history.Kind
	// offer and backends are as in a model.Path.
	offer    history.Offer
	backends string
}

func (p path) modelled() model.Path {
	return model.Path{From: p.from.Endpoint, To: p.to.Endpoint, Kind: p.kind, Offer: p.offer, Backends: p.backends}
}

// New returns traffic with no endpoints.
func New(config Config, prober *probe.Prober, m *model.Model, r *record.Recorder) *Traffic {
	for _, limit := range limits {
		if declares(config.Impl, limit.feature) {
			r.Add(history.Event{Uncovered: limit.uncovered + ", because the manifest declares " + limit.feature})
		}
	}
	t := &Traffic{config: config, prober: prober, model: m, record: r, addresses: map[string]bool{}, holdGateways: map[history.Family]bool{}}
	t.Uplinks = &Uplinks{traffic: t, spared: map[uplink]bool{}}
	t.Offers = newOffers(t)
	return t
}

// Start opens the paths of workloads that have been attached.
func (t *Traffic) Start(workloads ...*fixtures.Workload) error {
	var hosts []*topology.Host
	for _, w := range workloads {
		if !slices.Contains(hosts, w.Host) {
			hosts = append(hosts, w.Host)
		}
	}
	if err := t.prepare(hosts, workloads...); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var fresh []*endpoint
	for _, w := range workloads {
		for _, own := range w.Addresses() {
			fresh = append(fresh, &endpoint{host: w.Host, workload: w, own: own, Endpoint: history.Endpoint{
				Name: w.Name, Node: w.Host.ID, Address: own.Addr().String(), Subnet: own.Masked().String(),
				MAC: w.MAC.String(), MTU: w.MTU, Tenant: w.Tenant,
			}})
		}
	}
	nodes, err := t.nodesOf(hosts, fresh)
	if err != nil {
		return err
	}
	return t.join(append(fresh, nodes...))
}

// prepare readies hosts for the probes of workloads that come to them.
func (t *Traffic) prepare(hosts []*topology.Host, coming ...*fixtures.Workload) error {
	t.config.Joining(hosts)
	if err := Sync(hosts); err != nil {
		return err
	}
	t.outwaitOldPorts(hosts, coming)
	return nil
}

// join begins to probe some endpoints.
func (t *Traffic) join(fresh []*endpoint) (err error) {
	for _, added := range fresh {
		config := probe.Endpoint{Stack: added.host, Address: only(added.address())[0]}
		if w := added.workload; w != nil {
			added.idle = t.idles(added)
			config = probe.Endpoint{Idle: added.idle, Stack: w, Address: added.own.Prefix, MAC: w.MAC, MTU: w.MTU, Tenant: w.Tenant, Dual: len(w.Addresses()) > 1}
		}
		if added.index, err = t.prober.AddEndpoint(config); err != nil {
			return err
		}
		t.record.Add(history.Event{Endpoint: &added.Endpoint})
	}
	err = t.Offers.admit(fresh)
	if err == nil {
		err = cmp.Or(t.connect(fresh), t.Offers.follow())
	}
	t.await(fresh)
	t.broadcast()
	t.refocus()
	return err
}

// connect opens the paths between fresh endpoints and all others.
func (t *Traffic) connect(fresh []*endpoint) error {
	old := len(t.live)
	t.live = append(t.live, fresh...)
	if err := t.guard(); err != nil {
		return err
	}
	classes := map[string]bool{}
	for _, class := range []string{"local", "cross", "host"} {
		classes[class] = t.config.Impl.Lacks(fixtures.Need("path:"+class)) == ""
	}
	exists := func(a, b *endpoint) bool {
		return a != b && a.Family() == b.Family() && classes[model.Path{From: a.Endpoint, To: b.Endpoint}.Class()] && (!a.Host || !b.Host)
	}
	allowed := func(a, b *endpoint) bool { return exists(a, b) && (a.Host || b.Host || a.Tenant == b.Tenant) }
	wanted, kinds := t.sample(fresh, allowed), []history.Kind{history.UDP, history.ICMP, history.NewTCP, history.HeldTCP, history.FullMTU}
	if t.config.Flows {
		kinds = append(kinds, history.Flow)
	}
	for i, a := range t.live {
		for j, b := range t.live {
			if i < old && j < old || !exists(a, b) {
				continue
			}
			if t.pairs.possible++; !wanted(a, b) {
				continue
			}
			t.pairs.probed++
			if !allowed(a, b) {
				if err := t.deny(a, b); err != nil {
					return err
				}
				continue
			}
			for _, kind := range kinds {
				t.paths = append(t.paths, t.open(a, b, kind))
			}
		}
	}
	return nil
}

// open is the one place where paths begin, so the prober and the model number them alike.
func (t *Traffic) open(from, to *endpoint, kind history.Kind) path {
	p := path{index: t.prober.Open(from.index, to.index, kind), from: from, to: to, kind: kind}
	t.model.Open(t.record.Now(), p.modelled())
	return p
}

// Stop closes a workload's paths, and with the last workload of a node those of the node.
func (t *Traffic) Stop(w *fixtures.Workload) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(func(old *endpoint) bool { return old.workload == w })
	t.vacate(w.Host)
	if err := t.Offers.follow(); err != nil {
		t.prober.Fail(err)
	}
	t.refocus()
}

func (t *Traffic) workloads() []*endpoint {
	return slices.DeleteFunc(slices.Clone(t.live), func(a *endpoint) bool { return a.Host })
}

func (t *Traffic) drop(gone func(*endpoint) bool) {
	t.paths = slices.DeleteFunc(t.paths, func(p path) bool {
		if p.kind == history.Denied && gone(p.to) && !gone(p.from) {
			undeny(p)
		}
		return gone(p.from) || gone(p.to)
	})
	t.live = slices.DeleteFunc(t.live, func(old *endpoint) bool {
		if gone(old) {
			t.prober.RemoveEndpoint(old.index)
			t.model.Close(t.record.Now(), old.Endpoint)
		}
		return gone(old)
	})
}

// Endpoints lists those that are being probed.
func (t *Traffic) Endpoints() (list []history.Endpoint) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, end := range t.live {
		list = append(list, end.Endpoint)
	}
	return list
}

// Redial opens again the held connections between a node and others that the lab's own resets have ended.
func (t *Traffic) Redial(node string) {
	t.prober.Redial(t.model.Paths(func(p model.Path) bool {
		return p.Kind == history.HeldTCP && p.Offer == "" && (p.From.Node == node) != (p.To.Node == node)
	}))
}

// Sync prepares whatever links and ports have appeared on those of the hosts that run. Until then probes
// could go round the implementation.
func Sync(hosts []*topology.Host) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	var all errgroup.Group
	all.SetLimit(max(fixtures.Concurrency(), 32))
	for _, h := range hosts {
		if h.Running() {
			all.Go(func() error { return h.Sync(ctx) })
		}
	}
	return all.Wait()
}
