package diagnose

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/flow"
)

// host returns a host's latest record, since a reboot can give it another address.
func (f *failure) host(id string) history.Host {
	for _, host := range slices.Backward(f.Hosts) {
		if host.ID == id {
			return host
		}
	}
	return history.Host{}
}

// peerOf is the node at the far end of a trace, as seen from a host on its way.
func (f *failure) peerOf(t history.Trace, host string) string {
	if to := f.endpointAt(t.To).Node; to != host {
		return to
	}
	return f.endpointAt(t.From).Node
}

// unopenedTunnel finds a port to a peer that is in the database, and so looks right, but not in the switch.
func unopenedTunnel(f *failure, id, peer string) []cause {
	address := f.host(peer).Underlay
	for _, bridge := range hostIn(f.after, id).Bridges {
		port := find(bridge.Ports, func(p *history.Port) bool { return p.Number < 0 && address != "" && p.Options["remote_ip"] == address })
		if port == nil {
			continue
		}
		return []cause{newCause(root, bridge.Name+" has a tunnel that is not open", id, bridge.Name,
			"on %s, OVS could not open %s of %s, the tunnel to %s (%s)%s", id, port.Name, bridge.Name, peer, address, f.complaintAbout(id, port.Name))}
	}
	return nil
}

// tunnelPeer names the host behind the tunnel port that a match is about.
func (f *failure) tunnelPeer(v *visit, m flow.Match) string {
	name, _ := m.Get("in_port")
	if port := portNamed(v.bridge, name); port != nil {
		for _, host := range slices.Backward(f.Hosts) {
			if host.Underlay == port.Options["remote_ip"] {
				return ", the tunnel from " + host.ID
			}
		}
	}
	return ""
}

// unaware tells if a host has nothing that leads to a peer, and whether it has been hearing of changes.
func unaware(f *failure, id, peer string) string {
	other := f.host(peer)
	address, err := netip.ParseAddr(other.Underlay)
	if err != nil || peer == id {
		return ""
	}
	// OpenFlow 1.0 prints an address that is loaded into a field as a number.
	mention := regexp.MustCompile(fmt.Sprintf(`\b(%s|0x%x)\b`, regexp.QuoteMeta(other.Underlay), address.AsSlice()))
	knows := func(host *history.HostState) bool {
		return slices.ContainsFunc(host.Bridges, func(b history.Bridge) bool {
			return slices.ContainsFunc(b.Flows, mention.MatchString) ||
				slices.ContainsFunc(b.Ports, func(p history.Port) bool { return p.Options["remote_ip"] == other.Underlay })
		}) || slices.ContainsFunc(host.Routes, func(r history.Route) bool { return r.Via == other.Underlay })
	}
	text := ""
	if !knows(hostIn(f.after, id)) {
		text = fmt.Sprintf("; no tunnel or flow of %s leads to %s (%s)", id, peer, other.Underlay)
		earlier := find(f.Hosts, func(h *history.Host) bool { return h.Underlay == other.Underlay })
		if earlier.ID != peer && knows(hostIn(f.before, id)) {
			text += fmt.Sprintf(": those went with %s, whose address it was", earlier.ID)
		}
	}
	return text + unmoved(f, id, peer)
}

// unmoved tells if a host's flows are all older than the last change of a peer's workloads.
func unmoved(f *failure, id, peer string) string {
	newest, dated := f.newestFlow(id)
	for _, step := range slices.Backward(f.Steps) {
		opened := func(p history.Path) bool {
			return !p.Kind.OnDemand() && p.Opened >= step.Start && p.Opened <= step.End && f.endpointAt(p.To).Node == peer && f.endpointAt(p.From).Node == id
		}
		if dated && step.Index > 0 && newest < step.Start && slices.ContainsFunc(f.Paths, opened) {
			return fmt.Sprintf("; %s has missed %q: its flows did not change after it", id, step.Text)
		}
	}
	return ""
}
