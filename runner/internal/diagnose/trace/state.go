package trace

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
)

// host returns an empty state for one that is switched off.
func (t *Tracer) host(id string) *history.HostState {
	for i := range t.State.Hosts {
		if t.State.Hosts[i].ID == id {
			return &t.State.Hosts[i]
		}
	}
	return &history.HostState{}
}

// holder finds the host and the link that have an address of the underlay.
func (t *Tracer) holder(address netip.Addr) (string, *history.Link) {
	for _, host := range t.State.Hosts {
		for i := range host.Links {
			if holds(&host.Links[i], address) {
				return host.ID, &host.Links[i]
			}
		}
	}
	return "", nil
}

func (t *Tracer) stack(at Place) history.Stack {
	if at.Workload == "" {
		return t.host(at.Host).Stack
	}
	for _, w := range t.State.Workloads {
		if w.Name == at.Workload {
			return w.Stack
		}
	}
	return history.Stack{}
}

func named(stack history.Stack, name string) *history.Link {
	if at := slices.IndexFunc(stack.Links, func(link history.Link) bool { return link.Name == name }); at >= 0 {
		return &stack.Links[at]
	}
	return nil
}

// peer finds the other end of a veth, on its host or in a workload there. Indexes repeat from one
// namespace to the next, so the two ends must name each other.
func (t *Tracer) peer(at Place, link *history.Link) (Place, *history.Link) {
	places := []Place{{Host: at.Host}}
	for _, w := range t.State.Workloads {
		if w.Node == at.Host && at.Workload == "" {
			places = append(places, Place{w.Node, w.Name})
		}
	}
	for _, place := range places {
		links := t.stack(place).Links
		for i, other := range links {
			if link.Type == "veth" && other.Type == "veth" && other.Index == link.Peer && other.Peer == link.Index && &links[i] != link {
				return place, &links[i]
			}
		}
	}
	return Place{}, nil
}

// hostEnd is the host's end of a workload's link, or nil.
func (t *Tracer) hostEnd(workload Place) *history.Link {
	links := t.stack(workload).Links
	for i := range links {
		if _, peer := t.peer(workload, &links[i]); peer != nil && workload.Workload != "" {
			return peer
		}
	}
	return nil
}

// bridgeOf names the OVS bridge that has a port, if any has.
func (t *Tracer) bridgeOf(host, port string) string {
	for _, bridge := range t.host(host).Bridges {
		if slices.ContainsFunc(bridge.Ports, func(p history.Port) bool { return p.Name == port }) {
			return bridge.Name
		}
	}
	return ""
}

// loose reports whether a host's link is on no bridge, and no route uses it either.
func (t *Tracer) loose(host string, link *history.Link) bool {
	// The kernel's datapath stays a link's master when its bridge has gone with the database.
	return (link.Master == "" || link.Master == "ovs-system") && len(link.Addresses) == 0 && t.host(host).Unread == "" && t.bridgeOf(host, link.Name) == "" &&
		!slices.ContainsFunc(t.host(host).Routes, func(r history.Route) bool { return r.Link == link.Name })
}

func (t *Tracer) describe(at Place, link *history.Link) string {
	if at.Workload != "" {
		return fmt.Sprintf("%s of %s", link.Name, at.Workload)
	}
	if other, _ := t.peer(at, link); other.Workload != "" {
		return fmt.Sprintf("%s (the link of %s)", link.Name, other.Workload)
	}
	return link.Name
}
