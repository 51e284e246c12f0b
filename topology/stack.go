package topology

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"sync/atomic"
	"unsafe"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// stack is a network namespace: what hosts and workloads have in common.
type stack struct {
	namespaces atomic.Pointer[sandbox.Namespaces]
	netlink    *netlink.Handle
	userspace  bool
	// tuned holds the indexes of the links that tune has seen.
	tuned map[int]bool
}

// open runs inside the new namespace.
func (s *stack) open(datapath Datapath, ipv6 bool) (err error) {
	s.userspace, s.tuned = datapath == Userspace, map[int]bool{}
	if s.netlink, err = netlink.NewHandle(unix.NETLINK_ROUTE); err != nil {
		return err
	}
	// A new namespace inherits these from the machine, and a verdict must not depend on them.
	for _, name := range []string{"ip_forward", "conf/all/rp_filter", "conf/default/rp_filter"} {
		err = errors.Join(err, sandbox.Sysctl("net/ipv4/"+name, "0"))
	}
	// The fragments that a lossy fault leaves incomplete would fill the kernel's room for half a minute.
	err = errors.Join(err, sandbox.Sysctl("net/ipv4/ipfrag_time", "1"))
	return errors.Join(err, setIPv6(ipv6), s.bringUp("lo"))
}

func (s *stack) close() {
	s.netlink.Close()
	s.namespaces.Load().Close()
}

// Enter calls do on a thread inside the namespaces. Goroutines that do starts are not inside them;
// sockets that it opens stay there.
func (s *stack) Enter(do func() error) error { return s.namespaces.Load().Enter(do) }

// Network is the network namespace.
func (s *stack) Network() netns.NsHandle { return s.namespaces.Load().Network() }

// Netlink reads and changes links, addresses and routes.
func (s *stack) Netlink() *netlink.Handle { return s.netlink }

// bringUp sets a link up with those of some addresses that are valid.
func (s *stack) bringUp(name string, addresses ...netip.Prefix) error {
	link, err := s.netlink.LinkByName(name)
	for _, address := range addresses {
		if err == nil && address.Addr().Is6() { // so that, like one of IPv4, it outlasts a link that goes down
			err = s.Enter(func() error { return sandbox.Sysctl("net/ipv6/conf/"+name+"/keep_addr_on_down", "1") })
		}
		if err == nil && address.IsValid() {
			err = s.netlink.AddrReplace(link, &netlink.Addr{IPNet: ipNet(address), Flags: unix.IFA_F_NODAD})
		}
	}
	if err == nil {
		err = s.netlink.LinkSetUp(link)
	}
	if err != nil {
		return fmt.Errorf("bring up %s: %w", name, err)
	}
	return nil
}

// tune prepares the links that are new, and returns the index of every link.
func (s *stack) tune() (map[string]int, error) {
	links, err := Dump(s.netlink.LinkList)
	if err != nil {
		return nil, err
	}
	indexes := map[string]int{}
	var fresh []netlink.Link
	for _, link := range links {
		indexes[link.Attrs().Name] = link.Attrs().Index
		if !s.tuned[link.Attrs().Index] && link.Attrs().Flags&net.FlagLoopback == 0 {
			fresh = append(fresh, link)
		}
	}
	if len(fresh) == 0 {
		return indexes, nil
	}
	return indexes, s.Enter(func() error {
		for _, link := range fresh {
			switch err := s.tuneLink(link); {
			case err == nil:
				s.tuned[link.Attrs().Index] = true
			case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENODEV): // it was removed or renamed meanwhile
				return fmt.Errorf("prepare %s: %w", link.Attrs().Name, err)
			}
		}
		return nil
	})
}

func (s *stack) tuneLink(link netlink.Link) error {
	name := link.Attrs().Name
	// Linux asks for a neighbour again after a second, so every outage would read as one. More tries
	// make up for the shorter wait, so that a busy machine does not fail a neighbour.
	for setting, value := range map[string]string{"retrans_time_ms": "20", "mcast_solicit": "25", "ucast_solicit": "25"} {
		if err := errors.Join(sandbox.Sysctl("net/ipv4/neigh/"+name+"/"+setting, value), tuneIPv6("neigh/"+name+"/"+setting, value)); err != nil {
			return err
		}
	}
	if !s.userspace || link.Type() != "veth" {
		return nil
	}
	return sumInSoftware(name)
}

// sumInSoftware is for the userspace datapath, which forwards a packet whose checksum was left to the hardware as it is.
func sumInSoftware(name string) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	// This is "ethtool -K NAME tx off". The library would first fetch the name of every feature, into a megabyte.
	request := struct {
		name  [unix.IFNAMSIZ]byte
		value *[2]uint32
		_     [16]byte // the rest of struct ifreq
	}{value: &[2]uint32{unix.ETHTOOL_STXCSUM, 0}}
	copy(request.name[:], name)
	if _, _, failed := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request))); failed != 0 {
		return failed
	}
	return nil
}

// resetTaps takes back the offloads of the taps in the caller's namespace. Open vSwitch 3.5 leaves them
// set when it ends, and 3.1, which then opens the same taps, knows nothing of them.
func resetTaps() error {
	links, err := Dump(netlink.LinkList)
	for _, link := range links {
		if link.Type() == "tuntap" {
			err = errors.Join(err, sumInSoftware(link.Attrs().Name))
		}
	}
	return err
}

// Dump repeats a netlink listing that the kernel cut short because its table changed meanwhile.
func Dump[T any](list func() ([]T, error)) (items []T, err error) {
	for range 20 {
		if items, err = list(); !errors.Is(err, netlink.ErrDumpInterrupted) {
			break
		}
	}
	return items, err
}
