package probe

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"

	"github.com/gopacket/gopacket/layers"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

// GuardOutside has the outside's link watched for the workloads' own addresses. Its sockets would miss a
// segment that belongs to none of their connections, which is what a NAT lets slip once it has lost its state.
func (p *Prober) GuardOutside(index int, external netip.Prefix) error {
	p.mu.Lock()
	e := p.endpoints[index]
	p.mu.Unlock()
	// Where a packet has its source. The first word of that tells the external network from all others.
	protocol, sourceOffset := layers.EthernetTypeIPv4, uint32(12)
	if e.family == six {
		protocol, sourceOffset = layers.EthernetTypeIPv6, 8
	}
	link := -1
	err := e.Stack.Enter(func() (err error) {
		link, err = tap(uint16(protocol),
			bpf.LoadAbsolute{Off: sourceOffset, Size: 4},
			bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: binary.BigEndian.Uint32(net.CIDRMask(external.Bits(), external.Addr().BitLen()))},
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: binary.BigEndian.Uint32(external.Addr().AsSlice()), SkipFalse: 1})
		return err
	})
	if err != nil {
		return fmt.Errorf("watch the link of the outside: %w", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	e.link = link
	p.sockets.watch(link, unix.EPOLLIN, func() { p.receiver.readOutside(e, protocol) })
	return nil
}

func (rx *receiver) readOutside(e *endpoint, protocol layers.EthernetType) {
	for range 1024 {
		n, _, err := unix.Recvfrom(e.link, rx.buffer[:], 0)
		if err != nil {
			return
		}
		f := parseFrame(nil, protocol, rx.buffer[:n])
		if t := rx.exposedBy(f); t != nil {
			rx.keep(t, history.Flaw{At: rx.prober.now, Path: t.index, Damage: history.Exposed, Source: f.from.String()})
		}
	}
}

// exposedBy returns a way out whose SNAT should have hidden a frame's source, or nil. Resets are left out: the
// prober ends its connections with them, and so provokes more than any client would.
func (rx *receiver) exposedBy(f frame) *path {
	if f.refusal {
		return nil
	}
	exposes := func(t *path) bool {
		return t != nil && t.Closed == 0 && t.route.Offer == history.WayOut && t.from.Address.Addr() == f.from && !t.route.permits(f.from)
	}
	if f.probe != nil {
		if t, _ := rx.prober.find(*f.probe); exposes(t) {
			return t
		}
	}
	for _, t := range rx.prober.waysOut {
		if exposes(t) && (t.Kind == history.NewTCP) == (f.protocol == layers.IPProtocolTCP.String()) {
			return t
		}
	}
	return nil
}
