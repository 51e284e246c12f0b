package topology

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Connection is one that a program of a host has opened: by TCP to a host's own address, or to a named
// Unix socket.
type Connection struct {
	Host *Host
	// ID is its socket's inode, and Peer that of the other end of a Unix socket.
	ID, Peer uint32
	// To is a port, or the path of a socket. Managed is the other host, if it crosses the management network.
	To      string
	Managed *Host
	// Works is set if the other end still has it, and neither waits to send something again.
	Works bool
}

// Connections lists those of all hosts that run.
func (l *Lab) Connections() (all []Connection, err error) {
	type place struct {
		tcpEnds
		// loopback is set for a connection whose addresses mean something only on that host.
		loopback *Host
	}
	hosts := l.runningHosts()
	managed, underlay := map[netip.Addr]*Host{}, map[netip.Addr]bool{}
	for _, h := range hosts {
		managed[h.ManagementIP], underlay[h.UnderlayIP] = h, true
	}
	flowing, opened := map[place]bool{}, map[int]place{}
	for _, h := range hosts {
		var sockets []tcpSocket
		if err := h.Enter(func() (err error) {
			local, unread := unixConnections(h)
			all = append(all, local...)
			sockets, err = establishedSockets()
			return errors.Join(unread, err)
		}); err != nil {
			return nil, fmt.Errorf("list the connections of %s: %w", h.ID, err)
		}
		for _, s := range sockets {
			at, far := place{tcpEnds: s.tcpEnds}, s.far.Addr()
			if far.IsLoopback() {
				at.loopback = h
			} else if managed[far] == nil && !underlay[far] {
				continue
			}
			if flowing[at] = !s.resending; !s.accepted {
				c := Connection{Host: h, ID: s.inode, To: fmt.Sprint("port ", s.far.Port())}
				if managed[far] != h {
					c.Managed = managed[far]
				}
				opened[len(all)], all = at, append(all, c)
			}
		}
	}
	for i, at := range opened {
		all[i].Works = flowing[at] && flowing[place{at.reversed(), at.loopback}]
	}
	return all, nil
}

// HalfOpen names, as /proc does, the TCP sockets whose other end has vanished unbeknown to them, as with a host that
// has lost power.
func (l *Lab) HalfOpen() (map[string]bool, error) {
	inodes := map[tcpEnds]uint32{}
	for _, h := range l.runningHosts() {
		if err := h.Enter(func() error {
			sockets, err := establishedSockets()
			for _, s := range sockets {
				inodes[s.tcpEnds] = s.inode
			}
			return err
		}); err != nil {
			return nil, fmt.Errorf("list the connections of %s: %w", h.ID, err)
		}
	}
	lone := map[string]bool{}
	for ends, inode := range inodes {
		if _, found := inodes[ends.reversed()]; !found {
			lone[fmt.Sprintf("socket:[%d]", inode)] = true
		}
	}
	return lone, nil
}

func (l *Lab) runningHosts() []*Host {
	return slices.DeleteFunc(l.Hosts(), func(h *Host) bool { return !h.Running() })
}

type tcpEnds struct{ near, far netip.AddrPort }

func (e tcpEnds) reversed() tcpEnds { return tcpEnds{e.far, e.near} }

type tcpSocket struct {
	tcpEnds
	inode               uint32
	accepted, resending bool
}

// establishedSockets lists those of the calling thread's namespace.
func establishedSockets() (list []tcpSocket, err error) {
	sockets, err := tcpSockets()
	listening := map[uint16]bool{}
	for _, s := range sockets {
		listening[s.ID.SourcePort] = listening[s.ID.SourcePort] || s.State == netlink.TCP_LISTEN
	}
	for _, s := range sockets {
		if s.State == netlink.TCP_ESTABLISHED {
			ends := tcpEnds{tcpEnd(s.ID.Source, s.ID.SourcePort), tcpEnd(s.ID.Destination, s.ID.DestinationPort)}
			list = append(list, tcpSocket{ends, s.INode, listening[s.ID.SourcePort], s.Retrans != 0})
		}
	}
	return list, err
}

func tcpSockets() ([]*netlink.Socket, error) {
	four, err := Dump(func() ([]*netlink.Socket, error) { return netlink.SocketDiagTCP(unix.AF_INET) })
	// An IPv6 socket can hold an IPv4 connection, on a kernel that has IPv6.
	six, _ := Dump(func() ([]*netlink.Socket, error) { return netlink.SocketDiagTCP(unix.AF_INET6) })
	return slices.Concat(four, six), err
}

func tcpEnd(ip net.IP, port uint16) netip.AddrPort {
	address, _ := netip.AddrFromSlice(ip)
	return netip.AddrPortFrom(address.Unmap(), port)
}
