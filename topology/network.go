package topology

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
)

// A host's links to the two networks.
const (
	UnderlayLink   = "eth0"
	ManagementLink = "eth1"
)

// UnderlayPrefix holds the hosts' underlay addresses.
func UnderlayPrefix() netip.Prefix { return netip.MustParsePrefix("198.18.0.0/16") }

// Network is a Linux bridge in the sandbox, with a cable to each host. The addresses of the underlay and of
// management come from 198.18.0.0/15, which is set aside for tests, so they meet no implementation's own.
type Network struct {
	name     string
	hostLink string
	// prefix6 is unset unless it has IPv6. With only6, prefix just gives the ends of those addresses.
	prefix, prefix6 netip.Prefix
	only6           bool
	// floods is set if it learns no host's MAC addresses.
	floods bool
	bridge netlink.Link
	faults networkFaults
}

func newNetwork(name, hostLink string, prefix netip.Prefix) (*Network, error) {
	snooping := false
	bridge := &netlink.Bridge{LinkAttrs: netlink.NewLinkAttrs(), MulticastSnooping: &snooping}
	bridge.Name, bridge.Flags = name, net.FlagUp
	if err := netlink.LinkAdd(bridge); err != nil {
		return nil, fmt.Errorf("create the %s network: %w", name, err)
	}
	return &Network{name: name, hostLink: hostLink, prefix: prefix, bridge: bridge}, nil
}

// String is "underlay", "management" or "external".
func (n *Network) String() string { return n.name }

// hostsPerOctet keeps clear of final octets that some software takes for network or broadcast addresses.
const hostsPerOctet = 250

func nthAddress(first, second byte, n int) netip.Addr {
	return netip.AddrFrom4([4]byte{first, second, byte((n - 1) / hostsPerOctet), byte((n-1)%hostsPerOctet + 1)})
}

func (n *Network) address(serial int) netip.Addr {
	base := n.prefix.Addr().As4()
	return n.own(nthAddress(base[0], base[1], serial))
}

// own is the address that stands for one of IPv4 on the network.
func (n *Network) own(ip netip.Addr) netip.Addr {
	if n.only6 {
		return Within(n.prefix6, ip)
	}
	return ip
}

// addresses lists all that a host has on the network.
func (n *Network) addresses(h *Host) (all []netip.Prefix) {
	if !n.only6 {
		all = append(all, netip.PrefixFrom(n.ip(h), n.prefix.Bits()))
	}
	if n.prefix6.IsValid() {
		all = append(all, netip.PrefixFrom(Within(n.prefix6, n.ip(h)), n.prefix6.Bits()))
	}
	return all
}

// ip is a host's address on the network.
func (n *Network) ip(h *Host) netip.Addr {
	switch n.hostLink {
	case UnderlayLink:
		return h.UnderlayIP
	case ExternalLink:
		return h.ExternalIP
	}
	return h.ManagementIP
}

// mac follows the address, so that a host that takes over another's finds no stale neighbour in its way.
func (n *Network) mac(h *Host) net.HardwareAddr { return macOf(n.ip(h)) }

func macOf(ip netip.Addr) net.HardwareAddr { return append(net.HardwareAddr{0x02, 0}, lastFour(ip)...) }

// portIndex differs from that of the cable's other end, or the kernel would put off a carrier change by up to a second.
func (n *Network) portIndex(serial int) int { return int(n.prefix.Addr().As4()[1])*100_000 + serial }

// port is the name of the network's end of a host's cable.
func (n *Network) port(h *Host) string { return fmt.Sprintf("%c%d", n.name[0], h.serial) }

// plug connects a host, and leaves its link up and without an address.
func (n *Network) plug(h *Host) error {
	cable := netlink.NewVeth(netlink.NewLinkAttrs())
	cable.Name, cable.Flags, cable.MasterIndex = n.port(h), net.FlagUp, n.bridge.Attrs().Index
	cable.Index = n.portIndex(h.serial)
	cable.PeerName, cable.PeerHardwareAddr, cable.PeerNamespace = n.hostLink, n.mac(h), netlink.NsFd(h.Network())
	if err := netlink.LinkAdd(cable); err != nil {
		return fmt.Errorf("connect %s to the %s network: %w", h.ID, n, err)
	}
	if n.floods {
		if err := netlink.LinkSetLearning(cable, false); err != nil {
			return fmt.Errorf("have the %s network flood to %s: %w", n, h.ID, err)
		}
	}
	return errors.Join(n.faults.reapply(h), h.bringUp(n.hostLink))
}

func (n *Network) unplug(h *Host) error {
	port, err := netlink.LinkByName(n.port(h))
	if err != nil {
		return err
	}
	return netlink.LinkDel(port)
}

// Replug deletes a host's link to the network, creates it again, and configures it as the host's own
// network configuration would.
func (n *Network) Replug(ctx context.Context, h *Host) error {
	o := h.OVS()
	switched := n.hostLink == UnderlayLink && h.bridgesUnderlay() && o != nil
	if switched && !o.Responsive() {
		return fmt.Errorf("the uplink of %s is a port of OVS, which is not running", h.ID)
	}
	if err := n.unplug(h); err != nil {
		return err
	}
	if switched {
		// OVS would keep reading the socket of the old link if the new one came before it had noticed.
		if err := o.RemovePort(ctx, UnderlayLink); err != nil {
			return err
		}
	}
	if err := n.plug(h); err != nil {
		return err
	}
	if switched {
		return errors.Join(o.restoreUnderlay(ctx), h.Sync(ctx))
	}
	return errors.Join(h.configure(n), h.Sync(ctx))
}

// configure gives a host its address on a network, unless that link is left to what runs there.
func (h *Host) configure(n *Network) error {
	if slices.Contains(h.OwnLinks, n.hostLink) {
		return nil
	}
	if err := h.bringUp(n.hostLink, n.addresses(h)...); err != nil || n.hostLink != ExternalLink {
		return err
	}
	var err error
	for _, address := range h.lab.outside.Addresses {
		err = errors.Join(err, h.route(ExternalLink, single(address), router(address).Addr(), netip.Addr{}))
	}
	return err
}

// bridgesUnderlay reports whether the lab keeps the underlay address on a bridge, if the host runs OVS.
func (h *Host) bridgesUnderlay() bool {
	return h.userspace && !slices.Contains(h.OwnLinks, UnderlayLink)
}
