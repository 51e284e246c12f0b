package trace

import (
	"cmp"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
)

// stopAt ends a way for something that is wrong with a link.
func (w way) stopAt(at Place, link *history.Link, ending history.Ending, format string, args ...any) []way {
	return w.then(at.Host, cmp.Or(at.Workload, link.Name), format, args...).by(at, history.Decision{By: history.ByLink, Link: link.Name}).end(ending)
}

// unusable says why a link does not carry the packet.
func (l leg) unusable(at Place, link *history.Link, w way) []way {
	ended := l.closed(at, link, w)
	if ended == nil && w.packet.size > link.MTU {
		return w.stopAt(at, link, history.TooLarge, "%s has the MTU %d, too small for %d bytes", l.describe(at, link), link.MTU, w.packet.size)
	}
	return ended
}

// closed is unusable where the size does not count: a tunnel takes any in, and a bridge switches any.
func (l leg) closed(at Place, link *history.Link, w way) []way {
	l.spent.moves++
	switch {
	case l.spent.moves > maxMoves || len(w.hops) > maxHops:
		return w.then(at.Host, cmp.Or(at.Workload, link.Name), "the trace is too long").end(history.Unfollowed)
	case !link.Up:
		return w.stopAt(at, link, history.Unplugged, "%s is down", l.describe(at, link))
	}
	return nil
}

// transmit sends a frame out of a link.
func (l leg) transmit(at Place, link *history.Link, w way) []way {
	if ended := l.unusable(at, link, w); ended != nil {
		return ended
	}
	device := cmp.Or(at.Workload, link.Name)
	w = l.onLink(at, link, passage{hook: "egress", out: link.Name}, w)
	switch peerAt, peer := l.peer(at, link); {
	case link.Network != "":
		return l.cable(at, link, w)
	case peer != nil:
		return l.receive(peerAt, peer, w)
	case link.Type == "bridge":
		return l.bridge(at, link, nil, w)
	case link.VXLAN != nil:
		return l.vxlan(at, link, w)
	case link.Type == "veth" && at.Workload == "":
		return w.then(at.Host, device, "it leaves by %s, whose other end was not found", link.Name).endAside(history.Unfollowed)
	case l.onOVS(at, link):
		return l.enterOVS(at.Host, link.Name, w)
	}
	return w.then(at.Host, device, "it leaves by %s, a link of the type %s", link.Name, link.Type).end(history.Unfollowed)
}

// receive takes a frame in by a link.
func (l leg) receive(at Place, link *history.Link, w way) []way {
	refuses := l.unusable
	if link.VXLAN != nil {
		refuses = l.closed
	}
	if ended := refuses(at, link, w); ended != nil {
		return ended
	}
	w = l.onLink(at, link, passage{hook: "ingress", in: link.Name}, w)
	switch master := named(l.stack(at), link.Master); {
	case master != nil && master.Type == "bridge":
		return l.bridge(at, master, link, w)
	case at.Workload != "" || link.Network != "" && len(link.Addresses) > 0:
	case at.own() && l.onOVS(at, link):
		return l.enterOVS(at.Host, link.Name, w)
	case l.loose(at, link):
		return l.unplugged(at, link, w)
	}
	return l.deliver(at, link, w)
}

func (l leg) unplugged(at Place, link *history.Link, w way) []way {
	return w.stopAt(at, link, history.Unplugged, "%s is on no bridge", l.describe(at, link))
}

// cable carries a frame over one of the lab's networks, to the hosts that it concerns.
func (l leg) cable(from Place, link *history.Link, w way) (ways []way) {
	p, device := w.packet, link.Name
	// A bridge that holds the uplink would send the frame back and forth.
	if slices.ContainsFunc(w.cables, func(c crossing) bool { return c == crossing{from.Host, link.Network, p} }) {
		return w.then(from.Host, device, "it has left by %s before", device).endAside(history.Unfollowed)
	}
	w.cables = append(slices.Clip(w.cables), crossing{from.Host, link.Network, p})
	concerned := l.routers(func(other *history.Link) bool {
		return other.MAC == p.dstMAC || p.protocol == arp && !p.reply && kernel.Holds(other, p.dst)
	})
	for _, host := range l.State.Hosts {
		at := Place{Host: host.ID}
		port := slices.IndexFunc(host.Links, func(other history.Link) bool { return other.Network == link.Network })
		// Behind a bridge or a proxy there may be more than the host's own addresses.
		meant := slices.ContainsFunc(concerned, func(c Place) bool { return c.Host == host.ID }) || host.ID == l.to.Host && port >= 0 &&
			(!kernel.Routed(host.Stack, &host.Links[port]) || p.protocol == arp && l.proxies(at, &host.Links[port], p.dst))
		if port >= 0 && meant && at != from {
			ways = append(ways, l.receive(at, &host.Links[port], w.then("", "", "it crosses the %s network from %s to %s", link.Network, from, at))...)
		}
	}
	switch {
	case len(ways) > 0:
		return ways
	case link.Network == "external" || p.dstMAC == broadcastMAC && p.protocol != arp:
		return w.then(from.Host, device, "it leaves for the %s network", link.Network).endAside(history.Unfollowed)
	case p.dstMAC == broadcastMAC:
		return w.then(from.Host, device, "no host on the %s network has the address %s", link.Network, p.dst).
			by(from, history.Decision{By: history.ByNeighbour, Link: device, Key: p.dst.String()}).endAside(history.Misaddressed)
	}
	return w.then(from.Host, device, "no host on the %s network has the MAC %s", link.Network, p.dstMAC).
		by(from, history.Decision{By: history.ByLink, Link: device, Key: p.dstMAC}).endAside(history.Misaddressed)
}

// crossing is a frame that a host has put on a network of the lab.
type crossing struct {
	host, network string
	packet
}
