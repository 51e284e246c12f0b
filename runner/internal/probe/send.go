package probe

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

// send sends a path's next probe.
func (p *Prober) send(t *path) {
	if t.numbered > 0 {
		p.rotation = max(p.rotation, p.now-t.lastSent)
	}
	t.count(p.now)
	if t.Kind == history.Denied {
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
	case history.UDP:
		err = unix.Sendto(t.from.udp, r.bytes(), 0, &t.to.address)
	case history.Flow:
		err = unix.Sendto(t.from.flow, r.bytes(), 0, t.to.flowAddress())
	case history.Broadcast:
		err = unix.Sendto(t.from.udp, r.bytes(), 0, t.from.broadcastAddress())
	case history.FullMTU:
		copy(p.buffer[:], r.bytes())
		err = unix.Sendto(t.from.udp, p.buffer[:t.fullSize()], 0, &t.to.address)
	case history.ICMP:
		err = unix.Sendto(t.from.icmp, r.echoRequest(), 0, &t.to.address)
	case history.NewTCP, history.HeldTCP:
		err = p.sendTCP(t, sent, r)
	}
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ENOBUFS) {
		p.stalls = append(p.stalls, history.Stall{From: sent.sent, To: sent.sent, Overflow: true})
	}
	if err != nil { // no route, or a link that is down
		sent.fate = history.Lost
	}
}

// fullSize is the payload that makes a packet as large as the sending workload was told it may be.
func (t *path) fullSize() int {
	const headers = 20 + 8
	if t.from.MTU > 0 {
		return t.from.MTU - headers
	}
	return t.to.MTU - headers
}

func (p *Prober) readUDP(e *endpoint, fd int) {
	// The bound keeps a storm from holding up the tick.
	for range 1024 {
		n, err := unix.Read(fd, p.buffer[:])
		if err != nil {
			return
		}
		r, ok := parseRecord(p.buffer[:n])
		switch t, sent := p.find(r); {
		case !ok || t == nil || t.Closed != 0:
		case t.Kind == history.Broadcast:
			p.hearBroadcast(e, t, sent, r.number)
		case e.Tenant != 0 && t.from.Tenant != 0 && e.Tenant != t.from.Tenant:
			p.leaks.add(history.Sighting{At: p.now, Path: t.index, Receiver: e.index})
		case sent != nil && t.to == e && (t.Kind != history.FullMTU || n == t.fullSize()):
			p.arrive(sent)
		}
	}
}

func (p *Prober) readICMP(e *endpoint) {
	for range 1024 {
		n, err := unix.Read(e.icmp, p.buffer[:])
		if err != nil {
			return
		}
		r, reply, ok := parseEcho(p.buffer[:n])
		if t, sent := p.find(r); ok && sent != nil {
			sent.requested = sent.requested || !reply && t.to == e
			sent.replied = sent.replied || reply && t.from == e
			if sent.requested && sent.replied {
				p.arrive(sent)
			}
		}
	}
}
