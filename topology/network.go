package topology

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
)

// A host's links to the two networks.
const (
	UnderlayLink   = "eth0"
	ManagementLink = "eth1"
)

// UnderlayPrefix holds the hosts' underlay addresses.
func UnderlayPrefix() netip.Prefix { return netip.MustParsePrefix("198.18.0.0/16") }

// Network is a Linux bridge in the sandbox, with a cable to each host. Its addresses come from
// 198.18.0.0/15, which is set aside for tests, so they meet no implementation's own.
type Network struct {
	name     string
	hostLink string
	octet    byte
	bridge   netlink.Link
	faults   networkFaults
}

func newNetwork(name, hostLink string, octet byte) (*Network, error) {
	snooping := false
	bridge := &netlink.Bridge{LinkAttrs: netlink.NewLinkAttrs(), MulticastSnooping: &snooping}
	bridge.Name, bridge.Flags = name, net.FlagUp
	if err := netlink.LinkAdd(bridge); err != nil {
		return nil, fmt.Errorf("create the %s network: %w", name, err)
	}
	return &Network{name: name, hostLink: hostLink, octet: octet, bridge: bridge}, nil
}

// String is "underlay" or "management".
func (n *Network) String() string { return n.name }

// address keeps clear of final octets that some software takes for network or broadcast addresses.
func (n *Network) address(serial int) netip.Addr {
	return netip.AddrFrom4([4]byte{198, n.octet, byte((serial - 1) / 250), byte((serial-1)%250 + 1)})
}

// ip is a host's address on the network.
func (n *Network) ip(h *Host) netip.Addr {
	if n.hostLink == UnderlayLink {
		return h.UnderlayIP
	}
	return h.ManagementIP
}

// mac follows the address, so that a host that takes over another's finds no stale neighbour in its way.
func (n *Network) mac(h *Host) net.HardwareAddr {
	return append(net.HardwareAddr{0x02, 0}, n.ip(h).AsSlice()...)
}

// port is the name of the network's end of a host's cable.
func (n *Network) port(h *Host) string { return fmt.Sprintf("%c%d", n.name[0], h.serial) }

// plug connects a host, and leaves its link up and without an address.
func (n *Network) plug(h *Host) error {
	cable := netlink.NewVeth(netlink.NewLinkAttrs())
	cable.Name, cable.Flags, cable.MasterIndex = n.port(h), net.FlagUp, n.bridge.Attrs().Index
	// The kernel puts off a carrier change by up to a second if both ends have the same index.
	cable.Index = int(n.octet)*100_000 + h.serial
	cable.PeerName, cable.PeerHardwareAddr, cable.PeerNamespace = n.hostLink, n.mac(h), netlink.NsFd(h.Network())
	if err := netlink.LinkAdd(cable); err != nil {
		return fmt.Errorf("connect %s to the %s network: %w", h.ID, n, err)
	}
	return errors.Join(n.faults.reapply(h), h.bringUp(n.hostLink, netip.Prefix{}))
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
	switched := n.hostLink == UnderlayLink && h.userspace && o != nil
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
	return errors.Join(h.bringUp(n.hostLink, netip.PrefixFrom(n.ip(h), 16)), h.Sync(ctx))
}
