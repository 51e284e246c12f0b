package probe

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"unsafe"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

// Stack is a network namespace that sockets can be opened in.
type Stack interface {
	Enter(func() error) error
	Network() netns.NsHandle
}

// Endpoint is where probes start and end.
type Endpoint struct {
	// Stack must exist until RemoveEndpoint.
	Stack   Stack
	Address netip.Prefix
	MAC     net.HardwareAddr
	// MTU and Tenant are 0 for a host, whose packets are as large as the workload at the other end takes.
	MTU, Tenant int
	// Idle has it only answer, until Await says otherwise.
	Idle bool
	// EchoOnly opens no port, so that it can share its stack with another endpoint.
	EchoOnly bool
	// Dual is set if its link has an endpoint of the other family too.
	Dual bool
}

const (
	// sourcePorts is how many ports an endpoint's UDP probes take turns at. A new one for each probe
	// would fill the tables of a network that tracks connections.
	sourcePorts = 16
	// room is the size of a socket's buffer.
	room = 1 << 20
)

// markings are what the source ports put in the type-of-service byte: nothing, each of ECN's two ways to
// say "capable", and the class of voice. A tunnel copies some of these bits, and a flow may match them by mistake.
var markings = [...]int{0, 0x02, 0x01, 0xb8}

type endpoint struct {
	Endpoint
	index                     int
	closed                    bool
	network                   netns.NsHandle
	family                    *family
	udp, flow, icmp, listener int
	// ports holds the UDP socket and the listener of each further port.
	ports map[uint16][]int
	// sources send UDP, each from a port of its own, and splitter what must be fragmented.
	sources  [sourcePorts]int
	splitter int
	// link hears every frame, and segments sends TCP's. They are -1 until Guard.
	link, segments int
	firstPath      *path
	// awaited are the paths that must reach it while it is idle.
	awaited []*path
	// heard holds the latest broadcasts that it has received.
	heard map[record]bool
	// accepted holds the connections that it has accepted.
	accepted map[int]bool
	drops    uint32
}

// AddEndpoint opens the sockets of an endpoint, and returns its index.
func (p *Prober) AddEndpoint(config Endpoint) (int, error) {
	e := &endpoint{
		Endpoint: config, network: config.Stack.Network(), family: familyOf(config.Address.Addr()),
		accepted: map[int]bool{}, heard: map[record]bool{}, ports: map[uint16][]int{}, udp: -1, link: -1, segments: -1,
	}
	open := e.openEcho
	if !config.EchoOnly {
		open = func() error { return errors.Join(e.openEcho(), e.openPorts()) }
	}
	if err := config.Stack.Enter(open); err != nil {
		return 0, fmt.Errorf("open the probes' sockets: %w", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sockets.watch(e.icmp, unix.EPOLLIN, func() { p.receiver.readICMP(e) })
	if !config.EchoOnly {
		p.sockets.watch(e.udp, unix.EPOLLIN, func() { p.receiver.readUDP(e, e.udp) })
		p.sockets.watch(e.flow, unix.EPOLLIN, func() { p.receiver.readUDP(e, e.flow) })
		p.sockets.watch(e.listener, unix.EPOLLIN, func() { p.receiver.accept(e, e.listener) })
	}
	e.index, p.endpoints = len(p.endpoints), append(p.endpoints, e)
	p.orphans = slices.DeleteFunc(p.orphans, func(t *path) bool { return t.to.Address.Addr() == e.Address.Addr() })
	return e.index, nil
}

func (e *endpoint) flowAddress() unix.Sockaddr {
	return sockaddr(netip.AddrPortFrom(e.Address.Addr(), FlowPort))
}

func (e *endpoint) broadcastAddress() *unix.SockaddrInet4 {
	all := &unix.SockaddrInet4{Port: Port}
	binary.BigEndian.PutUint32(all.Addr[:], binary.BigEndian.Uint32(e.Address.Addr().AsSlice())|^uint32(0)>>e.Address.Bits())
	return all
}

func (e *endpoint) openEcho() (err error) {
	if e.icmp, err = e.family.socket(unix.SOCK_RAW, e.family.icmp); err != nil {
		return err
	}
	return errors.Join(
		unix.SetsockoptInt(e.icmp, unix.SOL_SOCKET, unix.SO_RCVBUF, room),
		unix.SetsockoptInt(e.icmp, unix.SOL_SOCKET, unix.SO_SNDBUF, room),
	)
}

func (e *endpoint) openPorts() error {
	var errs [3]error
	e.splitter, errs[1] = e.family.source(unix.IP_PMTUDISC_OMIT)
	for i := 0; i < sourcePorts && errs[1] == nil; i++ {
		// Set "don't fragment", and pay no heed to what the path has said of its MTU.
		e.sources[i], errs[1] = e.family.source(unix.IP_PMTUDISC_PROBE)
		errs[1] = errors.Join(errs[1], unix.SetsockoptInt(e.sources[i], e.family.level, e.family.marking, markings[i%len(markings)]))
	}
	e.flow, errs[2] = e.family.socket(unix.SOCK_DGRAM, 0)
	e.udp, e.listener, errs[0] = e.family.listen(Port)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	return errors.Join(
		unix.SetsockoptInt(e.udp, unix.SOL_SOCKET, unix.SO_SNDBUF, room),
		unix.SetsockoptInt(e.udp, unix.SOL_SOCKET, unix.SO_BROADCAST, 1),
		unix.SetsockoptInt(e.flow, unix.SOL_SOCKET, unix.SO_SNDBUF, room),
		unix.SetsockoptInt(e.flow, unix.SOL_SOCKET, unix.SO_RCVBUF, room),
		unix.SetsockoptInt(e.flow, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1),
		unix.Bind(e.flow, e.family.port(FlowPort)),
	)
}

// listen opens the sockets that take UDP and TCP probes at a port.
func (f *family) listen(port uint16) (udp, listener int, err error) {
	var errs [2]error
	udp, errs[0] = f.socket(unix.SOCK_DGRAM, 0)
	listener, errs[1] = f.socket(unix.SOCK_STREAM, 0)
	if err := errors.Join(errs[:]...); err != nil {
		return udp, listener, err
	}
	everywhere := f.port(port)
	return udp, listener, errors.Join(
		unix.SetsockoptInt(udp, unix.SOL_SOCKET, unix.SO_RCVBUF, room),
		unix.SetsockoptInt(udp, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1),
		unix.Bind(udp, everywhere),
		// A socket that was closed lives on in any child that has not yet executed its program.
		unix.SetsockoptInt(listener, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1),
		// A connection that never carries its probe is never accepted, and so needs no clean-up.
		unix.SetsockoptInt(listener, unix.IPPROTO_TCP, unix.TCP_DEFER_ACCEPT, 3),
		abortOnClose(listener),
		unix.Bind(listener, everywhere),
		unix.Listen(listener, 1024),
	)
}

// source opens a socket that sends UDP from a port of the kernel's choice. Both families number the modes of discovery alike.
func (f *family) source(discovery int) (int, error) {
	fd, err := f.socket(unix.SOCK_DGRAM, 0)
	if err != nil {
		return -1, err
	}
	return fd, errors.Join(
		unix.SetsockoptInt(fd, f.level, f.discovery, discovery),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, room),
	)
}

// RemoveEndpoint closes an endpoint and its paths. Their probes in flight count for nothing.
func (p *Prober) RemoveEndpoint(index int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.endpoints[index]
	gone := func(t *path) bool { return t.from == e || t.to == e }
	for _, t := range slices.Concat(p.schedule.rotation, p.schedule.onDemand) {
		if !gone(t) {
			continue
		}
		if p.close(t); t.Kind == history.Flow {
			p.orphans = append(p.orphans, t)
		}
	}
	e.closed = true
	p.forgetClosed()
	for _, sockets := range e.ports {
		p.sockets.release(sockets[0])
		p.sockets.release(sockets[1])
	}
	for fd := range e.accepted {
		p.sockets.release(fd)
	}
	if p.sockets.release(e.icmp); e.EchoOnly {
		return
	}
	for _, fd := range append(e.sources[:], e.splitter, e.segments, e.udp, e.flow, e.listener) {
		p.sockets.release(fd)
	}
	if e.link >= 0 {
		p.sockets.unwatch(e.link)
		go unix.Close(e.link) //nolint:errcheck // It waits for the kernel, longer than the probes may.
	}
}

// overflowed reports whether the endpoint's sockets have dropped a packet since it was last asked.
func (e *endpoint) overflowed() bool {
	before := e.drops
	e.drops = drops(e.udp) + drops(e.flow) + drops(e.icmp) + drops(e.link)
	return e.drops != before
}

func drops(fd int) uint32 { return memoryOf(fd)[unix.SK_MEMINFO_DROPS] }

// halfFull reports whether the packets that the kernel has yet to send take half of a socket's buffer.
func halfFull(fd int) bool {
	info := memoryOf(fd)
	return 2*info[unix.SK_MEMINFO_WMEM_ALLOC] > info[unix.SK_MEMINFO_SNDBUF]
}

func memoryOf(fd int) (info [unix.SK_MEMINFO_VARS]uint32) {
	size := uint32(unsafe.Sizeof(info))
	_, _, _ = unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.SOL_SOCKET, unix.SO_MEMINFO,
		uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	return info
}
