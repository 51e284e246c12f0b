package evidence

import (
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/topology"
)

// gateways sees which of them send to the outside, and who takes each for alive.
func (l liveLab) gateways(h *history.History, state *history.Snapshot) (list []history.Gateway) {
	for _, host := range h.Hosts {
		if host.Gateway {
			list = append(list, history.Gateway{Host: host.ID, Off: l.host(host.ID) == nil, TrustedBy: l.trusting(host, state)})
		}
	}
	if len(list) == 0 {
		return nil
	}
	sent := func(host *topology.Host) (count uint64) {
		if host != nil {
			count, _ = l.driver.Lab.External().Sent(host) // one that cannot be read sends nothing
		}
		return count
	}
	for i := range list {
		list[i].Sent = sent(l.host(list[i].Host))
	}
	time.Sleep(history.GatewayWatch)
	for i := range list {
		list[i].Sent = sent(l.host(list[i].Host)) - list[i].Sent
	}
	return list
}

// trusting lists a few hosts on whose tunnel to a gateway BFD says that it forwards.
func (l liveLab) trusting(gateway history.Host, state *history.Snapshot) (hosts []string) {
	for _, host := range state.Hosts[:min(len(state.Hosts), maxExamined)] {
		alive, _ := l.ovs(host.ID, "ovs-vsctl", "--bare", "--columns=name", "find", "Interface", "bfd_status:forwarding=true") // it may run no OVS
		for _, bridge := range host.Bridges {
			if slices.ContainsFunc(bridge.Ports, func(p history.Port) bool {
				return p.Options["remote_ip"] == gateway.Underlay && slices.Contains(strings.Fields(alive), p.Name)
			}) {
				hosts = append(hosts, host.ID)
			}
		}
	}
	return hosts
}
