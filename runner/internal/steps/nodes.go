package steps

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/operator"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Nodes",
		allHosts[AddNode]("add-node", "adds a node with as many workloads as the others began with, or none if `empty`. `name-of` and `ip-of` take over a removed node's, and `ip-of` also that of one that is off"),
		allHosts[RemoveNode]("remove-node", "removes its workloads, unless `abrupt`, switches it off, and has the control plane forget it"),
	)
	explores(nodeMoves)
}

const (
	// HostID stands for a host's id in a new name, as in "{id}.example.test".
	HostID = "{id}"
	// NewIP stands for an underlay address that no host has had.
	NewIP = "new"
)

// AddNode adds a node, starts it and gives it workloads. Later steps find it as "newest".
type AddNode struct {
	// Name is its hostname, by default its id.
	Name string `yaml:"name,omitempty"`
	// IP is its underlay address, in 198.18.0.0/16. By default it is one that no host has had.
	IP string `yaml:"ip,omitempty"`
	// NameOf is a removed node whose name it takes.
	NameOf selector.Hosts `yaml:"name-of,omitempty"`
	// IPOf is a node, removed or off, whose underlay address it takes. One that is off gets a new one.
	IPOf selector.Hosts `yaml:"ip-of,omitempty"`
	// Workloads is how many it gets, up to 100. By default it is as many as each node started with.
	Workloads int `yaml:"workloads,omitempty"`
	// Empty gives it no workloads.
	Empty bool `yaml:"empty,omitempty"`
}

func (s AddNode) about() About {
	text := "add a node"
	if s.NameOf != "" {
		s.Name = "the removed " + string(s.NameOf)
	}
	return About{Text: text + identity(s.Name, addressOf(s.IP, s.IPOf)), Bound: "node"}
}

func addressOf(ip string, of selector.Hosts) string {
	if of != "" {
		return "the address of " + string(of)
	}
	return ip
}

func (s AddNode) validate() error {
	return first(
		validHostName("name", s.Name), validUnderlayIP("ip", s.IP), count("workloads", s.Workloads),
		exclusive("name-of", s.NameOf != "", "name", s.Name != ""), exclusive("ip-of", s.IPOf != "", "ip", s.IP != ""),
		exclusive("empty", s.Empty, "workloads", s.Workloads != 0),
	)
}

func identity(name, ip string) (text string) {
	if name != "" {
		text += " as " + name
	}
	if ip == NewIP {
		ip = "a new address"
	}
	if ip != "" {
		text += " with " + ip
	}
	return text
}

func (s AddNode) run(l *Lab, _ []*topology.Host) error {
	ip, _ := netip.ParseAddr(s.IP)
	if s.IPOf != "" {
		var err error
		if ip, err = takeOverIP(l, s.IPOf); err != nil {
			return err
		}
	}
	if s.NameOf != "" {
		old, err := l.removedNode(s.NameOf)
		if err != nil {
			return err
		}
		s.Name = old.Name()
	}
	if err := nameIsFree(l, s.Name); err != nil {
		return err
	}
	h, err := l.Driver.NewNode(context.Background(), s.Name, ip)
	if err != nil {
		return err
	}
	l.RecordHost(h)
	l.disturb(model.Disturbance{Hosts: []string{h.ID}})
	l.Record.Acted()
	l.Record.Saw("%s is on as %s with %s", h.ID, h.Name(), h.UnderlayIP)
	return l.Queue.Attempt(operator.Task{Host: h, Bound: "node", What: "the start of " + h.ID, Try: func(ctx context.Context) error {
		if err := l.Driver.Start(ctx, h); err != nil || s.Empty {
			return unlessRefusedIP(l, h, err)
		}
		// Its workloads are tasks of their own, so this one is done whatever becomes of them.
		return operator.Final(blame.AtOnce(cmp.Or(s.Workloads, l.Conditions.Workloads, 1), func(i int) error {
			_, err := l.Runtime.Add(operator.Order{Host: h, Tenant: i%l.Conditions.Tenants + 1})
			return err
		}))
	}})
}

// takeOverIP frees the underlay address of a node that is removed or off, as DHCP does when a lease has run out.
func takeOverIP(l *Lab, of selector.Hosts) (netip.Addr, error) {
	old, err := l.absentNode(of)
	if err != nil {
		return netip.Addr{}, err
	}
	ip := old.UnderlayIP
	if !slices.Contains(l.Driver.Lab.Hosts(), old) {
		return ip, nil
	}
	if err := old.SetUnderlayIP(netip.Addr{}); err != nil {
		return ip, err
	}
	l.RecordHost(old)
	l.takenFrom.set(ip, old.ID)
	l.Record.Saw("%s will boot with %s", old.ID, old.UnderlayIP)
	return ip, nil
}

// unlessRefusedIP does not blame an implementation that refuses a node the address of one that is only off.
func unlessRefusedIP(l *Lab, h *topology.Host, err error) error {
	old := l.takenFrom.get(h.UnderlayIP)
	for _, service := range h.Services() {
		if err != nil && old != "" && service.Refusal() != "" {
			return operator.Final(fmt.Errorf("the address of %s was refused, as it may be; unregister %s first: %s", old, old, service.Refusal()))
		}
	}
	return err
}

// nameIsFree refuses a second host of one name, which no implementation could be blamed for mixing up.
func nameIsFree(l *Lab, name string) error {
	for _, other := range l.Driver.Lab.Hosts() {
		if other.Name() == name {
			return fmt.Errorf("%s is called %s already", other.ID, name)
		}
	}
	return nil
}

// RemoveNode removes a node's workloads, switches it off for good, and has the control plane forget it.
type RemoveNode struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Abrupt lets the workloads die with the node, so that nothing detaches them there.
	Abrupt bool `yaml:"abrupt,omitempty"`
}

func (s RemoveNode) about() About { return change(s.On, "node", "remove {on}", "node-removal") }

func (s RemoveNode) run(l *Lab, hosts []*topology.Host) error {
	if at := slices.IndexFunc(hosts, func(h *topology.Host) bool { return !isNode(h) }); at >= 0 {
		return fmt.Errorf("%s is no node", hosts[at].ID)
	}
	return blame.AtOnce(len(hosts), func(i int) error {
		h := hosts[i]
		if l.Record.Acted(); !s.Abrupt && h.Running() {
			// A node that is cut off cannot be drained, and goes all the same.
			if err := l.Runtime.Drain(h, func(ctx context.Context) error { return l.Driver.Drain(ctx, h) }); err != nil {
				return err
			}
			l.Record.Acted()
		}
		return takeAway(l, h)
	})
}

// takeAway switches a node off for good, and has the control plane forget it and what died with it.
func takeAway(l *Lab, h *topology.Host) error {
	if _, err := pullPlug(l, h); err != nil {
		return err
	}
	if err := l.Driver.Lab.RemoveHost(context.Background(), h); err != nil {
		return err
	}
	// Its faults go with it, and must not meet a successor with its address.
	for _, f := range l.release(func(f *model.Fault) bool { return f.Host == h.ID }) {
		if end := l.faults.take(f); f.Bound == "network" {
			if err := end.undo(); err != nil {
				return err
			}
		}
	}
	l.removed.set(h, l.Record.Now())
	l.Record.Saw("%s is gone", h.ID)
	return l.Runtime.Abandon(h, func(ctx context.Context) error { return l.Driver.Retire(ctx, h) })
}

func nodeMoves(*fixtures.Implementation) []*Move {
	peer := []selector.Hosts{selector.Peer}
	return []*Move{
		{Name: "add-node", Needs: partMembership, Spends: partMembership, Traits: News, Change: Sketch.AddNode,
			Steps: always(AddNode{Workloads: 1})},
		{Name: "remove-node", Aims: peer, Needs: Machine | partControl | partCalm | partMembership, Spends: partMembership, Change: Sketch.RemoveNode,
			Steps: one(func(on selector.Hosts) RemoveNode { return RemoveNode{On: on} })},
		{Name: "replace-node", Aims: peer, Needs: Machine | partControl | partCalm | partMembership, Spends: partMembership, Traits: News,
			Change: func(s Sketch) bool { return s.RemoveNode() && s.AddNode() },
			Steps: func(at Scene) []Step {
				return []Step{RemoveNode{On: at.On}, AddNode{IPOf: at.On, Workloads: 1}}
			}},
	}
}
