package topology

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/mdlayher/ndp"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Announce has every host tell the others its MAC address, if a switch needs that after frames were lost.
//
// A userspace switch of some versions asks for a tunnel peer's address once, and caches a flow that drops until
// it hears. Traffic keeps that flow alive, so two nodes that both asked in vain stay apart. The kernel would ask again.
func (n *Network) Announce(hosts []*Host) (err error) {
	if n.hostLink != UnderlayLink {
		return nil
	}
	needed := false
	for _, h := range hosts {
		if o := h.OVS(); o != nil && h.userspace {
			if version := o.version.Load(); version != nil && version.AsksForPeersOnce() {
				h.lab.note("the lab sent a gratuitous ARP from each host when the underlay healed, because OVS %s asks for a tunnel peer only once", version)
				needed = true
			}
		}
	}
	for _, h := range hosts {
		if needed && h.Running() {
			err = errors.Join(err, n.announce(h))
		}
	}
	return err
}

func (n *Network) announce(h *Host) error {
	link, err := h.netlink.LinkByName(n.hostLink)
	if _, unplugged := errors.AsType[netlink.LinkNotFoundError](err); unplugged || err == nil && link.Attrs().RawFlags&unix.IFF_LOWER_UP == 0 {
		return nil
	} else if err != nil {
		return err
	}
	err = h.Enter(func() error { return announce(link.Attrs().Index, n.mac(h), n.ip(h)) })
	// Another fault may take the carrier away meanwhile.
	if err != nil && !errors.Is(err, unix.ENOBUFS) {
		return fmt.Errorf("announce %s on the %s network: %w", h.ID, n, err)
	}
	return nil
}

// Announce sends one gratuitous ARP, or neighbour advertisement, for an address of the workload's link.
func (w *Workload) Announce(ip netip.Addr) error {
	link, err := w.netlink.LinkByName(WorkloadLink)
	if err != nil {
		return err
	}
	return w.Enter(func() error { return announce(link.Attrs().Index, link.Attrs().HardwareAddr, ip) })
}

func advertise(link int, mac net.HardwareAddr, ip netip.Addr) error {
	all := netip.IPv6LinkLocalAllNodes()
	message, err := ndp.MarshalMessageChecksum(&ndp.NeighborAdvertisement{
		Override: true, TargetAddress: ip, Options: []ndp.Option{&ndp.LinkLayerAddress{Direction: ndp.Target, Addr: mac}},
	}, ip, all)
	if err != nil {
		return err
	}
	return send(link,
		&layers.Ethernet{SrcMAC: mac, DstMAC: append(net.HardwareAddr{0x33, 0x33}, lastFour(all)...), EthernetType: layers.EthernetTypeIPv6},
		&layers.IPv6{Version: 6, HopLimit: ndp.HopLimit, NextHeader: layers.IPProtocolICMPv6, SrcIP: ip.AsSlice(), DstIP: all.AsSlice()},
		gopacket.Payload(message))
}

func announce(link int, mac net.HardwareAddr, ip netip.Addr) error {
	if ip.Is6() {
		return advertise(link, mac, ip)
	}
	return send(link,
		&layers.Ethernet{SrcMAC: mac, DstMAC: layers.EthernetBroadcast, EthernetType: layers.EthernetTypeARP},
		&layers.ARP{
			AddrType: layers.LinkTypeEthernet, Protocol: layers.EthernetTypeIPv4, Operation: layers.ARPRequest,
			SourceHwAddress: mac, SourceProtAddress: ip.AsSlice(), DstHwAddress: make([]byte, len(mac)), DstProtAddress: ip.AsSlice(),
		})
}
