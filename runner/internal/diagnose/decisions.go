package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
)

// turn is a hop of a trace at which a kernel decided something.
type turn struct {
	*failure
	history.Decision
	site  site
	trace history.Trace
	hop   history.Hop
	// later holds the hops that follow.
	later []history.Hop
}

func (f *failure) turns(t history.Trace) (list []turn) {
	for i, hop := range t.Hops {
		if hop.Decision != nil {
			list = append(list, turn{f, *hop.Decision, f.siteOf(hop), t, hop, t.Hops[i+1:]})
		}
	}
	return list
}

// blame names the turn as the cause. kind must hold no more than what the same cause has in another lab.
func (t turn) blame(kind, format string, args ...any) []cause {
	verb := "dropped"
	if t.trace.Forbidden {
		verb = "let through"
	} else if t.trace.Ending == history.Unfollowed || slices.ContainsFunc(t.later, func(hop history.Hop) bool { return hop.Host != t.hop.Host }) {
		verb = "led astray"
	}
	return []cause{newCause(direct, kind, t.hop.Host, t.hop.Device, "%s on %s: %s", verb, t.hop.Host, fmt.Sprintf(format, args...))}
}

// firstWrongTurn finds the first decision at which the baseline would have done otherwise. As with flows,
// that may come long before the packet dies.
func firstWrongTurn(f *failure, trace history.Trace) []cause {
	for _, t := range f.turns(trace) {
		var found []cause
		switch dies := trace.Ending != history.Unfollowed && !trace.Forbidden; {
		case t.By == history.ByRoute && !trace.Forbidden:
			found = t.otherRoute()
		case t.By == history.ByNeighbour && dies:
			found = t.unanswered()
		case t.By == history.ByBridge && trace.Ending != history.Unfollowed:
			found = t.movedPort()
		case t.By == history.ByForwarding && trace.Ending != history.Unfollowed:
			found = t.otherVNI()
		}
		if found != nil {
			return found
		}
	}
	return nil
}

func (t turn) question() kernel.Question {
	q := kernel.Question{Link: t.Link}
	q.To, _ = netip.ParseAddr(t.Key)
	q.From, _ = netip.ParseAddr(t.From)
	return q
}

// otherRoute tells of a route that has gone, or that another has come before.
func (t turn) otherRoute() []cause {
	was, is := kernel.Choose(t.site.before, t.question()), kernel.Choose(t.site.after, t.question())
	receiver := t.endpointAt(t.trace.To).Node
	gotThere := t.hop.Host != receiver && slices.ContainsFunc(t.later, func(hop history.Hop) bool { return hop.Host == receiver })
	// The kernel itself was asked, and may know better.
	if !was.Leads() || gotThere || is.Route.Link != t.Found && is.Leads() || is.Leads() && is.Route.Link == was.Route.Link && is.Route.Via == was.Route.Via {
		return nil
	}
	if is.Route.Via != "" && is.Route.Link == was.Route.Link && holderIn(hostIn(t.after, receiver).Stack, is.Route.Via) != nil {
		return nil // it has followed the receiver's node to another address
	}
	old, routes := kernel.RouteText(was.Route), kernel.Routes(t.site.after)
	switch lost := !slices.ContainsFunc(routes, func(r history.Route) bool { return r.To == was.Route.To && r.Table == was.Route.Table }); {
	case lost && (is == kernel.Choice{} || slices.Contains(kernel.Routes(t.site.before), is.Route)):
		return t.lostRoute(was.Route, is.Route)
	case t.trace.Ending == history.Unfollowed && is.Route.Link != t.trace.Hops[len(t.trace.Hops)-1].Device:
		return nil
	case was.Rule != history.RoutingRule{} && !slices.Contains(kernel.Tables(t.site.after).Rules, was.Rule):
		return t.blame("lost a routing rule", "%s has lost the routing rule %s, which led %s to the route %s", t.site, kernel.RuleText(was.Rule), t.Key, old)
	case !is.Leads() && is.Rule == was.Rule, is.Route.To == "":
		return t.blame("a new route or rule refuses", "%s (before the fault, it took the route %s)", t.hop.Text, old)
	case is.Rule != was.Rule:
		return t.blame("a new routing rule", "the routing rule %s of %s gives %s the route %s (before the fault, it took the route %s)",
			kernel.RuleText(is.Rule), t.site, t.Key, kernel.RouteText(is.Route), old)
	}
	return t.blame("another route", "%s sends packets for %s by the route %s (before the fault, by the route %s)", t.site, t.Key, kernel.RouteText(is.Route), old)
}

// lostRoute blames the link, if the route went with that. rest is the route that the packet takes instead.
func (t turn) lostRoute(route, rest history.Route) []cause {
	old, name := kernel.RouteText(route), t.site.link(route.Link)
	switch was, now := linkNamed(t.site.before, route.Link), linkNamed(t.site.after, route.Link); {
	case was == nil:
	case now == nil:
		return t.blame(route.Link+" is gone", "%s is gone, and with it the route %s", name, old)
	case !now.Up:
		return t.blame(route.Link+" is down", "%s is down, and has taken with it the route %s", name, old)
	case len(now.Addresses) == 0 && len(was.Addresses) > 0:
		return t.blame(route.Link+" has no address", "%s has lost its address %s, and with it the route %s", name, addressesOf(was), old)
	}
	instead, others := "", ""
	if rest.To != "" {
		instead = " but the one " + kernel.RouteText(rest)
	}
	gone := without(kernel.Routes(t.site.before), kernel.Routes(t.site.after))
	if len(gone) > 1 {
		others = fmt.Sprintf("; it has lost %s in all", count(len(gone), "route"))
	}
	return t.blame("has no route", "%s has no route to %s%s (it had the route %s before the fault)%s", t.site, t.Key, instead, old, others)
}

// unanswered explains a next hop that ARP does not find: its entry has gone, or the address has.
func (t turn) unanswered() []cause {
	if kernel.Written(kernel.Neighbour(t.site.after, t.Link, t.Key)) {
		return nil
	}
	missing := fmt.Sprintf("%s has no neighbour entry for %s%s", t.site.link(t.Link), t.Key, t.whose(t.Key))
	if kernel.Written(kernel.Neighbour(t.site.before, t.Link, t.Key)) {
		was, now := linkNamed(t.site.before, t.Link), linkNamed(t.site.after, t.Link)
		if was != nil && now != nil && was.Index == now.Index && was.MAC != now.MAC {
			return t.blame(t.Link+" has a new MAC", "%s has the MAC %s (it had %s before the fault), and has lost with the old one its neighbour entry for %s%s",
				t.site.link(t.Link), now.MAC, was.MAC, t.Key, t.whose(t.Key))
		}
		return t.blame("lost a neighbour entry", "%s (there was one before the fault)", missing)
	}
	if link := linkNamed(t.site.after, t.Link); link != nil && link.VXLAN != nil {
		for _, peer := range t.peersOf(t.site, "") {
			if kernel.Written(kernel.Neighbour(peer.after, t.Link, t.Key)) {
				return t.blame("has no neighbour entry", "%s (%s has one)", missing, peer.host)
			}
		}
	}
	for _, s := range t.sites(t.hop.Host) {
		was := holderIn(s.before, t.Key)
		switch {
		case holderIn(s.after, t.Key) != nil:
			return nil
		case was == nil:
			continue
		case len(s.after.Links) == 0:
			return t.blame("a namespace is gone", "%s is gone, which had %s, the next hop of %s", s, t.Key, t.site)
		}
		now := "is gone"
		if link := linkNamed(s.after, was.Name); link != nil {
			now = "has " + addressesOf(link) + " now"
		}
		return t.blame("the next hop has gone from "+was.Name, "%s still has the next hop %s, which %s on %s had before the fault; that %s",
			t.site, t.Key, s.link(was.Name), s.host, now)
	}
	return nil
}

// whose says who has an address, to follow it in a sentence.
func (t turn) whose(address string) string {
	if e := t.endpointAt(t.trace.To); e.Address == address && !e.Host {
		return ", " + t.endpoint(t.trace.To)
	}
	for _, s := range t.sites(t.endpointAt(t.trace.To).Node) {
		if link := holderIn(s.after, address); link != nil && link.VXLAN != nil {
			return ", " + s.host + "'s VTEP"
		}
	}
	return ""
}

// movedPort tells if the packet enters a Linux bridge by a link that was another's port.
func (t turn) movedPort() []cause {
	was, now := linkNamed(t.site.before, t.From), linkNamed(t.site.after, t.From)
	if was == nil || now == nil || was.Master == now.Master || linkNamed(t.site.after, was.Master) == nil {
		return nil
	}
	return t.blame("a port is on another bridge", "%s is on %s (it was on %s before the fault)", t.site.link(t.From), now.Master, was.Master)
}

// otherVNI tells if a VXLAN device has left the VNI or the UDP port that the receiver's still has.
func (t turn) otherVNI() []cause {
	was, now := linkNamed(t.site.before, t.Link), linkNamed(t.site.after, t.Link)
	if was == nil || was.VXLAN == nil || now == nil || now.VXLAN == nil || segment(was) == segment(now) {
		return nil
	}
	for _, s := range t.sitesOn(t.Found) {
		if far := withVNI(s.after, was.VXLAN.VNI); far != nil && segment(far) == segment(was) {
			return t.blame("a VXLAN device has another VNI or port", "%s has %s, while %s has %s, as both had before the fault",
				t.site.link(t.Link), segment(now), t.Found, segment(far))
		}
	}
	return nil
}

func segment(link *history.Link) string {
	if link.VXLAN == nil {
		return "no VNI"
	}
	return fmt.Sprintf("the VNI %d on port %d", link.VXLAN.VNI, link.VXLAN.Port)
}

// staleMAC finds the entry, written by a program, that has given a packet the wrong MAC which it dies of.
func staleMAC(f *failure, trace history.Trace, mac string) []cause {
	if mac == "" {
		return nil
	}
	for _, t := range f.turns(trace) {
		for _, s := range f.sitesOn(t.hop.Host) {
			n := find(s.after.Neighbours, func(n *history.Neighbour) bool { return kernel.Written(*n) && n.MAC == mac })
			if n == nil {
				continue
			}
			owner, link := f.ownerOf(n.Address, trace)
			if link == nil || link.MAC == mac {
				continue
			}
			entry := fmt.Sprintf("the neighbour entry for %s on %s", n.Address, s.link(n.Link))
			if was := linkNamed(owner.before, link.Name); was != nil && was.MAC == mac {
				return []cause{newCause(direct, link.Name+" has a new MAC", owner.host, link.Name, "%s on %s has the MAC %s, but on %s %s still has %s, as it was before the fault",
					owner.link(link.Name), owner.host, link.MAC, s.host, entry, mac)}
			}
			return []cause{newCause(direct, "a wrong neighbour entry", s.host, n.Link, "on %s, %s has the MAC %s, but %s on %s has %s",
				s.host, entry, mac, owner.link(link.Name), owner.host, link.MAC)}
		}
	}
	return nil
}

// ownerOf finds the link that has an address: the receiver's, or one of its host.
func (f *failure) ownerOf(address string, trace history.Trace) (site, *history.Link) {
	to := f.endpointAt(trace.To)
	sites := f.sitesOn(to.Node)
	if !to.Host {
		sites = append(sites, f.siteOf(history.Hop{Host: to.Node, Decision: &history.Decision{Workload: to.Name}}))
	}
	for _, s := range sites {
		if link := holderIn(s.after, address); link != nil {
			return s, link
		}
	}
	return site{}, nil
}

// misleading reports whether the baseline's snapshot stops a probe at the same place, though its path
// worked then. Something that no trace sees carries it, such as an eBPF program.
func misleading(t history.Trace) bool {
	last := t.Hops[len(t.Hops)-1]
	return !t.Forbidden && t.Formerly != nil && t.Formerly.Host == last.Host && t.Formerly.Device == last.Device &&
		(t.Formerly.Text == last.Text || last.Decision != nil && t.Formerly.Decision != nil && *last.Decision == *t.Formerly.Decision)
}

// newSuspects names the new rules and programs on a packet's way of which a trace cannot tell what they do to it.
func newSuspects(f *failure, trace history.Trace) (list []cause) {
	for _, t := range f.turns(trace) {
		add := func(kind, novelty string) {
			list = append(list, newCause(plain, kind, t.hop.Host, t.hop.Device, "on the way of the %s, on %s: %s%s", f.describe(trace), t.hop.Host, t.hop.Text, novelty))
		}
		switch was := linkNamed(t.site.before, t.Link); {
		case !t.site.comparable():
		case t.By == history.BySuspect && !hasRule(t.site.before, t.Key, t.Found):
			add("a new rule on the way in "+t.Key, t.novelty())
		case t.By == history.ByProgram && was != nil && !was.Programs:
			add("a new program on "+t.Link, " (it had none before the fault)")
		}
	}
	return list
}

// otherSource names the rule that gives a probe the source which it should not have come from.
func otherSource(f *failure, trace history.Trace) (list []cause) {
	for _, t := range f.turns(trace) {
		if t.By == history.BySource && slices.ContainsFunc(f.Flaws, func(flaw history.Flaw) bool {
			p := f.Paths[flaw.Path]
			return flaw.Damage == history.Rewritten && flaw.Source == t.From && p.From == trace.From && p.To == trace.To
		}) {
			list = append(list, newCause(direct, "translated in "+t.Key, t.hop.Host, t.hop.Device, "translated on %s: %s%s", t.hop.Host, t.hop.Text, t.formerFirewall()))
		}
	}
	return list
}
