package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	onEach((*engine).restartOVS)
	onEach((*engine).deleteFlows)
	onEach((*engine).loseDatabase)
	onEach((*engine).renumberPorts)
}

func switchOf(h *topology.Host) (*topology.OVS, error) {
	if h.OVS() == nil {
		return nil, fmt.Errorf("%s runs no OVS", h.ID)
	}
	return h.OVS(), nil
}

// cycleOVS stops both daemons, calls meanwhile, and starts them, in the order of the distribution's script.
func (e *engine) cycleOVS(h *topology.Host, meanwhile func(*topology.OVS) error) error {
	ovs, err := switchOf(h)
	if err != nil {
		return err
	}
	daemons := []*topology.Service{ovs.Database, ovs.Switch}
	return e.briefly(h, func() error {
		if err := inTurn(reversed(daemons), e.stopService); err != nil {
			return err
		}
		if err := meanwhile(ovs); err != nil {
			return err
		}
		return inTurn(daemons, e.startService)
	})
}

func (e *engine) restartOVS(h *topology.Host, s plan.RestartOVS) error {
	if s.RestoreFlows {
		return e.restartRestoringFlows(h, s.For)
	}
	return e.cycleOVS(h, func(*topology.OVS) error { time.Sleep(s.For); return nil })
}

func (e *engine) loseDatabase(h *topology.Host, _ plan.LoseDatabase) error {
	return e.cycleOVS(h, func(ovs *topology.OVS) error {
		if err := ovs.DeleteDatabase(); err != nil {
			return err
		}
		e.saw("the database of %s is deleted", h.ID)
		return nil
	})
}

// eachBridge calls do with the named bridge, or with all the implementation's, and adds up what it counts.
func (e *engine) eachBridge(h *topology.Host, name string, do func(context.Context, *topology.OVS, topology.Bridge) (int, error)) (int, error) {
	ovs, err := switchOf(h)
	if err != nil {
		return 0, err
	}
	if !ovs.Responsive() {
		return 0, fmt.Errorf("OVS is not running on %s", h.ID)
	}
	ctx, cancel := context.WithTimeout(e.ctx, labTimeout)
	defer cancel()
	bridges, err := ovs.Bridges(ctx)
	if err != nil {
		return 0, err
	}
	total := 0
	for _, bridge := range bridges {
		if name != "" && e.linkNames(name) != bridge.Name {
			continue
		}
		count, err := do(ctx, ovs, bridge)
		if err != nil {
			return 0, err
		}
		if total += count; count > 0 {
			e.acted()
		}
	}
	return total, nil
}

func (e *engine) deleteFlows(h *topology.Host, s plan.DeleteFlows) error {
	deleted, err := e.eachBridge(h, s.Bridge, func(ctx context.Context, ovs *topology.OVS, bridge topology.Bridge) (int, error) {
		// ovs-ofctl waits for the switch's barrier reply. Looking afterwards would race with the agent.
		return len(bridge.Flows), ovs.DeleteFlows(ctx, bridge.Name)
	})
	if err != nil || deleted == 0 {
		return cmp.Or(err, fmt.Errorf("%s had no such flows to delete", h.ID))
	}
	e.saw("%d flows on %s are gone", deleted, h.ID)
	return nil
}

func (e *engine) renumberPorts(h *topology.Host, s plan.RenumberPorts) error {
	renumbered, err := e.eachBridge(h, s.Bridge, func(ctx context.Context, ovs *topology.OVS, bridge topology.Bridge) (int, error) {
		return ovs.Renumber(ctx, bridge)
	})
	if err != nil || renumbered == 0 {
		return cmp.Or(err, fmt.Errorf("%s had no such ports whose number could change", h.ID))
	}
	e.saw("%d ports on %s have new numbers", renumbered, h.ID)
	return nil
}
