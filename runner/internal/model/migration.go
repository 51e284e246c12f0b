package model

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// Displace excuses the paths of a workload that is about to migrate, and those of services that it serves.
// What is forbidden stays so.
func (m *Model) Displace(at time.Duration, workload string, served []int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	is := func(e history.Endpoint) bool { return e.Workload() && e.Name == workload }
	paths := append(m.probed(func(p Path) bool { return is(p.From) || is(p.To) }), served...)
	slices.Sort(paths)
	m.excuses.add(excuse{Excuse: history.Excuse{Step: m.step.index, Paths: slices.Compact(paths), From: at, Firm: true}})
}

// Move puts an endpoint on another node, where its paths have yet to be seen to work.
func (m *Model) Move(moved history.Endpoint, node string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range m.paths {
		p := &m.paths[i]
		for _, end := range []*history.Endpoint{&p.From, &p.To} {
			if *end == moved {
				end.Node, p.worked, p.opened, p.cause = node, false, m.window.clock, m.step.text
			}
		}
	}
}

// SetBackends names the nodes that a service's path may now end on.
func (m *Model) SetBackends(path int, nodes string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.paths[path].Backends = nodes
}
