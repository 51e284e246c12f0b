package usage

import (
	"context"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/topology"
)

// table returns an error unless find sees probes depend on a table of the host's kernel.
func (u *Usage) table(h *topology.Host, name string, find func(context.Context, *topology.Host) (bool, error)) error {
	return u.require(thing{h.Group, "table", name}, func(ctx context.Context) (bool, error) {
		for _, seen := range u.carriers(h, func(*topology.Host) bool { return true }) {
			if found, err := find(ctx, seen); found || err != nil {
				return found, err
			}
		}
		return false, nil
	}, "no probe depends on the %s of %s", name, h.ID)
}

// Firewall returns an error unless probes, bare or in a tunnel, pass the host's own IP stack.
func (u *Usage) Firewall(h *topology.Host) error { return u.table(h, "firewall", stackCarries) }

// Rules returns an error unless the host has routing rules of its own, and probes pass its IP stack.
func (u *Usage) Rules(h *topology.Host) error {
	return u.table(h, "routing rules", func(ctx context.Context, h *topology.Host) (bool, error) {
		if rules, err := h.RoutingRules(); err != nil || len(rules) == 0 {
			return false, err
		}
		return stackCarries(ctx, h)
	})
}

// Conntrack returns an error unless probes pass the host's own IP stack, or its switch tracks connections.
func (u *Usage) Conntrack(h *topology.Host) error {
	return u.table(h, "connection tracking", func(ctx context.Context, h *topology.Host) (bool, error) {
		if o := h.OVS(); o != nil && o.Responsive() {
			if tracked, err := o.Tracked(ctx); err != nil || tracked > 0 {
				return tracked > 0, err
			}
		}
		return stackCarries(ctx, h)
	})
}

func stackCarries(_ context.Context, h *topology.Host) (bool, error) {
	return grows(func() (uint64, error) {
		received, _, err := h.IPCounts()
		// The links count ARP too, so the difference alone could fall below zero.
		received += 1 << 32
		for _, name := range []string{topology.ManagementLink, "lo"} {
			if link, missing := h.Netlink().LinkByName(name); missing == nil {
				received -= link.Attrs().Statistics.RxPackets
			}
		}
		return received, err
	})
}

// Routes returns an error unless the host routes probes to a workload, or has routes that lead over the underlay.
func (u *Usage) Routes(h *topology.Host) error {
	return u.table(h, "routes", func(_ context.Context, h *topology.Host) (bool, error) {
		routes, err := topology.Dump(func() ([]netlink.Route, error) { return h.Netlink().RouteList(nil, netlink.FAMILY_V4) })
		if err != nil {
			return false, err
		}
		_, forwarded, err := h.IPCounts()
		endpoints := u.endpoints()
		routesProbes := forwarded > 0 || slices.ContainsFunc(endpoints, func(e history.Endpoint) bool { return e.Host && e.Node == h.ID })
		toWorkload := slices.ContainsFunc(endpoints, func(e history.Endpoint) bool {
			_, unrouted := h.Netlink().RouteGet(net.ParseIP(e.Address))
			return !e.Host && unrouted == nil
		})
		return routesProbes && toWorkload || slices.ContainsFunc(routes, func(route netlink.Route) bool {
			via, _ := netip.AddrFromSlice(route.Gw.To4())
			return topology.UnderlayPrefix().Contains(via)
		}), err
	})
}

// Neighbours returns an error unless the host has an entry in use on a link that carries packets, and is not that of management.
func (u *Usage) Neighbours(h *topology.Host) error {
	return u.table(h, "neighbours", func(_ context.Context, h *topology.Host) (bool, error) {
		neighbours, err := topology.Dump(func() ([]netlink.Neigh, error) { return h.Netlink().NeighList(0, netlink.FAMILY_V4) })
		const inUse = netlink.NUD_REACHABLE | netlink.NUD_DELAY | netlink.NUD_PROBE | netlink.NUD_PERMANENT
		return slices.ContainsFunc(neighbours, func(n netlink.Neigh) bool {
			link, gone := h.Netlink().LinkByIndex(n.LinkIndex)
			return n.State&inUse != 0 && gone == nil && link.Attrs().Name != topology.ManagementLink && bothWays(link) > 0
		}), err
	})
}
