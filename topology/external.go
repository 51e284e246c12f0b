package topology

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/filter"
	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// ExternalLink is the link to the external network, on the hosts that have one.
const ExternalLink = "eth2"

// ExternalPrefix holds the external network. The lab's hosts begin at 172.24.1.1, and its public addresses at
// 172.24.200.1. 172.24.100.0/24 is left to the implementation.
func ExternalPrefix() netip.Prefix { return netip.MustParsePrefix("172.24.0.0/16") }

// PublicAddress is the nth that the lab hands out, from 1.
func PublicAddress(n int) netip.Addr { return nthAddress(172, 24, 200*hostsPerOctet+n) }

// router is the outside's address on the external network, in the family of another address.
func router(like netip.Addr) netip.Prefix {
	address := ExternalPrefix().Addr().Next()
	if like.Is6() {
		return netip.PrefixFrom(Within(ExternalPrefix6(), address), ExternalPrefix6().Bits())
	}
	return netip.PrefixFrom(address, ExternalPrefix().Bits())
}

func (o *Outside) mac() net.HardwareAddr { return macOf(router(o.Addresses[0]).Addr()) }

// outsidePort is the external network's end of the outside's cable.
const outsidePort = "outside"

// Outside stands for all that lies beyond the network under test. Like the rest of the lab it is a namespace
// in the sandbox, with no link or route to the machine's network.
type Outside struct {
	// Addresses are those that probes use, one for each family. They lie behind its router on the external network.
	Addresses []netip.Addr
	stack

	network *Network
	// narrowing drops what is too large for the way out, or is nil.
	narrowing *filter.Chain
}

// AddOutside makes the external network, and the outside on it. It comes before any host is added.
//
// With flood the network learns no host's addresses, so each gets every frame from the outside. A switch may
// do that at any time, and it shows when two hosts answer for one address.
func (l *Lab) AddOutside(flood bool) (err error) {
	if l.external, err = newNetwork("external", ExternalLink, ExternalPrefix()); err != nil {
		return err
	}
	l.external.floods = flood
	o := &Outside{Addresses: []netip.Addr{netip.MustParseAddr("203.0.113.1")}, network: l.external}
	if l.config.IPv6 {
		l.external.prefix6, o.Addresses = ExternalPrefix6(), append(o.Addresses, netip.MustParseAddr("2001:db8::1"))
	}
	namespaces, err := sandbox.NewNetwork(func() error {
		// Its neighbours know it by the address on their link, whichever its packets have.
		return errors.Join(o.open(l.Datapath(), l.config.IPv6), sandbox.Sysctl("net/ipv4/conf/all/arp_announce", "2"))
	})
	if err == nil {
		o.namespaces.Store(namespaces)
		err = o.connect()
	}
	if err != nil {
		return fmt.Errorf("create the outside: %w", err)
	}
	l.outside = o
	return nil
}

func (o *Outside) connect() error {
	cable := netlink.NewVeth(netlink.NewLinkAttrs())
	cable.Name, cable.Flags, cable.MasterIndex, cable.Index = outsidePort, net.FlagUp, o.network.bridge.Attrs().Index, o.network.portIndex(0)
	cable.PeerName, cable.PeerHardwareAddr, cable.PeerNamespace = WorkloadLink, o.mac(), netlink.NsFd(o.Network())
	if err := netlink.LinkAdd(cable); err != nil {
		return err
	}
	for _, address := range o.Addresses {
		err := errors.Join(o.bringUp(WorkloadLink, router(address)), o.bringUp("lo", single(address)))
		if err := errors.Join(err, o.route(WorkloadLink, router(address).Masked(), netip.Addr{}, address)); err != nil {
			return err
		}
	}
	_, err := o.tune()
	return err
}

// RouteBack has the outside send an address's packets to a next hop on the external network.
func (o *Outside) RouteBack(address, via netip.Addr) error {
	source := o.Addresses[0]
	if address.Is6() {
		source = o.Addresses[len(o.Addresses)-1]
	}
	if err := o.route(WorkloadLink, single(address), via, source); err != nil {
		return fmt.Errorf("route %s via %s on the outside: %w", address, via, err)
	}
	return nil
}

// Narrow has the external network silently drop the IP packets to the outside that are larger than mtu.
func (o *Outside) Narrow(mtu int) error {
	if o.narrowing != nil {
		if err := o.narrowing.Remove(); err != nil {
			return err
		}
	}
	var set chains
	err := set.add(o.network.faults.filter.Leaving(filter.Each(filter.To(outsidePort), filter.Larger(mtu), filter.Drop())...))
	if err == nil {
		o.narrowing = &set.all[0]
		err = set.prove(func() error {
			return sendFrame(o.network.bridge.Attrs().Index, o.network.nobody(), o.mac(), mtu+1)
		})
	}
	return err
}

// External is the network that leads to the outside. Both are nil unless AddOutside was called.
func (l *Lab) External() *Network { return l.external }

// Outside is the far end of the external network.
func (l *Lab) Outside() *Outside { return l.outside }

// joinExternal connects a host that has just been switched on, if it belongs on the external network.
func (h *Host) joinExternal() error {
	if !h.External {
		return nil
	}
	if err := h.lab.external.plug(h); err != nil {
		return err
	}
	return h.configure(h.lab.external)
}

// Sent counts the frames that a host has sent into the network since it was plugged in.
func (n *Network) Sent(h *Host) (uint64, error) {
	port, err := netlink.LinkByName(n.port(h))
	if err != nil {
		return 0, fmt.Errorf("the cable of %s to the %s network: %w", h.ID, n, err)
	}
	return port.Attrs().Statistics.RxPackets, nil
}

// ForgetPathMTUs makes a workload forget what ICMP has told it of its way to the outside.
func (w *Workload) ForgetPathMTUs() error {
	err := w.Enter(func() error { return sandbox.Sysctl("net/ipv4/route/flush", "1") })
	// IPv6 forgets them only one by one.
	for _, address := range w.Host.lab.outside.Addresses[1:] {
		if failed := w.netlink.RouteDel(&netlink.Route{Dst: ipNet(single(address)), Flags: unix.RTM_F_CLONED}); !errors.Is(failed, unix.ESRCH) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

func single(address netip.Addr) netip.Prefix { return netip.PrefixFrom(address, address.BitLen()) }

func (s *stack) route(linkName string, to netip.Prefix, via, source netip.Addr) error {
	link, err := s.netlink.LinkByName(linkName)
	if err != nil {
		return err
	}
	route := &netlink.Route{LinkIndex: link.Attrs().Index, Gw: via.AsSlice(), Src: source.AsSlice(), Dst: ipNet(to)}
	if to.Addr().Is6() {
		route.Priority = 1 // ahead of the kernel's own route to the link
	}
	if !via.IsValid() {
		route.Scope = netlink.SCOPE_LINK
	}
	return s.netlink.RouteReplace(route)
}
