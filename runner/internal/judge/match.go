package judge

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
)

// match compares the control plane's rows with what the kernel and OVS show. The most telling
// violations come first: a node that disagrees with its own lease explains the rest.
func match(s *history.Snapshot) []string {
	hosts := map[string]*history.HostState{}
	for i := range s.Hosts {
		hosts[s.Hosts[i].Name] = &s.Hosts[i]
	}
	return slices.Concat(matchLinks(s, hosts), matchWorkloads(s, hosts), matchPeers(s, hosts))
}

func matchLinks(s *history.Snapshot, hosts map[string]*history.HostState) (violations []string) {
	for _, row := range s.Rows {
		host := hosts[row.Owner]
		if host == nil || row.Kind != gatewayRow && row.Kind != macRow && row.Kind != mtuRow {
			continue
		}
		at := slices.IndexFunc(host.Links, func(link history.Link) bool { return link.Name == row.Key })
		if at < 0 {
			violations = append(violations, fmt.Sprintf("%s has no link %s", host.ID, row.Key))
			continue
		}
		link := host.Links[at]
		seen := map[string]string{gatewayRow: strings.Join(link.Addresses, " and "), macRow: link.MAC, mtuRow: strconv.Itoa(link.MTU)}[row.Kind]
		if strings.EqualFold(seen, row.Value) {
			continue
		}
		if seen == "" {
			seen = "no address"
		}
		says := "the control plane says"
		for _, other := range host.Links {
			if row.Kind == gatewayRow && other.Name != link.Name && slices.Contains(other.Addresses, row.Value) {
				says = other.Name + " and the lease have"
			}
		}
		noun := map[string]string{macRow: "the MAC ", mtuRow: "the MTU "}[row.Kind]
		violations = append(violations, fmt.Sprintf("%s on %s has %s%s, but %s %s", link.Name, host.ID, noun, seen, says, row.Value))
	}
	return violations
}

func matchWorkloads(s *history.Snapshot, hosts map[string]*history.HostState) (violations []string) {
	subnets := map[string][]netip.Prefix{}
	held := map[string][]netip.Addr{}
	for _, w := range s.Workloads {
		held[w.Name] = addresses(w.Stack)
	}
	for _, row := range s.Rows {
		host := hosts[row.Owner]
		switch {
		case row.Kind == addressRow && !slices.Contains(held[row.Owner], netip.MustParseAddr(row.Key)):
			violations = append(violations, fmt.Sprintf("the address %s is still recorded for %s, which does not have it", row.Key, row.Owner))
		case row.Kind != SubnetRow:
		case host != nil:
			subnets[host.ID] = append(subnets[host.ID], netip.MustParsePrefix(row.Key))
		case !slices.Contains(s.Off, row.Owner):
			violations = append(violations, fmt.Sprintf("the subnet %s is still leased to %s, which is no node", row.Key, row.Owner))
		}
	}
	for _, w := range s.Workloads {
		for _, address := range held[w.Name] {
			if len(subnets) > 0 && !slices.ContainsFunc(subnets[w.Node], func(p netip.Prefix) bool { return p.Contains(address) }) {
				violations = append(violations, fmt.Sprintf("%s has the address %s, outside the lease of %s %v", w.Name, address, w.Node, subnets[w.Node]))
			}
		}
	}
	return violations
}

// matchPeers checks that each node sends every other's subnet, and no other, to the right host IP.
func matchPeers(s *history.Snapshot, hosts map[string]*history.HostState) (violations []string) {
	leases := map[string]history.Row{}
	for _, row := range s.Rows {
		if row.Kind == SubnetRow && row.Value != "" {
			leases[row.Key] = row
		}
	}
	for _, key := range slices.Sorted(maps.Keys(leases)) {
		host := hosts[leases[key].Owner]
		if host == nil || host.Unread != "" {
			continue
		}
		byFlow, byRoute := destinations(host)
		for _, subnet := range slices.Sorted(maps.Keys(leases)) {
			if lease := leases[subnet]; lease.Owner != host.Name && !slices.Contains(slices.Concat(byFlow[subnet], byRoute[subnet]), lease.Value) {
				violations = append(violations, fmt.Sprintf("%s does not send %s of %s to %s", host.ID, subnet, lease.Owner, lease.Value))
			}
		}
		for _, subnet := range slices.Sorted(maps.Keys(byFlow)) {
			for _, to := range byFlow[subnet] {
				if to != leases[subnet].Value {
					violations = append(violations, fmt.Sprintf("%s still sends %s to %s, which has no such lease", host.ID, subnet, to))
					break
				}
			}
		}
	}
	return violations
}

var tunnelFlow = regexp.MustCompile(`nw_dst=([\d.]+/\d+)\b.*actions=.*?(?:set_field:([\d.]+)->tun_dst|load:(0x[0-9a-f]+)->NXM_NX_TUN_IPV4_DST)`)

// destinations lists, by subnet, the host IPs that a host's flows and routes send it to.
func destinations(host *history.HostState) (byFlow, byRoute map[string][]string) {
	byFlow, byRoute = map[string][]string{}, map[string][]string{}
	for _, bridge := range host.Bridges {
		for _, flow := range bridge.Flows {
			// A large lab has tens of thousands, and the pattern is slow to refuse one.
			if !strings.Contains(flow, "->tun_dst") && !strings.Contains(flow, "->NXM_NX_TUN_IPV4_DST") || !strings.Contains(flow, "nw_dst=") {
				continue
			}
			if parts := tunnelFlow.FindStringSubmatch(flow); parts != nil {
				if n, err := strconv.ParseUint(parts[3], 0, 32); err == nil { // as OpenFlow 1.0 prints it
					parts[2] = netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}).String()
				}
				byFlow[parts[1]] = append(byFlow[parts[1]], parts[2])
			}
		}
	}
	for _, route := range host.Routes {
		byRoute[route.To] = append(byRoute[route.To], route.Via)
	}
	return byFlow, byRoute
}
