package traffic

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/topology"
)

// maxBroadcasters bounds the broadcasts, each of which costs a packet on every node.
const maxBroadcasters = 6

// deny opens the path between two tenants' workloads. The sender is told the receiver's MAC address:
// otherwise only ARP would be tried, and the probe itself would never leave.
func (t *Traffic) deny(a, b *endpoint) error {
	// Tenants may share addresses, and a probe to one of the sender's own tenant is no forbidden one.
	if slices.ContainsFunc(t.live, func(other *endpoint) bool { return other.Address == b.Address && other.Tenant != b.Tenant }) {
		return nil
	}
	entry, err := neighbour(a, b)
	if err == nil {
		err = a.workload.Netlink().NeighSet(entry)
	}
	// A container that is just ending with its engine has lost its link. Probes that cannot leave count for nothing.
	if _, gone := errors.AsType[netlink.LinkNotFoundError](err); err != nil && !gone && !errors.Is(err, unix.ENODEV) {
		return fmt.Errorf("prepare the denied probes of %s: %w", a.Name, err)
	}
	for _, kind := range []history.Kind{history.Denied, history.DeniedTCP, history.DeniedICMP} {
		t.paths = append(t.paths, t.open(a, b, kind))
	}
	return nil
}

// outwaitOldPorts returns once no switch can take a workload that comes to it for another tenant's that has gone.
func (t *Traffic) outwaitOldPorts(hosts []*topology.Host, coming []*fixtures.Workload) {
	tenants := map[int]bool{}
	for _, w := range coming {
		tenants[w.Tenant] = true
	}
	for _, end := range t.Endpoints() {
		if !end.Host {
			tenants[end.Tenant] = true
		}
	}
	var all sync.WaitGroup
	for _, h := range hosts {
		if o := h.OVS(); o != nil && len(tenants) > 1 {
			all.Go(o.ForgetOldPorts)
		}
	}
	all.Wait()
}

// guard has every workload's link watched, once there is a second tenant.
func (t *Traffic) guard() error {
	workloads := t.workloads()
	if !slices.ContainsFunc(workloads, func(a *endpoint) bool { return a.guarded || a.Tenant != workloads[0].Tenant }) {
		return nil
	}
	for _, a := range workloads {
		if !a.guarded {
			if err := t.prober.Guard(a.index); err != nil {
				return err
			}
			a.guarded = true
		}
	}
	return nil
}

// undeny takes back what deny told the sender, because the address may come round again.
func undeny(p path) {
	if entry, err := neighbour(p.from, p.to); err == nil {
		_ = p.from.workload.Netlink().NeighDel(entry) // it may have gone with the link
	}
}

func neighbour(of, about *endpoint) (*netlink.Neigh, error) {
	link, err := of.workload.Netlink().LinkByName(topology.WorkloadLink)
	if err != nil {
		return nil, err
	}
	return &netlink.Neigh{
		LinkIndex: link.Attrs().Index, State: netlink.NUD_PERMANENT, IP: net.ParseIP(about.Address), HardwareAddr: about.workload.MAC,
	}, nil
}

// broadcast has one workload of each node send counted broadcasts.
func (t *Traffic) broadcast() {
	if !t.config.Broadcasts {
		return
	}
	senders := map[*topology.Host]bool{}
	for _, a := range t.live {
		if a.broadcasts {
			senders[a.host] = true
		}
	}
	for _, a := range t.live {
		if !a.Host && a.Family() == history.IPv4 && !senders[a.host] && (len(senders) < maxBroadcasters || a.Node == t.config.Conditions.Target) {
			senders[a.host], a.broadcasts = true, true
			t.open(a, a, history.Broadcast)
		}
	}
}
