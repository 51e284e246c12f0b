package probe

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

// maxSightings bounds the leaks, and the duplicates, that are kept. One is enough for a verdict, and a
// storm makes millions.
const maxSightings = 20

// orphanLife is how long a flow keeps going to an address that nobody has.
const orphanLife = time.Minute

// sightings are packets that should not have arrived.
type sightings struct {
	news  []history.Sighting
	count int
}

func (s *sightings) add(sighting history.Sighting) {
	if s.count++; s.count <= maxSightings {
		s.news = append(s.news, sighting)
	}
}

func (s *sightings) take() (news []history.Sighting) {
	news, s.news = s.news, nil
	return news
}

// sendDenied sends a probe that must not arrive. Nothing is awaited, so that it holds up no verdict,
// and it is a leak however late it comes.
func (p *Prober) sendDenied(t *path) {
	r := record{uint32(t.index), t.numbered}
	fd, data, to := t.source(), r.bytes(), sockaddr(t.route.To)
	switch {
	case t.claiming >= 0:
		fd = t.claiming
	case t.Kind == history.DeniedTCP && t.Route != nil:
		// No link is watched for it, so it arrives only on a connection. That has until the next probe.
		attempt := probe{socket: -1}
		p.sockets.release(t.held)
		_ = p.sendTCP(t, &attempt, r) // a refusal is as good as silence
		t.held, fd = attempt.socket, -1
	case t.Kind == history.DeniedTCP:
		fd, data, to = t.from.segments, r.syn(t.from.Address.Addr(), t.to.Address.Addr()), portless(t.route.To.Addr())
	case t.Kind == history.DeniedICMP:
		fd, data, to = t.from.icmp, r.echoRequest(t.from.family), portless(t.route.To.Addr())
	}
	if fd < 0 || unix.Sendto(fd, data, 0, to) == nil {
		t.record(&probe{sent: p.clock(), fate: history.Sent, coarse: !t.close})
		p.touch(t)
	}
}

// hearBroadcast counts a broadcast at one receiver.
func (rx *receiver) hearBroadcast(e *endpoint, t *path, sent *probe, number uint32) {
	if e.Tenant == 0 {
		return // a host may have several links on one network
	}
	sighting := history.Sighting{At: rx.prober.now, Path: t.index, Receiver: e.index}
	if e.Tenant != t.from.Tenant {
		if !rx.allowed.SharedSegment {
			rx.leaks.add(sighting)
		}
		return
	}
	// The sender's own stack hands it one copy, so there too a second one has gone round.
	r := record{uint32(t.index), number}
	if e.heard[r] {
		rx.duplicates.add(sighting)
	}
	const remembered = 256
	e.heard[r] = true
	delete(e.heard, record{r.path, number - remembered})
	if sent != nil && e != t.from {
		rx.prober.arrive(t, sent)
	}
}

// sendOrphans keeps the flows to removed workloads going, as their senders would, until the address has a
// new owner. That is what keeps stale state for the address alive on the way. Their packets may wait for ARP,
// and must leave room for the probes of the same socket.
func (p *Prober) sendOrphans() {
	p.orphans = slices.DeleteFunc(p.orphans, func(t *path) bool { return t.from.closed || p.now-t.Closed > orphanLife })
	for _, t := range p.orphans {
		if p.now-t.lastSent >= rest && !halfFull(t.from.flow) {
			t.lastSent = p.now
			_ = unix.Sendto(t.from.flow, record{path: uint32(t.index)}.bytes(), 0, t.to.flowAddress()) // nobody is there
		}
	}
}
