// Package kernel looks packets up in a snapshot's tables, as Linux would, and writes their entries as text.
package kernel

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
)

// The sysctls that a snapshot has, by their names below /proc/sys/net.
const (
	IPForward    = "ipv4/ip_forward"
	BridgeFilter = "bridge/bridge-nf-call-iptables"
)

// Those that each link has.
const (
	Forwards = "forwarding"
	RPFilter = "rp_filter"
	ProxyARP = "proxy_arp"
)

// OfLink is the whole name of a link's sysctl.
func OfLink(link, setting string) string { return "ipv4/conf/" + link + "/" + setting }

// FloodMAC is the key of the entries by which a VXLAN device floods.
const FloodMAC = "00:00:00:00:00:00"

// Tables is empty for a stack whose tables were not read.
func Tables(stack history.Stack) history.Tables {
	if stack.Tables == nil {
		return history.Tables{}
	}
	return *stack.Tables
}

// Highest is the value of a link's sysctl where that of all links counts too, and the name of the one that decides.
func Highest(stack history.Stack, link, setting string) (name string, value int) {
	settings, own, all := Tables(stack).Settings, OfLink(link, setting), OfLink("all", setting)
	if settings[all] >= settings[own] {
		return all, settings[all]
	}
	return own, settings[own]
}

// Routed reports whether the IP stack uses a link: it has an address, or a route leads to it.
func Routed(stack history.Stack, link *history.Link) bool {
	return len(link.Addresses) > 0 || slices.ContainsFunc(Routes(stack), func(r history.Route) bool { return r.Link == link.Name })
}

// Holds reports whether a link has an address.
func Holds(link *history.Link, address netip.Addr) bool {
	return slices.ContainsFunc(link.Addresses, func(text string) bool {
		prefix, err := netip.ParsePrefix(text)
		return err == nil && prefix.Addr() == address
	})
}

// Neighbour is empty if the stack has no such entry.
func Neighbour(stack history.Stack, link, address string) history.Neighbour {
	for _, n := range stack.Neighbours {
		if n.Link == link && n.Address == address {
			return n
		}
	}
	return history.Neighbour{}
}

// Written reports whether a neighbour entry is a program's, and not the outcome of ARP.
func Written(n history.Neighbour) bool { return n.Permanent || n.Installed }

// Remotes lists a VXLAN device's entries for a MAC or, if it has none, those by which it floods.
func Remotes(stack history.Stack, link, mac string) (list []history.Forwarding) {
	for _, entry := range Tables(stack).Forwarding {
		if entry.Link == link && entry.MAC == mac && entry.Remote != "" {
			list = append(list, entry)
		}
	}
	if len(list) == 0 && mac != FloodMAC {
		return Remotes(stack, link, FloodMAC)
	}
	return list
}

// Port is the one that a program has told a bridge to send a MAC to, or "". What a bridge has learned is
// left out, since the next packet corrects it.
func Port(stack history.Stack, bridge, mac string) string {
	for _, entry := range Tables(stack).Forwarding {
		if entry.MAC == mac && entry.Remote == "" && !entry.Learned &&
			slices.ContainsFunc(stack.Links, func(link history.Link) bool { return link.Name == entry.Link && link.Master == bridge }) {
			return entry.Link
		}
	}
	return ""
}

// ForwardingText describes an entry.
func ForwardingText(entry history.Forwarding) string {
	return entry.MAC + optional("to", entry.Remote) + optional("vni", entry.VNI) + " on " + entry.Link
}

// optional is a word with its value, or nothing if that is zero.
func optional[T comparable](word string, value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprintf(" %s %v", word, value)
}
