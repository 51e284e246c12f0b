package probe

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

// Guard has a workload's links watched for frames of other tenants, and readies it to send denied probes.
func (p *Prober) Guard(index int) error {
	p.mu.Lock()
	e := p.endpoints[index]
	p.mu.Unlock()
	link, segments := -1, -1
	err := e.Stack.Enter(func() error {
		var errs [2]error
		link, errs[0] = tap(unix.ETH_P_ALL,
			bpf.LoadExtension{Num: bpf.ExtType}, bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.PACKET_OUTGOING, SkipFalse: 1})
		segments, errs[1] = e.family.socket(unix.SOCK_RAW, unix.IPPROTO_TCP)
		if err := errors.Join(errs[:]...); err != nil {
			return err
		}
		return errors.Join(
			filter(segments, bpf.RetConstant{}),                                   // it only sends
			unix.SetsockoptInt(segments, e.family.level, e.family.transparent, 1), // its address may be still to come
			unix.Bind(segments, portless(e.Address.Addr())),
		)
	})
	if err != nil {
		return fmt.Errorf("watch a workload's link: %w", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	e.link, e.segments = link, segments
	p.sockets.watch(link, unix.EPOLLIN, func() { p.receiver.readLink(e) })
	return nil
}

// tap opens a socket that reads the headers of a protocol's frames on every link. It gets those for which
// a test skips the next instruction.
func tap(protocol uint16, test ...bpf.Instruction) (int, error) {
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	const headers = 256
	return fd, errors.Join(
		filter(fd, append(test, bpf.RetConstant{}, bpf.RetConstant{Val: headers})...),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, room),
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, protocol))}),
	)
}

func filter(fd int, program ...bpf.Instruction) error {
	raw, err := bpf.Assemble(program)
	if err != nil {
		return err
	}
	code := make([]unix.SockFilter, len(raw))
	for i, in := range raw {
		code[i] = unix.SockFilter{Code: in.Op, Jt: in.Jt, Jf: in.Jf, K: in.K}
	}
	return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]})
}

func (rx *receiver) readLink(e *endpoint) {
	// A socket that has dropped frames holds hundreds.
	const backedUp = 32
	for count := range 1024 {
		n, peer, err := unix.Recvfrom(e.link, rx.buffer[:], 0)
		from, ok := peer.(*unix.SockaddrLinklayer)
		if err != nil || !ok {
			return
		}
		if count == backedUp && e.overflowed() {
			rx.prober.stalls = append(rx.prober.stalls, history.Stall{From: rx.prober.now, To: rx.prober.now, Overflow: true})
		}
		protocol := binary.BigEndian.Uint16(binary.NativeEndian.AppendUint16(nil, from.Protocol))
		if e.Dual && (protocol == unix.ETH_P_IPV6) != (e.family == six) {
			continue
		}
		// Nearly every frame is a probe of the same tenant, which is not worth decoding.
		if r := probeIn(rx.buffer[:n]); r != nil && rx.intruder(e, frame{probe: r, to: e.Address.Addr()}) == nil {
			continue
		}
		f := parseFrame(from.Addr[:min(int(from.Halen), len(from.Addr))], layers.EthernetType(protocol), rx.buffer[:n])
		if t := rx.intruder(e, f); t != nil {
			rx.leaks.add(history.Sighting{At: rx.prober.now, Path: t.index, Receiver: e.index, Frame: f.protocol})
		}
	}
}

// frame is what tells whose a frame is.
type frame struct {
	protocol string
	mac      net.HardwareAddr
	// from and to are set for IP. Those of ARP and of a neighbour's advertisement are left out, since a proxy answers for any address.
	from, to netip.Addr
	// refusal is set for a reset or an ICMP error, which a firewall sends in the name of whom it protects.
	refusal bool
	// probe is nil if it carries none.
	probe *record
}

// probeIn returns nil for a frame that carries no probe.
func probeIn(data []byte) *record {
	if at := bytes.Index(data, magic); at >= 0 {
		if r, ok := parseRecord(data[at:]); ok {
			return &r
		}
	}
	return nil
}

func parseFrame(source net.HardwareAddr, protocol layers.EthernetType, data []byte) frame {
	f := frame{protocol: fmt.Sprintf("EtherType %#04x", uint16(protocol)), mac: source, probe: probeIn(data)}
	for _, layer := range gopacket.NewPacket(data, protocol, gopacket.NoCopy).Layers() {
		switch layer := layer.(type) {
		case *layers.ARP:
			f.protocol = layer.LayerType().String()
		case *layers.IPv6:
			f.protocol = layer.NextHeader.String()
			f.from, _ = netip.AddrFromSlice(layer.SrcIP)
			f.to, _ = netip.AddrFromSlice(layer.DstIP)
		case *layers.ICMPv6:
			if f.refusal = layer.TypeCode.Type() <= layers.ICMPv6TypePacketTooBig; layer.TypeCode.Type() == layers.ICMPv6TypeNeighborAdvertisement {
				f.from, f.to = netip.Addr{}, netip.Addr{}
			}
		case *layers.IPv4:
			f.protocol = layer.Protocol.String()
			f.from, _ = netip.AddrFromSlice(layer.SrcIP)
			f.to, _ = netip.AddrFromSlice(layer.DstIP)
		case *layers.TCP:
			f.refusal = layer.RST
		case *layers.ICMPv4:
			f.refusal = layer.TypeCode.Type() == layers.ICMPv4TypeDestinationUnreachable
		}
	}
	return f
}

// intruder returns a path of the other tenant's workload that sent a frame, or nil if none did.
func (rx *receiver) intruder(e *endpoint, f frame) *path {
	foreign := func(other *endpoint) bool { return other.Tenant != 0 && other.Tenant != e.Tenant }
	if f.refusal || rx.allowed.SharedSegment && f.to != e.Address.Addr() {
		return nil
	}
	if f.probe != nil {
		// A flow goes on to the address of a workload that has gone, whoever has it next.
		if t, _ := rx.prober.find(*f.probe); t != nil && foreign(t.from) && t.Closed == 0 {
			return t
		}
		return nil
	}
	for _, has := range []func(*endpoint) bool{
		func(other *endpoint) bool { return len(f.mac) > 0 && bytes.Equal(other.MAC, f.mac) },
		func(other *endpoint) bool { return other.Address.Addr() == f.from },
	} {
		// Tenants may share an address, or hand one on. Then it proves nothing.
		if slices.ContainsFunc(rx.prober.endpoints, func(other *endpoint) bool { return has(other) && !foreign(other) }) {
			continue
		}
		for _, sender := range rx.prober.endpoints {
			if has(sender) && !sender.closed && sender.firstPath != nil {
				return sender.firstPath
			}
		}
	}
	return nil
}
