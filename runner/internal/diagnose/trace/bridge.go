package trace

import (
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
)

// bridge switches a frame on a Linux bridge. from is nil for one of the kernel's own. Unless a program has
// said where its MAC is, it is flooded: only the right receiver takes it, so that is as good as switching.
func (l leg) bridge(at Place, bridge, from *history.Link, w way) (ways []way) {
	if ended := l.closed(at, bridge, w); ended != nil {
		return ended
	}
	if bridge.VLANs {
		return w.then(at.Host, bridge.Name, "the Linux bridge %s filters by VLAN", bridge.Name).end(history.Unfollowed)
	}
	stack, p := l.stack(at), w.packet
	decision := history.Decision{By: history.ByBridge, Link: bridge.Name, Key: p.dstMAC, Found: kernel.Port(stack, bridge.Name, p.dstMAC)}
	if from != nil {
		decision.From = from.Name
	}
	w = w.then(at.Host, bridge.Name, "the Linux bridge %s switches it", l.describe(at, bridge)).by(at, decision)
	if from != nil {
		if w = l.filter(at, passage{hook: "prerouting", in: from.Name, family: "bridge"}, w); w.ended() {
			return []way{w}
		}
		if ways = l.deliver(at, bridge, w); p.dstMAC == bridge.MAC {
			return ways
		}
		if mac := suppressed(stack, bridge, p); mac != "" {
			return l.answerFor(at, bridge, mac, w, func(l leg, w way) []way { return l.transmit(at, from, w) })
		}
	}
	for i := range stack.Links {
		if port := &stack.Links[i]; port.Master == bridge.Name && port != from && (decision.Found == "" || decision.Found == port.Name) {
			ways = append(ways, l.forward(at, bridge, from, port, w)...)
		}
	}
	if len(ways) > 0 && (!best(ways).aside || best(ways).ending == history.Arrived) {
		return ways
	}
	switch endAt, end := l.hostEnd(l.to); {
	case decision.Found != "":
		w = w.then(at.Host, bridge.Name, "a forwarding entry of %s sends %s to %s, which does not lead to %s", l.describe(at, bridge), p.dstMAC, decision.Found, l.to)
	case end != nil && endAt == at && l.loose(at, end):
		return append(ways, l.unplugged(at, end, w)...)
	case end != nil && endAt == at && end.Master != bridge.Name && end.Master != "" && !l.onOVS(at, end) && owns(l.stack(l.to), p.dst):
		return append(ways, w.stopAt(at, end, history.Unplugged, "%s is on %s, and the packet on %s", l.describe(at, end), end.Master, bridge.Name)...)
	default:
		w = w.then(at.Host, bridge.Name, "no port of %s leads to %s", l.describe(at, bridge), l.to)
	}
	return append(ways, w.by(at, decision).end(history.Misdirected)...)
}

// suppressed is the MAC with which a bridge answers an ARP request, to keep it off a port that has neigh_suppress.
func suppressed(stack history.Stack, bridge *history.Link, p packet) string {
	if p.protocol != arp || p.reply {
		return ""
	}
	mac := kernel.Neighbour(stack, bridge.Name, p.dst.String()).MAC
	if port := named(stack, kernel.Port(stack, bridge.Name, mac)); port != nil && port.Suppresses {
		return mac
	}
	return ""
}

// answerFor has a device reply to an ARP request in the place of a MAC's owner. send takes the reply back.
func (l leg) answerFor(at Place, device *history.Link, mac string, w way, send func(leg, way) []way) []way {
	w = w.then(at.Host, device.Name, "%s answers with the MAC %s", l.describe(at, device), mac)
	w.packet = w.packet.answerARP(mac)
	return send(l.reversed(), w)
}

// forward sends a frame out of one of a bridge's ports.
func (l leg) forward(at Place, bridge, from, port *history.Link, w way) []way {
	astray := l.astray(at, port)
	if astray && port.VXLAN == nil && !l.claims(at, port, w.packet) {
		return nil // a bridge may have hundreds of workloads
	}
	ways := l.pass(at, bridge, from, port, w)
	for i := range ways {
		ways[i].aside = ways[i].aside || astray
	}
	return ways
}

func (l leg) pass(at Place, bridge, from, port *history.Link, w way) []way {
	if from == nil {
		return l.transmit(at, port, w)
	}
	if from.Isolated && port.Isolated {
		return w.stopAt(at, port, history.Dropped, "%s and %s are both isolated ports of %s", l.describe(at, from), l.describe(at, port), bridge.Name)
	}
	passages := []passage{{hook: "forward", in: from.Name, out: port.Name, family: "bridge"}, {hook: "postrouting", out: port.Name, family: "bridge"}}
	if kernel.Tables(l.stack(at)).Settings[kernel.BridgeFilter] != 0 {
		passages = append(passages, passage{hook: "prerouting", in: bridge.Name}, passage{hook: "forward", in: bridge.Name, out: bridge.Name})
	}
	for _, through := range passages {
		if w = l.filter(at, through, w); w.ended() {
			return []way{w}
		}
	}
	return l.transmit(at, port, w)
}

// astray reports whether a port plainly leads away from the receiver. What becomes of a copy there does not matter.
func (l leg) astray(at Place, port *history.Link) bool {
	peerAt, _ := l.peer(at, port)
	return peerAt.Workload != "" && peerAt != l.to || port.VXLAN != nil && at.Host == l.to.Host
}

// claims reports whether what is behind a port has a frame's MAC, or the address that it asks for.
func (l leg) claims(at Place, port *history.Link, p packet) bool {
	_, peer := l.peer(at, port)
	return peer != nil && (peer.MAC == p.dstMAC || p.protocol == arp && kernel.Holds(peer, p.dst))
}

// sideways is transmit for a port of OVS.
func (l leg) sideways(at Place, link *history.Link, w way) []way {
	ways := l.transmit(at, link, w)
	for i := range ways {
		// Flows may flood to the lab's networks as well.
		ways[i].aside = ways[i].aside || l.astray(at, link) || link.Network != "" && w.packet.dstMAC == broadcastMAC && ways[i].ending != history.Arrived
	}
	return ways
}
