package trace

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
)

// vxlan sends a frame out of one of the kernel's VXLAN devices.
func (l leg) vxlan(at Place, link *history.Link, w way) []way {
	stack, p, device := l.stack(at), w.packet, l.describe(at, link)
	if link.VXLAN.External || stack.Tables == nil {
		return w.then(at.Host, link.Name, "it leaves by %s, whose packets bring their own VNI and destination", device).end(history.Unfollowed)
	}
	if link.VXLAN.Proxy && p.protocol == arp {
		if mac := kernel.Neighbour(stack, link.Name, p.dst.String()).MAC; mac != "" && !p.reply {
			return l.answerFor(at, link, mac, w, func(l leg, w way) []way { return l.receive(at, link, w) })
		}
		return w.then(at.Host, link.Name, "%s answers ARP by itself, and has no neighbour entry for %s", device, p.dst).
			by(at, history.Decision{By: history.ByNeighbour, Link: link.Name, Key: p.dst.String()}).end(history.Dropped)
	}

	key, target := p.dstMAC, l.hostBehind(p.dstMAC, at)
	if key == broadcastMAC {
		key = kernel.FloodMAC
	}
	decision := history.Decision{By: history.ByForwarding, Link: link.Name, Key: key, Found: target}
	entries := kernel.Remotes(stack, link.Name, key)
	var direct, detour []way
	var sentTo []string
	for _, entry := range entries {
		remote, _ := netip.ParseAddr(entry.Remote)
		if !remote.Is4() || remote.IsMulticast() {
			return w.then(at.Host, link.Name, "%s sends it to %s", device, remote).end(history.Unfollowed)
		}
		host, _ := l.holder(remote)
		sentTo = append(sentTo, fmt.Sprintf("%s (%s)", remote, cmp.Or(host, "which no host has")))
		sent := w.then(at.Host, link.Name, "%s sends it to %s by the forwarding entry for %s", device, remote, entry.MAC).by(at, decision)
		if host == target {
			direct = append(direct, l.tunnel(at, link, entry, sent)...)
		} else if host != "" && host != at.Host && len(sentTo) <= detours {
			detour = append(detour, l.tunnel(at, link, entry, sent)...)
		}
	}
	switch vtep := target + "'s VTEP"; {
	case len(direct) > 0:
		return direct
	case len(detour) > 0 && best(detour).ending == history.Arrived:
		return detour
	case link.VXLAN.Learning && w.back:
		return w.then(at.Host, link.Name, "%s would have learned %s from the request", device, key).end(history.Unfollowed)
	case len(entries) > 0 && entries[0].MAC != kernel.FloodMAC:
		return w.then(at.Host, link.Name, "the forwarding entry of %s for %s leads to %s, and not to %s", device, key, strings.Join(sentTo, " and "), vtep).
			by(at, decision).end(history.Misdirected)
	case key == kernel.FloodMAC:
		w = w.then(at.Host, link.Name, "%s has no forwarding entry that floods to %s", device, vtep)
	default:
		w = w.then(at.Host, link.Name, "%s has no forwarding entry that leads %s to %s", device, key, vtep)
	}
	return w.by(at, decision).end(history.Dropped)
}

// hostBehind is the host that a frame should be tunnelled to: a router's if it has the MAC, or else the receiver's.
func (l leg) hostBehind(mac string, from Place) string {
	owners := l.routers(func(link *history.Link) bool { return link.MAC == mac })
	if len(owners) == 1 && owners[0].Host != from.Host {
		return owners[0].Host
	}
	return l.to.Host
}

// tunnel wraps a frame, follows the packet to the VTEP of a forwarding entry, and has that unwrap it.
func (l leg) tunnel(at Place, link *history.Link, entry history.Forwarding, w way) []way {
	if link.Away {
		at.Namespace = ""
	}
	const overhead = 50
	inner, vni := w, cmp.Or(entry.VNI, link.VXLAN.VNI)
	w.packet = packet{protocol: udp, srcPort: anyPort, dstPort: link.VXLAN.Port, ttl: initialTTL}
	w.packet.src, _ = netip.ParseAddr(link.VXLAN.Local)
	w.packet.dst, _ = netip.ParseAddr(entry.Remote)
	if w.packet.src.IsValid() && !owns(l.stack(at), w.packet.src) {
		return inner.then(at.Host, link.Name, "%s sends from %s, which %s does not have", link.Name, w.packet.src, at).end(history.Unrouted)
	}
	// The kernel splits a packet that is too large for its own uplink.
	if uplink := named(l.stack(at), kernel.Choose(l.stack(at), Question{To: w.packet.dst}).Route.Link); uplink != nil && inner.packet.size > 0 {
		w.packet.size = min(inner.packet.size+overhead, uplink.MTU)
	}
	outer := l
	host, _ := l.holder(w.packet.dst)
	outer.from, outer.to, outer.everywhere = at, Place{Host: host}, false
	w = best(outer.route(at, w, ""))
	source := w.packet.src
	if w.packet, w.back, w.translated = inner.packet, inner.back, inner.translated; w.ending != history.Arrived {
		return []way{w}
	}
	w.ending = ""
	return l.unwrap(host, source, vni, link.VXLAN.Port, w)
}

// unwrap hands a frame to the VXLAN device of a host that has its VNI and UDP port.
func (l leg) unwrap(host string, source netip.Addr, vni, port int, w way) []way {
	decision := history.Decision{By: history.ByTunnel, Key: fmt.Sprint(vni)}
	var down []way
	// An OVS may listen there too, through a device of its own or through none.
	followed := len(l.host(host).Bridges) == 0 && l.host(host).Unread == ""
	for _, at := range l.placesOn(host) {
		links := l.stack(at).Links
		for i, link := range links {
			if link.VXLAN == nil || link.VXLAN.Port != port {
				continue
			}
			if followed = followed && !link.VXLAN.External; link.VXLAN.VNI != vni || link.VXLAN.External {
				continue
			}
			decision.Link = link.Name
			taken := w.then(host, link.Name, "%s takes it in with the VNI %d", l.describe(at, &link), vni).by(at, decision)
			if slices.ContainsFunc(w.hops, func(old history.Hop) bool {
				return old.Host == host && old.Decision != nil && *old.Decision == *taken.hops[len(w.hops)].Decision
			}) {
				return w.then(host, link.Name, "it has been here before, and goes round in a circle").end(history.Multiplied)
			}
			if known := l.pinned(at, &link, w.packet.srcMAC); link.Up && known != "" && source.IsValid() && known != source.String() {
				return w.then(host, link.Name, "it comes from %s, and %s takes the frames of %s only from %s", source, l.describe(at, &link), w.packet.srcMAC, known).
					end(history.Dropped)
			}
			if link.Up {
				return l.receive(at, &links[i], taken)
			}
			down = l.closed(at, &links[i], taken)
		}
	}
	switch {
	case down != nil:
		return down
	case !followed:
		return w.then(host, "", "no VXLAN device of the kernel's has the VNI %d to itself", vni).end(history.Unfollowed)
	}
	return w.then(host, "", "no VXLAN device takes the VNI %d on port %d", vni, port).by(Place{Host: host}, decision).end(history.NoTunnel)
}

// pinned is the VTEP that a program has given a learning device for a MAC, or "". The kernel drops that MAC's frames from any other.
func (l leg) pinned(at Place, link *history.Link, mac string) string {
	entries := kernel.Remotes(l.stack(at), link.Name, mac)
	if !link.VXLAN.Learning || len(entries) == 0 || entries[0].MAC != mac || entries[0].Learned {
		return ""
	}
	return entries[0].Remote
}
