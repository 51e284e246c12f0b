package steps

import (
	"errors"
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() { explores(gatewayMoves) }

// gateways finds the hosts that a word for gateways stands for.
func (l *Lab) gateways(word selector.Hosts) ([]*topology.Host, error) {
	all := l.Driver.Group(l.Impl.GatewayGroup())
	if len(all) == 0 {
		return nil, errors.New("the manifest declares no gateways")
	}
	if word == selector.Gateways {
		return all, nil
	}
	all = slices.DeleteFunc(all, func(h *topology.Host) bool { return !h.Running() })
	active, err := busiest(l.Driver.Lab.External(), all)
	if err != nil || word == selector.ActiveGateway {
		return []*topology.Host{active}, err
	}
	if all = slices.DeleteFunc(all, func(h *topology.Host) bool { return h == active }); len(all) == 0 {
		return nil, errors.New("no gateway is standing by")
	}
	return all, nil
}

// busiest finds the host that sends the most probes to the outside. Packets tell, since a control plane may be wrong, or away.
func busiest(external *topology.Network, hosts []*topology.Host) (*topology.Host, error) {
	// Fewer could be announcements and heartbeats.
	const looks, pause, least = 200, 25 * time.Millisecond, 20
	first := map[*topology.Host]uint64{}
	for look := 0; look < looks && len(hosts) > 0; look++ {
		var best *topology.Host
		var most uint64
		for _, h := range hosts {
			sent, err := external.Sent(h)
			if err != nil {
				return nil, err
			}
			if look == 0 {
				first[h] = sent
			}
			if sent-first[h] > most {
				best, most = h, sent-first[h]
			}
		}
		if most >= least {
			return best, nil
		}
		time.Sleep(pause)
	}
	return nil, errors.New("no gateway is active: none sends probes to the outside")
}

func gatewayMoves(*fixtures.Implementation) []*Move {
	const active, standby = selector.ActiveGateway, selector.StandbyGateway
	moves := []*Move{
		{Name: "power-off-gateway", Traits: Lasting | Basic, Steps: always(PowerOff{On: active})},
		{Name: "reboot-gateway", Traits: Basic, Steps: always(Reboot{On: active})},
		{Name: "restart-gateway-ovs", Wants: []fixtures.Need{"ovs@gateways"}, Steps: always(RestartOVS{On: active})},
		{Name: "cut-gateway-underlay", Traits: Lasting, Steps: always(Blackhole{On: active})},
		{Name: "cut-gateway-external", Traits: Lasting, Steps: always(Blackhole{On: active, Network: External})},
		{Name: "reboot-standby-gateway", Wants: []fixtures.Need{"standby"}, Traits: Gentle, Steps: always(Reboot{On: standby})},
	}
	for _, k := range moves { // probes must be crossing one, to show which is active
		k.Needs, k.Spends, k.Change = partGateways|partControl, partGateways, func(s Sketch) bool { return s.Whole(Forwarding) }
	}
	return moves
}
