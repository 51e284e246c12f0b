package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
)

// detours is how many tunnels to other hosts than the receiver's are followed, where none leads
// there. One of them may be a gateway's.
const detours = 2

func (l leg) datapath(host string) ([]datapathPort, error) {
	if state := l.host(host); state.Unread != "" {
		return nil, errors.New(strings.TrimPrefix(state.Unread, host+": "))
	}
	if l.ports[host] == nil {
		text, err := l.Lab.Appctl(host, "dpif/show")
		if err != nil {
			return nil, err
		}
		if l.ports == nil {
			l.ports = map[string][]datapathPort{}
		}
		l.ports[host] = parsePorts(text)
	}
	return l.ports[host], nil
}

// enterOVS takes a frame into a host's OVS by the named port.
func (l leg) enterOVS(host, name string, w way) []way {
	ports, err := l.datapath(host)
	if err != nil {
		return w.then(host, name, "%v", err).end(history.Unfollowed)
	}
	at := slices.IndexFunc(ports, func(p datapathPort) bool { return p.name == name })
	if at < 0 {
		return w.then(host, l.bridgeOf(host, name), "OVS has not opened its port %s", name).end(history.Unplugged)
	}
	return l.throughOVS(host, ports[at].number, w)
}

func (l leg) throughOVS(host string, port int, w way) []way {
	if l.spent.questions++; l.spent.questions > maxQuestions {
		return w.then(host, "", "the trace is too long").end(history.Unfollowed)
	}
	args := []string{"ofproto/trace", w.packet.datapathFlow(port)}
	if w.packet.reply && w.packet.protocol != arp {
		// Without these, conntrack takes a packet for the first of its connection.
		args = append(args, slices.Repeat([]string{"--ct-next", "trk,est,rpl"}, 8)...)
	}
	text, err := l.Lab.Appctl(host, args...)
	outer := w.packet.tunnel
	switch {
	case err != nil && strings.Contains(err.Error(), "tunnel port"):
		sender, _ := l.holder(outer.src)
		return w.then(host, "", "no tunnel port takes packets from %s (%s) with the key %s", cmp.Or(sender, "nobody"), outer.src, outer.key).end(history.NoTunnel)
	case err != nil:
		return w.then(host, "", "%v", err).end(history.Unfollowed)
	}
	w.packet.tunnel = tunnel{}
	hops, effect := parse(text, w.packet)
	// The lab's own bridge only carries tunnels to the underlay.
	hops = slices.DeleteFunc(hops, func(hop history.Hop) bool {
		return !slices.ContainsFunc(l.host(host).Bridges, func(b history.Bridge) bool { return b.Name == hop.Device })
	})
	if len(hops) == 0 {
		return w.then(host, "", "ofproto/trace shows no flow table").end(history.Unfollowed)
	}
	for i := range hops {
		hops[i].Host = host
	}
	if slices.ContainsFunc(w.hops, func(old history.Hop) bool {
		return old.Host == host && old.Device == hops[0].Device && old.Fields == hops[0].Fields
	}) {
		return w.then(host, hops[0].Device, "it has been here before, and goes round in a circle").end(history.Multiplied)
	}
	entered := w
	w.hops = slices.Concat(w.hops, hops)
	ways, sentTo := l.leaveOVS(host, effect.outputs, w)
	switch {
	case len(ways) > 0 && (!best(ways).aside || best(ways).ending == history.Arrived) && (effect.beyond == "" || best(ways).ending == history.Arrived):
		return ways
	case effect.beyond != "":
		return w.then(host, hops[len(hops)-1].Device, "%s", effect.beyond).end(history.Unfollowed)
	}
	return append(ways, l.deadEnd(host, hops, sentTo, entered)...)
}

// leaveOVS follows a packet's copies, and says where they went.
func (l leg) leaveOVS(host string, outputs []output, w way) (ways []way, sentTo []string) {
	var elsewhere []packet
	var direct bool
	for _, out := range outputs {
		var port datapathPort
		if at := slices.IndexFunc(l.ports[host], func(p datapathPort) bool { return p.number == out.port }); at >= 0 {
			port = l.ports[host][at]
		}
		w.packet = out.packet
		if out.tunnel.kind == "" && isTunnel(port.kind) {
			w.packet.tunnel.kind = port.kind
		}
		if w.packet.tunnel.kind != "" {
			peer, _ := l.holder(out.tunnel.dst)
			sentTo = append(sentTo, cmp.Or(peer, out.tunnel.dst.String()+" (which no host has)"))
			if peer == l.to.Host || peer == l.hostBehind(out.dstMAC, Place{Host: host}) {
				ways, direct = append(ways, l.underlay(host, w)...), true
			} else if peer != "" {
				elsewhere = append(elsewhere, w.packet)
			}
			continue
		}
		w.packet.tunnel = tunnel{}
		at, link := l.portLink(host, port.name)
		if link == nil {
			continue
		}
		peer, _ := l.peer(at, link)
		if peer.Workload != "" || len(link.Addresses) > 0 || link.Type == "veth" {
			sentTo = append(sentTo, cmp.Or(peer.Workload, link.Name))
		}
		switch ended := l.unusable(at, link, w); {
		case link.Type == "veth":
			ways = append(ways, l.sideways(at, link, w)...)
		case ended == nil: // an internal port, behind which is the host
			ways = append(ways, l.deliver(at, link, w)...)
		case len(link.Addresses) > 0:
			ended[0].aside = w.packet.dstMAC == broadcastMAC && l.to != at
			ways = append(ways, ended...)
		}
	}
	if !l.everywhere && (direct || len(ways) > 0 && !best(ways).aside) {
		return ways, sentTo
	}
	for _, w.packet = range elsewhere[:min(len(elsewhere), detours)] {
		for _, detour := range l.underlay(host, w) {
			detour.aside = detour.ending != history.Arrived && detour.ending != history.Multiplied
			ways = append(ways, detour)
		}
	}
	return ways, sentTo
}

// deadEnd tells of a packet of which OVS sends no copy towards the receiver. hops are those in this OVS.
func (l leg) deadEnd(host string, hops []history.Hop, sentTo []string, w way) []way {
	if at, link := l.hostEnd(l.to); link != nil && host == l.to.Host {
		if l.loose(at, link) {
			w.hops = slices.Concat(w.hops, hops)
			return l.unplugged(at, link, w)
		}
		// A flood goes on to other bridges, but it is the receiver's own that leaves it out.
		for i, hop := range slices.Backward(hops) {
			if hop.Device == l.bridgeOf(host, link.Name) {
				hops = hops[:i+1]
				break
			}
		}
	}
	w.hops = slices.Concat(w.hops, hops)
	if len(sentTo) == 0 {
		return w.end(history.Dropped)
	}
	const most = 4
	if sentTo = slices.Compact(slices.Sorted(slices.Values(sentTo))); len(sentTo) > most {
		sentTo = append(sentTo[:most-1], fmt.Sprint(len(sentTo)-most+1, " more"))
	}
	w.hops[len(w.hops)-1].Text = "it goes only to " + strings.Join(sentTo, ", ")
	return w.end(history.Misdirected)
}

// underlay carries a tunnel's packet to the host that has its outer address.
func (l leg) underlay(from string, w way) []way {
	outer := &w.packet.tunnel
	to, link := l.holder(outer.dst)
	route, err := l.Lab.Route(Place{Host: from}, Question{To: outer.dst})
	uplink := named(l.host(from).Stack, route.Link)
	if err != nil || uplink == nil {
		return w.then(from, "", "%s has no route to the tunnel's other end, %s", from, outer.dst).end(history.Unrouted)
	}
	outer.src = cmp.Or(outer.src, route.Source)
	w = w.then("", "", "%s carries it from %s (%s) to %s (%s) with the key %s", outer.kind, from, outer.src, to, outer.dst, outer.key)

	wrapped := w
	if w.packet.size > 0 {
		wrapped.packet.size += outer.overhead()
	}
	ended := l.unusable(Place{Host: from}, uplink, wrapped)
	if ended == nil {
		ended = l.unusable(Place{Host: to}, link, wrapped)
	}
	if ended != nil {
		ended[0].packet = w.packet
		return ended
	}
	if outer.dstMAC != "" && outer.dstMAC != link.MAC {
		return w.then(from, uplink.Name, "its tunnel is addressed to the MAC %s, but %s has %s", outer.dstMAC, to, link.MAC).end(history.Misaddressed)
	}
	ports, err := l.datapath(to)
	if err != nil {
		return w.then(to, "", "%v", err).end(history.Unfollowed)
	}
	at := slices.IndexFunc(ports, func(p datapathPort) bool { return p.kind == outer.kind })
	if at < 0 {
		return w.then(to, "", "no tunnel port takes %s packets from %s (%s)", outer.kind, from, outer.src).end(history.NoTunnel)
	}
	return l.throughOVS(to, ports[at].number, w)
}
