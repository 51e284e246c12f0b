package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Open vSwitch",
		eachHost[RestartOVS]("restart-ovs", "stops both daemons, and starts them after `for`. Ports stay, and flows go. With `restore-flows` it saves and restores them, as `ovs-ctl restart` does, and `for` keeps only `ovs-vswitchd` down"),
		eachHost[DeleteFlows]("delete-flows", "empties the flow tables of one bridge, or of all the implementation's"),
		eachHost[LoseDatabase]("lose-database", "restarts both on an empty database. The lab restores the underlay, and nothing else"),
		eachHost[RenumberPorts]("renumber-ports", "gives ports other OpenFlow numbers, but for internal ones and those that asked for theirs"),
	)
	explores(switchMoves)
}

// RestartOVS stops and starts both daemons, as a package upgrade does. Ports stay, and flows go. For
// one daemon alone, use a service step with the role vswitchd or ovsdb.
type RestartOVS struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// For is how long they stay down.
	For time.Duration `yaml:"for,omitempty"`
	// RestoreFlows saves the flows and puts them back, as "ovs-ctl restart" does. For then keeps only ovs-vswitchd down.
	RestoreFlows bool `yaml:"restore-flows,omitempty"`
}

func (s RestartOVS) about() About {
	text := "restart OVS on {on}"
	if s.RestoreFlows {
		text += ", restoring its flows"
	}
	if s.For > 0 {
		text += ", down" + lasting(s.For)
	}
	return fault(s.On, "ovs", text, "ovs").active(model.Passing, model.Prevention{Effect: model.StopsSwitch})
}

func (s RestartOVS) on(l *Lab, h *topology.Host) error {
	if s.RestoreFlows {
		return s.restoringFlows(l, h)
	}
	return cycleOVS(l, h, faultOf(s, h), func(*topology.OVS) error { l.Watch.Wait(s.For); return nil })
}

func (s RestartOVS) restoringFlows(l *Lab, h *topology.Host) error {
	o, err := runningSwitch(l, h)
	if err != nil {
		return err
	}
	return l.inject(faultOf(s, h), func() error { return restartRestoring(l, o, s.For) }, nil)
}

// restartRestoring follows "ovs-ctl restart": the database first, so that the switch is away for less time.
func restartRestoring(l *Lab, o *topology.OVS, down time.Duration) error {
	inTime := func(do func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(context.Background(), labTimeout)
		defer cancel()
		return do(ctx)
	}
	var await, restore func(context.Context) error
	stages := []func() error{
		func() error {
			return inTime(func(ctx context.Context) (err error) {
				await, restore, err = o.SaveFlows(ctx)
				return err
			})
		},
		func() error { return stopService(l, o.Database) },
		func() error { return startService(l, o.Database) },
		func() error { return stopService(l, o.Switch) },
		func() error { time.Sleep(down); return inTime(await) },
		func() error { return startService(l, o.Switch) },
		func() error { return inTime(restore) },
	}
	if err := inTurn(stages, func(stage func() error) error { return stage() }); err != nil {
		return err
	}
	l.Record.Acted()
	l.Record.Saw("the flows of %s are restored", o.Switch.Host().ID)
	return nil
}

// DeleteFlows empties the flow tables of a bridge, or of all the implementation's.
type DeleteFlows struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Bridge is the name of an OVS bridge.
	Bridge string `yaml:"bridge,omitempty"`
}

func (s DeleteFlows) about() About {
	return fault(s.On, "ovs", "delete the flows of "+cmp.Or(s.Bridge, "every bridge")+" on {on}", append(linkNeeds(s.Bridge), "ovs")...)
}

func (s DeleteFlows) on(l *Lab, h *topology.Host) error {
	deleted, err := eachBridge(l, h, s.Bridge, func(ctx context.Context, ovs *topology.OVS, bridge topology.Bridge) (int, error) {
		// ovs-ofctl waits for the switch's barrier reply. Looking afterwards would race with the agent.
		return len(bridge.Flows), ovs.DeleteFlows(ctx, bridge.Name)
	})
	if err != nil || deleted == 0 {
		return cmp.Or(err, fmt.Errorf("%s had no such flows to delete", h.ID))
	}
	l.Record.Saw("%d flows on %s are gone", deleted, h.ID)
	return nil
}

// LoseDatabase stops both daemons, deletes their database, and starts them on an empty one. Bridges,
// ports and flows go. The lab restores its underlay, and nothing of the implementation's.
type LoseDatabase struct {
	On selector.Hosts `yaml:"on,omitempty"`
}

func (s LoseDatabase) about() About {
	return fault(s.On, "ovs", "lose the OVS database of {on}", "ovs").active(model.Passing, model.Prevention{Effect: model.StopsSwitch})
}

func (s LoseDatabase) on(l *Lab, h *topology.Host) error {
	return cycleOVS(l, h, faultOf(s, h), func(ovs *topology.OVS) error {
		if err := ovs.DeleteDatabase(); err != nil {
			return err
		}
		l.Record.Saw("the database of %s is deleted", h.ID)
		return nil
	})
}

// RenumberPorts gives other OpenFlow numbers to the ports of a bridge, or of all the implementation's.
// Internal ports, and those whose number the implementation has asked for, keep theirs.
type RenumberPorts struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Bridge is the name of an OVS bridge.
	Bridge string `yaml:"bridge,omitempty"`
}

func (s RenumberPorts) about() About {
	return fault(s.On, "ovs", "renumber the ports of "+cmp.Or(s.Bridge, "every bridge")+" on {on}", append(linkNeeds(s.Bridge), "ovs")...)
}

func (s RenumberPorts) on(l *Lab, h *topology.Host) error {
	renumbered, err := eachBridge(l, h, s.Bridge, func(ctx context.Context, ovs *topology.OVS, bridge topology.Bridge) (int, error) {
		return ovs.Renumber(ctx, bridge)
	})
	if err != nil || renumbered == 0 {
		return cmp.Or(err, fmt.Errorf("%s had no such ports whose number could change", h.ID))
	}
	l.Record.Saw("%d ports on %s have new numbers", renumbered, h.ID)
	return nil
}

// usedSwitch is a host's OVS, if probes cross it.
func usedSwitch(l *Lab, h *topology.Host) (*topology.OVS, error) {
	if h.OVS() == nil {
		return nil, fmt.Errorf("%s runs no OVS", h.ID)
	}
	return h.OVS(), l.Usage.Switch(h, "")
}

func runningSwitch(l *Lab, h *topology.Host) (*topology.OVS, error) {
	if o := h.OVS(); o != nil && !o.Responsive() {
		return nil, fmt.Errorf("OVS is not running on %s", h.ID)
	}
	return usedSwitch(l, h)
}

// cycleOVS stops both daemons, calls meanwhile, and starts them, in the order of the distribution's script.
func cycleOVS(l *Lab, h *topology.Host, f *model.Fault, meanwhile func(*topology.OVS) error) error {
	ovs, err := usedSwitch(l, h)
	if err != nil {
		return err
	}
	daemons := []*topology.Service{ovs.Database, ovs.Switch}
	return l.inject(f, func() error {
		if err := inTurn(reversed(daemons), with(l, stopService)); err != nil {
			return err
		}
		if err := meanwhile(ovs); err != nil {
			return err
		}
		return inTurn(daemons, with(l, startService))
	}, nil)
}

// eachBridge calls do with the named bridge, or with all the implementation's, and adds up what it counts.
func eachBridge(l *Lab, h *topology.Host, name string, do func(context.Context, *topology.OVS, topology.Bridge) (int, error)) (int, error) {
	ovs, err := runningSwitch(l, h)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), labTimeout)
	defer cancel()
	bridges, err := ovs.Bridges(ctx)
	if name = l.linkNames(name); name != "" {
		bridges = slices.DeleteFunc(bridges, func(bridge topology.Bridge) bool { return bridge.Name != name })
	}
	if err == nil && len(bridges) > 0 {
		err = l.Usage.Switch(h, name)
	}
	if err != nil {
		return 0, err
	}
	total := 0
	for _, bridge := range bridges {
		count, err := do(ctx, ovs, bridge)
		if err != nil {
			return 0, err
		}
		if total += count; count > 0 {
			l.Record.Acted()
		}
	}
	return total, nil
}

func switchMoves(*fixtures.Implementation) []*Move {
	moves := []*Move{
		{Name: "restart-ovs", Needs: partOVS | partDisk, Spends: partFlows, Traits: Basic | News,
			Steps: one(func(on selector.Hosts) RestartOVS { return RestartOVS{On: on} })},
		{Name: "restore-flows", Traits: Gentle | Alone,
			Steps: one(func(on selector.Hosts) RestartOVS { return RestartOVS{On: on, RestoreFlows: true} })},
		{Name: "delete-flows", Needs: partOVS | partFlows, Spends: partFlows, Traits: Basic,
			Steps: one(func(on selector.Hosts) DeleteFlows { return DeleteFlows{On: on} })},
		{Name: "lose-database", Needs: partOVS | partDisk | partWorkloads, Spends: partFlows | partLinks, Traits: Basic,
			Steps: one(func(on selector.Hosts) LoseDatabase { return LoseDatabase{On: on} })},
		{Name: "renumber-ports", Needs: partOVS | partDisk | partLinks | partWorkloads, Spends: partFlows | partLinks, Traits: Basic, Change: Sketch.Inhabited,
			Steps: one(func(on selector.Hosts) RenumberPorts { return RenumberPorts{On: on} })},
	}
	for _, daemon := range []selector.Role{"vswitchd", "ovsdb"} {
		moves = append(moves,
			&Move{Name: "kill-" + string(daemon), Needs: partOVS | partDisk, Spends: partFlows, Traits: Basic,
				Steps: one(func(on selector.Hosts) Kill { return Kill{On: on, Service: daemon} })},
			&Move{Name: "stop-" + string(daemon), Needs: partOVS | partDisk, Spends: partOVS | partFlows | partDisk, Traits: Lasting | Expiring,
				Steps: one(func(on selector.Hosts) Stop { return Stop{On: on, Service: daemon} })},
			&Move{Name: "pause-" + string(daemon), Needs: partOVS, Spends: partOVS, Traits: Lasting,
				Steps: one(func(on selector.Hosts) Pause { return Pause{On: on, Service: daemon} })},
		)
	}
	for _, k := range moves {
		k.Aims = anyNode
	}
	return moves
}
