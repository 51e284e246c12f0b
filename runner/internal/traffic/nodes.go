package traffic

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/topology"
)

// nodesOf lists the endpoints that some nodes lack for their fresh workloads. A node's address on the overlay is the
// gateway that it gave its newest workload.
func (t *Traffic) nodesOf(hosts []*topology.Host, fresh []*endpoint) (nodes []*endpoint, err error) {
	if t.config.Impl.Lacks("path:host") != "" {
		return nil, nil
	}
	for _, h := range hosts {
		gateways := map[history.Family]netip.Addr{}
		for _, a := range fresh {
			if a.host == h {
				gateways[a.Family()] = a.own.Gateway
			}
		}
		for _, family := range slices.Sorted(maps.Keys(gateways)) {
			gateway := gateways[family]
			if family == history.IPv6 && gateway.IsLinkLocalUnicast() {
				t.linkLocal.Do(func() {
					t.record.Add(history.Event{Uncovered: "converge between nodes and workloads in IPv6, because their gateway is link-local"})
				})
				continue
			}
			if !gateway.IsValid() {
				return nil, &topology.ProgramError{Host: h.ID, Program: "attaching a workload", Problem: "gave it no gateway for " + string(family) + ", which paths of the class host lead to"}
			}
			its := func(old *endpoint) bool { return old.Host && old.host == h && old.Family() == family }
			if t.drop(func(old *endpoint) bool { return its(old) && old.address() != gateway }); !slices.ContainsFunc(t.live, its) {
				nodes = append(nodes, &endpoint{host: h, Endpoint: history.Endpoint{Name: h.ID, Node: h.ID, Host: true, Address: gateway.String()}})
			}
		}
	}
	return nodes, nil
}

// vacate closes the paths of a node that has no workloads left.
func (t *Traffic) vacate(h *topology.Host) {
	if !slices.ContainsFunc(t.live, func(other *endpoint) bool { return other.host == h && !other.Host }) {
		t.drop(func(old *endpoint) bool { return old.host == h })
	}
}
