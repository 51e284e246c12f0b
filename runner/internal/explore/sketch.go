package explore

import (
	"slices"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// growth is how many nodes a plan may add, and crowd how many workloads. The paths grow with the square of their number.
const (
	growth = 2
	crowd  = 14
)

// sketch is as much of a lab as tells whether a fault can land, and whether there is anything left to judge.
type sketch struct {
	nodes        []*node
	scope        selector.Scope
	added, limit int
	// began counts the workloads that the lab began with, and tenants their tenants.
	began, tenants int
	// spent holds the parts of the cluster that this round has used up.
	spent steps.Part
	done  []*steps.Move
}

type node struct {
	id string
	// tenants holds the tenant of each workload, the oldest first.
	tenants []int
	spent   steps.Part
}

func newSketch(lab plan.Size) *sketch {
	m := &sketch{scope: selector.Scope{Target: lab.Target, Nodes: len(lab.Layout)}, added: len(lab.Layout), limit: len(lab.Layout) + growth, tenants: lab.Tenants}
	for i, count := range lab.Layout {
		n := &node{id: selector.NodeID(i + 1)}
		for w := range count {
			n.tenants = append(n.tenants, w%max(1, lab.Tenants)+1)
		}
		m.nodes, m.began = append(m.nodes, n), m.began+count
	}
	return m
}

func (m *sketch) workloads() (count int) {
	for _, n := range m.nodes {
		count += len(n.tenants)
	}
	return count
}

func (m *sketch) crowded() bool { return m.workloads() > m.began+spareWorkloads }

// resolve finds no peer once that has been removed: no other node takes its place.
func (m *sketch) resolve(on selector.Hosts) []*node {
	return slices.DeleteFunc(slices.Clone(m.nodes), func(n *node) bool {
		return len(m.scope.Pick(selector.Terms(on)[0], []selector.Host{{ID: n.id, Group: fixtures.NodeGroup}})) == 0
	})
}

// apply reports whether a fault is legitimate now. If not, the sketch is of no further use.
func (m *sketch) apply(f fault) bool {
	k := f.move
	excludes := func(done *steps.Move) bool {
		return k.Is(steps.Once) && done == k || k.Is(steps.Compares) && done.Is(steps.Compares)
	}
	// A series in a crowded lab costs as much as many plans.
	if k.Is(steps.Alone) && m.crowded() {
		return false
	}
	if k.Needs&m.spent != 0 || slices.ContainsFunc(m.done, excludes) {
		return false
	}
	m.spent, m.done = m.spent|k.Spends&^steps.Machine, append(m.done, k)
	if len(k.Aims) == 0 {
		return k.Change == nil || k.Change(seenFrom{m, nil, f.count})
	}
	hit := m.resolve(f.on)
	for _, n := range hit {
		if k.Needs&n.spent != 0 || k.Change != nil && !k.Change(seenFrom{m, n, f.count}) {
			return false
		}
		n.spent |= k.Spends & steps.Machine
	}
	return len(hit) > 0
}

// heal ends a round, and reports whether packets between nodes are left to judge it by.
func (m *sketch) heal() bool {
	m.spent = 0
	for _, n := range m.nodes {
		n.spent = 0
	}
	return slices.ContainsFunc(m.nodes, m.connected)
}

// connected reports whether probes pass between the node and another.
func (m *sketch) connected(n *node) bool {
	return slices.ContainsFunc(m.nodes, func(other *node) bool {
		return other != n && other.spent&steps.Forwarding == 0 &&
			slices.ContainsFunc(n.tenants, func(tenant int) bool { return slices.Contains(other.tenants, tenant) })
	})
}

// seenFrom is the sketch as a move sees it from the node that it hits, which is nil if it hits none.
type seenFrom struct {
	*sketch
	hit   *node
	count int
}

func (s seenFrom) Count() int { return s.count }

func (s seenFrom) Inhabited() bool { return len(s.hit.tenants) > 0 }

func (s seenFrom) Connected() bool { return s.connected(s.hit) }

func (s seenFrom) Serves() bool {
	first := func(n *node) bool { return slices.Contains(n.tenants, 1) }
	return first(s.hit) && slices.ContainsFunc(s.nodes, func(n *node) bool { return n != s.hit && n.spent == 0 && first(n) })
}

func (s seenFrom) Whole(parts steps.Part) bool {
	return !slices.ContainsFunc(s.nodes, func(n *node) bool { return n.spent&parts != 0 })
}

func (s seenFrom) AddNode() bool {
	s.added++
	s.nodes = append(s.nodes, &node{id: selector.NodeID(s.added), tenants: []int{1}, spent: steps.Machine})
	return len(s.nodes) <= s.limit
}

func (s seenFrom) RemoveNode() bool {
	s.nodes = slices.DeleteFunc(s.nodes, func(n *node) bool { return n == s.hit })
	return len(s.nodes) >= 2
}

func (s seenFrom) AddWorkload() bool { return s.AddWorkloadOf(1) }

// AddWorkloadOf gives no other tenant to a lab that began with one.
func (s seenFrom) AddWorkloadOf(tenant int) bool {
	s.hit.tenants = append(s.hit.tenants, tenant)
	return (tenant == 1 || s.tenants > 1) && s.workloads() <= s.began+crowd
}

func (s seenFrom) RemoveWorkload() bool { return s.hit.handOver(&node{}) }

func (s seenFrom) RecreateWorkload() bool { return s.hit.handOver(s.hit) }

func (s seenFrom) MoveWorkload(on selector.Hosts, needs, spends steps.Part) bool {
	to := s.resolve(on)[0]
	fit := to.spent&needs == 0
	to.spent |= spends
	return fit && s.hit.handOver(to)
}

// handOver gives its oldest workload to a node, if it has one.
func (n *node) handOver(to *node) bool {
	if len(n.tenants) == 0 {
		return false
	}
	tenant := n.tenants[0]
	n.tenants = n.tenants[1:]
	to.tenants = append(to.tenants, tenant)
	return true
}
