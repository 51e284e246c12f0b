package evidence

import (
	"errors"
	"fmt"
	"net"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/topology"
)

// readEntries reads what a host's kernel keeps for good, beside its links, main routes and neighbours.
func readEntries(h *topology.Host) (entries []history.Entry, err error) {
	add := func(kind, format string, args ...any) {
		entries = append(entries, history.Entry{Kind: kind, Text: fmt.Sprintf(format, args...)})
	}
	routes, noRoutes := topology.Dump(func() ([]netlink.Route, error) {
		return h.Netlink().RouteListFiltered(netlink.FAMILY_V4, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE)
	})
	for _, route := range routes {
		if route.Table != unix.RT_TABLE_MAIN && route.Table != unix.RT_TABLE_LOCAL {
			add("route", "%s%s table %d", route.Dst, labelled(" via ", route.Gw), route.Table)
		}
	}
	rules, noRules := h.RoutingRules()
	for _, rule := range rules {
		add("routing rule", "%d: from %s to %s lookup %d", rule.Priority, orAll(rule.Src), orAll(rule.Dst), rule.Table)
	}
	forwarding, noForwarding := topology.Dump(func() ([]netlink.Neigh, error) { return h.Netlink().NeighList(0, unix.AF_BRIDGE) })
	for _, entry := range forwarding {
		// Every link lists the multicast addresses that it listens to.
		listens := entry.IP == nil && len(entry.HardwareAddr) > 0 && entry.HardwareAddr[0]&1 != 0
		if entry.State&(netlink.NUD_PERMANENT|netlink.NUD_NOARP) != 0 && !listens {
			add("forwarding entry", "%s%s", entry.HardwareAddr, labelled(" dst ", entry.IP))
		}
	}
	firewall, noFirewall := h.FirewallRules()
	for _, rule := range firewall {
		add("firewall rule", "%s", rule)
	}
	return entries, errors.Join(noRoutes, noRules, noForwarding, noFirewall)
}

// readHeld lists the processes and the open files of the implementation's services. A half-open connection
// is left out: only a keepalive, which may take hours, can tell its owner.
func readHeld(h *topology.Host, halfOpen map[string]bool) (entries []history.Entry) {
	for _, service := range h.Services() {
		config, processes := service.Config(), service.Processes()
		// A database's open files are a cache that takes long to fill.
		if config.OfTheLab() || config.Role == "store" || config.Role == "bus" {
			continue
		}
		for _, name := range processes.Names() {
			entries = append(entries, history.Entry{Kind: config.Name + "'s process", Text: name})
		}
		for _, file := range processes.Files() {
			if !halfOpen[file] {
				entries = append(entries, history.Entry{Kind: config.Name + "'s open file", Text: file})
			}
		}
	}
	return entries
}

func labelled(label string, ip net.IP) string {
	if ip == nil || ip.IsUnspecified() {
		return ""
	}
	return label + ip.String()
}

func orAll(prefix *net.IPNet) string {
	if prefix == nil {
		return "all"
	}
	return prefix.String()
}

func remoteOf(link netlink.Link) string {
	switch link := link.(type) {
	case *netlink.Vxlan:
		return labelled("", link.Group)
	case *netlink.Geneve:
		return labelled("", link.Remote)
	case *netlink.Gretap:
		return labelled("", link.Remote)
	case *netlink.Gretun:
		return labelled("", link.Remote)
	case *netlink.Iptun:
		return labelled("", link.Remote)
	}
	return ""
}
