package judge

import (
	"fmt"
	"net/netip"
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
	// leased tells whether there are leases in IPv6, and in IPv4.
	held, leased := map[string][]netip.Addr{}, map[bool]bool{}
	for _, w := range s.Workloads {
		held[w.Name] = w.Addresses()
	}
	for _, row := range s.Rows {
		host := hosts[row.Owner]
		switch {
		case row.Kind == addressRow && !slices.Contains(held[row.Owner], netip.MustParseAddr(row.Key)):
			violations = append(violations, fmt.Sprintf("the address %s is still recorded for %s, which does not have it", row.Key, row.Owner))
		case row.Kind != SubnetRow:
		case host != nil:
			subnets[host.ID] = append(subnets[host.ID], netip.MustParsePrefix(row.Key))
			leased[netip.MustParsePrefix(row.Key).Addr().Is6()] = true
		case !slices.Contains(s.Off, row.Owner):
			violations = append(violations, fmt.Sprintf("the subnet %s is still leased to %s, which is no node", row.Key, row.Owner))
		}
	}
	for _, w := range s.Workloads {
		for _, address := range held[w.Name] {
			if leased[address.Is6()] && !slices.ContainsFunc(subnets[w.Node], func(p netip.Prefix) bool { return p.Contains(address) }) {
				violations = append(violations, fmt.Sprintf("%s has the address %s, outside the lease of %s %v", w.Name, address, w.Node, subnets[w.Node]))
			}
		}
	}
	return violations
}
