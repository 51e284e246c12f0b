package topology

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// The names of a workload's links while it has two.
const (
	comingLink = "coming"
	leftLink   = "left"
)

// arrivals numbers the links of migrations, clear of their other ends: see portIndex.
var arrivals atomic.Int32

// Migration takes a workload to another host with all that its stack holds, as a hypervisor does with a guest.
type Migration struct {
	workload *Workload
	from, to *Host
	old, new netlink.Link
}

// BeginMigration gives another host its end of a link to the workload. Nothing crosses that yet.
func (w *Workload) BeginMigration(to *Host, hostLink string) (*Migration, error) {
	if w.container != nil {
		return nil, errors.New("a container cannot migrate")
	}
	m := &Migration{workload: w, from: w.Host, to: to}
	var err error
	if m.old, err = w.netlink.LinkByName(WorkloadLink); err != nil {
		return nil, err
	}
	veth := netlink.NewVeth(netlink.NewLinkAttrs())
	veth.Name, veth.MTU, veth.Index = hostLink, m.old.Attrs().MTU, 1_000_000+int(arrivals.Add(1))
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = comingLink, m.old.Attrs().HardwareAddr, netlink.NsFd(w.Network())
	if err := to.addTap(veth); err != nil {
		return nil, fmt.Errorf("create %s on %s: %w", hostLink, to.ID, err)
	}
	if m.new, err = w.netlink.LinkByName(comingLink); err != nil {
		return nil, err
	}
	return m, errors.Join(w.Sync(), w.showOn(to))
}

// Switch puts the new link in the old one's place, with its addresses, routes and neighbours. For that
// moment the workload is silent, as a guest is while its last pages are copied.
func (m *Migration) Switch() error {
	w, handle := m.workload, m.workload.netlink
	asking := w.stopDHCP()
	addresses, err1 := Dump(func() ([]netlink.Addr, error) { return handle.AddrList(m.old, netlink.FAMILY_ALL) })
	routes, err2 := Dump(func() ([]netlink.Route, error) { return handle.RouteList(m.old, netlink.FAMILY_ALL) })
	neighbours, err3 := Dump(func() ([]netlink.Neigh, error) { return handle.NeighList(m.old.Attrs().Index, netlink.FAMILY_ALL) })
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	err := errors.Join(handle.LinkSetDown(m.old), handle.LinkSetName(m.old, leftLink), handle.LinkSetName(m.new, WorkloadLink), handle.LinkSetUp(m.new))
	for _, address := range addresses {
		if address.IP.IsGlobalUnicast() {
			err = errors.Join(err, handle.AddrReplace(m.new, &netlink.Addr{IPNet: address.IPNet, Flags: unix.IFA_F_NODAD}))
		}
	}
	for _, neighbour := range neighbours {
		if neighbour.LinkIndex = m.new.Attrs().Index; len(neighbour.HardwareAddr) > 0 && neighbour.State&netlink.NUD_NOARP == 0 {
			if neighbour.State != netlink.NUD_PERMANENT {
				neighbour.State = netlink.NUD_REACHABLE
			}
			err = errors.Join(err, handle.NeighSet(&neighbour))
		}
	}
	for _, route := range routes {
		if route.LinkIndex, route.Flags = m.new.Attrs().Index, 0; route.Protocol != unix.RTPROT_KERNEL {
			err = errors.Join(err, handle.RouteReplace(&route))
		}
	}
	if w.Host = m.to; asking {
		err = errors.Join(err, w.StartDHCP())
	}
	return err
}

// Finish removes what the workload has left on its old host.
func (m *Migration) Finish() error {
	err := m.workload.netlink.LinkDel(m.old)
	if errors.Is(err, unix.ENODEV) {
		err = nil // the implementation has deleted its other end
	}
	return errors.Join(err, m.workload.hideOn(m.from))
}
