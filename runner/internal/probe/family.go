package probe

import (
	"net/netip"

	"golang.org/x/sys/unix"
)

// family is what the sockets of IPv4 and of IPv6 spell differently.
type family struct {
	domain, icmp int
	// level is that of the options for the discovery of the MTU, the type of service, and sending as another.
	level, discovery, marking, transparent int
	// header is the size of a packet's.
	header int
	// anywhere is the address that stands for all of a stack's.
	anywhere netip.Addr
}

var (
	four = &family{unix.AF_INET, unix.IPPROTO_ICMP, unix.IPPROTO_IP, unix.IP_MTU_DISCOVER, unix.IP_TOS, unix.IP_TRANSPARENT, 20, netip.IPv4Unspecified()}
	six  = &family{unix.AF_INET6, unix.IPPROTO_ICMPV6, unix.IPPROTO_IPV6, unix.IPV6_MTU_DISCOVER, unix.IPV6_TCLASS, unix.IPV6_TRANSPARENT, 40, netip.IPv6Unspecified()}
)

func familyOf(address netip.Addr) *family {
	if address.Is6() {
		return six
	}
	return four
}

func (f *family) socket(kind, protocol int) (int, error) {
	fd, err := unix.Socket(f.domain, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, protocol)
	if err == nil && f == six && kind != unix.SOCK_RAW { // the stack's other endpoint has the same ports
		err = unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 1)
	}
	return fd, err
}

// port is one on all of a stack's addresses.
func (f *family) port(number uint16) unix.Sockaddr {
	return sockaddr(netip.AddrPortFrom(f.anywhere, number))
}

func sockaddr(at netip.AddrPort) unix.Sockaddr {
	if at.Addr().Is6() {
		return &unix.SockaddrInet6{Addr: at.Addr().As16(), Port: int(at.Port())}
	}
	return &unix.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())}
}

// portless is an address for a raw socket, which in IPv6 would take a port for a protocol.
func portless(address netip.Addr) unix.Sockaddr { return sockaddr(netip.AddrPortFrom(address, 0)) }

func addressOf(peer unix.Sockaddr) netip.Addr {
	switch peer := peer.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrFrom4(peer.Addr)
	case *unix.SockaddrInet6:
		return netip.AddrFrom16(peer.Addr)
	}
	return netip.Addr{}
}
