package traffic

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/topology"
)

// nodesOf lists the endpoints that some nodes lack for their fresh workloads.
func (t *Traffic) nodesOf(hosts []*topology.Host, fresh []*endpoint) (nodes []*endpoint, err error) {
	if t.config.Impl.Lacks("path:host") != "" {
		return nil, nil
	}
	for _, h := range hosts {
		newest := map[history.Family]*endpoint{}
		for _, a := range fresh {
			if a.host == h {
				newest[a.Family()] = a
			}
		}
		for _, family := range slices.Sorted(maps.Keys(newest)) {
			address, err := t.nodeAddress(newest[family])
			if err != nil {
				return nil, err
			}
			if address.Is6() && address.IsLinkLocalUnicast() {
				t.linkLocal.Do(func() {
					t.record.Add(history.Event{Uncovered: "converge between nodes and workloads in IPv6, because their gateway is link-local"})
				})
				continue
			}
			its := func(old *endpoint) bool { return old.Host && old.host == h && old.Family() == family }
			if t.drop(func(old *endpoint) bool { return its(old) && old.address() != address }); !slices.ContainsFunc(t.live, its) {
				nodes = append(nodes, nodeAt(h, address))
			}
		}
	}
	return nodes, nil
}

func nodeAt(h *topology.Host, address netip.Addr) *endpoint {
	return &endpoint{host: h, Endpoint: history.Endpoint{Name: h.ID, Node: h.ID, Host: true, Address: address.String()}}
}

// nodeAddress is where workloads reach the node of a new one: at that one's gateway if nodes hold those, and
// else at the address that the node sends to it from. The lab's first workload decides for the whole run, or a
// node that had lost its gateway's address would be let off with another.
func (t *Traffic) nodeAddress(w *endpoint) (netip.Addr, error) {
	gateway, source := w.own.Gateway, sourceTowards(w.host, w.address())
	holds, known := t.holdGateways[w.Family()]
	if !known {
		addresses, err := topology.Dump(func() ([]netlink.Addr, error) { return w.host.Netlink().AddrList(nil, netlink.FAMILY_ALL) })
		if err != nil {
			return netip.Addr{}, err
		}
		holds = !source.IsValid() || slices.ContainsFunc(addresses, func(a netlink.Addr) bool { return a.IP.Equal(gateway.AsSlice()) })
		t.holdGateways[w.Family()] = holds
	}
	switch {
	case holds && !gateway.IsValid():
		return gateway, &topology.ProgramError{
			Host: w.Node, Program: "attaching a workload", Problem: "gave it no gateway for " + string(w.Family()) + ", which paths of the class host lead to",
		}
	case holds:
		return gateway, nil
	case source.IsValid():
		return source, nil
	}
	// The route may be yet to come. The paths from the node tell if it never does.
	for _, old := range t.live {
		if old.Host && old.host == w.host && old.Family() == w.Family() {
			return old.address(), nil
		}
	}
	return inFamily(w.Family(), w.host.UnderlayIP), nil
}

// sourceTowards is unset if the host has no route there.
func sourceTowards(h *topology.Host, to netip.Addr) (source netip.Addr) {
	if routes, unrouted := h.Netlink().RouteGet(to.AsSlice()); unrouted == nil && len(routes) > 0 {
		source, _ = netip.AddrFromSlice(routes[0].Src)
	}
	return source.Unmap()
}

// inFamily is what a host with an IPv4 address on the underlay has there in a family.
func inFamily(family history.Family, underlay netip.Addr) netip.Addr {
	if family == history.IPv6 {
		return topology.Within(topology.UnderlayPrefix6(), underlay)
	}
	return underlay
}

// Readdressed moves the paths that led to a node's old address on the underlay to its new one.
func (t *Traffic) Readdressed(h *topology.Host, old netip.Addr) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var moved []*endpoint
	stale := func(a *endpoint) bool { return a.Host && a.host == h && a.address() == inFamily(a.Family(), old) }
	for _, a := range t.live {
		if stale(a) {
			moved = append(moved, nodeAt(h, inFamily(a.Family(), h.UnderlayIP)))
		}
	}
	if len(moved) == 0 {
		return nil
	}
	t.drop(stale)
	return t.join(moved)
}

// vacate closes the paths of a node that has no workloads left.
func (t *Traffic) vacate(h *topology.Host) {
	if !slices.ContainsFunc(t.live, func(other *endpoint) bool { return other.host == h && !other.Host }) {
		t.drop(func(old *endpoint) bool { return old.host == h })
	}
}
