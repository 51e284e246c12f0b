package topology

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"

	"github.com/reconverge/reconverge/topology/internal/ovs"
)

// Readdress gives a running host another underlay address, as a DHCP client would: the old one goes, and the
// routes that needed it. If ip is not set, the lab chooses.
func (h *Host) Readdress(ctx context.Context, ip netip.Addr) error {
	if slices.Contains(h.OwnLinks, UnderlayLink) {
		return fmt.Errorf("the address of %s is the implementation's to set, since it owns that link", h.ID)
	}
	o, holder := h.OVS(), UnderlayLink
	switched := h.userspace && o != nil
	if switched {
		if holder = ovs.UnderlayBridge; !o.Responsive() {
			return fmt.Errorf("the uplink of %s is a port of OVS, which is not running", h.ID)
		}
	}
	old := h.lab.underlay.addresses(h)
	link, noHolder := h.netlink.LinkByName(holder)
	uplink, noUplink := h.netlink.LinkByName(UnderlayLink)
	if err := errors.Join(noHolder, noUplink); err != nil {
		return err
	}
	if err := h.SetUnderlayIP(ip); err != nil {
		return err
	}
	var err error
	for _, address := range old {
		err = errors.Join(err, h.netlink.AddrDel(link, &netlink.Addr{IPNet: ipNet(address)}))
	}
	if err := errors.Join(err, h.netlink.LinkSetHardwareAddr(uplink, h.lab.underlay.mac(h))); err != nil {
		return fmt.Errorf("take %s from %s on %s: %w", old[0].Addr(), holder, h.ID, err)
	}
	if switched {
		return o.restoreUnderlay(ctx)
	}
	return h.bringUp(UnderlayLink, h.lab.underlay.addresses(h)...)
}
