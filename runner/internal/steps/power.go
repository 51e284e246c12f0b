package steps

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/operator"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Nodes",
		eachHost[PowerOff]("power-off", "pulls the plug; lasting, also until `power-on`. Kernel state and `/run` go, the disk stays, nothing is detached"),
		allHosts[PowerOn]("power-on", "boots it, with `ip: new` at an unused address, with `ip-of` at that of a node that is off or removed. Its workloads come back `late` after its services or, if `empty`, at `recreate-lost`. With `forget-sandboxes` the runtime sends no CNI DEL for those that died; where `attach` makes the links, they come back under new ids. With `wipe` a host that is no node has an empty disk"),
		eachHost[Reboot]("reboot", "`power-off`, and `power-on` after `for`"),
	)
	explores(powerMoves)
}

// Reboot is PowerOff and PowerOn.
type Reboot struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// For is how long it stays off.
	For time.Duration `yaml:"for,omitempty"`
	// Name is a new hostname, in which {id} stands for the host's id. It may be refused, as after Rename.
	Name string `yaml:"name,omitempty"`
	// IP is another underlay address, or "new" for one that no host has had.
	IP string `yaml:"ip,omitempty"`
	// IPOf is a node, removed or off, whose underlay address it takes. One that is off gets a new one.
	IPOf selector.Hosts `yaml:"ip-of,omitempty"`
	// Late is how long after its services the workloads come back.
	Late time.Duration `yaml:"late,omitempty"`
	// Empty leaves the workloads dead, until RecreateLost.
	Empty bool `yaml:"empty,omitempty"`
	// ForgetSandboxes has the runtime lose its records, so that it sends no CNI DEL for the workloads that died.
	ForgetSandboxes bool `yaml:"forget-sandboxes,omitempty"`
	// Wipe brings a host that is no node back with an empty disk, as if it had been installed anew.
	Wipe bool `yaml:"wipe,omitempty"`
}

// secondHalf is what follows the power-off.
func (s Reboot) secondHalf() PowerOn {
	return PowerOn{On: s.On, Name: s.Name, IP: s.IP, IPOf: s.IPOf, Late: s.Late, Empty: s.Empty, ForgetSandboxes: s.ForgetSandboxes, Wipe: s.Wipe}
}

func (s Reboot) about() About {
	text := "reboot {on}" + s.secondHalf().changes()
	if s.For > 0 {
		text += ", off" + lasting(s.For)
	}
	if s.ForgetSandboxes {
		text += ", its runtime forgetting its sandboxes"
	}
	return fault(s.On, "node", text).off(model.Passing)
}

func (s Reboot) validate() error { return s.secondHalf().validate() }

func (s Reboot) on(l *Lab, h *topology.Host) error {
	// Others must allow for it until it is back, but it is not in its own way.
	return l.inject(faultOf(s, h), func() error {
		if err := switchOff(l, h); err != nil {
			return err
		}
		l.Watch.Wait(s.For)
		return s.secondHalf().boot(l, h)
	}, nil)
}

// PowerOff pulls a host's plug, and keeps it off until PowerOn or Heal. Its processes, workloads,
// kernel state and /run go, its disk stays, and nothing is detached. The paths of its workloads end.
type PowerOff struct {
	On selector.Hosts `yaml:"on,omitempty"`
}

func (s PowerOff) about() About { return fault(s.On, "node", "switch {on} off").off(model.UntilEnded) }

func (s PowerOff) on(l *Lab, h *topology.Host) error {
	return l.inject(faultOf(s, h), func() error { return switchOff(l, h) }, func() error { return PowerOn{}.boot(l, h) })
}

func switchOff(l *Lab, h *topology.Host) error {
	services := len(h.Services())
	if l.Model.HoldsControlPlane(h.ID) { // its clients are not told, and have no other host to turn to
		if err := l.Watch.Connections.Sever(h); err != nil {
			return err
		}
	}
	workloads, err := pullPlug(l, h)
	if err == nil {
		l.Record.Acted()
		l.Record.Saw("%s is off, with %d services and %d workloads", h.ID, services, workloads)
	}
	return err
}

// pullPlug switches a host off, and counts the workloads that die. The faults of its services go with those.
func pullPlug(l *Lab, h *topology.Host) (int, error) {
	defer l.release(func(f *model.Fault) bool { return f.Host == h.ID && len(f.Services) > 0 })
	return l.Runtime.Lose(h, func() error { return h.PowerOff(context.Background()) }, l.Driver.Destroy)
}

// PowerOn boots a host that is off, and brings its workloads back as a runtime would: by a CNI DEL
// and ADD, or by the attach commands with the same address and MAC.
type PowerOn struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Name is a new hostname, in which {id} stands for the host's id. It may be refused, as after Rename.
	Name string `yaml:"name,omitempty"`
	// IP is another underlay address, or "new" for one that no host has had.
	IP string `yaml:"ip,omitempty"`
	// IPOf is a node, removed or off, whose underlay address it takes. One that is off gets a new one.
	IPOf selector.Hosts `yaml:"ip-of,omitempty"`
	// Late is how long after its services the workloads come back.
	Late time.Duration `yaml:"late,omitempty"`
	// Empty leaves the workloads dead, until RecreateLost.
	Empty bool `yaml:"empty,omitempty"`
	// ForgetSandboxes has the runtime lose its records, so that it sends no CNI DEL for the workloads that died.
	ForgetSandboxes bool `yaml:"forget-sandboxes,omitempty"`
	// Wipe brings a host that is no node back with an empty disk, as if it had been installed anew.
	Wipe bool `yaml:"wipe,omitempty"`
}

func (s PowerOn) about() About {
	return fault(s.On, "node", "switch {on} on"+s.changes()).off(model.Passing)
}

// changes describes how the host differs when it is back.
func (s PowerOn) changes() string {
	if s.Wipe {
		return identity(s.Name, addressOf(s.IP, s.IPOf)) + " with an empty disk"
	}
	return identity(s.Name, addressOf(s.IP, s.IPOf))
}

func (s PowerOn) validate() error {
	err := cmp.Or(validHostName("name", s.Name), exclusive("late", s.Late > 0, "empty", s.Empty), exclusive("ip-of", s.IPOf != "", "ip", s.IP != ""))
	if s.IP == NewIP {
		return err
	}
	return cmp.Or(err, validUnderlayIP("ip", s.IP))
}

func (s PowerOn) run(l *Lab, hosts []*topology.Host) error {
	if at := slices.IndexFunc(hosts, (*topology.Host).Running); at >= 0 {
		return fmt.Errorf("%s is on already", hosts[at].ID)
	}
	l.release(func(f *model.Fault) bool { return f.Off && slices.Contains(ids(hosts), f.Host) })
	return blame.AtOnce(len(hosts), func(i int) error {
		return l.inject(faultOf(s, hosts[i]), func() error { return s.boot(l, hosts[i]) }, nil)
	})
}

func (s PowerOn) boot(l *Lab, h *topology.Host) error {
	oldName := h.Name()
	if s.ForgetSandboxes {
		for _, w := range l.Runtime.Dead(h) {
			l.Driver.Forget(w)
		}
	}
	if err := s.switchOn(l, h); err != nil {
		return err
	}
	l.Record.Acted()
	l.Record.Saw("%s is on as %s with %s", h.ID, h.Name(), h.UnderlayIP)
	err := l.Queue.Attempt(operator.Task{Host: h, Bound: "node", What: "the start of " + h.ID, Try: func(ctx context.Context) error {
		err := l.Driver.Start(ctx, h)
		if err != nil && h.Name() != oldName && acceptRefusal(l, h, oldName) {
			return nil
		}
		return unlessRefusedIP(l, h, err)
	}})
	if err == nil && l.restored.take(h) {
		err = l.Queue.AttemptLast(operator.Task{Host: h, Bound: "node", What: "what follows the restore of " + h.ID, Try: l.Driver.AfterRestore})
	}
	if err != nil || s.Empty {
		return err
	}
	if s.Late > 0 {
		time.Sleep(s.Late)
		l.Record.Acted()
	}
	return revive(l, h)
}

// switchOn switches a host on with the name and address that the step asks for.
func (s PowerOn) switchOn(l *Lab, h *topology.Host) error {
	if s.Wipe && isNode(h) {
		return fmt.Errorf("wipe: %s is a node; remove it, and add one with its name and address", h.ID)
	} else if s.Wipe {
		if err := l.Driver.Wipe(h); err != nil {
			return err
		}
	}
	if s.IPOf != "" {
		if old, _ := l.absentNode(s.IPOf); old == h {
			return fmt.Errorf("ip-of: %s has that address already", h.ID)
		}
		ip, err := takeOverIP(l, s.IPOf)
		if err != nil {
			return err
		}
		s.IP = ip.String()
	}
	if s.IP != "" {
		ip, _ := netip.ParseAddr(s.IP) // for NewIP it is not set
		if err := h.SetUnderlayIP(ip); err != nil {
			return err
		}
		l.RecordHost(h)
	}
	if name := strings.ReplaceAll(s.Name, HostID, h.ID); name != "" {
		if err := nameIsFree(l, name); err != nil {
			return err
		}
		if err := h.SetName(name); err != nil {
			return err
		}
	}
	return l.Driver.PowerOn(context.Background(), h)
}

// revive brings back the workloads that died with a node. If its new name has been refused, that is left to RetireOldName.
func revive(l *Lab, h *topology.Host) error {
	return l.Runtime.Revive(h, func() bool { return l.refusedAs.get(h) == "" })
}

func powerMoves(*fixtures.Implementation) []*Move {
	// A node that is cut off from the control plane may reboot too.
	const bootable = Machine &^ partManagement
	return []*Move{
		{Name: "reboot", Aims: oneNode, Needs: bootable, Spends: Machine, Traits: Basic,
			Steps: func(at Scene) []Step { return []Step{Reboot{On: at.On, Late: at.Settle}} }},
		{Name: "reboot-quickly", Aims: anyNode, Needs: bootable, Spends: Machine,
			Steps: one(func(on selector.Hosts) Reboot { return Reboot{On: on} })},
		{Name: "reboot-with-new-ip", Aims: oneNode, Wants: anAgent, Needs: Machine | partControl, Spends: Machine,
			Steps: one(func(on selector.Hosts) Reboot { return Reboot{On: on, IP: NewIP} })},
		{Name: "reboot-and-forget", Aims: oneNode, Wants: []fixtures.Need{"state"}, Needs: Machine | partControl, Spends: Machine,
			Steps: one(func(on selector.Hosts) Reboot { return Reboot{On: on, ForgetSandboxes: true} })},
		{Name: "power-off", Aims: oneNode, Needs: Machine, Spends: Machine, Traits: Lasting | Expiring,
			Steps: one(func(on selector.Hosts) PowerOff { return PowerOff{On: on} })},
		{Name: "reboot-control", Needs: partControl, Spends: partCalm, Traits: Gentle, Steps: always(Reboot{On: selector.Control})},
	}
}
