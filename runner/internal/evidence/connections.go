package evidence

import (
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/trace"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/probe"
	"github.com/reconverge/reconverge/topology"
)

// maxConnections bounds those that are kept of one namespace.
const maxConnections = 16

// connections finds what the kernels of some hosts track of the broken paths of UDP, where they translate its destination.
// Such a flow keeps its entry for as long as it goes on, whatever has become of the rules.
func (l liveLab) connections(h *history.History, finding judge.Finding, state *history.Snapshot, hosts []string) (list []history.Connection) {
	paths := map[[2]string]int{}
	for _, index := range slices.Backward(finding.Broken) {
		p := h.Paths[index]
		to, _ := netip.ParseAddr(h.Endpoints[p.To].Address)
		destination := netip.AddrPortFrom(to, map[bool]uint16{false: probe.Port, true: probe.FlowPort}[p.Kind == history.Flow]).String()
		if p.Route != nil {
			destination = p.Route.Destination
		}
		if p.Kind == history.UDP || p.Kind == history.Flow {
			for _, source := range sources(h.Endpoints[p.From], state) {
				paths[[2]string{source, destination}] = index
			}
		}
	}
	if len(paths) == 0 {
		return nil
	}
	for _, host := range hosts {
		l.inEach(host, true, func(at trace.Place, n namespace) {
			limit := len(list) + maxConnections
			for _, f := range trackedUDP(n) {
				c := history.Connection{Host: host, Namespace: at.Namespace,
					To: withPort(f.Forward.DstIP, f.Forward.DstPort), NewTo: withPort(f.Reverse.SrcIP, f.Reverse.SrcPort)}
				var broken bool
				if c.Path, broken = paths[[2]string{f.Forward.SrcIP.String(), c.To}]; broken && c.To != c.NewTo && len(list) < limit && !slices.Contains(list, c) {
					list = append(list, c)
				}
			}
		})
	}
	return list
}

// sources lists the addresses that a sender's packets may have. A node's routes choose among all of its own.
func sources(sender history.Endpoint, state *history.Snapshot) []string {
	all := []string{sender.Address}
	for _, host := range state.Hosts {
		if sender.Host && host.ID == sender.Node {
			for _, address := range host.Addresses() {
				all = append(all, address.String())
			}
		}
	}
	return all
}

func trackedUDP(n namespace) (flows []*netlink.ConntrackFlow) {
	_ = n.Enter(func() (err error) { // the kernel may track nothing
		flows, err = topology.Dump(func() ([]*netlink.ConntrackFlow, error) {
			return netlink.ConntrackTableList(netlink.ConntrackTable, unix.AF_INET)
		})
		return err
	})
	return slices.DeleteFunc(flows, func(f *netlink.ConntrackFlow) bool { return f.Forward.Protocol != unix.IPPROTO_UDP })
}

func withPort(ip net.IP, port uint16) string {
	address, _ := netip.AddrFromSlice(ip)
	return netip.AddrPortFrom(address.Unmap(), port).String()
}
