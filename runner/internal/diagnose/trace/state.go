package trace

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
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
			if kernel.Holds(&host.Links[i], address) {
				return host.ID, &host.Links[i]
			}
		}
	}
	return "", nil
}

func (t *Tracer) stack(at Place) history.Stack {
	if at.own() {
		return t.host(at.Host).Stack
	}
	for _, inner := range t.host(at.Host).Namespaces {
		if inner.Name == at.Namespace {
			return inner.Stack
		}
	}
	for _, w := range t.State.Workloads {
		if w.Name == at.Workload {
			return w.Stack
		}
	}
	return history.Stack{}
}

// placesOn lists a host's own namespace, and those that the implementation has made in it.
func (t *Tracer) placesOn(host string) []Place {
	places := []Place{{Host: host}}
	for _, inner := range t.host(host).Namespaces {
		places = append(places, Place{Host: host, Namespace: inner.Name})
	}
	return places
}

// routers lists the namespaces, other than workloads, that have such a link.
func (t *Tracer) routers(suits func(*history.Link) bool) (places []Place) {
	for _, host := range t.State.Hosts {
		for _, at := range t.placesOn(host.ID) {
			if slices.ContainsFunc(t.stack(at).Links, func(link history.Link) bool { return suits(&link) }) {
				places = append(places, at)
			}
		}
	}
	return places
}

func owns(stack history.Stack, address netip.Addr) bool {
	return slices.ContainsFunc(stack.Links, func(link history.Link) bool { return kernel.Holds(&link, address) })
}

func named(stack history.Stack, name string) *history.Link {
	if at := slices.IndexFunc(stack.Links, func(link history.Link) bool { return link.Name == name }); at >= 0 {
		return &stack.Links[at]
	}
	return nil
}

// end is a link in its namespace.
type end struct {
	at   Place
	link *history.Link
}

// peer finds the other end of a veth on its host. Indexes repeat from one namespace to the next, so the
// two ends must name each other, and no third link may.
func (t *Tracer) peer(at Place, link *history.Link) (Place, *history.Link) {
	if link.Type != "veth" || link.Network != "" {
		return Place{}, nil
	}
	var found []end
	for _, other := range t.veths(at.Host)[[2]int{link.Peer, link.Index}] {
		if (other.at != at) == link.Away && other.link.Away == link.Away && (at.Workload == "" || other.at.Workload == "") {
			found = append(found, other)
		}
	}
	if len(found) != 1 {
		return Place{}, nil
	}
	return found[0].at, found[0].link
}

// veths files those of a host and its workloads by their own index and their peer's.
func (t *Tracer) veths(host string) map[[2]int][]end {
	if t.ends[host] != nil {
		return t.ends[host]
	}
	places, ends := t.placesOn(host), map[[2]int][]end{}
	for _, w := range t.State.Workloads {
		if w.Node == host {
			places = append(places, Place{Host: host, Workload: w.Name})
		}
	}
	for _, at := range places {
		links := t.stack(at).Links
		for i, link := range links {
			if key := [2]int{link.Index, link.Peer}; link.Type == "veth" && link.Network == "" {
				ends[key] = append(ends[key], end{at, &links[i]})
			}
		}
	}
	if t.ends == nil {
		t.ends = map[string]map[[2]int][]end{}
	}
	t.ends[host] = ends
	return ends
}

// hostEnd is the other end of a workload's first link, or nil.
func (t *Tracer) hostEnd(workload Place) (Place, *history.Link) {
	links := t.stack(workload).Links
	for i := range links {
		if at, peer := t.peer(workload, &links[i]); peer != nil && workload.Workload != "" {
			return at, peer
		}
	}
	return Place{}, nil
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

// onOVS reports whether a link is a port of OVS, or may be one. An internal port stays one in another namespace.
func (t *Tracer) onOVS(at Place, link *history.Link) bool {
	return at.Workload == "" && (t.host(at.Host).Unread != "" || t.bridgeOf(at.Host, link.Name) != "")
}

// portLink finds the link of a port of OVS.
func (t *Tracer) portLink(host, port string) (Place, *history.Link) {
	for _, at := range t.placesOn(host) {
		if link := named(t.stack(at), port); link != nil {
			return at, link
		}
	}
	return Place{}, nil
}

// loose reports whether a link is on no bridge, and no route uses it either.
func (t *Tracer) loose(at Place, link *history.Link) bool {
	// The kernel's datapath stays a link's master when its bridge has gone with the database.
	return (link.Master == "" || link.Master == "ovs-system") && !t.onOVS(at, link) && !kernel.Routed(t.stack(at), link)
}

func (t *Tracer) describe(at Place, link *history.Link) string {
	if at.Workload != "" {
		return fmt.Sprintf("%s of %s", link.Name, at.Workload)
	}
	if other, _ := t.peer(at, link); other.Workload != "" {
		return fmt.Sprintf("%s (the link of %s)", link.Name, other.Workload)
	}
	if at.Namespace != "" {
		return fmt.Sprintf("%s in the namespace %s", link.Name, at.Namespace)
	}
	return link.Name
}
