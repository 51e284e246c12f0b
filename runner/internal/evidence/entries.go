package evidence

import (
	"fmt"
	"net"
	"strings"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/vishvananda/netlink"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/topology"
)

// entries lists what a kernel keeps for good, beside its links, main routes and neighbours.
func (r reading) entries() (entries []history.Entry) {
	add := func(kind, format string, args ...any) {
		entries = append(entries, history.Entry{Kind: kind, Text: fmt.Sprintf(format, args...)})
	}
	for _, route := range r.routes {
		add("route", "%s%s table %d", route.Dst, labelled(" via ", route.Gw), route.Table)
	}
	for _, rule := range r.rules {
		add("routing rule", "%d: from %s to %s lookup %d", rule.Priority, orAll(rule.Src), orAll(rule.Dst), rule.Table)
	}
	for _, entry := range r.forwarding {
		if entry.State&(netlink.NUD_PERMANENT|netlink.NUD_NOARP) != 0 {
			add("forwarding entry", "%s%s", entry.HardwareAddr, labelled(" dst ", entry.IP))
		}
	}
	for _, chain := range r.chains {
		for _, rule := range chain.Rules {
			add("firewall rule", "%s", strings.Join(append([]string{"in", chain.Table.Name, chain.Name}, addressesIn(rule)...), " "))
		}
	}
	return entries
}

// addressesIn lists the addresses that a rule compares a whole header field with, or loads to translate to.
func addressesIn(rule *nftables.Rule) (addresses []string) {
	whole := false
	for _, e := range rule.Exprs {
		var data []byte
		switch e := e.(type) {
		case *expr.Cmp:
			if whole {
				data = e.Data
			}
		case *expr.Immediate:
			data = e.Data
		}
		switch _, whole = e.(*expr.Payload); len(data) {
		case net.IPv4len:
			addresses = append(addresses, net.IP(data).String())
		case 6:
			addresses = append(addresses, net.HardwareAddr(data).String())
		}
	}
	return addresses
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
