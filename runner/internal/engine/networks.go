package engine

import (
	"cmp"
	"fmt"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	onEach((*engine).blackhole)
	onEach((*engine).refuse)
	onEach((*engine).losePackets)
	onEach((*engine).flap)
	onEach((*engine).shrinkMTU)
	onEach((*engine).delay)
	onEach((*engine).dropConnections)
}

// networkFault is a fault of one host's cable.
type networkFault struct {
	network  plan.Network
	duration time.Duration
	// paths is what it expects if the network is the underlay.
	paths []heldFault
	// inject returns once the fault has been seen to work. heal counts what tally names.
	inject func(*topology.Network) (heal func() (uint64, error), err error)
	proof  string
	tally  string
}

func (e *engine) holdNetwork(h *topology.Host, fault networkFault) error {
	network, f := e.driver.Lab.Management(), &holding{host: h, kind: "network", duration: fault.duration}
	if fault.network != plan.Management {
		network, f.paths, f.dataOnly = e.driver.Lab.Underlay(), fault.paths, true
	}
	return e.hold(f, func() error {
		heal, err := fault.inject(network)
		if err != nil {
			return err
		}
		e.acted()
		e.saw("on %s %s", h.ID, fault.proof)
		began := e.now()
		f.end = func() error {
			count, err := heal()
			e.acted()
			err = cmp.Or(err, network.Announce(e.driver.Lab.Hosts()))
			outcome := fmt.Sprintf("the %s network of %s is whole after %s", network, h.ID, (e.now() - began).Round(time.Millisecond))
			if fault.tally != "" {
				outcome += fmt.Sprintf(", %s: %d", fault.tally, count)
			}
			e.saw("%s", outcome)
			return err
		}
		return nil
	})
}

// crossing expects something of the paths that go one way, or either, between a host and other nodes.
func crossing(h *topology.Host, direction plan.Direction, expect expectation) heldFault {
	return heldFault{expect: expect, affects: func(from, to history.Endpoint, _ history.Kind) bool {
		return from.Node != to.Node && (from.Node == h.ID && direction != plan.In || to.Node == h.ID && direction != plan.Out)
	}}
}

func dropping(h *topology.Host, direction plan.Direction, loss topology.Loss) networkFault {
	loss.KeepIn, loss.KeepOut = direction == plan.Out, direction == plan.In
	return networkFault{
		proof: "a test frame was dropped", tally: "frames dropped", paths: []heldFault{crossing(h, "", notJudged)},
		inject: func(n *topology.Network) (func() (uint64, error), error) { return n.Drop(h, loss) },
	}
}

func (e *engine) blackhole(h *topology.Host, s plan.Blackhole) error {
	fault := dropping(h, s.Direction, topology.Loss{})
	fault.network, fault.duration, fault.paths = s.Network, s.For, append(fault.paths, crossing(h, s.Direction, mustBeDown))
	return e.holdNetwork(h, fault)
}

func (e *engine) losePackets(h *topology.Host, s plan.LosePackets) error {
	fault := dropping(h, s.Direction, topology.Loss{Percent: s.Percent})
	fault.network, fault.duration = s.Network, s.For
	return e.holdNetwork(h, fault)
}

func (e *engine) shrinkMTU(h *topology.Host, s plan.ShrinkMTU) error {
	fault := dropping(h, "", topology.Loss{Above: s.To})
	crosses := crossing(h, "", notJudged).affects
	fault.network, fault.duration = s.Network, s.For
	fault.paths[0].affects = func(from, to history.Endpoint, kind history.Kind) bool {
		return kind == history.FullMTU && crosses(from, to, kind)
	}
	return e.holdNetwork(h, fault)
}

func (e *engine) refuse(h *topology.Host, s plan.Refuse) error {
	return e.holdNetwork(h, networkFault{
		network: s.Network, duration: s.For, paths: []heldFault{crossing(h, "", mustBeDown)},
		proof: "a test packet was refused", tally: "packets refused",
		inject: func(n *topology.Network) (func() (uint64, error), error) { return n.Refuse(h) },
	})
}

func (e *engine) flap(h *topology.Host, s plan.Flap) error {
	const usual = 200 * time.Millisecond
	return e.holdNetwork(h, networkFault{
		network: s.Network, duration: s.For, paths: []heldFault{crossing(h, "", notJudged)},
		proof: "the carrier went", tally: "flaps",
		inject: func(n *topology.Network) (func() (uint64, error), error) {
			return n.Flap(h, cmp.Or(s.Down, usual), cmp.Or(s.Up, usual))
		},
	})
}

func (e *engine) delay(h *topology.Host, s plan.Delay) error {
	return e.holdNetwork(h, networkFault{
		network: s.Network, duration: s.For, paths: []heldFault{crossing(h, "", notJudged)}, proof: "netem holds the frames back",
		inject: func(n *topology.Network) (func() (uint64, error), error) {
			heal, err := n.Delay(h, s.By)
			return func() (uint64, error) { return 0, heal() }, err
		},
	})
}

func (e *engine) dropConnections(h *topology.Host, _ plan.DropConnections) error {
	dropped, err := e.driver.Lab.Management().DropConnections(h)
	if err != nil {
		return err
	}
	if dropped == 0 {
		return fmt.Errorf("%s has no connection open on the management network", h.ID)
	}
	e.acted()
	e.saw("%d connections of %s lead nowhere", dropped, h.ID)
	return nil
}
