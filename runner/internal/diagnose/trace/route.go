package trace

import (
	"cmp"
	"errors"
	"net/netip"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
)

// route has a kernel send or forward an IP packet. arrivedOn is empty for one of its own.
func (l leg) route(at Place, w way, arrivedOn string) []way {
	stack, question, hook := l.stack(at), Question{To: w.packet.dst}, "output"
	if len(stack.Links) == 0 {
		return w.then(at.Host, at.Workload, "%s is gone or switched off", at).end(history.Unplugged)
	}
	if arrivedOn != "" {
		question.From, question.Link, hook = w.packet.src, arrivedOn, "forward"
		if w.packet.ttl--; w.packet.ttl <= 0 {
			return w.then(at.Host, arrivedOn, "its TTL runs out").end(history.Unrouted)
		}
	}
	if rule, open := kernel.Undecided(stack, question, w.notedIn == at && w.noted.Marked); open {
		return w.then(at.Host, arrivedOn, "the routing rule %s of %s may apply to it", kernel.RuleText(rule), at).end(history.Unfollowed)
	}
	route, err := l.Lab.Route(at, question)
	link := named(stack, route.Link)
	switch {
	case errors.Is(err, ErrRefused):
		return l.unrouted(at, question, w, err)
	case err != nil || link == nil:
		return w.then(at.Host, at.Workload, "%s has changed since the snapshot", at).end(history.Unfollowed)
	case link.Name == "lo":
		return w.then(at.Host, at.Workload, "%s has the address %s itself", at, question.To).end(history.Misdirected)
	}
	next := cmp.Or(route.Via, question.To)
	w.packet.src = cmp.Or(w.packet.src, route.Source)
	w = w.then(at.Host, cmp.Or(at.Workload, link.Name), "%s routes it to %s on %s", at, next, link.Name).by(at, routing(question, link.Name))
	for _, hook := range []string{hook, "postrouting"} {
		if w = l.filter(at, passage{hook: hook, in: arrivedOn, out: link.Name}, w); w.ended() {
			return []way{w}
		}
	}

	known := kernel.Neighbour(stack, link.Name, next.String())
	mac := known.MAC
	if mac == "" || l.askAgain && !kernel.Written(known) {
		asking := w.then(at.Host, cmp.Or(at.Workload, link.Name), "%s asks for %s by ARP", at, next).
			by(at, history.Decision{By: history.ByNeighbour, Link: link.Name, Key: next.String()})
		answer := l.resolve(at, link, cmp.Or(route.Source, firstAddress(link)), next, asking)
		if answer.ending != history.Arrived {
			answer.aside = false
			return []way{answer}
		}
		mac = answer.packet.sender
	}
	w.packet.srcMAC, w.packet.dstMAC = link.MAC, mac
	// Whatever becomes of it from here on, it was on its way to the receiver.
	sent := best(l.transmit(at, link, w))
	sent.aside = false
	return []way{sent}
}

func routing(q Question, out string) history.Decision {
	d := history.Decision{By: history.ByRoute, Link: q.Link, Key: q.To.String(), Found: out}
	if q.From.IsValid() {
		d.From = q.From.String()
	}
	return d
}

// unrouted finds out why a kernel has refused a packet. Its error does not tell a setting from a route.
func (l leg) unrouted(at Place, q Question, w way, refusal error) []way {
	stack, device := l.stack(at), cmp.Or(q.Link, at.Workload)
	if name := stopsForwarding(stack, q.Link); name != "" {
		return w.then(at.Host, device, "%s does not forward packets from %s: the sysctl net/%s is 0", at, q.Link, name).
			by(at, history.Decision{By: history.BySetting, Key: name}).end(history.Unrouted)
	}
	switch choice := kernel.Choose(stack, q); {
	case choice.Route.Type != "":
		w = w.then(at.Host, device, "%s refuses packets for %s by the route %s", at, q.To, kernel.RouteText(choice.Route))
	case choice.Route.To == "" && choice.Rule != history.RoutingRule{}:
		w = w.then(at.Host, device, "%s refuses packets for %s by the routing rule %s", at, q.To, kernel.RuleText(choice.Rule))
	case choice.Route.To == "":
		w = w.then(at.Host, device, "%s has no route to %s", at, q.To)
	default:
		if back := l.reversePath(at, q.Link, w); q.Link != "" && back.ended() {
			return []way{back}
		}
		return w.then(at.Host, device, "%s has the route %s, yet %v", at, kernel.RouteText(choice.Route), refusal).end(history.Unrouted)
	}
	return w.by(at, routing(q, "")).end(history.Unrouted)
}

// stopsForwarding names the sysctl that keeps a kernel from forwarding what comes in by a link, if one does.
func stopsForwarding(stack history.Stack, link string) string {
	settings, own := kernel.Tables(stack).Settings, kernel.OfLink(link, kernel.Forwards)
	switch on, read := settings[own]; {
	case !read || on != 0:
		return ""
	case settings[kernel.IPForward] == 0:
		return kernel.IPForward
	}
	return own
}

// reversePath ends the way of a packet that rp_filter drops, since its answer would not leave by the same link.
func (l leg) reversePath(at Place, in string, w way) way {
	const strict = 1
	name, mode := kernel.Highest(l.stack(at), in, kernel.RPFilter)
	if mode == 0 || len(kernel.Tables(l.stack(at)).Rules) > 0 { // rules may route the way back by its source
		return w
	}
	question := Question{To: w.packet.src}
	back, err := l.Lab.Route(at, question)
	if !errors.Is(err, ErrRefused) && (err != nil || mode != strict || back.Link == in) {
		return w
	}
	w = w.then(at.Host, in, "%s checks the way back to %s", at, question.To).by(at, routing(question, back.Link))
	return w.then(at.Host, in, "it comes in by %s, which is not the way back to %s, and the sysctl net/%s is %d", in, question.To, name, mode).
		by(at, history.Decision{By: history.BySetting, Key: name}).end(history.Unrouted)[0]
}

// resolve follows an ARP request, and its reply.
func (l leg) resolve(at Place, link *history.Link, own, wanted netip.Addr, w way) way {
	w.packet = packet{protocol: arp, srcMAC: link.MAC, dstMAC: broadcastMAC, src: own, dst: wanted, sender: link.MAC, target: kernel.FloodMAC}
	l.from, l.to = at, l.nextHop(at, wanted)
	asked := best(l.transmit(at, link, w))
	if asked.ending != history.Arrived || asked.packet.reply { // flows or a proxy may answer in the owner's place
		return asked
	}
	l.from, l.to = asked.at, at
	w = asked.then(asked.at.Host, cmp.Or(asked.at.Workload, asked.link.Name), "%s answers", asked.at)
	w.packet, w.back, w.ending = asked.packet.answerARP(asked.link.MAC), true, ""
	return best(l.transmit(asked.at, asked.link, w))
}

// nextHop is who should answer ARP for an address. Tenants and routers may share one, so the nearest counts.
func (l leg) nextHop(from Place, wanted netip.Addr) Place {
	owners := l.routers(func(link *history.Link) bool { return kernel.Holds(link, wanted) })
	for _, owner := range owners {
		if owner.Host == from.Host {
			return owner
		}
	}
	if len(owners) == 1 && !owns(l.stack(l.to), wanted) {
		return owners[0]
	}
	return l.to
}

// deliver hands a frame to a network stack.
func (l leg) deliver(at Place, link *history.Link, w way) []way {
	p, stack, device := w.packet, l.stack(at), cmp.Or(at.Workload, link.Name)
	refuse := func(format string, args ...any) []way {
		w.aside = at != l.to
		return w.then(at.Host, device, format, args...).by(at, history.Decision{By: history.ByLink, Link: link.Name, Key: p.dstMAC}).end(history.Misaddressed)
	}
	switch {
	case p.vlan != 0:
		return refuse("it reaches %s with the VLAN tag %d", l.describe(at, link), p.vlan)
	case p.dstMAC != broadcastMAC && p.dstMAC != link.MAC:
		return refuse("it is addressed to the MAC %s, but %s has %s", p.dstMAC, l.describe(at, link), link.MAC)
	case p.protocol == arp && (owns(stack, p.dst) || !p.reply && l.proxies(at, link, p.dst)), at == l.to && l.everywhere:
		return w.arrive(at, link)
	case at.own() && p.protocol == arp && link.Type == "veth" && link.Network == "":
		return w.then(at.Host, link.Name, "%s would have to answer by proxy", at).end(history.Unfollowed)
	case !owns(stack, p.dst) && (at.Workload != "" || p.dstMAC == broadcastMAC || p.protocol == arp):
		return refuse("%s does not have the address %s", at, p.dst)
	}
	if w = l.filter(at, passage{hook: "prerouting", in: link.Name}, w); w.ended() {
		return []way{w}
	}
	switch {
	case !owns(stack, p.dst):
		return l.route(at, w, link.Name)
	case at != l.to:
		return w.then(at.Host, device, "%s takes it, since it has the address %s too", at, p.dst).end(history.Misdirected)
	}
	if w = l.reversePath(at, link.Name, w); !w.ended() {
		w = l.filter(at, passage{hook: "input", in: link.Name}, w)
	}
	if w.ended() {
		return []way{w}
	}
	return w.arrive(at, link)
}

// proxies reports whether a kernel answers ARP for an address that lies beyond it.
func (l leg) proxies(at Place, link *history.Link, address netip.Addr) bool {
	_, on := kernel.Highest(l.stack(at), link.Name, kernel.ProxyARP)
	beyond := kernel.Choose(l.stack(at), Question{To: address})
	return on != 0 && beyond.Leads() && beyond.Route.Link != link.Name
}

func firstAddress(link *history.Link) netip.Addr {
	if len(link.Addresses) == 0 {
		return netip.IPv4Unspecified()
	}
	prefix, _ := netip.ParsePrefix(link.Addresses[0])
	return prefix.Addr()
}
