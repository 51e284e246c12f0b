package topology

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// WorkloadLink is the name of a workload's link.
const WorkloadLink = "eth0"

// namespacesDir is where ip netns looks for namespaces.
const namespacesDir = "/run/netns"

// mountNamespacesDir makes that folder a mount point. "ip netns add" otherwise does, by a bind that hides
// the mounts in it, and their files can then never be removed.
func mountNamespacesDir() error {
	if err := os.MkdirAll(namespacesDir, 0o755); err != nil {
		return err
	}
	return sandbox.Bind(namespacesDir, namespacesDir)
}

// Workload is a network namespace on a host: a container or a virtual machine, as the network sees it.
type Workload struct {
	Host *Host
	// Path is where the host's programs find the namespace.
	Path string
	stack
	// container is nil unless the namespace is a container's.
	container *container
	// adopted is set while the namespace is the implementation's, which answers for its links too.
	adopted bool
	dhcp    dhcpClient
}

// AddWorkload creates a workload that has no link yet.
func (h *Host) AddWorkload(id string) (*Workload, error) {
	return h.addWorkload(id, sandbox.NewNetwork)
}

func (h *Host) addWorkload(id string, network func(prepare func() error) (*sandbox.Namespaces, error)) (*Workload, error) {
	w := &Workload{Host: h, Path: namespacesDir + "/" + id}
	namespaces, err := network(func() error { return w.open(h.lab.Datapath(), h.lab.config.IPv6) })
	if err != nil {
		return nil, err
	}
	w.namespaces.Store(namespaces)
	return w, w.showOn(h)
}

// showOn lets a host's programs find the namespace, until hideOn.
func (w *Workload) showOn(h *Host) error {
	if err := h.Disk.WriteFile(w.Path, nil, 0o644); err != nil {
		return err
	}
	return h.namespaces.Load().Graft(fmt.Sprintf("/proc/self/fd/%d", w.Network()), w.Path)
}

// Veth describes a link between a workload and its host.
type Veth struct {
	HostLink  string
	MAC       net.HardwareAddr
	MTU       int
	Addresses []Address
}

// Address is what a workload has in one family.
type Address struct {
	netip.Prefix
	// Gateway may be unset.
	Gateway netip.Addr
}

// Connect gives the workload its link, as a hypervisor would. The host's end is up, and on no bridge.
func (w *Workload) Connect(config Veth) error {
	veth := netlink.NewVeth(netlink.NewLinkAttrs())
	veth.Name, veth.MTU = config.HostLink, config.MTU
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = WorkloadLink, config.MAC, netlink.NsFd(w.Network())
	if err := w.Host.addTap(veth); err != nil {
		return fmt.Errorf("create %s: %w", config.HostLink, err)
	}
	err := w.bringUp(WorkloadLink)
	for _, address := range config.Addresses {
		err = errors.Join(err, w.take(address))
	}
	return err
}

// addTap creates a workload's link and sets the host's end up, without IPv6, as a hypervisor does: the host
// has no business there, and each link-local route would have a userspace switch read all routes again.
func (h *Host) addTap(veth *netlink.Veth) error {
	err := h.netlink.LinkAdd(veth)
	if err == nil && h.lab.hostsHaveIPv6() {
		err = h.Enter(func() error { return tuneIPv6("conf/"+veth.Name+"/disable_ipv6", "1") })
	}
	if err != nil {
		return err
	}
	return h.netlink.LinkSetUp(veth)
}

func (w *Workload) take(address Address) error {
	if err := w.bringUp(WorkloadLink, address.Prefix); err != nil || !address.Gateway.IsValid() {
		return err
	}
	return w.netlink.RouteAdd(&netlink.Route{Gw: address.Gateway.AsSlice()})
}

// ReadAddress reads what the workload's link has in a family. It is unset if that is no more than a link-local address.
func (w *Workload) ReadAddress(link netlink.Link, family int) (found Address, err error) {
	addresses, err := Dump(func() ([]netlink.Addr, error) { return w.netlink.AddrList(link, family) })
	at := slices.IndexFunc(addresses, func(a netlink.Addr) bool { return family == netlink.FAMILY_V4 || a.IP.IsGlobalUnicast() })
	if err != nil || at < 0 {
		return found, err
	}
	found.Prefix = netip.MustParsePrefix(addresses[at].IPNet.String())
	routes, err := Dump(func() ([]netlink.Route, error) { return w.netlink.RouteList(link, family) })
	if at := slices.IndexFunc(routes, func(r netlink.Route) bool { return r.Gw != nil }); at >= 0 {
		found.Gateway = netip.MustParseAddr(routes[at].Gw.String())
	}
	return found, err
}

// Sync prepares the workload's links for probing.
func (w *Workload) Sync() error {
	_, err := w.tune()
	return err
}

// Silence sets the workload's link down, as a guest's is once it has shut down.
func (w *Workload) Silence() error {
	w.stopDHCP()
	link, err := w.netlink.LinkByName(WorkloadLink)
	if errors.As(err, &netlink.LinkNotFoundError{}) {
		return nil // a fault has taken it
	} else if err != nil {
		return err
	}
	return w.netlink.LinkSetDown(link)
}

// Remove destroys the workload, unless it is gone already.
func (w *Workload) Remove() error {
	if !w.Network().IsOpen() {
		return nil
	}
	w.stopDHCP()
	// The kernel takes its time over a namespace's links, and a successor may need their names.
	var err error
	if link, missing := w.netlink.LinkByName(WorkloadLink); missing == nil && !w.adopted {
		if err = w.netlink.LinkDel(link); errors.Is(err, unix.ENODEV) {
			err = nil // its peer has just gone
		}
	}
	w.close()
	if !w.Host.Running() {
		return err
	}
	if w.container != nil {
		err = errors.Join(err, w.container.remove())
	}
	return errors.Join(err, w.hideOn(w.Host))
}

func (w *Workload) hideOn(h *Host) error {
	return h.Enter(func() error {
		if _, err := os.Stat(w.Path); err != nil {
			return nil // it went with a reboot
		}
		return errors.Join(unix.Unmount(w.Path, unix.MNT_DETACH), os.Remove(w.Path))
	})
}
