// Package trace follows a probe through a live lab without sending it. It asks each kernel for its
// route and each OVS for ofproto/trace, and takes the rest from a snapshot.
package trace

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
)

// Place is a network namespace: a workload's, one that the implementation has made, or else the host's own.
type Place struct{ Host, Workload, Namespace string }

func (p Place) own() bool { return p == Place{Host: p.Host} }

func (p Place) String() string {
	if p.Namespace != "" {
		return fmt.Sprintf("the namespace %s of %s", p.Namespace, p.Host)
	}
	return cmp.Or(p.Workload, p.Host)
}

// Question asks a kernel what it does with a packet.
type Question = kernel.Question

// Route is a kernel's answer.
type Route struct {
	Link        string
	Via, Source netip.Addr
}

// ErrRefused is a kernel's answer that it would not send a packet on.
var ErrRefused = errors.New("the kernel refuses it")

// Lab answers what a snapshot cannot.
type Lab interface {
	// Route fails with another error than ErrRefused if the kernel could not be asked.
	Route(Place, Question) (Route, error)
	// Appctl runs ovs-appctl on a host.
	Appctl(host string, args ...string) (string, error)
}

// Probe is a packet to follow.
type Probe struct {
	// From and To index History.Endpoints. For a broadcast, To is the receiver that matters.
	From, To int
	Kind     history.Kind
	// Port is the one that the receiver listens on.
	Port int
}

// Bounds on one probe's trace.
const (
	maxQuestions = 24
	maxHops      = 120
	maxMoves     = 5000
)

// Tracer follows probes through one state of a lab.
type Tracer struct {
	Lab       Lab
	Endpoints []history.Endpoint
	State     *history.Snapshot

	ports map[string][]datapathPort
	ends  map[string]map[[2]int][]end
}

// leg is one packet's journey, which may branch.
type leg struct {
	*Tracer
	spent *spent
	// from and to are the ends of the probe, in the direction of this packet.
	from, to Place
	// askAgain has senders resolve their next hop even if they know it.
	askAgain bool
	// everywhere follows every branch of a flood, and not only the one that leads to the receiver.
	everywhere bool
}

type spent struct{ questions, moves int }

// way is a branch of a journey, up to its end.
type way struct {
	hops   []history.Hop
	ending history.Ending
	packet packet
	// at and link say who took a packet that arrived.
	at   Place
	link *history.Link
	// aside marks the end of a copy that was never on its way to the receiver.
	aside bool
	// back is set if the packet travels against the leg, as the answer to an ARP request does.
	back bool
	// translated is set once its source may have been changed.
	translated bool
	// noted is what the rules of the namespace notedIn may have done to it.
	noted   kernel.Notes
	notedIn Place
	cables  []crossing
}

func (w way) then(host, device, format string, args ...any) way {
	w.hops = append(slices.Clip(w.hops), history.Hop{Host: host, Device: device, Text: fmt.Sprintf(format, args...)})
	return w
}

// by adds to the last hop what the kernel looked up there.
func (w way) by(at Place, d history.Decision) way {
	d.Namespace, d.Workload = at.Namespace, at.Workload
	w.hops = slices.Clone(w.hops)
	w.hops[len(w.hops)-1].Decision = &d
	return w
}

func (w way) ended() bool { return w.ending != "" }

func (w way) arrive(at Place, link *history.Link) []way {
	w.at, w.link = at, link
	return w.then(at.Host, cmp.Or(at.Workload, link.Name), "%s takes it", at).end(history.Arrived)
}

func (w way) end(ending history.Ending) []way {
	w.ending = ending
	return []way{w}
}

func (w way) endAside(ending history.Ending) []way {
	w.aside = true
	return w.end(ending)
}

// best picks the branch that tells most: one that arrives, or else the one that got farthest.
func best(ways []way) way {
	merit := func(w way) int {
		switch {
		case w.ending == history.Arrived:
			return 3
		case w.ending == history.Multiplied:
			return 2
		case !w.aside:
			return 1
		}
		return 0
	}
	return slices.MaxFunc(ways, func(a, b way) int { return cmp.Or(merit(a)-merit(b), len(a.hops)-len(b.hops)) })
}

func placeOf(e history.Endpoint) Place {
	if e.Host {
		return Place{Host: e.Node}
	}
	return Place{Host: e.Node, Workload: e.Name}
}

// Follow traces a probe, and then its reply if it needs one. The last trace is that of the first
// packet that does not arrive, which may be ARP.
func (t *Tracer) Follow(probe Probe) []history.Trace {
	from, to := t.Endpoints[probe.From], t.Endpoints[probe.To]
	p := packet{protocol: udp, srcPort: probe.Port, dstPort: probe.Port, ttl: initialTTL}
	p.dst, _ = netip.ParseAddr(to.Address)
	switch probe.Kind {
	case history.UDP, history.Denied:
		p.srcPort = anyPort
	case history.ICMP, history.DeniedICMP:
		p.protocol = icmp
	case history.NewTCP, history.HeldTCP, history.DeniedTCP:
		p.protocol, p.srcPort = tcp, anyPort
	case history.Bulk:
		p.protocol, p.srcPort, p.size = tcp, anyPort, from.MTU
	case history.FullMTU:
		p.srcPort, p.size = anyPort, cmp.Or(from.MTU, to.MTU)
	}
	l := leg{Tracer: t, spent: &spent{}, from: placeOf(from), to: placeOf(to)}
	if probe.Kind.Forbidden() || probe.Kind == history.Broadcast {
		trace := l.forbidden(p, probe.Kind, to.MAC).trace(probe.From, probe.To)
		trace.Forbidden = true
		return []history.Trace{trace}
	}

	there := l.follow(p)
	traces := []history.Trace{there.trace(probe.From, probe.To)}
	if there.ending == history.Arrived && p.protocol != udp && !there.translated {
		traces = append(traces, l.reversed().follow(there.packet.answer()).trace(probe.To, probe.From))
	}
	return traces
}

func (w way) trace(from, to int) history.Trace {
	if w.back {
		from, to = to, from
	}
	w = w.doubted()
	return history.Trace{From: from, To: to, Packet: w.packet.String(), Hops: w.hops, Ending: w.ending}
}

// doubted takes back a death in a kernel if a program on the way may have taken the packet elsewhere.
func (w way) doubted() way {
	last := w.hops[len(w.hops)-1]
	at := slices.IndexFunc(w.hops, func(hop history.Hop) bool { return hop.Decision != nil && hop.Decision.By == history.ByProgram })
	if at < 0 || len(last.Lookups) > 0 || w.ending == history.Arrived || w.ending == history.Unfollowed {
		return w
	}
	w = w.then(last.Host, last.Device, "%s; but on %s, %s", last.Text, w.hops[at].Host, w.hops[at].Text)
	return w.end(history.Unfollowed)[0]
}

func (l leg) reversed() leg {
	l.from, l.to = l.to, l.from
	return l
}

// follow sends a packet to the neighbours that are known. If that works, it sees whether they could
// be found again, since a neighbour entry outlives a broken ARP only for a while.
func (l leg) follow(p packet) way {
	w := best(l.route(l.from, way{packet: p}, ""))
	if l.askAgain = true; w.ending == history.Arrived {
		if again := best(l.route(l.from, way{packet: p}, "")); again.ending != history.Arrived && again.ending != history.Unfollowed {
			return again
		}
	}
	return w
}

// forbidden follows a packet that needs no ARP: one to another tenant's MAC, or a broadcast.
func (l leg) forbidden(p packet, kind history.Kind, victim string) way {
	links := l.stack(l.from).Links
	at := slices.IndexFunc(links, func(link history.Link) bool { return len(link.Addresses) > 0 && link.Name != "lo" })
	if at < 0 {
		return way{packet: p}.then(l.from.Host, l.from.Workload, "%s has no address", l.from).end(history.Unfollowed)[0]
	}
	subnet, _ := netip.ParsePrefix(links[at].Addresses[0])
	p.src, p.srcMAC, p.dstMAC = subnet.Addr(), links[at].MAC, victim
	if kind.Forbidden() {
		w := best(l.transmit(l.from, &links[at], way{packet: p}))
		if w.ending != history.Arrived && !subnet.Contains(p.dst) { // the sender's gateway may forward it
			routed := best(l.route(l.from, way{packet: p}, ""))
			if by := routed.hops[len(routed.hops)-1].Decision; routed.ending == history.Arrived || by != nil && by.By == history.ByFirewall {
				return routed
			}
		}
		return w
	}

	p.dstMAC, p.dst, l.everywhere = broadcastMAC, lastAddress(subnet), true
	ways := l.transmit(l.from, &links[at], way{packet: p})
	arrivals := slices.DeleteFunc(slices.Clone(ways), func(w way) bool { return w.ending != history.Arrived })
	if circle := slices.IndexFunc(ways, func(w way) bool { return w.ending == history.Multiplied }); circle >= 0 {
		return ways[circle]
	} else if len(arrivals) > 1 {
		return best(arrivals).then(l.to.Host, l.to.Workload, "this is one of %d ways by which it reaches %s", len(arrivals), l.to).end(history.Multiplied)[0]
	}
	return best(ways)
}

func lastAddress(subnet netip.Prefix) netip.Addr {
	bytes := subnet.Addr().AsSlice()
	for bit := max(subnet.Bits(), 0); bit < len(bytes)*8; bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last
}
