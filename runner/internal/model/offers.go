package model

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// Wanted is what a scenario has asked of the offers. It knows workloads by their names, so a workload that is
// recreated keeps its public address, its place in a service and its rules.
type Wanted struct {
	Public   []PublicAddress
	Services []Service
	Rules    []Rule
	// MTU is the largest packet that reaches the outside, or 0 if the lab's own links are the limit.
	MTU int
}

// PublicAddress leads to its holder. Once it is Released, that is who had it last.
type PublicAddress struct {
	Name, Holder string
	Address      netip.Addr
	Released     bool
}

// Service leads to any of its backends, until it is Removed.
type Service struct {
	Name     string
	Address  netip.AddrPort
	Tenant   int
	Backends []string
	Removed  bool
}

// Rule keeps one workload from a port of another, until that is Allowed again.
type Rule struct {
	From, To, Protocol string
	Port               uint16
	Allowed            bool
}

// Clone returns a copy whose lists can be changed.
func (w Wanted) Clone() Wanted {
	w.Public, w.Services, w.Rules = slices.Clone(w.Public), slices.Clone(w.Services), slices.Clone(w.Rules)
	return w
}

// hasBackendOn reports whether a service's path may end on a node.
func (p Path) hasBackendOn(node string) bool {
	return p.Backends != "" && slices.Contains(strings.Fields(p.Backends), node)
}

// ClosePaths ends paths whose endpoints stay.
func (m *Model) ClosePaths(at time.Duration, indexes []int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, index := range indexes {
		m.paths[index].closed = true
	}
	m.excuses.end(at, func(_ *excuse, index int) bool { return m.paths[index].closed })
}

// unfilter excuses what the offers' paths may let through while their hosts lack their rules.
func (m *Model) unfilter(at time.Duration, d Disturbance) {
	var paths []int
	for index, p := range m.paths {
		if !p.closed && p.Offer != "" && m.network.disturbs(d, p.Path) {
			paths = append(paths, index)
		}
	}
	m.excuses.add(excuse{Excuse: history.Excuse{Step: m.step.index, Paths: paths, From: at, Unfiltered: true}})
}

// giveUpOffers asks no more for the offers' paths on the nodes between which a scenario has taken others down for good.
func (m *Model) giveUpOffers(down []int) {
	nodes := map[string]bool{}
	for _, index := range down {
		if p := m.paths[index]; p.Offer == "" {
			nodes[p.From.Node], nodes[p.To.Node] = true, true
		}
	}
	for index := range m.paths {
		if p := &m.paths[index]; p.Offer != "" && (nodes[p.From.Node] || nodes[p.To.Node] || slices.ContainsFunc(strings.Fields(p.Backends), func(node string) bool { return nodes[node] })) {
			p.givenUp = true
		}
	}
}

// Shaken lists the held connections of offers that a step has disturbed since they were last seen to work. A NAT that
// has lost its state, or has new rules, may break them for good. A service that only has other backends may not.
func (m *Model) Shaken() (indexes []int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	faulted := m.excuses.paths(func(e *excuse) bool { return !e.newPaths })
	for index := range m.excuses.paths(func(*excuse) bool { return true }) {
		if p := m.paths[index]; p.Kind == history.HeldTCP && p.Offer != "" && (faulted[index] || p.Offer != history.Service) {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// RequireGateways has a check ask for the selected paths that only the faults of gateways prevent. A scenario
// that promises to harm nobody cannot take them all away.
func (m *Model) RequireGateways(c *history.Check, selected Selection) {
	m.mu.Lock()
	defer m.mu.Unlock()
	active := m.activeFaults()
	stranded := func(index int) bool {
		p := m.paths[index].Path
		return selected(p) && m.network.gatewayEffect(active, p) > unaffected &&
			!slices.ContainsFunc(active, func(f *Fault) bool { return m.network.effect(f, p) > unaffected })
	}
	c.Down, c.Ignored = slices.DeleteFunc(c.Down, stranded), slices.DeleteFunc(c.Ignored, stranded)
}

// gatewayEffect is what the active faults of the gateways do to a path. Any one of those can carry it.
func (n network) gatewayEffect(active []*Fault, p Path) Effect {
	if !p.Offer.External() || !n.hasEdge() {
		return unaffected
	}
	least := Cuts
	if n.hosts[p.From.Node].External || n.hosts[p.To.Node].External {
		least = Impairs // it may not need them
	}
	for id, h := range n.hosts {
		worst := unaffected
		for _, f := range active {
			if f.Host == id && f.Off {
				worst = Cuts
			} else if f.Host == id && n.reaches(f.Reach, id, p) {
				worst = max(worst, n.prevented(f, p, true))
			}
		}
		if h.Edge {
			least = min(least, worst)
		}
	}
	return least
}

func (n network) hasEdge() bool {
	for _, h := range n.hosts {
		if h.Edge {
			return true
		}
	}
	return false
}

// sure reports whether a path has no way round a fault of one of its nodes.
func (n network) sure(f *Fault, p Path) bool {
	switch {
	case p.Offer == history.Service:
		return false // another backend may answer
	case !p.Offer.External() || !n.hosts[f.Host].External:
		return true
	}
	return f.Reach == OfHost || f.Reach == OfExternal && !n.hasEdge()
}
