package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

const (
	hostLimit     = 6
	workloadLimit = 6
	deviceLimit   = 8
	portLimit     = 6
)

// lab is the drawing of the hosts, as they were last seen.
type lab struct {
	Hosts []host `json:"hosts"`
	// Cut counts the hosts that are not drawn.
	Cut int `json:"cut"`
	// Outside is the address beyond the external network, if there is one.
	Outside string `json:"outside,omitempty"`
	// Virtual holds the addresses that lead to a service's backends.
	Virtual []part `json:"virtual,omitempty"`
}

type host struct {
	ID       string `json:"id"`
	Underlay string `json:"underlay"`
	External string `json:"external,omitempty"`
	Target   bool   `json:"target"`
	Gateway  bool   `json:"gateway,omitempty"`
	// Causes numbers, from 1, the findings that name this part and nothing finer.
	Causes       []int    `json:"causes,omitempty"`
	Services     []string `json:"services,omitempty"`
	Workloads    []part   `json:"workloads,omitempty"`
	WorkloadsCut int      `json:"workloadsCut,omitempty"`
	Devices      []part   `json:"devices,omitempty"`
}

type part struct {
	Name   string `json:"name"`
	Note   string `json:"note,omitempty"`
	Causes []int  `json:"causes,omitempty"`
	Ports  []part `json:"ports,omitempty"`
}

func newLab(h *history.History, run *result.Run) *lab {
	if len(h.Hosts) == 0 {
		return nil
	}
	// Of a large lab the suspects are drawn, then gateways, other nodes, and last the hosts with no workloads.
	first := suspects(run)
	rank := func(x history.Host) int {
		if i := slices.Index(first, x.ID); i >= 0 {
			return i
		}
		switch {
		case x.Gateway:
			return len(first)
		case slices.ContainsFunc(h.Endpoints, func(e history.Endpoint) bool { return e.Node == x.ID }):
			return len(first) + 1
		}
		return len(first) + 2
	}
	drawn := slices.Clone(h.Hosts)
	slices.SortStableFunc(drawn, func(a, b history.Host) int { return rank(a) - rank(b) })
	drawn = drawn[:min(len(drawn), hostLimit)]
	l := &lab{Cut: len(h.Hosts) - len(drawn)}
	for _, x := range h.Hosts {
		if slices.Contains(drawn, x) {
			l.Hosts = append(l.Hosts, newHost(h, x, run))
		}
	}
	for _, e := range h.Endpoints {
		if e.Outside {
			l.Outside = cmp.Or(l.Outside, text(e.Address))
		} else if e.Service && len(l.Virtual) < workloadLimit && find(l.Virtual, text(e.Name)) == nil {
			l.Virtual = append(l.Virtual, part{Name: text(e.Name), Note: text(e.Address)})
		}
	}
	return l
}

func newHost(h *history.History, x history.Host, run *result.Run) host {
	out := host{ID: text(x.ID), Underlay: text(x.Underlay), External: text(x.External), Gateway: x.Gateway, Target: x.ID == run.Conditions.Target}
	out.Services = servicesOn(h, x.ID)
	for i, e := range h.Endpoints {
		if e.Node != x.ID || !e.Workload() || gone(h, i) || isTwin(h, i) {
			continue
		}
		w := part{Name: text(e.Name), Note: text(e.Address)}
		if same := find(out.Workloads, w.Name); same != nil {
			*same = w
		} else {
			out.Workloads = append(out.Workloads, w)
		}
	}
	out.WorkloadsCut = max(0, len(out.Workloads)-workloadLimit)
	out.Workloads = out.Workloads[:len(out.Workloads)-out.WorkloadsCut]

	state := lastState(h, x.ID)
	out.Devices = devices(state, x.Underlay)
	for i, cause := range run.Diagnosis[:min(len(run.Diagnosis), deviceLimit)] {
		if cause.Host == x.ID || cause.Host != "" && cause.Host == state.Name {
			causes := out.locate(text(cause.Device), state)
			*causes = append(*causes, i+1)
		}
	}
	return out
}

// isTwin reports whether an endpoint is the IPv6 one of a workload that has both families.
func isTwin(h *history.History, i int) bool {
	e := h.Endpoints[i]
	return e.Family() == history.IPv6 && i > 0 && h.Endpoints[i-1].Name == e.Name && h.Endpoints[i-1].Family() == history.IPv4
}

// servicesOn names a host's services, and marks those that were left out of action.
func servicesOn(h *history.History, id string) (names []string) {
	last := map[string]history.ServiceChange{}
	for _, e := range h.Services {
		if e.Host == id {
			if last[e.Service] == "" && len(names) < deviceLimit {
				names = append(names, e.Service)
			}
			last[e.Service] = e.What
		}
	}
	marks := map[history.ServiceChange]string{history.Stopped: " (stopped)", history.Paused: " (paused)", history.GaveUp: " (given up)"}
	for i, name := range names {
		names[i] = text(name) + marks[last[name]]
	}
	return names
}

// gone reports whether an endpoint had paths, and has none left.
func gone(h *history.History, endpoint int) (had bool) {
	for i := range h.Paths {
		if p := &h.Paths[i]; p.From == endpoint || p.To == endpoint {
			if had = true; p.Closed == 0 {
				return false
			}
		}
	}
	return had
}

// locate returns the causes of the part with the given name. It adds the part if it is not drawn
// yet, since a device that has gone is just what a diagnosis names.
func (x *host) locate(name string, state history.HostState) *[]int {
	if name == "" {
		return &x.Causes
	}
	found := cmp.Or(find(x.Devices, name), find(x.Workloads, name))
	for i := range x.Devices {
		found = cmp.Or(found, find(x.Devices[i].Ports, name))
	}
	if found != nil {
		return &found.Causes
	}
	for _, b := range state.Bridges {
		onIt := slices.ContainsFunc(b.Ports, func(p history.Port) bool { return text(p.Name) == name })
		if bridge := find(x.Devices, text(b.Name)); bridge != nil && onIt {
			bridge.Ports = append(bridge.Ports, part{Name: name})
			return &bridge.Ports[len(bridge.Ports)-1].Causes
		}
	}
	x.Devices = slices.Insert(x.Devices, 0, part{Name: name, Note: addresses(state, name)})
	return &x.Devices[0].Causes
}

func find(parts []part, name string) *part {
	if i := slices.IndexFunc(parts, func(p part) bool { return p.Name == name }); i >= 0 {
		return &parts[i]
	}
	return nil
}

func lastState(h *history.History, id string) (state history.HostState) {
	for _, snapshot := range h.Snapshots {
		for _, s := range snapshot.Hosts {
			if s.ID == id && (s.Unread == "" || state.ID == "") {
				state = s
			}
		}
	}
	return state
}

// isTunnel leaves out the lab's own spare tunnel ports, which carry nothing.
func isTunnel(p history.Port) bool {
	return p.Options["remote_ip"] != "" && !strings.HasPrefix(p.Name, "spare-")
}

// devices lists the bridges in the order in which a packet leaves a workload: Linux bridges, OVS
// bridges, those with tunnels, and the one that holds the underlay address.
func devices(state history.HostState, underlay string) []part {
	var parts []part
	for _, link := range state.Links {
		if link.Type == "bridge" {
			parts = append(parts, part{Name: text(link.Name), Note: addresses(state, link.Name)})
		}
	}
	underlay, _, _ = strings.Cut(underlay, "/")
	depth := func(b history.Bridge) int {
		switch {
		case underlay != "" && strings.HasPrefix(addresses(state, b.Name), underlay+"/"):
			return 2
		case slices.ContainsFunc(b.Ports, isTunnel):
			return 1
		}
		return 0
	}
	bridges := slices.Clone(state.Bridges)
	slices.SortStableFunc(bridges, func(a, b history.Bridge) int { return depth(a) - depth(b) })
	for _, b := range bridges {
		bridge := part{Name: text(b.Name), Note: plain.Count(len(b.Flows), "flow")}
		var tunnels []part
		for _, p := range b.Ports {
			if isTunnel(p) {
				tunnels = append(tunnels, part{Name: text(p.Name)})
			} else if note := addresses(state, p.Name); note != "" && p.Name != b.Name && len(bridge.Ports) < portLimit {
				bridge.Ports = append(bridge.Ports, part{Name: text(p.Name), Note: note})
			}
		}
		if len(tunnels) > 3 {
			tunnels = []part{{Name: plain.Count(len(tunnels), "tunnel")}}
		}
		bridge.Ports = append(bridge.Ports, tunnels...)
		parts = append(parts, bridge)
	}
	return parts[:min(len(parts), deviceLimit)]
}

func addresses(state history.HostState, link string) string {
	for _, l := range state.Links {
		if l.Name == link {
			return text(strings.Join(slices.Concat(l.Addresses, l.Addresses6), " "))
		}
	}
	return ""
}
