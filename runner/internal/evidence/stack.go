package evidence

import (
	"errors"
	"net"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/topology"
)

func readStack(handle *netlink.Handle) (stack history.Stack, err error) {
	var errs [4]error
	var links []netlink.Link
	var addresses []netlink.Addr
	var routes []netlink.Route
	var neighbours []netlink.Neigh
	links, errs[0] = topology.Dump(handle.LinkList)
	addresses, errs[1] = topology.Dump(func() ([]netlink.Addr, error) { return handle.AddrList(nil, netlink.FAMILY_ALL) })
	routes, errs[2] = topology.Dump(func() ([]netlink.Route, error) { return handle.RouteList(nil, netlink.FAMILY_ALL) })
	neighbours, errs[3] = topology.Dump(func() ([]netlink.Neigh, error) { return handle.NeighList(0, netlink.FAMILY_V4) })

	names, held, held6 := map[int]string{}, map[int][]string{}, map[int][]string{}
	for _, link := range links {
		names[link.Attrs().Index] = link.Attrs().Name
	}
	for _, address := range addresses {
		if address.IP.To4() != nil {
			held[address.LinkIndex] = append(held[address.LinkIndex], address.IPNet.String())
		} else if address.IP.IsGlobalUnicast() {
			held6[address.LinkIndex] = append(held6[address.LinkIndex], address.IPNet.String())
		}
	}
	for _, link := range links {
		a := link.Attrs()
		bridge, _ := link.(*netlink.Bridge)
		stack.Links = append(stack.Links, history.Link{
			Name: a.Name, Index: a.Index, Type: link.Type(), MAC: a.HardwareAddr.String(), MTU: a.MTU,
			Up: a.Flags&net.FlagUp != 0, Master: names[a.MasterIndex], Peer: a.ParentIndex, Addresses: held[a.Index], Addresses6: held6[a.Index],
			Remote: remoteOf(link), VXLAN: vxlanOf(link), Away: a.NetNsID >= 0, Programs: a.Xdp != nil && a.Xdp.Attached,
			VLANs: bridge != nil && bridge.VlanFiltering != nil && *bridge.VlanFiltering,
		})
	}
	for _, route := range routes {
		entry := routeOf(route, names)
		if route.Family == netlink.FAMILY_V4 {
			stack.Routes = append(stack.Routes, entry)
		} else if route.Family == netlink.FAMILY_V6 && !route.Dst.IP.IsLinkLocalUnicast() && !route.Dst.IP.IsLoopback() {
			stack.Routes6 = append(stack.Routes6, entry)
		}
	}
	for _, neighbour := range neighbours {
		stack.Neighbours = append(stack.Neighbours, history.Neighbour{
			Address: neighbour.IP.String(), MAC: neighbour.HardwareAddr.String(), Link: names[neighbour.LinkIndex],
			Permanent: neighbour.State&netlink.NUD_PERMANENT != 0,
			Installed: neighbour.State&netlink.NUD_NOARP != 0 && neighbour.Type == unix.RTN_UNICAST && names[neighbour.LinkIndex] != "lo",
		})
	}
	return stack, errors.Join(errs[:]...)
}

var routeTypes = map[int]string{unix.RTN_BLACKHOLE: "blackhole", unix.RTN_UNREACHABLE: "unreachable", unix.RTN_PROHIBIT: "prohibit", unix.RTN_THROW: "throw"}

func routeOf(route netlink.Route, names map[int]string) history.Route {
	entry := history.Route{To: route.Dst.String(), Link: names[route.LinkIndex], Type: routeTypes[route.Type], Metric: route.Priority}
	if route.Gw != nil {
		entry.Via = route.Gw.String()
	}
	if route.Table != unix.RT_TABLE_MAIN {
		entry.Table = route.Table
	}
	return entry
}

func vxlanOf(link netlink.Link) *history.VXLAN {
	v, ok := link.(*netlink.Vxlan)
	if !ok {
		return nil
	}
	return &history.VXLAN{VNI: v.VxlanId, Port: v.Port, Local: labelled("", v.SrcAddr), Learning: v.Learning, Proxy: v.Proxy, External: v.FlowBased}
}
