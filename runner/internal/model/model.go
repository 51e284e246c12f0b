// Package model knows what should be true of a lab now: its hosts and paths, the faults that are active,
// and which paths a step excuses. It does no I/O and has no clock: whoever tells it something says when.
package model

import (
	"sync"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// Config is what the manifest, the scenario and the lab say of every run.
type Config struct {
	// Bound is the time to converge after a kind of fault.
	Bound func(kind string) time.Duration
	// Headless is how long the network forwards without its control plane, or 0 if it does so for good.
	Headless time.Duration
	// Userspace is set if a switch forwards nothing while its daemon is away.
	Userspace bool
}

// Host is a machine, and the part that it has in the network. One with no part can excuse nothing.
type Host struct {
	ID string
	// A Node carries workloads, a Control host serves the nodes, and a Gateway carries their packets.
	Node, Control, Gateway bool
	// External is set if it is on the external network, and Edge if it is one of the gateways to that.
	External, Edge bool
}

// Path is one kind of traffic from one endpoint to another.
type Path struct {
	From, To history.Endpoint
	Kind     history.Kind
	// Offer is the one that it belongs to, if any. Backends names the nodes of a service's, separated by spaces.
	Offer    history.Offer
	Backends string
}

func (p Path) touches(host string) bool {
	return p.From.Node == host || p.To.Node == host || p.hasBackendOn(host)
}

func (p Path) crosses() bool { return p.From.Node != p.To.Node }

// Class is local, cross, host, or its offer.
func (p Path) Class() string {
	switch {
	case p.Offer != "":
		return string(p.Offer)
	case p.From.Host || p.To.Host:
		return "host"
	case p.crosses():
		return "cross"
	}
	return "local"
}

// Selection says which paths a check is about.
type Selection func(Path) bool

// Every selects all paths.
func Every(Path) bool { return true }

type path struct {
	Path
	opened time.Duration
	// cause describes the step that opened it.
	cause  string
	closed bool
	// worked is set once a check has seen it right.
	worked bool
	// givenUp is set while the scenario wants it down, and no active fault is the reason.
	givenUp bool
}

// Model is safe for concurrent use.
type Model struct {
	config Config

	mu      sync.Mutex
	network network
	// paths is indexed as the history's are.
	paths   []path
	step    step
	window  window
	faults  []*Fault
	excuses excuses
	// disturbances are those since every path last worked.
	disturbances []*disturbance
}

// step is the step that is running.
type step struct {
	index int
	text  string
	start time.Duration
}

// New returns the model of a lab with no hosts.
func New(config Config) *Model {
	return &Model{config: config, network: network{hosts: map[string]Host{}, userspace: config.Userspace}}
}

// SetHost adds a host, or changes its part.
func (m *Model) SetHost(h Host) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.network.hosts[h.ID] = h
}

// Begin says that a step begins. What follows is its doing.
func (m *Model) Begin(at time.Duration, index int, text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.step = step{index, text, at}
}

// Open adds the next path. It is excused until a check has seen it work.
func (m *Model) Open(at time.Duration, p Path) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.paths = append(m.paths, path{Path: p, opened: at, cause: m.step.text, worked: p.Kind.OfNodes()})
	// The nodes' own paths lie within a check. A rule takes time to hold, but no workload may ever claim another's address.
	if p.Kind.Arrives() && !p.Kind.OfNodes() || p.Offer != "" && p.Offer != history.Spoofing {
		m.excuses.extend(m.step, len(m.paths)-1)
	}
}

// Close ends the paths of an endpoint that has gone.
func (m *Model) Close(at time.Duration, gone history.Endpoint) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range m.paths {
		p := &m.paths[i]
		p.closed = p.closed || p.From == gone || p.To == gone
	}
	m.excuses.end(at, func(_ *excuse, index int) bool { return m.paths[index].closed })
}

// Paths lists, in order, the open paths that are selected.
func (m *Model) Paths(selected Selection) []int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.probed(selected)
}

func (m *Model) probed(selected Selection) (indexes []int) {
	for index, p := range m.paths {
		if !p.closed && p.Kind.Arrives() && !p.Kind.OfNodes() && selected(p.Path) {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// News returns the excuses that have begun or ended since it was last called.
func (m *Model) News() []history.ExcuseUpdate {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.excuses.news()
}
