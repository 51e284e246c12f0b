package judge

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/flow"
)

// way is a flow or route for the packets to a prefix. to is empty unless it shows by itself which host IPs they go to.
type way struct {
	prefix netip.Prefix
	to     []string
	// named holds all the addresses in its actions, which it may hand to a later flow.
	named  []string
	routed bool
}

// forwarding is where a host sends packets.
type forwarding struct {
	ways []way
	// exits holds the host IPs that anything but a way may send packets to.
	exits map[string]bool
}

// overlay holds the forwarding of each host, by its name and by its addresses.
type overlay map[string]*forwarding

// matchPeers checks that each node sends every other's subnet, and no other, to the right host IP.
// Where that rests on more than one flow or route, the node must have some way to that IP, and the probes tell the rest.
func matchPeers(s *history.Snapshot, hosts map[string]*history.HostState) (violations []string) {
	leases := slices.DeleteFunc(slices.Clone(s.Rows), func(row history.Row) bool { return row.Kind != SubnetRow || row.Value == "" })
	if len(leases) == 0 {
		return nil
	}
	slices.SortFunc(leases, func(a, b history.Row) int { return cmp.Compare(a.Key, b.Key) })
	leases = slices.Compact(leases)
	all, inhabited := overlayOf(s, leases[0].Value), map[string]bool{}
	for _, w := range s.Workloads {
		inhabited[w.Node] = true
	}
	for _, own := range leases {
		host := hosts[own.Owner]
		if host == nil || host.Unread != "" {
			continue
		}
		for _, lease := range leases {
			// A way to a node may be made only when that has a workload.
			needed := hosts[lease.Owner] != nil && inhabited[hosts[lease.Owner].ID]
			if lease.Owner != host.Name && !all.delivers(all[host.Name], netip.MustParsePrefix(lease.Key), lease.Value, needed, maxRelays) {
				violations = append(violations, fmt.Sprintf("%s does not send %s of %s to %s", host.ID, lease.Key, lease.Owner, lease.Value))
			}
		}
		for _, w := range all[host.Name].ways {
			if len(w.to) == 1 && all.astray(w, leases, len(s.Off) > 0) {
				violations = append(violations, fmt.Sprintf("%s still sends %s to %s, which has no such lease", host.ID, w.prefix, w.to[0]))
			}
		}
	}
	return slices.Compact(violations)
}

// maxRelays is how many hosts may pass a packet on, as a hub does.
const maxRelays = 2

func within(inner, outer netip.Prefix) bool {
	return inner.Bits() >= outer.Bits() && outer.Contains(inner.Addr())
}

// delivers reports whether a host can get a subnet's packets to a host IP. Unless a way is needed, it may have none.
func (all overlay) delivers(from *forwarding, subnet netip.Prefix, ip string, needed bool, relays int) bool {
	exits, singled := map[string]bool{}, false
	for _, w := range from.ways {
		if within(w.prefix, subnet) {
			singled = true
			for _, to := range w.to {
				exits[to] = true
			}
		}
	}
	if len(exits) == 0 {
		maps.Copy(exits, from.exits)
		for _, w := range from.ways {
			if w.prefix.Overlaps(subnet) {
				for _, to := range slices.Concat(w.to, w.named) {
					exits[to] = true
				}
			}
		}
	}
	if exits[ip] || !singled && !needed {
		return true
	}
	for to := range exits {
		if next := all[to]; relays > 0 && next != nil && next != from && all.relays(next, subnet, ip, relays-1) {
			// A peer that merely has its own way there is no relay for packets that nothing sends to it.
			if singled || !slices.ContainsFunc(from.ways, func(w way) bool { return slices.Contains(w.to, to) && !within(subnet, w.prefix) }) {
				return true
			}
		}
	}
	return false
}

func (all overlay) relays(host *forwarding, subnet netip.Prefix, ip string, relays int) bool {
	return host != all[ip] && all.delivers(host, subnet, ip, true, relays)
}

// astray reports whether a way is for a node's subnet, and leads to a host that neither has it nor passes it on.
func (all overlay) astray(w way, leases []history.Row, someOff bool) bool {
	likeALease, toANode := false, false
	for _, lease := range leases {
		subnet := netip.MustParsePrefix(lease.Key)
		if w.prefix == subnet {
			next := all[w.to[0]]
			return w.to[0] != lease.Value && (next == nil || !all.relays(next, subnet, lease.Value, maxRelays-1))
		}
		likeALease, toANode = likeALease || w.prefix.Bits() == subnet.Bits(), toANode || w.to[0] == lease.Value
	}
	// A route may be the host's own, and the lease of a node that is off may be unlisted.
	return likeALease && (toANode || !w.routed && !someOff)
}

func overlayOf(s *history.Snapshot, someHostIP string) overlay {
	ip, _ := netip.ParseAddr(someHostIP)
	underlay, all := netip.PrefixFrom(ip, 16), overlay{}
	for i := range s.Hosts {
		host, f := &s.Hosts[i], &forwarding{exits: map[string]bool{}}
		for _, bridge := range host.Bridges {
			f.addBridge(bridge)
		}
		f.addKernel(host, underlay)
		all[host.Name] = f
		for _, address := range host.Addresses() {
			all[address.String()] = f
		}
	}
	return all
}

func (f *forwarding) addKernel(host *history.HostState, underlay netip.Prefix) {
	remotes := map[string]string{}
	for _, link := range host.Links {
		if link.Remote != "" {
			remotes[link.Name], f.exits[link.Remote] = link.Remote, true
		}
	}
	for _, route := range host.Routes {
		w, to := way{routed: true}, remotes[route.Link]
		if via, _ := netip.ParseAddr(route.Via); underlay.Contains(via) {
			to = route.Via
		}
		if w.prefix, _ = netip.ParsePrefix(route.To); to != "" {
			w.to = []string{to}
		}
		f.ways = append(f.ways, w)
	}
	for _, entry := range host.Entries {
		f.mayExitTo(entry.Text)
	}
}

func (f *forwarding) mayExitTo(text string) {
	for _, address := range named(text) {
		f.exits[address] = true
	}
}

var (
	setsTunnel = regexp.MustCompile(`(?:set_field|load):([^,]+)->(?:tun_dst|NXM_NX_TUN_IPV4_DST)`)
	leadsOn    = regexp.MustCompile(`\b(?:output|group):\d+`)
)

func (f *forwarding) addBridge(bridge history.Bridge) {
	// leads holds where each action leads that outputs to a port or a group.
	leads := map[string][]string{}
	follow := func(actions string) (to []string) {
		for _, set := range setsTunnel.FindAllStringSubmatch(actions, -1) {
			to = append(to, named(set[1])...)
		}
		for _, action := range leadsOn.FindAllString(actions, -1) {
			to = append(to, leads[action]...)
		}
		return to
	}
	for _, port := range bridge.Ports {
		leads["output:"+strconv.Itoa(port.Number)] = named(port.Options["remote_ip"])
		f.mayExitTo(port.Options["remote_ip"])
	}
	for _, group := range bridge.Groups {
		id, buckets, _ := strings.Cut(strings.TrimPrefix(group, "group_id="), ",")
		leads["group:"+id] = follow(buckets)
		f.mayExitTo(buckets)
	}
	for _, line := range bridge.Flows {
		// A large lab has tens of thousands, and patterns are slow to refuse one.
		if !strings.Contains(line, "nw_dst=") && !strings.Contains(line, "set_field:") && !strings.Contains(line, "load:") {
			continue
		}
		parsed, _ := flow.Parse(line)
		if to, has := parsed.Match.Get("nw_dst"); has {
			if !strings.Contains(to, "/") {
				to += "/32"
			}
			prefix, _ := netip.ParsePrefix(to)
			f.ways = append(f.ways, way{prefix: prefix, to: follow(parsed.Actions), named: named(parsed.Actions)})
		} else if _, arp := parsed.Match.Get("arp"); !arp {
			f.mayExitTo(parsed.Actions)
		}
	}
}
