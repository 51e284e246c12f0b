package diagnose

import (
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
)

// onlyFamily says that the broken paths are of one family, and what the hosts have lost of IPv6, which no trace follows.
func onlyFamily(f *failure) (list []cause) {
	if f.finding.Invariant != history.Converge {
		return nil
	}
	switch judge.OnlyFamily(f.History, f.finding.Broken) {
	case history.IPv4:
		return []cause{newCause(nearby, "only the first family", "", "", "only IPv4 is down: the same paths work in IPv6")}
	case history.IPv6:
		list = append(list, newCause(root, "only the second family", "", "",
			"only IPv6 is down: look at its routes, at neighbour discovery, and at rules that name only IPv4 addresses"))
	default:
		return nil
	}
	for _, now := range f.after.Hosts {
		had := hostIn(f.before, now.ID)
		for _, route := range had.Routes6 {
			if !slices.ContainsFunc(now.Routes6, func(r history.Route) bool { return r.To == route.To }) && now.Unread == "" {
				list = append(list, newCause(direct, "lost a route of the second family", now.ID, route.Link,
					"%s has lost its route to %s", now.ID, strings.TrimSuffix(route.To+" via "+route.Via, " via ")))
			}
		}
		list = append(list, unrouted(f, now)...)
	}
	return list
}

// unrouted finds a node that a host routes to in IPv4, and not in IPv6, though it does so for others.
func unrouted(f *failure, host history.HostState) (list []cause) {
	leadsTo := func(routes []history.Route, peer history.HostState) bool {
		return slices.ContainsFunc(routes, func(r history.Route) bool {
			return slices.ContainsFunc(peer.Links, func(link history.Link) bool {
				return slices.ContainsFunc(slices.Concat(link.Addresses, link.Addresses6), func(a string) bool { return strings.HasPrefix(a, r.Via+"/") })
			})
		})
	}
	if !slices.ContainsFunc(f.after.Hosts, func(peer history.HostState) bool { return leadsTo(host.Routes6, peer) }) {
		return nil
	}
	for _, peer := range f.after.Hosts {
		if leadsTo(host.Routes, peer) && !leadsTo(host.Routes6, peer) {
			list = append(list, newCause(direct, "routes one family to a peer", host.ID, "", "%s has a route via %s in IPv4, and none in IPv6", host.ID, peer.ID))
		}
	}
	return list
}
