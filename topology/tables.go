package topology

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/ovs"
)

// FlushRoutes deletes the host's routes, but for those to its own addresses and to the lab's
// networks and the outside. It tells how many that were.
func (h *Host) FlushRoutes() (int, error) {
	routes, err := Dump(func() ([]netlink.Route, error) {
		return h.netlink.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE)
	})
	if err != nil {
		return 0, err
	}
	return deleteEach(routes, func(route *netlink.Route) error {
		to, _ := netip.ParsePrefix(route.Dst.String())
		if route.Table == unix.RT_TABLE_LOCAL || to.Addr().IsLinkLocalUnicast() && to.Addr().Is6() || h.labRoutes(to) {
			return errKept
		}
		route.Flags = 0 // the kernel lists flags that it does not take
		return h.netlink.RouteDel(route)
	})
}

// labRoutes reports whether the route to a prefix is the lab's doing.
func (h *Host) labRoutes(to netip.Prefix) bool {
	networks := []netip.Prefix{h.lab.underlay.prefix, h.lab.underlay.prefix6, h.lab.management.prefix}
	if h.External {
		networks = append(networks, h.lab.external.prefix, h.lab.external.prefix6)
		for _, address := range h.lab.outside.Addresses {
			networks = append(networks, single(address))
		}
	}
	return slices.Contains(networks, to)
}

// FlushNeighbours deletes the host's neighbour entries, permanent ones too, and tells how many that were.
func (h *Host) FlushNeighbours() (int, error) {
	neighbours, err := Dump(func() ([]netlink.Neigh, error) { return h.netlink.NeighList(0, netlink.FAMILY_ALL) })
	if err != nil {
		return 0, err
	}
	return deleteEach(neighbours, func(neighbour *netlink.Neigh) error {
		if neighbour.State&netlink.NUD_NOARP != 0 {
			return errKept
		}
		return h.netlink.NeighDel(neighbour)
	})
}

// errKept is how a function for deleteEach says that it left an entry alone.
var errKept = errors.New("kept")

// deleteEach counts the entries that it deleted. One that has gone meanwhile is no error.
func deleteEach[T any](entries []T, remove func(*T) error) (deleted int, err error) {
	for i := range entries {
		switch err := remove(&entries[i]); {
		case err == nil:
			deleted++
		case !errors.Is(err, errKept) && !errors.Is(err, unix.ESRCH) && !errors.Is(err, unix.ENOENT):
			return deleted, err
		}
	}
	return deleted, nil
}

// FlushFirewall deletes the host's nftables but for the lab's guard, and tells how many rules they held.
func (h *Host) FlushFirewall() (deleted int, err error) {
	conn, err := nftables.New(nftables.WithNetNSFd(int(h.Network())), nftables.AsLasting())
	if err != nil {
		return 0, err
	}
	defer func() { _ = conn.CloseLasting() }()
	chains, err := conn.ListChains()
	if err != nil {
		return 0, err
	}
	tables := map[nftables.Table]bool{}
	for _, chain := range chains {
		if chain.Table.Name == ovs.GuardTable && chain.Table.Family == nftables.TableFamilyNetdev {
			continue
		}
		rules, err := conn.GetRules(chain.Table, chain)
		if err != nil {
			return 0, err
		}
		deleted, tables[*chain.Table] = deleted+len(rules), true
	}
	for table := range tables {
		conn.DelTable(&table)
	}
	return deleted, conn.Flush()
}

// FlushConntrack empties the connection tables of the host's kernel and switch, and tells how many
// entries they had.
func (h *Host) FlushConntrack(ctx context.Context) (deleted int, err error) {
	err = h.Enter(func() error {
		flows, err := Dump(func() ([]*netlink.ConntrackFlow, error) {
			return netlink.ConntrackTableList(netlink.ConntrackTable, unix.AF_INET)
		})
		deleted = len(flows)
		return errors.Join(err, netlink.ConntrackTableFlush(netlink.ConntrackTable))
	})
	if o := h.OVS(); err == nil && o != nil && h.userspace && o.Responsive() {
		more, err := o.flushConntrack(ctx)
		return deleted + more, err
	}
	return deleted, err
}

// RecreateLink deletes a bridge or VXLAN device and creates it again, down and with nothing on it.
func (h *Host) RecreateLink(old netlink.Link) error {
	attrs := netlink.NewLinkAttrs()
	attrs.Name = old.Attrs().Name
	var bare netlink.Link
	switch old := old.(type) {
	case *netlink.Bridge:
		bare = &netlink.Bridge{LinkAttrs: attrs}
	case *netlink.Vxlan:
		vxlan := *old
		vxlan.LinkAttrs, bare = attrs, &vxlan
	default:
		return fmt.Errorf("it is a %s, and only a bridge or a VXLAN device can be created again", old.Type())
	}
	if err := h.netlink.LinkDel(old); err != nil {
		return err
	}
	if err := h.netlink.LinkAdd(bare); !errors.Is(err, unix.EEXIST) { // the implementation may be quicker
		return err
	}
	return nil
}
