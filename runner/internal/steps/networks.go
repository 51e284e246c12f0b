package steps

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Networks",
		eachHost[Blackhole]("blackhole", "drops the host's packets silently"),
		eachHost[Refuse]("refuse", "answers them with a TCP reset or an ICMP error"),
		eachHost[LosePackets]("lose-packets", "drops a share of them at random"),
		eachHost[Flap]("flap", "takes the carrier away and gives it back, for 200ms each by default"),
		eachHost[ShrinkMTU]("shrink-mtu", "drops larger packets silently"),
		eachHost[Delay]("delay", "holds back the packets to the host. It needs netem"),
		eachHost[DropConnections]("drop-connections", "drops its open management connections silently and for good; new ones work. It is over at once, and is skipped if the host keeps none open"),
	)
	explores(networkMoves)
}

// Network is one of the lab's networks. The empty value is Underlay.
type Network string

// The networks.
const (
	Underlay   Network = "underlay"
	Management Network = "management"
	External   Network = "external"
)

// Name is the network, with the default filled in.
func (n Network) Name() string { return string(cmp.Or(n, Underlay)) }

// about describes a fault of a host's cable that lasts for a time. prevents does not hold for management.
func (n Network) about(on selector.Hosts, text string, lasts time.Duration, prevents ...model.Prevention) About {
	about := fault(on, "network", text+lasting(lasts))
	if n == Management {
		about.Reach = model.OfControl
		return about.active(lasts)
	}
	if about.Reach = model.OfUnderlay; n == External {
		about.Reach, about.Needs = model.OfExternal, append(about.Needs, "offer:external")
	}
	return about.active(lasts, prevents...)
}

var impairs = model.Prevention{Effect: model.Impairs}

// Direction is which of a host's packets a fault meets. The empty value is both ways.
type Direction string

// The directions, as the host sees them.
const (
	In  Direction = "in"
	Out Direction = "out"
)

func (d Direction) packets() string {
	return map[Direction]string{"": "to and from", In: "to", Out: "from"}[d] + " {on}"
}

// Blackhole silently drops everything to and from a host on one network, until Heal. On the underlay,
// the paths between the host and other nodes must be down meanwhile; with a direction, those that go
// the other way are not judged. On the management network all paths must stay up.
type Blackhole struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Network Network        `yaml:"network,omitempty" enum:"underlay,management,external"`
	// Direction limits it to what the host receives (in) or sends (out).
	Direction Direction `yaml:"direction,omitempty" enum:"in,out"`
	// For is how long it lasts.
	For time.Duration `yaml:"for,omitempty"`
}

func (s Blackhole) about() About {
	text := "cut {on} off the " + s.Network.Name() + " network"
	if s.Direction != "" {
		text = "drop all packets " + s.Direction.packets() + " on the " + s.Network.Name() + " network"
	}
	return s.Network.about(s.On, text, s.For, impairs, model.Prevention{Effect: model.Cuts, In: s.Direction == In, Out: s.Direction == Out})
}

func (s Blackhole) on(l *Lab, h *topology.Host) error {
	return dropping(h, s.Direction, topology.Loss{}).inject(l, faultOf(s, h))
}

// Refuse answers every IP packet to and from a host on one network with a TCP reset or an ICMP port
// unreachable, until Heal. Paths are expected as under Blackhole.
type Refuse struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Network Network        `yaml:"network,omitempty" enum:"underlay,management"`
	// For is how long it lasts.
	For time.Duration `yaml:"for,omitempty"`
}

func (s Refuse) about() About {
	return s.Network.about(s.On, "refuse all packets to and from {on} on the "+s.Network.Name()+" network", s.For, model.Prevention{Effect: model.Cuts})
}

func (s Refuse) on(l *Lab, h *topology.Host) error {
	return cableFault{host: h, proof: "a test packet was refused", tally: "packets refused", begin: func(n *topology.Network) (mend, error) {
		end, err := n.Refuse(h)
		return func() (uint64, error) {
			refused, err := end()
			if s.Network != Management { // where no tunnel hides them, the probes' own connections have been reset
				l.Traffic.Redial(h.ID)
			}
			return refused, err
		}, err
	}}.inject(l, faultOf(s, h))
}

// DropConnections silently drops, for good, the TCP connections that a host has open on the management
// network, as a firewall does that has lost its state. New connections work. All paths must stay up.
type DropConnections struct {
	On selector.Hosts `yaml:"on,omitempty"`
}

func (s DropConnections) about() About {
	about := fault(s.On, "network", "silently drop the management connections of {on}")
	about.Reach = model.OfControl
	return about
}

func (DropConnections) on(l *Lab, h *topology.Host) error {
	if kept, err := l.Watch.Connections.Kept(h); err != nil || !kept {
		return cmp.Or(err, blame.Unused("%s keeps no connection open on the management network", h.ID))
	}
	l.Model.Sever(l.Record.Now(), h.ID)
	if err := l.Watch.Connections.Sever(h); err != nil {
		return err
	}
	dropped, err := l.Driver.Lab.Management().DropConnections(h)
	if err != nil || dropped == 0 {
		return cmp.Or(err, fmt.Errorf("%s has no connection open on the management network", h.ID))
	}
	l.Record.Acted()
	l.Record.Saw("%d connections of %s lead nowhere", dropped, h.ID)
	return nil
}

// LosePackets drops a share of a host's packets on one network at random, until Heal. On the underlay,
// the paths between the host and other nodes are not judged meanwhile.
type LosePackets struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Network Network        `yaml:"network,omitempty" enum:"underlay,management,external"`
	// Percent is the share, from 1 to 99.
	Percent int `yaml:"percent,required"`
	// Direction limits it to what the host receives (in) or sends (out).
	Direction Direction `yaml:"direction,omitempty" enum:"in,out"`
	// For is how long it lasts.
	For time.Duration `yaml:"for,omitempty"`
}

func (s LosePackets) about() About {
	text := fmt.Sprintf("lose %d%% of the packets %s on the %s network", s.Percent, s.Direction.packets(), s.Network.Name())
	return s.Network.about(s.On, text, s.For, impairs)
}

func (s LosePackets) validate() error { return between("percent", s.Percent, 1, 99) }

func (s LosePackets) on(l *Lab, h *topology.Host) error {
	return dropping(h, s.Direction, topology.Loss{Percent: s.Percent}).inject(l, faultOf(s, h))
}

// Flap takes the carrier of a host's link away and gives it back, over and over, until Heal. On the
// underlay, the paths between the host and other nodes are not judged meanwhile.
type Flap struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Network Network        `yaml:"network,omitempty" enum:"underlay,management,external"`
	// Down is how long the carrier is away each time: 200ms by default, and at least 10ms.
	Down time.Duration `yaml:"down,omitempty"`
	// Up is how long it is back each time: 200ms by default, and at least 10ms.
	Up time.Duration `yaml:"up,omitempty"`
	// For is how long it lasts.
	For time.Duration `yaml:"for,omitempty"`
}

func (s Flap) about() About {
	return s.Network.about(s.On, "flap the "+s.Network.Name()+" link of {on}", s.For, impairs)
}

func (s Flap) validate() error {
	const least = 10 * time.Millisecond
	switch {
	case s.Down != 0 && s.Down < least:
		return bad("down", "%s is less than %s", s.Down, least)
	case s.Up != 0 && s.Up < least:
		return bad("up", "%s is less than %s", s.Up, least)
	}
	return nil
}

func (s Flap) on(l *Lab, h *topology.Host) error {
	const usual = 200 * time.Millisecond
	return cableFault{host: h, proof: "the carrier went", tally: "flaps", begin: func(n *topology.Network) (mend, error) {
		return n.Flap(h, cmp.Or(s.Down, usual), cmp.Or(s.Up, usual))
	}}.inject(l, faultOf(s, h))
}

// ShrinkMTU makes one network silently drop the larger packets to and from a host, until Heal. On the
// underlay, the paths with large packets between the host and other nodes are not judged meanwhile.
type ShrinkMTU struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Network Network        `yaml:"network,omitempty" enum:"underlay,management"`
	// To is the largest IP packet that passes, from 576 to 1499.
	To int `yaml:"to,required"`
	// For is how long it lasts.
	For time.Duration `yaml:"for,omitempty"`
}

func (s ShrinkMTU) about() About {
	text := fmt.Sprintf("shrink the MTU of the %s network at {on} to %d", s.Network.Name(), s.To)
	return s.Network.about(s.On, text, s.For, model.Prevention{Effect: model.Impairs, Large: true})
}

func (s ShrinkMTU) validate() error { return between("to", s.To, 576, LabMTU-1) }

func (s ShrinkMTU) on(l *Lab, h *topology.Host) error {
	return dropping(h, "", topology.Loss{Above: s.To}).inject(l, faultOf(s, h))
}

// Delay holds back every packet to a host on one network, until Heal. It needs a kernel with netem. On
// the underlay, the paths between the host and other nodes are not judged meanwhile.
type Delay struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Network Network        `yaml:"network,omitempty" enum:"underlay,management"`
	// By is how long each packet is held back, up to 1m.
	By time.Duration `yaml:"by,required"`
	// For is how long it lasts.
	For time.Duration `yaml:"for,omitempty"`
}

func (s Delay) about() About {
	about := s.Network.about(s.On, fmt.Sprintf("delay the packets to {on} on the %s network by %s", s.Network.Name(), s.By), s.For, impairs)
	about.Needs = append(about.Needs, "netem")
	return about
}

func (s Delay) validate() error {
	if s.By > time.Minute {
		return bad("by", "%s is more than 1m", s.By)
	}
	return nil
}

func (s Delay) on(l *Lab, h *topology.Host) error {
	return cableFault{host: h, proof: "netem holds the frames back", begin: func(n *topology.Network) (mend, error) {
		end, err := n.Delay(h, s.By)
		return func() (uint64, error) { return 0, end() }, err
	}}.inject(l, faultOf(s, h))
}

func networkMoves(*fixtures.Implementation) []*Move {
	const m = Management
	talking := []*Move{
		{Name: "cut-management", Traits: Lasting | Blinding | Expiring,
			Steps: one(func(on selector.Hosts) Blackhole { return Blackhole{On: on, Network: m} })},
		{Name: "cut-management-inwards", Traits: Lasting,
			Steps: one(func(on selector.Hosts) Blackhole { return Blackhole{On: on, Network: m, Direction: In} })},
		{Name: "refuse-management", Traits: Lasting,
			Steps: one(func(on selector.Hosts) Refuse { return Refuse{On: on, Network: m} })},
		{Name: "flap-management", Traits: Lasting,
			Steps: one(func(on selector.Hosts) Flap { return Flap{On: on, Network: m} })},
		{Name: "drop-connections", Traits: Blinding,
			Steps: one(func(on selector.Hosts) DropConnections { return DropConnections{On: on} })},
	}
	for _, k := range talking { // they land only on an agent that is in touch with its control plane
		k.Aims, k.Wants, k.Needs, k.Spends, k.Traits = oneNode, anAgent, partAgent|partManagement|partControl|partCalm, partManagement, k.Traits|Gentle
	}
	carrying := []*Move{
		{Name: "cut-underlay", Steps: one(func(on selector.Hosts) Blackhole { return Blackhole{On: on} })},
		{Name: "flap-underlay", Steps: one(func(on selector.Hosts) Flap { return Flap{On: on} })},
		{Name: "lose-packets", Steps: one(func(on selector.Hosts) LosePackets { return LosePackets{On: on, Percent: 50} })},
	}
	for _, k := range carrying {
		k.Aims, k.Needs, k.Spends, k.Traits, k.Change = oneNode, partUnderlay|partOVS|partFlows|partLinks, partUnderlay, Lasting, Sketch.Connected
	}
	return append(talking, carrying...)
}

// sparing runs a step, and keeps what the scenario itself does to a node's own networks from being
// blamed on the implementation.
func (l *Lab) sparing(step Step, hosts []*topology.Host) error {
	do := func() error { return run(l, step, hosts) }
	parts, aim := []Step{step}, func(selector.Hosts) ([]*topology.Host, error) { return hosts, nil }
	if together, ok := step.(Together); ok {
		parts, aim = together.Steps, l.Resolve
	}
	var touched []*topology.Host
	for _, part := range parts {
		about := part.about()
		if about.Bound != "command" && about.Bound != "host" {
			continue
		}
		aimed, err := aim(about.On)
		if err != nil {
			return err
		}
		for _, h := range slices.DeleteFunc(slices.Clone(aimed), func(h *topology.Host) bool { return !isNode(h) }) {
			// An echo on the underlay cannot tell what a script did there: its ARP could mend the tunnels.
			if touched = append(touched, h); about.Bound == "command" {
				l.Traffic.Uplinks.Spare(h, history.Underlay)
			}
		}
	}
	if len(touched) == 0 {
		return do()
	}
	return l.Traffic.Uplinks.Around(touched, do)
}
