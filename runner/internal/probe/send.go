package probe

import (
	"cmp"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

// send sends a path's next probe.
func (p *Prober) send(t *path) {
	if t.muted || p.schedule.silent {
		return
	}
	if t.numbered > 0 && !t.Kind.OnDemand() {
		p.rotation = max(p.rotation, p.now-t.lastSent)
	}
	t.count(p.now)
	if t.Kind.Forbidden() {
		p.sendDenied(t)
		return
	}
	sent := &probe{number: t.numbered, sent: p.clock(), departed: p.watched(), coarse: !t.close, socket: -1}
	if t.flight = append(t.flight, sent); len(t.flight) == 1 {
		p.waiting = append(p.waiting, t)
	}
	r := record{uint32(t.index), sent.number}
	var err error
	switch t.Kind {
	case history.UDP, history.FullMTU:
		if t.Offer() == history.Service && (!t.reached || slices.Contains(p.knocking, t.index)) {
			err = p.sockets.knock(t, r)
		} else {
			err = unix.Sendto(t.source(), r.payload(t.size()), 0, sockaddr(t.route.To))
		}
	case history.Flow:
		err = unix.Sendto(t.from.flow, r.bytes(), 0, t.to.flowAddress())
	case history.Broadcast, history.Flooded:
		err = unix.Sendto(t.from.udp, r.bytes(), 0, t.from.broadcastAddress())
	case history.Fragmented:
		err = unix.Sendto(t.from.splitter, r.payload(t.size()), 0, sockaddr(t.route.To))
	case history.ICMP, history.Underlay, history.Management:
		err = unix.Sendto(t.from.icmp, r.echoRequest(t.from.family), 0, portless(t.route.To.Addr()))
	case history.NewTCP, history.HeldTCP, history.Bulk:
		err = p.sendTCP(t, sent, r)
	case history.Renewal, history.Query:
		err = p.ask(t, sent)
	}
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ENOBUFS) {
		p.stalls = append(p.stalls, history.Stall{From: sent.sent, To: sent.sent, Overflow: true})
	}
	if err != nil { // no route, or a link that is down
		sent.fate = history.Lost
	}
}

// source is the socket whose turn it is. It is never the one that listens: a firewall would take the
// probes of two workloads for each other's replies.
func (t *path) source() int { return t.from.sources[(t.index+int(t.numbered))%sourcePorts] }

// bulkSize is more than twice what TCP sends before it waits, and less than fills a switch's socket.
const bulkSize = 32 << 10

// size is that of a probe's payload.
func (t *path) size() int {
	const udp, largest = 8, 1<<16 - 1
	headers := familyOf(t.from.Address.Addr()).header + udp
	switch mtu := cmp.Or(t.from.MTU, t.to.MTU); t.Kind {
	case history.FullMTU: // as large as the workload was told that a packet may be
		return min(mtu, cmp.Or(t.route.Largest, largest)) - headers
	case history.Fragmented: // a first, a middle and a last fragment
		return min(mtu*5/2, largest) - headers
	case history.Bulk:
		return bulkSize
	}
	return recordSize
}
